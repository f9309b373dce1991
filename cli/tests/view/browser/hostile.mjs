// Recorded text that would be markup, and runs that are broken in every way.
import assert from "node:assert/strict";

/** @param {import("./reader.mjs").Reader} reader */
export default async function hostile(reader) {
  await reader.load();
  await reader.sees(".checks.warn", "Untrusted");
  await reader.sees("#ranking .system", "<img src=x onerror=alert(1)> \\u{1b}[2J\\u{202e}");
  await reader.sees("[data-table=unranked]", "unfinished");
  await reader.sees("#statements", "evaluator-only text, and withheld");
  await reader.savedSvg("#gap");
  const [runs, streams] = [await reader.links("#ranking .system"), await reader.links("a[href^='#/stream']")];
  assert.deepEqual([runs.length, streams.length], [5, 1]);
  const views = runs.flatMap((run) =>
    ["timeline", "score", "metrics", "record", "files", "judge"].map((tab) => `${run}/${tab}`),
  );
  const odd = [
    "score/S5.completion.5",
    "files/work%2Fnotes.txt?lines=9-x",
    "files/constructor",
    "timeline?claim=__proto__&event=length&row=x&scroll=9_x",
  ];
  for (const hash of [
    ...views,
    ...odd.map((rest) => `${runs[1]}/${rest}`),
    ...streams,
    "#/run/none",
    "#/board/constructor",
    "#/%E0",
  ]) {
    await reader.visit(hash);
    assert.deepEqual(await reader.texts("body img"), []);
    assert.doesNotMatch(
      (await reader.texts("main"))[0],
      /undefined|\[object|NaN%|(?<!": )null|cannot be shown|Synthetic (criterion|claim)/,
      hash,
    );
  }
  await reader.visit(`${runs[1]}/judge`);
  await reader.sees(".withheld", "withheld as evaluator-only text");
  await reader.fitsScreens({
    hostile: "#/",
    "hostile-timeline": runs[1],
    "hostile-record": `${runs[1]}/record`,
    stream: streams[0],
  });
}
