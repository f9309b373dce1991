// time_verifier.mjs PAGE BUNDLE POLICY TIMES: for each browser, prints its name, the median milliseconds from the
// choice of the files to the verdict, and the longest that the page did not respond meanwhile.
import assert from "node:assert/strict";
import { BROWSERS, Reader } from "../../tests/view/browser/reader.mjs";

const [file, bundle, policy, times] = process.argv.slice(2);

function watch() {
  globalThis.watched = new Promise((done) => {
    const onchange = () => {
      const [start, shown] = [performance.now(), new Set()];
      let [last, pause] = [start, 0];
      const timer = setInterval(() => {
        [last, pause] = [performance.now(), Math.max(pause, performance.now() - last)];
        shown.add(document.querySelector("progress[value]")?.value);
        const status = document.querySelector("[data-status]")?.dataset.status;
        if (!status) return;
        clearInterval(timer);
        done({ status, milliseconds: last - start, pause, steps: shown.size });
      }, 10);
    };
    addEventListener("change", onchange, true);
  });
}

for (const browser of BROWSERS) {
  await Reader.using(browser, file, [], async (reader) => {
    const all = [];
    while (all.length < Number(times)) {
      await reader.load();
      await reader.page.evaluate(watch);
      await reader.give(bundle, policy);
      all.push(await reader.page.evaluate(() => globalThis.watched));
    }
    const { status, milliseconds, pause, steps } = all.sort((a, b) => a.milliseconds - b.milliseconds)[
      all.length >> 1
    ];
    assert.equal(status, "verified");
    assert(milliseconds < 5000 || steps > 10, "a long check shows its progress");
    console.log(browser, Math.round(milliseconds), Math.round(pause));
  });
}
