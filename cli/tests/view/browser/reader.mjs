// Uses a page from disk in a headless browser, as a reader would, and notes every error and every request.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const puppeteer = createRequire(join(process.env.SCOREPROOF_TOOLS, "front-end/"))("puppeteer-core");

const located = (...names) =>
  execFileSync("sh", ["-c", names.map((name) => `command -v ${name}`).join(" || ")], {
    encoding: "utf8",
  }).trim();

const LAUNCH_OPTIONS = {
  chromium: () => ({
    executablePath: located("chromium"),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-component-update",
      "--host-resolver-rules=MAP * ~NOTFOUND",
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ],
  }),
  firefox: () => ({
    browser: "firefox",
    executablePath: located("firefox-esr", "firefox"),
    extraPrefsFirefox: { "network.dns.disabled": true },
  }),
};

export const BROWSERS = process.env.SCOREPROOF_BROWSERS?.split(",") ?? Object.keys(LAUNCH_OPTIONS);

/** Runs the binary in the current folder. @param {string} line As a reader would copy it. */
export function run(line) {
  const script = `scoreproof() { "$SCOREPROOF_BINARY" "$@"; }; ${line} 2>&1; echo "exit $?"`;
  const home = mkdtempSync(join(tmpdir(), "home-"));
  const env = { PATH: process.env.PATH, HOME: home, SCOREPROOF_BINARY: process.env.SCOREPROOF_BINARY };
  const [, output, exit] = execFileSync("sh", ["-c", script], {
    encoding: "utf8",
    env,
    maxBuffer: 1 << 28,
  }).match(/^(.*)exit (\d+)\n$/s);
  rmSync(home, { recursive: true });
  return { output, exit: Number(exit) };
}

export class Reader {
  /** @type {string[]} */
  faults = [];

  /**
   * Opens `file`, and fails if `use` does, or if the page logs anything or makes a request.
   * @param {string} name A browser's. @param {string} file @param {string[]} given What the verifier page is given after each load.
   * @param {(reader: Reader) => Promise<void>} use
   */
  static async using(name, file, given, use) {
    const home = mkdtempSync(join(tmpdir(), "browser-"));
    const env = { PATH: process.env.PATH, HOME: home };
    const browser = await puppeteer.launch({
      ...LAUNCH_OPTIONS[name](),
      env,
      timeout: 120_000,
      protocolTimeout: 900_000,
    });
    const reader = new Reader(name, await browser.newPage(), file, given);
    try {
      await reader.resize(1280);
      await use(reader);
    } catch (error) {
      await reader.screenshot("failure", false).catch(() => {});
      throw new Error(`in ${name}, at ${reader.page.url()}\n${reader.faults.join("\n")}`, { cause: error });
    } finally {
      await browser.close();
      rmSync(home, { recursive: true, force: true });
    }
    assert.deepEqual(reader.faults, []);
  }

  /** @param {string} name @param {string} file @param {string[]} given */
  constructor(name, page, file, given) {
    Object.assign(this, {
      name,
      page,
      given,
      url: pathToFileURL(resolve(file)).href,
      isVerifier: given.length > 0,
    });
    page.setDefaultTimeout(Number(process.env.SCOREPROOF_PATIENCE_SECONDS ?? 90) * 1000);
    page.on("console", (message) => this.faults.push(`console: ${message.text()}`));
    page.on("pageerror", (error) => this.faults.push(String(error.stack ?? error)));
    page.on("dialog", (dialog) => this.faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
    const isOwn = (url) => url.split("#")[0] === this.url || /^(blob|data|about):/.test(url);
    page.on("request", (request) => isOwn(request.url()) || this.faults.push(`request: ${request.url()}`));
  }

  /** Loads the page afresh, as a link or a reload does. */
  async load(hash = "") {
    await this.page.goto("about:blank");
    await this.page.goto(this.url + hash);
    await this.sees("footer", "scoreproof");
    await this.page.evaluate(() =>
      addEventListener("securitypolicyviolation", ({ blockedURI }) => console.error(`blocked ${blockedURI}`)),
    );
    if (this.given.length) await this.give(...this.given);
    if (this.given.length) await this.sees("main h1");
    await this.settled();
  }

  /** @param {string[]} files */
  async give(...files) {
    await (await this.page.$("input[type=file]")).uploadFile(...files.map((file) => resolve(file)));
  }

  /** Waits until the view stands. */
  async settled() {
    await this.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    await this.page.waitForFunction(
      () =>
        document.querySelector("main[aria-busy=false]") && !document.querySelector("[data-state=loading]"),
    );
  }

  /** @param {string} hash */
  async visit(hash) {
    await this.page.evaluate((to) => {
      const isThere = location.hash === to;
      document.querySelector("main").ariaBusy = "true";
      location.hash = to;
      if (isThere) dispatchEvent(new Event("hashchange"));
    }, hash);
    await this.settled();
  }

  async back() {
    await this.page.evaluate(
      () =>
        new Promise((done) => history.back() ?? addEventListener("hashchange", () => done(), { once: true })),
    );
    await this.settled();
  }

  /** The address, once the page has had time to write it. */
  hash() {
    return this.page.evaluate(
      () => new Promise((done) => setTimeout(() => setTimeout(() => done(location.hash), 200), 200)),
    );
  }

  /** Waits for a shown element that holds `text`. @param {string} selector */
  async sees(selector, text = "") {
    const find = (selector, text) =>
      [...document.querySelectorAll(selector)].find(
        (it) => it.textContent.includes(text) && it.checkVisibility(),
      );
    return this.page.waitForFunction(find, { polling: 30 }, selector, text).catch((cause) => {
      throw new Error(`no ${selector} holds ${JSON.stringify(text)}`, { cause });
    });
  }

  /** @param {string} selector */
  async click(selector, text = "") {
    const element = await this.sees(selector, text);
    await element.evaluate((it) => it.scrollIntoView({ block: "nearest", inline: "nearest" }));
    await element.click();
    await this.settled();
  }

  /** @param {string} key */
  async press(key) {
    await this.page.keyboard.press(key);
    await this.settled();
  }

  /** @param {string} selector @param {string} text */
  async type(selector, text) {
    await (await this.sees(selector)).evaluate((input) => input.focus() ?? input.select());
    await (text ? this.page.keyboard.type(text) : this.page.keyboard.press("Backspace"));
  }

  /** @param {string} selector @returns {Promise<string[]>} */
  texts(selector) {
    return this.page.$$eval(selector, (all) => all.map((it) => it.textContent));
  }

  /** @param {string} selector @returns {Promise<string[]>} */
  links(selector) {
    return this.page.$$eval(selector, (all) => all.map((it) => it.getAttribute("href")));
  }

  /** Whether it is on the screen, clear of the top bar and of the edges. @param {string} selector */
  async isInSight(selector, text = "") {
    return (await this.sees(selector, text)).evaluate((it) => {
      const { top, left, right } = it.getBoundingClientRect();
      return top >= 52 && top < innerHeight - 10 && left >= 0 && right <= innerWidth;
    });
  }

  /** Searches, and follows the first hit of that kind. @param {string} words @param {string} kind */
  async finds(words, kind) {
    await this.click("button.find");
    await this.type("dialog.search input", words);
    await this.click(".hits a > small", kind);
  }

  /** What a button saves. @param {string} selector @param {string} text @returns {Promise<string>} */
  async saved(selector, text) {
    return (await this.sees(selector, text)).evaluate((button) => {
      const [create, click] = [URL.createObjectURL, HTMLAnchorElement.prototype.click];
      let saved;
      URL.createObjectURL = (blob) => {
        saved = blob;
        return create(blob);
      };
      HTMLAnchorElement.prototype.click = () => {};
      button.click();
      [URL.createObjectURL, HTMLAnchorElement.prototype.click] = [create, click];
      return saved.text();
    });
  }

  /** @param {string} figure A selector. */
  async savedSvg(figure) {
    const svg = await this.saved(`${figure} button`, "SVG");
    assert(
      await this.page.evaluate(
        (text) => !new DOMParser().parseFromString(text, "image/svg+xml").querySelector("parsererror"),
        svg,
      ),
    );
    assert.doesNotMatch(svg, /var\(--|<img/);
    return svg;
  }

  /** Runs the shown command that holds `word`, which must succeed. @param {string} word */
  async runsCommand(word) {
    const line = await (await this.sees("main .copyable code", `scoreproof ${word}`)).evaluate(
      (it) => it.textContent,
    );
    const { output, exit } = run(line);
    assert.equal(exit, 0, `${line}\n${output}`);
    return output;
  }

  /** @param {number} width */
  async resize(width) {
    await this.page.setViewport({ width, height: 860 });
  }

  /** @param {string} name */
  async screenshot(name, fullPage = true) {
    const folder = process.env.SCOREPROOF_SCREENSHOTS;
    const path =
      folder && join(folder, `${this.isVerifier ? "verifier" : "report"}-${name}-${this.name}.png`);
    if (path) await this.page.screenshot({ path, fullPage });
  }

  /** Each view fits a phone, as it does a desktop. @param {Record<string, string>} views Addresses by name. */
  async fitsScreens(views) {
    for (const [width, theme] of [
      [390, "dark"],
      [1280, "light"],
    ]) {
      await this.resize(width);
      for (const [name, hash] of Object.entries(views)) {
        await this.visit(`${hash}${hash.includes("?") ? "&" : "?"}theme=${theme}`);
        const overflow = await this.page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
        assert(overflow <= 0, `${name} overflows ${width} px by ${overflow}`);
        await this.page.evaluate(() => scrollTo(0, 0));
        await this.screenshot(`${name}-${width}`);
      }
    }
  }
}
