// Twelve systems with repeats, and one run's files, gates, conversations and hours of GPU samples.
import assert from "node:assert/strict";
import { run } from "./reader.mjs";

/** @typedef {import("./reader.mjs").Reader} Reader */

/** @param {Reader} reader */
async function frontPage(reader) {
  assert.equal((await reader.texts("#ranking > ol > li")).length, 12);
  assert.equal(
    (await reader.texts("#ranking .bar i")).length,
    11,
    "each system with repeats has an interval",
  );
  await reader.sees("#statements li", "Synthetic claim E1.");
  await reader.sees("#claims text", "C4 Q4");
  assert(!(await reader.texts("#claims text")).some((text) => /\d\/\d/.test(text)));
  assert.match(
    await reader.saved(".card:has([data-table=scores]) button", "LaTeX"),
    /detokenize\{μ\}.*\\mu\b/,
  );

  const [banner] = await reader.texts(".checks");
  const printed = run("scoreproof verify 'the evidence.zip' --trust trust.policy").output;
  const lines = printed
    .slice(printed.indexOf("\nLedger "))
    .split("\n")
    .map((line) => line.trim());
  assert(lines.some((line) => line.includes("no witness")));
  for (const line of lines) assert(banner.includes(line), `the banner omits: ${line}`);

  await reader.resize(390);
  await reader.visit("#/");
  await reader.page.$eval("#claims .scroll", (it) => it.scrollTo(300, 0));
  const svg = await reader.savedSvg("#claims");
  assert.match(svg, /<title>Ratings of the claims<\/title>.*>Ratings of the claims<\/text>/s);
  assert.match(svg, /<svg [^>]* x="16"/, "the scrolled plot starts at the margin");
  await reader.resize(1280);
}

/** @param {Reader} reader @param {(tab: string) => string} of */
async function files(reader, of) {
  await reader.visit(of("files"));
  await reader.click(".files a", "train.py");
  await reader.sees("#file .lines", "def train():");
  assert.equal(await reader.saved("#file button", "Save"), "def train():\n    return 'synthetic'\n");
  await reader.click(".files a", "curve.gif");
  await reader.page.waitForFunction(() => document.querySelector("#file img").naturalWidth === 1);

  await reader.visit(of("files/work%2Fbig.log?lines=50000"));
  if (reader.isVerifier) assert(await reader.isInSight(".cited", "step 50000 of"));
  else assert.match(await reader.runsCommand("show"), /step 60000 of/);
  if (!reader.isVerifier) await reader.sees("#file", "This saved report leaves it out");

  await reader.visit(of("score/S5.completion.5"));
  await reader.click(".attempts li:nth-child(2) .link", "work/result.json");
  await reader.sees("#file .lines", "0.99993");
  await reader.sees(".files summary", "transfer, attempt 5");

  await reader.finds("long streamed reason", "Item");
  assert(await reader.isInSight("#evidence mark"));
  await reader.click(".citation a", "Open in its file");
  assert.equal((await reader.texts("#file .lines > span")).length, 87);
  assert(await reader.isInSight(".cited", "Line 80 of"));
}

/** @param {Reader} reader @param {(tab: string) => string} of */
async function gates(reader, of) {
  await reader.finds("gate session-mismatch", "Gate");
  assert(await reader.isInSight(".finding.triggered"));
  const cited = await reader.sees(".finding.triggered .lines", "the held-out session 2024-03");
  assert(await cited.evaluate((it) => it.scrollWidth <= it.clientWidth), "the cited line wraps");
  assert.deepEqual(await reader.texts(".finding .zeroed a"), ["S5.code.1, rated 4"]);
  await reader.click(".zeroed a");
  await reader.sees("#evidence .finding", "session-mismatch");
  assert.match(await reader.runsCommand("explain"), /the held-out session/);
  for (const node of ["S5.code.2", "S5.code", ""]) {
    await reader.visit(of(`score/${node}`));
    assert.deepEqual(await reader.texts(".finding"), []);
  }
  await reader.sees("#evidence h3", "in 11 items");
  assert.match((await reader.texts(".losses li"))[0], /zeroed by gate session-mismatch/);
  await reader.click("#evidence button", "Show more");
  assert.equal((await reader.texts(".losses li")).length, 11);

  await reader.visit(of("timeline?text=test-protocol"));
  await reader.sees(".event", "test-protocol indeterminate");
}

/** @param {Reader} reader @param {(tab: string) => string} of */
async function conversations(reader, of) {
  await reader.visit(of("judge"));
  await reader.sees(".turn.bad", "overloaded");
  await reader.sees(".turn:has(.chip.warn) .spoken", "I was interrupted whi");
  await reader.click(".turn summary", "Submission");
  await reader.sees(".turn .lines", "submission/S1/answer.md");
  await reader.sees(".card h2", "A second opinion by openai:skeptic");
  await reader.click(".card:nth-of-type(2) .call summary", "Call S2");
  await reader.sees(".card:nth-of-type(2) .spoken", '"rating": 1');

  await reader.click(".call summary", "Call S7 ");
  const reply = await reader.sees(".spoken", `${"A long streamed reason. ".repeat(80)}It ends here.`);
  await reply.evaluate((it) => it.parentElement.querySelector("summary").click());
  const frames = await reader.sees(".turn .lines", '"delta"');
  assert((await frames.evaluate((it) => it.textContent.split("data: ").length)) > 256);
}

/** @param {Reader} reader @param {(tab: string) => string} of */
async function numbers(reader, of) {
  await reader.visit(of("metrics"));
  assert.deepEqual(await reader.texts("#series [aria-label='x-axis tick label'] text"), ["3", "5", "9"]);
  assert.deepEqual(
    await reader
      .texts("#series [aria-label='y-axis tick label'] text")
      .then((all) => all.filter((it) => /^0\.9999[13]$/.test(it))),
    ["0.99991", "0.99993"],
  );
  assert.equal((await reader.texts("#gpus svg")).length, 4);
  await reader.sees("#gpus text", "4h");
  await reader.sees("#warnings li", "23113 MiB");
}

/** @param {Reader} reader @param {(tab: string) => string} of */
async function log(reader, of) {
  await reader.visit(of("timeline"));
  await reader.type("#events input", "E1");
  await reader.sees(".event", "transfer: attempt 5 completed");
  await reader.type("#events input", "");
  await reader.page.select("#events select", "E1");
  await reader.sees("#events .lead", "5 events");
  await reader.page.focus(".event-view");
  await reader.press("Enter");
  await reader.sees(".event-detail", "The decoder transfers between days");
  await reader.press("ArrowDown");
  await reader.sees(".event-detail", "attempt 3 completed");
  assert.match(await reader.runsCommand("show"), /0\.99991/);

  await reader.resize(390);
  await reader.settled();
  const row = await reader.sees(".event > :last-child", "R2 = 0.99993");
  assert(await row.evaluate((it) => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight));
  await reader.resize(1280);
  await reader.finds("decoder transfers between days", "Event");
  await reader.finds('"Synthetic claim E2"', "Claim");
  assert(await reader.isInSight("#statements mark"));
}

/** @param {Reader} reader */
async function memory(reader) {
  const [{ page }, table] = [reader, ".card:has([data-table=runs])"];
  const state = () =>
    page.$eval(table, (it) => [
      Math.round(it.getBoundingClientRect().top / 10),
      it.querySelector("tbody").textContent,
      document.documentElement.dataset.theme,
    ]);
  await reader.visit("#/");
  await reader.press("t");
  await reader.type(`${table} input`, "system-1");
  await reader.click(`${table} th button`, "Run");
  await page.$eval(table, (it) => scrollBy(0, it.getBoundingClientRect().top - 500));
  const [link, before] = [await reader.hash(), await state()];
  assert.equal(before[2], "dark");
  assert.doesNotMatch(before[1], /system-2/);
  await reader.click(`${table} tbody a`);
  await reader.sees("h1", "system-1");
  await reader.back();
  assert.deepEqual(await state(), before);
  await reader.load(link);
  assert.deepEqual(await state(), before);

  await page.focus(`${table} input`);
  await page.keyboard.down("Shift");
  for (let step = 0; step < 30; step++) {
    await page.keyboard.press("Tab");
    assert(
      (await page.evaluate(() => document.activeElement.getBoundingClientRect().bottom)) > 60,
      "the focus is under the top bar",
    );
  }
  await page.keyboard.up("Shift");
}

/** @param {Reader} reader */
export default async function evidence(reader) {
  await reader.load();
  const [best] = await reader.links("#ranking .system");
  const of = (tab) => `${best}/${tab}`;
  await frontPage(reader);
  for (const part of [files, gates, conversations, numbers, log, memory]) await part(reader, of);
  await reader.fitsScreens({
    front: "#/",
    timeline: of("timeline?claim=E1"),
    score: of("score"),
    item: of("score/S5.code.1"),
    metrics: of("metrics"),
    record: of("record"),
    files: of("files/submission%2FS7%2Fpaper.md?lines=8-9"),
    judge: of("judge"),
  });
}
