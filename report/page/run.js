// The page of one run.
import { address, streamAddress } from "./address.js";
import { claimPip } from "./claims.js";
import { command } from "./commands.js";
import { judgeTab } from "./conversation.js";
import { index, load } from "./data.js";
import { card, chip, facts, h } from "./dom.js";
import { filesTab } from "./files.js";
import { findingBox } from "./findings.js";
import { metricsTab } from "./metrics.js";
import { scoreTab } from "./score.js";
import { absentPage, checkedFacts, tabbedPage, tile } from "./subject.js";
import { timelineTab } from "./timeline.js";
import { compact, count, roughDuration, utc } from "./words.js";

/** @param {Run} run @param {string} [tab] @param {string} [node] @returns {Promise<View>} */
export async function runPage(run, tab, node) {
  const page = await load(`page-${run.id}`);
  if (!page?.tree) return { content: [runHeading(run, []), absentPage(run.id, page)] };
  const tabs = {
    timeline: () => timelineTab(run, page),
    score: () => scoreTab(run, page, node),
    metrics: () => metricsTab(run, page),
    record: () => recordTab(run, page, node),
    files: () => filesTab(run.id, node),
    judge: () => judgeTab(run, page),
  };
  return tabbedPage(run.id, tabs, tab, [runHeading(run, page.caveats), tiles(run, page)]);
}

function runHeading(run, caveats) {
  const stages = index.runs.filter((other) => other.workflow === run.workflow);
  const stage = (other) =>
    h("a", { href: streamAddress(other.id, "score"), "aria-current": other === run && "page" }, other.stage);
  const board = h(
    "a",
    { href: address(run.board == null ? [] : ["board", run.board]) },
    index.boards[run.board] ?? "Front page",
  );
  const remarks = [run.reason && `not ranked: ${run.reason}`, ...caveats].map((it) => it && chip(it, "warn"));
  return h(
    "header.title",
    h("nav.crumbs", { "aria-label": "Path" }, board, h("code", run.id)),
    h("h1", run.system),
    h("p.chips", chip(run.task), chip(run.scope), remarks),
    stages.length > 1 && h("nav.choice", { "aria-label": "Stages of this workflow" }, stages.map(stage)),
  );
}

function tiles(run, page) {
  const { tree, usage, claims } = page;
  const score = h(
    "a",
    { href: streamAddress(run.id, "score") },
    tree.score == null ? h("em", "no score") : [h("b", tree.score), h("small", ` / ${tree.outOf}`)],
  );
  const pips = claims.map((it) =>
    claimPip({ ...it, met: it.verdict === "met" }, streamAddress(run.id, "score", it.item)),
  );
  const triggered = page.findings.filter((found) => found.triggers).length;
  const gates = h(
    "a",
    { href: streamAddress(run.id, "record") },
    h(triggered ? "b.bad" : "b", triggered),
    h("small", " triggered"),
  );
  const tokens =
    usage.tokens != null && `${usage.tokens_at_least ? "at least " : ""}${compact(usage.tokens)} tokens`;
  return h(
    ".tiles",
    tile(
      tree.title,
      score,
      page.adjudicated
        ? `${page.adjudicated} with people's overrides`
        : tree.exact && `exactly ${tree.exact}`,
    ),
    page.met != null &&
      tile(
        "Claims",
        [
          h("b.confirmed", page.met),
          h("small", "\u00a0confirmed  "),
          h("b.reported", page.reported),
          h("small", "\u00a0reported"),
        ],
        h(".pips", pips),
      ),
    usage.seconds != null &&
      tile(
        "Time",
        [
          h("b", roughDuration(usage.seconds)),
          page.budget != null && h("small", ` of ${roughDuration(page.budget)}`),
        ],
        tokens || (page.attempts != null && count(page.attempts, "attempt")),
      ),
    page.evaluation && tile("Gates", gates, count(page.findings.length, "finding")),
  );
}

/** @param {Run} run @param {string} [asked] A finding's place. @returns {View} */
function recordTab(run, page, asked) {
  const { setup } = page;
  const id = (value) => value && h("code", value);
  const record = facts([
    ["Run", id(page.run)],
    ["Began", utc(page.opened)],
    ["Outcome", page.outcome ?? "unfinished"],
    ["Conditions", page.conditions.join(", ")],
    ["Harness", setup.harness && setup.harness + (setup.scripted ? " (scripted)" : "")],
    [
      "Model",
      [
        setup.model,
        setup.effort && `effort ${setup.effort}`,
        setup.context_tokens && `context ${compact(setup.context_tokens)}`,
      ]
        .filter(Boolean)
        .join(", "),
    ],
    ["Answered by", setup.answered.join(", ")],
    [
      "Gateway",
      page.traffic?.length > 0 &&
        h(
          "ul",
          page.traffic.map((line) => h("li", line)),
        ),
    ],
    ["Task", id(page.task.id)],
    ["Frozen files", page.frozen && command("checkout", run.id, "files")],
    ["Seal", id(page.seal)],
    ["Evaluation", id(page.evaluation)],
    ...checkedFacts([run.id, ...run.citing]),
  ]);
  const findings = [...page.findings.keys()].map((place) =>
    findingBox(run, page, place, String(place) === asked),
  );
  const content = [
    findings.length > 0 &&
      card({ title: "Gate findings", lead: "Only a triggered finding changes a score." }, findings),
    card({ title: "On record" }, record),
  ];
  return { content };
}
