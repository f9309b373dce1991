// The leaderboard of wrapped runs and imports on one task, and any two of its systems compared.
import { streamAddress } from "./address.js";
import { command } from "./commands.js";
import { annexes, load } from "./data.js";
import { bar, card, chip, fill, h } from "./dom.js";
import { greatest } from "./lists.js";
import { recall, remember } from "./memory.js";
import { tableBody, tableCard } from "./table.js";
import { count, short } from "./words.js";

const RANKED_SYSTEMS = 24;

/** Each entrant, with its row's cells by the titles of their columns. @param {Contest} contest */
function contestants({ table, entrants }) {
  return table.rows.map(({ cells }, place) => ({
    ...entrants[place],
    /** @type {Record<string, Cell>} */
    cells: {
      // A table drops a blank column, as where the only score is not finite.
      Score: { text: "–" },
      ...Object.fromEntries(table.columns.map(({ title }, column) => [title, cells[column]])),
    },
  }));
}

/** @param {number} place @param {unknown} picker */
export async function contestSections(place, picker) {
  /** @type {Contest} */
  const contest = await load(`contest-${place}`);
  const all = contestants(contest);
  const isImported = all.some(({ runs }) => runs.some((id) => annexes.get(short(id))?.kind === "import"));
  return [
    h(
      "header.title",
      h("h1", contest.table.title),
      h("p.chips", chip("wrapped and imported runs"), chip(count(all.length, "system"))),
    ),
    picker,
    contestRanking(all, [...contest.table.notes, isImported ? `Some or all are ${contest.notice}.` : ""]),
    all.length > 1 && (await comparisonCard(place, all)),
    tableCard(contest.table, { title: "Scores", lead: "Every score leads to its samples." }),
  ];
}

/** @param {ReturnType<typeof contestants>} all @param {string[]} notes */
function contestRanking(all, notes) {
  const most = greatest(all.map(({ cells }) => cells.Score.value));
  const top = [1, 10, 100].find((bound) => most <= bound) ?? most;
  const row = ({ cells, interval, runs }) => {
    const href = streamAddress(runs.at(-1));
    const remarks = cells.Remarks?.text
      .split("; ")
      .filter(Boolean)
      .map((remark) => chip(remark, "warn"));
    const basis = chip(`${count(cells.Samples.value, "sample")}, from ${cells["Rests on"].text}`);
    return h(
      "li",
      h("span.rank", cells.Rank.text),
      h(
        ".who",
        h("a.system", { href }, cells.System.text),
        h("p.chips", runs.length > 1 && chip(`mean of ${runs.length} runs`), basis, remarks),
      ),
      h(
        "a.score",
        { href },
        h("b", cells.Score.text),
        bar(
          cells.Score.value / top,
          interval?.map((bound) => bound / top),
        ),
      ),
    );
  };
  const rest = all.length - RANKED_SYSTEMS;
  return card(
    {
      title: "Leaderboard",
      lead: [`Bars run from 0 to ${top}, with 95% intervals.`, ...notes].join(" "),
      id: "ranking",
    },
    h("ol.ranking.plain", all.slice(0, RANKED_SYSTEMS).map(row)),
    rest > 0 && h("p.note", `The table of scores has ${count(rest, "more system")}.`),
  );
}

/** @param {number} place @param {ReturnType<typeof contestants>} all */
async function comparisonCard(place, all) {
  const body = h("div");
  const side = (name, atFirst) => {
    const chosen = all[recall(name)] ? Number(recall(name)) : atFirst;
    const onchange = ({ target }) => {
      remember({ [name]: target.value });
      draw();
    };
    return h(
      "select",
      { "aria-label": `The ${name} system`, onchange },
      all.map(({ cells }, value) => h("option", { value, selected: value === chosen }, cells.System.text)),
    );
  };
  const sides = [side("first", 0), side("second", 1)];
  const chosenPair = () => sides.map(({ value }) => Number(value)).sort((a, b) => a - b);
  async function draw() {
    const pair = chosenPair();
    const content =
      pair[0] === pair[1]
        ? h("p.note", "Choose two systems.")
        : await comparison(
            place,
            pair,
            pair.map((it) => all[it]),
          );
    if (String(pair) === String(chosenPair())) fill(body, content);
  }
  await draw();
  const lead =
    "Two systems, sample by sample. The difference is the lower-ranked one's score less the other's.";
  return card({ title: "Comparison", lead, tools: sides, id: "comparison" }, body);
}

/** @param {number} place @param {number[]} pair @param {ReturnType<typeof contestants>} two */
async function comparison(place, pair, two) {
  /** @type {Table[] | null} */
  const tables = await load(`comparison-${place}-${pair.join("-")}`);
  const check = command("compare", ...two.map(({ cells }) => cells.System.text));
  if (!tables)
    return [
      h(
        "p.note",
        "This saved report leaves out that pair. The verifier page compares any two, and so does this command.",
      ),
      check,
    ];
  const [whole, flips] = tables;
  const flipped = flips
    ? [
        h("h3", flips.title),
        tableBody(
          await withQuestions(
            flips,
            two.map(({ runs }) => runs[0]),
          ),
        ),
      ]
    : h("p.note", "No paired sample differs.");
  return [tableBody(whole), flipped, h("p.more", check)];
}

/** Gives each flipped sample its question, and each value a link to that system's answer. @param {Table} table @param {string[]} ids */
async function withQuestions(table, ids) {
  /** @type {Sample[]} */
  const samples = (await load(`samples-${short(ids[0])}`))?.samples ?? [];
  const questions = new Map(samples.map(({ scores: [first] }) => [first.sample, first.question]));
  const lacksQuestions = table.columns.length === 3 && samples.some(({ scores }) => scores[0].question);
  const row = ({ cells: [name, ...rest] }) => {
    // A call's number holds only in the first run.
    const call = !questions.has(name.text) && name.text.match(/^call (\d+)$/)?.[1];
    const hrefs = call
      ? [streamAddress(ids[0], "calls", call)]
      : ids.map((id) => streamAddress(id, "samples", name.text));
    const question = lacksQuestions ? [{ text: questions.get(name.text) ?? "" }] : [];
    return { cells: [name, ...rest.map((cell, side) => ({ ...cell, href: hrefs[side] })), ...question] };
  };
  const columns = lacksQuestions ? [...table.columns, { title: "Question", numeric: false }] : table.columns;
  return { ...table, columns, rows: table.rows.map(row) };
}
