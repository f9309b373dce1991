// The page of a stream that is no run: a wrapped run, imported results, or another record.
import { address } from "./address.js";
import { command } from "./commands.js";
import { callsTab } from "./conversation.js";
import { load } from "./data.js";
import { card, chip, facts, h } from "./dom.js";
import { filesTab } from "./files.js";
import { eventLog } from "./log.js";
import { samplesTab } from "./samples.js";
import { absentPage, checkedFacts, tabbedPage, tile } from "./subject.js";
import { tableCard } from "./table.js";
import { capital, count, short, utc } from "./words.js";

/** From worst to best. @type {Record<AuditVerdict, [string, string]>} */
export const AUDIT_VERDICTS = {
  mismatch: ["bad", "a stated figure does not follow from the others"],
  incomplete: ["warn", "something that a figure depends on is missing"],
  unsupported: ["warn", "a figure was computed by a rule that is not known here"],
  match: ["good", "no stated figure differs from what it should follow from"],
};
const MOST_SCORE_TILES = 6;

/** @param {Annex} annex @param {string} [tab] @param {string} [node] @returns {Promise<View>} */
export async function annexPage(annex, tab, node) {
  const { id } = annex;
  const page = await load(`page-${id}`);
  if (!page?.scores) return { content: [annexHeading(annex, [], null), absentPage(id, page)] };
  const [samples, listing] = annex.isExternal
    ? await Promise.all([load(`samples-${id}`), load(`files-${id}`)])
    : [];
  const tabs = {
    samples: samples?.samples.length > 0 && (() => samplesTab(id, node)),
    calls: page.calls > 0 && (() => callsTab(id, node)),
    checks: annex.isExternal && (() => checksTab(annex, page)),
    files: listing?.files.length > 0 && (() => filesTab(id, node)),
    timeline: async () => {
      const { element, keys } = eventLog(await load(`events-${id}`));
      return { content: element, keys };
    },
  };
  return tabbedPage(id, tabs, tab ?? (annex.isContradicted ? "checks" : null), [
    annexHeading(annex, page.scores, page.notice),
    page.scores.length > 0 && scoreTiles(page.scores),
  ]);
}

/** @param {Annex} annex */
function annexHeading({ id, kind, title, opened }, scores, notice) {
  const caveats = [...new Set(scores.flatMap((score) => score.caveats))].slice(0, 20);
  return h(
    "header.title",
    h("nav.crumbs", { "aria-label": "Path" }, h("a", { href: address([]) }, "Front page"), h("code", id)),
    h("h1", title),
    h(
      "p.chips",
      chip(kind),

      chip(utc(opened)),
      caveats.map((caveat) => chip(caveat, "warn")),
    ),
    notice && h("p.lead", `${capital(notice)}.`),
  );
}

function scoreTiles(scores) {
  const scoreTile = ({ system, task, metric, score, reason, basis, samples }) => {
    const label =
      scores.length > 1 ? `${system} on ${task}: ${metric ?? "score"}` : capital(metric ?? "score");
    return reason
      ? tile(label, h("em", "no score"), reason)
      : tile(label, h("b", score), `of ${count(samples, "sample")}, from ${basis}`);
  };
  const audit = Object.keys(AUDIT_VERDICTS).find((verdict) =>
    scores.some((score) => score.audit === verdict),
  );
  const [tone, meaning] = AUDIT_VERDICTS[audit] ?? [];
  const rest = scores.length - MOST_SCORE_TILES;
  return h(
    ".tiles",
    scores.slice(0, MOST_SCORE_TILES).map(scoreTile),
    rest > 0 && tile("More scores", h("b", rest), "The front page ranks them all."),
    audit && tile("Audit", h(`b.${tone}`, audit), meaning),
  );
}

/** @param {Annex} annex @returns {View} */
function checksTab({ id }, { scores, tables, unread, started, traffic, tie }) {
  const list = (lines) =>
    lines?.length > 0 &&
    h(
      "ul",
      lines.map((line) => h("li", line)),
    );
  const record = facts([
    ["Cannot be read", list(unread)],
    ["Replies that differ from the recording", list(tie?.differing)],
    ["Rule", scores.find((score) => score.rule)?.rule],
    ["Date", scores[0]?.date],
    ["Command", started && h("code", started.command.join(" "))],
    [
      "Commit",
      started?.commit &&
        `${short(started.commit)}${started.changes ? ", with changes that are not committed" : ""}`,
    ],
    ["Gateway", list(traffic)],
    ["Tied to the recording", tie && count(tie.same + tie.counted, "call")],
    ...checkedFacts([id]),
    ["Check it", command("score", id)],
  ]);
  const checks = tables.map((table) =>
    tableCard(table, {
      title: `Checks of ${table.title}`,
      lead: "Each stated figure, against what the samples give.",
    }),
  );
  return { content: [checks, card({ title: "On record" }, record)] };
}
