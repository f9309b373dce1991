// An audit of dropped tables and result files.
import { AUDIT_VERDICTS } from "../../page/annex.js";
import { card, chip, h } from "../../page/dom.js";
import { tile } from "../../page/subject.js";
import { tableBody, tableFiles } from "../../page/table.js";
import { capital } from "../../page/words.js";

/** @param {Audit["sources"][0]} source */
function auditedSource({ format, verdict, scores, table }) {
  const score = ({ task, system, metric, value, basis }) =>
    tile([system, task, metric].filter(Boolean).join(" · "), h("b", value), `from ${basis}`);
  const lead = h(
    "span.chips",
    chip(format),
    table.rows.length > 0 && chip(verdict, AUDIT_VERDICTS[verdict][0]),
  );
  return card(
    { title: table.title, lead, tools: tableFiles(table) },
    scores.length > 0 && h(".tiles", scores.map(score)),
    tableBody(table),
  );
}

/** @param {Audit} audit @param {unknown} expectBox Takes a published figure. */
export function auditSections({ verdict, checks, sources, refused }, expectBox) {
  const [tone, meaning] = AUDIT_VERDICTS[verdict];
  const counts = Object.keys(AUDIT_VERDICTS)
    .map((kind) => [checks.filter((it) => it === kind).length, kind])
    .filter(([number]) => number);
  const words = checks.length
    ? `${capital(meaning)}: ${counts.map((pair) => pair.join(" ")).join(", ")}.`
    : "The files state no number to check.";
  const limit = " An audit shows whether numbers follow from each other, not that they were measured.";
  const unread = refused.length > 0 && ` ${refused.length} of what was given could not be audited.`;
  return [
    sources.length > 0 &&
      h(
        `p.checks.plain.${refused.length && tone === "good" ? "warn" : tone}`,
        { "data-status": verdict },
        chip(capital(verdict), tone),
        h("span", words, unread, limit),
      ),
    refused.map((why) => refusal(why, !sources.length)),
    sources.some(({ scores }) => scores.length) && expectBox,
    sources.map(auditedSource),
  ];
}

/** @param {string} why @param {boolean} isOutcome Nothing else could be checked either. */
export const refusal = (why, isOutcome = true) =>
  h(
    "p.checks.plain.bad",
    { "data-status": isOutcome && "unreadable", role: "alert" },
    chip("Could not be checked", "bad"),
    h("span", why),
  );
