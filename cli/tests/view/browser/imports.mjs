// Other tools' results and a wrapped run: ranked, compared, and read sample by sample.
import assert from "node:assert/strict";

/** @typedef {import("./reader.mjs").Reader} Reader */

/** @param {Reader} reader */
async function comparison(reader) {
  assert.equal((await reader.texts("#ranking li")).length, 12);
  await reader.sees("#ranking li:first-child", "model-16");
  await reader.sees("#ranking li:last-child", "mean of 2 runs");
  await reader.page.select("#comparison select:last-child", "3");
  await reader.sees("#comparison h3", "0 up, 3 down");
  await reader.sees("[data-table=external-flips]", "What is 14 plus 1?");
  assert.match(await reader.runsCommand("compare"), /3 down/);
  await reader.page.select("#comparison select:first-child", "10");
  await reader.sees(
    "#comparison",
    reader.isVerifier ? "0 up, 7 down" : "This saved report leaves out that pair",
  );
  await reader.page.select("#comparison select:first-child", "0");
  await reader.click("[data-table=external-flips] td:nth-child(3) a");
  await reader.sees("h1", "model-13 on sums");
}

/** @param {Reader} reader */
async function samples(reader) {
  assert.deepEqual(await reader.texts(".sample dd"), [
    "What is 13 plus 1?",
    "It is 14It is 15",
    "It is 14",
    "It is 15",
  ]);
  await reader.sees(".sample .chip.bad", "Wrong");
  await reader.click("#samples a", "All samples");
  await reader.click("#samples button", "7 wrong");
  assert.equal((await reader.texts(".sample")).length, 7);
  await reader.resize(390);
  await reader.page.$eval(".sample", (it) => it.scrollIntoView());
  for (const part of [".chip.bad", "dd:first-of-type", "dd:last-of-type"])
    assert(await reader.isInSight(`.sample ${part}`));
  await reader.resize(1280);
  await reader.click(".tabs a", "Files");
  await reader.sees("#file .lines", '"acc,none":0.65');
  await reader.finds('"What is 17 plus 1?"', "Sample");
  assert(await reader.isInSight(".sample mark", "What is 17 plus 1?"));
}

/** @param {Reader} reader */
async function manyImports(reader) {
  const table = ".card:has([data-table=external-runs])";
  await reader.visit("#/");
  await reader.sees(`${table} .more`, "of 254");
  await reader.type(`${table} input`, "filler-239");
  assert.match((await reader.texts(`${table} tbody tr`))[0], /filler-239yes-or-no.*1\.0000match/);
  await reader.click(`${table} tbody a`);
  await reader.sees(
    "main",
    reader.isVerifier ? "What is 0 plus 1?" : "This report has it in the tables only",
  );

  // These are the tool's own digits, which are text to the library.
  await reader.visit("#/");
  await reader.click(".card:has([data-table=external-scores]) th button", "95% interval");
  const lows = (await reader.texts("[data-table=external-scores] td[data-label^='95%']")).map((text) =>
    Number.parseFloat(text.slice(1)),
  );
  assert.deepEqual(
    lows,
    lows.toSorted((a, b) => b - a),
  );
  assert(lows.at(-1) < 0 && lows[0] > 0.5);
}

/** @param {Reader} reader */
export default async function imports(reader) {
  await reader.load();
  await reader.sees(".checks.warn", "contradict their own files");
  const [[doctored], [best]] = [
    await reader.links("#contradicted a"),
    await reader.links("#ranking .system"),
  ];
  await reader.sees("#contradicted", "boaster on sums");
  await comparison(reader);
  await samples(reader);
  await manyImports(reader);

  await reader.visit(doctored);
  await reader.sees(".tiles b.bad", "mismatch");
  await reader.sees("[data-table=import-checks] tr", "0.950.2");

  await reader.finds("essay on glaciers", "Call");
  await reader.sees(".tiles b", "4.5");
  assert(await reader.isInSight(".spoken mark", "essay on glaciers"));
  await reader.sees(".call .chip.bad", "unreadable");
  await reader.click("[data-target] summary", "The bytes received");
  await reader.sees(".call .lines", "data: [DONE]");
  const [wrapped] = (await reader.hash()).match(/#\/stream\/\w+/);
  await reader.visit(`${wrapped}/checks`);
  assert.match(await reader.runsCommand("score"), /4\.5/);
  await reader.fitsScreens({
    contest: "#/",
    samples: best,
    doctored,
    calls: wrapped,
    "wrapped-checks": `${wrapped}/checks`,
  });
}
