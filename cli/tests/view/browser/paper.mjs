// A paper's leaderboard: from a score to its evidence, and through a run.
import assert from "node:assert/strict";

/** @param {import("./reader.mjs").Reader} reader */
async function scrubbing(reader) {
  const { page } = reader;
  const tallies = () => reader.texts("[data-tally]");
  assert.deepEqual(await tallies(), ["8", "3"]);
  await page.focus(".scrubber");
  await reader.press("Home");
  assert.deepEqual(await tallies(), ["0", "0"]);

  await reader.click("#timeline button", "Play");
  await reader.sees("#timeline button", "Pause");
  const { x, y, width, height } = await (await page.$(".scrubber")).boundingBox();
  await page.mouse.click(x + 0.4 * width, y + height / 2);
  await reader.sees("#timeline button", "Play");
  const [midway, [at]] = [await tallies(), await reader.texts(".clock")];
  assert(midway[0] > 0 && midway[0] < 8, `midway: ${midway}`);
  const link = await reader.hash();
  assert.deepEqual(await reader.texts(".clock"), [at], "playing went on after the scrubber was moved");
  await reader.load(link);
  await reader.sees(".clock", at);
  assert.deepEqual(await tallies(), midway);
}

/** @param {import("./reader.mjs").Reader} reader */
export default async function paper(reader) {
  await reader.load();
  await reader.sees(".checks.good", "Verified");
  await reader.sees("#ranking li", "8 reported, 3 confirmed");
  assert.match(await reader.savedSvg("#gap"), /Confirmed by the judge/);
  const scores = ".card:has([data-table=scores])";
  assert.match(await reader.saved(`${scores} button`, "CSV"), /ARIS,\w+,66.7,52.5/);
  await reader.click(`${scores} th button`, "Literature review");
  assert.match((await reader.texts(`${scores} tbody tr`))[0], /GPT-5.6 Sol/);

  await reader.click(`${scores} tbody tr:first-child a`, "60.0");
  await reader.sees("#evidence h2", "Claim completion");
  await reader.click("#evidence .children a", "E1");
  await reader.sees("#evidence blockquote", "2 of 4 checks pass");
  await reader.sees("#evidence .citation pre", "[S5.completion.5:2]");
  await reader.sees("#evidence h3", "the system reported it as attained");
  await reader.click("#evidence summary", "The official judge");
  await reader.sees(".spoken", '"verdict": "unmet"');
  const [, run] = (await reader.hash()).match(/#\/run\/(\w+)/);
  await reader.press("j");
  await reader.sees("#evidence h2", "S5.completion.6");

  await reader.press("1");
  await scrubbing(reader);

  await reader.finds('deepscientist "output of attempt 34"', "Event");
  await reader.sees("h1", "DeepScientist");
  assert(await reader.isInSight(".event-detail mark", "output of attempt 34"));

  const of = (tab) => `#/run/${run}/${tab}`;
  await reader.fitsScreens({
    paper: "#/",
    "paper-timeline": of("timeline?at=3000"),
    "paper-metrics": of("metrics"),
  });
}
