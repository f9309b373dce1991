// Gate findings, and the lines that they and the judge cite.
import { streamAddress } from "./address.js";
import { chip, h } from "./dom.js";
import { locationAddress } from "./files.js";
import { pagedList } from "./memory.js";
import { numberedLines } from "./viewer.js";
import { count, short } from "./words.js";

/** @param {Run} run @param {Citation} cited */
export function citation(run, { location: place, resolves, lines, more_lines, remark }) {
  const link =
    resolves !== false && h("a.link", { href: locationAddress(run.id, place) }, "Open in its file");
  const caption = h(
    "figcaption",
    h("code", place),
    resolves === false && chip("does not resolve", "bad"),
    link,
  );
  const rest = remark ?? (more_lines > 0 && count(more_lines, "more line"));
  return h("figure.citation", caption, lines.length > 0 && numberedLines(lines), rest && h("p.note", rest));
}

/** The finding at `place` among a run's. @param {Run} run @param {number} place */
export function findingBox(run, page, place, isTarget = false) {
  const { standing, by, triggers, citations } = page.findings[place];
  const remarks = [
    standing.status !== standing.finding.status && "its evidence does not resolve",
    standing.withdrawn && "withdrawn",
    !standing.counts && "does not count",
    standing.overridden && `overridden as ${standing.overridden.join(": ")}`,
  ];
  const entry = standing.entry ? `, entry ${short(standing.entry)}` : "";
  const zeroed = page.items.filter(({ rated }) => rated?.zeroed_by.includes(place));
  const item = ({ id, rated }) =>
    h("a.chip.bad", { href: streamAddress(run.id, "score", id) }, `${id}, rated ${rated.rating}`);
  return h(
    triggers ? ".finding.triggered" : ".finding",
    { "data-target": isTarget },
    h(
      "p.chips",
      h("b", `gate ${standing.finding.gate}`),
      chip(standing.status, triggers ? "bad" : "warn"),
      remarks.map((it) => it && chip(it)),
      h("small", `by ${by}${entry}`),
    ),
    h("p.prose", standing.finding.summary),
    citations.map((cited) => citation(run, cited)),
    h("p.note", zeroed.length ? `It zeroed ${count(zeroed.length, "item")}:` : "It zeroed nothing."),
    zeroed.length > 0 && pagedList(`zeroed-${place}`, "p.chips.zeroed", zeroed, item, 20),
  );
}
