// Search through everything in the page: names first, then claims, ratings and samples, then events.
import { streamAddress } from "./address.js";
import { claimStatement } from "./claims.js";
import { replyText } from "./conversation.js";
import { index, load } from "./data.js";
import { fill, h } from "./dom.js";
import { leaderboards } from "./front.js";
import { sampleText } from "./samples.js";
import { leaves } from "./score.js";
import { duration } from "./words.js";

const MAX_HITS = 60;
const HITS_FROM_EACH = 8;

/** Its kind, its title, its text, and what gives its address. @typedef {[string, string, string, () => string]} Place */

/** @param {Run} run @returns {Promise<Place[]>} */
async function scorePlaces(run) {
  const page = await load(`page-${run.id}`);
  if (!page?.tree) return [];
  const quoted = (citations) =>
    citations.flatMap(({ location, lines }) => [location, ...lines.map(([, line]) => line)]);
  const joined = (texts) => texts.filter(Boolean).join(" · ");
  const items = new Map(page.items.map((item) => [item.id, item]));
  const finding = ({ standing, citations }, place) => [
    "Gate",
    `${run.system} · gate ${standing.finding.gate}`,
    joined([standing.finding.summary, standing.status, ...quoted(citations)]),
    () => streamAddress(run.id, "record", place),
  ];
  const item = ({ id, title }) => {
    const { rated, grounds } = items.get(id);
    const text = joined([
      rated?.rationale,
      grounds.criterion?.claim?.statement,
      grounds.criterion?.criterion,
      id,
      ...quoted(grounds.citations),
    ]);
    return [
      "Item",
      joined([run.system, grounds.claim, title]),
      text,
      () => streamAddress(run.id, "score", id),
    ];
  };
  const caveat = (text) => ["Caveat", run.system, text, () => streamAddress(run.id, "score")];
  return [...page.findings.map(finding), ...leaves(page.tree).map(item), ...page.caveats.map(caveat)];
}

/** @param {Annex} annex @returns {Promise<Place[]>} */
async function resultPlaces({ id, title }) {
  const [samples, calls] = await Promise.all([load(`samples-${id}`), load(`calls-${id}`)]);
  const sample = (it) => [
    "Sample",
    `${title} · ${it.scores[0].sample}`,
    sampleText(it),
    () => streamAddress(id, "samples", it.scores[0].sample),
  ];
  const reply = (it) => [
    "Call",
    `${title} · call ${it.call}`,
    replyText(it),
    () => streamAddress(id, "calls", it.call),
  ];
  return [...(samples?.samples.map(sample) ?? []), ...(calls?.replies.map(reply) ?? [])];
}

/** Later lists cost more to open. @returns {AsyncGenerator<Place[]>} */
async function* searchedPlaces() {
  yield index.runs.map((run) => [
    "Run",
    run.system,
    `${run.task}, ${run.scope}, ${run.id}`,
    () => streamAddress(run.id),
  ]);
  yield leaderboards().map(({ title, href }) => ["Board", title, "", () => href]);
  for (const { id, rows } of index.tables) {
    /** @returns {Place} */
    const row = ({ cells }) => [
      "Run",
      cells
        .slice(2, 4)
        .map(({ text }) => text)
        .join(" on "),
      cells.map(({ text }) => text).join(" · "),
      () => streamAddress(cells[0].run),
    ];
    if (id.startsWith("external-")) yield rows.filter(({ cells }) => streamAddress(cells[0].run)).map(row);
  }
  yield index.annexes.map((annex) => [annex.kind, annex.title, annex.id, () => streamAddress(annex.id)]);
  for (const { place, href } of leaderboards().filter(({ kind }) => kind === "board")) {
    const board = await load(`board-${place}`);
    yield board.claims.map((claim) => [
      "Claim",
      `${board.task} · ${claim.id}`,
      claimStatement(board, claim)?.text ?? "",
      () => href,
    ]);
  }
  for (const run of index.runs) yield await scorePlaces(run);
  for (const annex of index.annexes.filter(({ isExternal }) => isExternal)) yield await resultPlaces(annex);
  for (const [id, name] of [
    ...index.runs.map((run) => [run.id, run.system]),
    ...index.annexes.map((annex) => [annex.id, annex.title]),
  ]) {
    const [listing, events] = await Promise.all([load(`files-${id}`), load(`events-${id}`)]);
    yield listing?.files.map(({ path }) => ["File", name, path, () => streamAddress(id, "files", path)]) ??
      [];
    yield events?.text.map((text, event) => [
      "Event",
      `${name} · ${duration(events.seconds[event])}`,
      text,
      () => streamAddress(id, "timeline", null, { event }),
    ]) ?? [];
  }
}

/** @param {Place} place @param {string[]} words */
function hitLink([kind, title, text, link], words) {
  const lowered = text.toLowerCase();
  const find = [words.join(" "), ...words.toSorted((a, b) => b.length - a.length)].find((word) =>
    lowered.includes(word),
  );
  const start = find ? lowered.indexOf(find) : 0;
  const [from, end] = [Math.max(0, start - 40), start + (find?.length ?? 0)];
  const excerpt = [
    from > 0 && "…",
    text.slice(from, start),
    find && h("mark", text.slice(start, end)),
    text.slice(end, end + 140),
  ];
  const href = find ? `${link()}${link().includes("?") ? "&" : "?"}${new URLSearchParams({ find })}` : link();
  return h("a", { href }, h("small", kind), h("b", title), h("span", excerpt));
}

export function searchDialog() {
  const [hits, status] = [h(".hits", { onclick: () => dialog.close() }), h("p.note", { role: "status" })];
  let latest;
  async function search() {
    const words = [...input.value.toLowerCase().matchAll(/"([^"]+)"?|[^\s"]+/g)].map(
      ([word, phrase]) => phrase ?? word,
    );
    latest = words;
    fill(hits);
    fill(
      status,
      words.length
        ? "Searching…"
        : "Systems, claims, items, cited lines, findings, questions, file names and events.",
    );
    if (!words.length) return;
    const matches = (/** @type {Place} */ [, title, text]) => {
      const lowered = `${title} ${text}`.toLowerCase();
      return words.every((word) => lowered.includes(word));
    };
    for await (const list of searchedPlaces()) {
      if (words !== latest) return;
      hits.append(
        ...list
          .filter(matches)
          .slice(0, HITS_FROM_EACH)
          .map((place) => hitLink(place, words)),
      );
      if (hits.children.length >= MAX_HITS) break;
    }
    fill(
      status,
      hits.children.length
        ? `The first ${HITS_FROM_EACH} matches of each run are listed. Add a word or a "phrase" to narrow them.`
        : "Nothing matches.",
    );
  }
  const onkeydown = (event) => {
    const stops = [input, ...hits.children];
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by) stops[stops.indexOf(document.activeElement) + by]?.focus();
    else if (event.key === "Enter" && event.target === input) stops[1]?.click();
    else return;
    event.preventDefault();
  };
  const input = h("input", {
    placeholder: "Search the report",
    "aria-label": "Search the report",
    oninput: search,
  });
  const dialog = h("dialog.search", { "aria-label": "Search", onkeydown }, input, hits, status);
  search();
  return dialog;
}
