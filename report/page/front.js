// The front page: one leaderboard, and what stands beside them all.
import { address, streamAddress } from "./address.js";
import { boardSections } from "./board.js";
import { contestSections } from "./contest.js";
import { index } from "./data.js";
import { card, chip, h } from "./dom.js";
import { pagedList } from "./memory.js";
import { tableCard } from "./table.js";
import { count, utc } from "./words.js";

const CLOSING_TABLES = ["external-unranked", "unranked", "opinions", "systems", "runs", "external-runs"];
const MOST_TABS = 5;

/** Every leaderboard, in the order in which they are offered. */
export const leaderboards = () => [
  ...index.boards.map((title, place) => ({ kind: "board", place, title, href: address(["board", place]) })),
  ...index.contests.map((title, place) => ({
    kind: "contest",
    place,
    title,
    href: address(["contest", place]),
  })),
];

/** @param {ReturnType<typeof leaderboards>[0]} [asked] @returns {Promise<View>} */
export async function frontPage(asked) {
  const shown = asked ?? leaderboards()[0];
  const opening = asked ? [] : index.tables.filter((table) => !CLOSING_TABLES.includes(table.id));
  const closing = CLOSING_TABLES.flatMap((id) => index.tables.filter((table) => table.id === id));
  const others = index.annexes.filter((annex) => !annex.isExternal);
  const isEmpty = !index.annexes.length && !closing.length;
  const sections =
    shown &&
    (await { board: boardSections, contest: contestSections }[shown.kind](
      shown.place,
      leaderboardPicker(shown),
    ));
  const content = [
    contradictions(),
    opening.length > 0 && [
      h("header.title", h("h1", "Across tasks")),
      opening.map((table) => tableCard(table)),
    ],
    sections ??
      (!opening.length &&
        h("header.title", h("h1", isEmpty ? "Nothing has been run yet" : "Nothing here can be ranked"))),
    closing.map((table) => tableCard(table)),
    others.length > 0 &&
      card({ title: "Other records", lead: "None of these is ranked." }, annexList("others", others)),
  ];
  return { content };
}

/** @param {{ href: string }} shown */
function leaderboardPicker(shown) {
  const all = leaderboards();
  if (all.length > MOST_TABS) {
    const options = all.map(({ href, title }) =>
      h("option", { value: href, selected: href === shown.href }, title),
    );
    return h(
      "select.picker",
      { "aria-label": "Leaderboard", onchange: ({ target }) => location.assign(target.value) },
      options,
    );
  }
  const tab = ({ href, title }) => h("a", { href, "aria-current": href === shown.href && "page" }, title);
  return all.length > 1 && h("nav.tabs", { "aria-label": "Leaderboards" }, all.map(tab));
}

function contradictions() {
  const found = index.annexes.filter((annex) => annex.isContradicted);
  const title = `The figures in ${count(found.length, "set")} of results contradict their own files`;
  const lead =
    "The files are archived truly, but what they state does not follow from their samples. They get no score.";
  return (
    found.length > 0 &&
    h(".alert", card({ title, lead, id: "contradicted" }, annexList("contradicted", found)))
  );
}

/** @param {string} name @param {Annex[]} listed */
function annexList(name, listed) {
  const row = ({ id, kind, title, opened }) =>
    h("li", h("a", { href: streamAddress(id) }, title), chip(kind), h("small", utc(opened)));
  return pagedList(name, "ul.rows", listed, row, 20);
}
