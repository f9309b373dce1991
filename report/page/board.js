// One board of the front page: its ranking, figures and tables.
import { streamAddress } from "./address.js";
import { costPlot, profilePlot, tracksFrame, tracksLegend, tracksPlot } from "./charts.js";
import { claimList, claimPip, claimStatement, claimsFigure } from "./claims.js";
import { load } from "./data.js";
import { bar, card, chip, choice, h } from "./dom.js";
import { COLOUR, figure, legend, panelGrid } from "./figure.js";
import { recall, remember } from "./memory.js";
import { metricName, seriesPlot } from "./series.js";
import { tableCard } from "./table.js";
import { capital, compact, count, roughDuration } from "./words.js";

/** Figures show this many of the best. The tables have all. */
const FIGURE_SYSTEMS = 24;
const PIP_ROWS = 3;

/** @param {number} place @param {unknown} picker */
export async function boardSections(place, picker) {
  const board = await load(`board-${place}`);
  const table = (id) => board.tables.find((table) => table.id === id);
  const shownAs = (id, title, lead) => table(id) && tableCard(table(id), { title, lead });
  const scored = board.entrants.filter((entrant) => entrant.score != null);
  const best = scored.slice(0, FIGURE_SYSTEMS);
  const cut = scored.length > best.length ? ` The best ${best.length} systems are drawn.` : "";
  const placed = ["scores", "claims", "modes", "stages", "resources", "correlations"];
  const chips = [board.scope, ...(board.conditions ?? [])].map((words) => chip(words));
  return [
    h(
      "header.title",
      h("h1", board.title),
      h(
        "p.chips",
        chips,
        board.caveats.map((caveat) => chip(caveat, "warn")),
      ),
    ),
    picker,
    ranking(board),
    board.claims.length > 0 && claimList(board),
    gapFigure(board, best, cut),
    shownAs("scores", "Scores", "Every score leads to the ratings and evidence behind it."),
    table("claims") && board.claims.length > 0 && claimsFigure(table("claims")),
    chainsFigure(board, best),
    profilesFigure(best, cut),
    shownAs("modes", "End to end against stagewise"),
    shownAs("stages", "Stages and parts"),
    costFigure(board, scored, table("correlations")),
    shownAs("resources", "Resources"),
    board.tables.filter((table) => !placed.includes(table.id)).map((table) => tableCard(table)),
  ];
}

/** A mean over repeated runs. */
function typical(workflows, countOf) {
  const counts = workflows.filter((it) => it.progress?.met != null).map((it) => countOf(it.progress));
  return counts.length ? Number((counts.reduce((a, b) => a + b) / counts.length).toFixed(1)) : null;
}

function claimCounts({ workflows }) {
  const [reported, met] = [
    typical(workflows, (it) => it.reported.length),
    typical(workflows, (it) => it.met),
  ];
  return met == null
    ? null
    : `${reported} reported, ${met} confirmed${workflows.length > 1 ? " on average" : ""}`;
}

function ranking(board) {
  const claims = new Map(
    board.claims.map((claim) => [claim.id, { ...claim, ...claimStatement(board, claim) }]),
  );
  const row = (entrant) => {
    const [first] = entrant.workflows;
    const share = (score) => score / board.root.outOf;
    const pips = ({ run, claims: rated }) =>
      h(
        ".pips",
        rated.map((it) =>
          claimPip(it, streamAddress(run, "score", claims.get(it.id)?.item), claims.get(it.id)?.text),
        ),
      );
    const meter = bar(share(entrant.score), entrant.interval?.map(share));
    const runCount = entrant.planned > 1 && `${entrant.workflows.length} of ${entrant.planned} scored`;
    const remarks = entrant.remarks.map((remark) =>
      chip(remark, remark.startsWith("gate ") ? "bad" : "warn"),
    );
    return h(
      "li",
      h("span.rank", entrant.rank ?? "–"),
      h(
        ".who",
        h("a.system", { href: streamAddress(entrant.run) }, entrant.system),
        h("p.chips", runCount && chip(runCount), remarks),
      ),
      h(
        "a.score",
        { href: streamAddress(entrant.run, "score") },
        entrant.score == null ? h("em", "no score") : [h("b", entrant.score), meter],
      ),
      first?.claims.length > 0 &&
        h(
          ".claims",
          entrant.workflows.slice(0, PIP_ROWS).map(pips),
          h(
            "small",
            claimCounts(entrant),
            entrant.workflows.length > PIP_ROWS && `; the first ${PIP_ROWS} runs are drawn`,
          ),
        ),
    );
  };
  const hasClaims = board.entrants.some((entrant) => entrant.workflows[0]?.claims.length);
  const apart = board.apart.length ? " Runs under other conditions are ranked on a board of their own." : "";
  const lead = `${board.root.title}, out of ${board.root.outOf}.${apart}`;
  const keys = [
    ["✓", COLOUR.confirmed, "Claim met"],
    ["✕", COLOUR.reported, "Reported, but not met"],
    ["○", COLOUR.faint, "Neither"],
  ];
  const rest = board.entrants.length - FIGURE_SYSTEMS;
  return card(
    { title: "Leaderboard", lead, tools: hasClaims && legend(keys), id: "ranking" },
    h(hasClaims ? "ol.ranking" : "ol.ranking.plain", board.entrants.slice(0, FIGURE_SYSTEMS).map(row)),
    rest > 0 && h("p.note", `The table of scores has ${count(rest, "more system")}.`),
  );
}

function gapFigure(board, entrants, cut) {
  const progressOf = (entrant) => entrant.workflows.flatMap((it) => it.progress ?? []).slice(0, 12);
  const all = entrants.flatMap(progressOf);
  if (!all.length) return null;
  const frame = tracksFrame(all, board.claims.length);
  const panels = entrants.map((entrant) =>
    tracksPlot(entrant.system, claimCounts(entrant), progressOf(entrant), frame),
  );
  const lead = `Claims that each system called attained, and those whose evidence holds, against log time from the start of execution.${cut}`;
  return figure(
    { title: "Reported against confirmed", lead, id: "gap" },
    tracksLegend(),
    panelGrid(() => panels, 270),
  );
}

function chainsFigure(board, entrants) {
  const chains = entrants.flatMap(({ system, workflows, glance }) =>
    glance.chains.map((series) => ({ system, run: workflows[0].run, series })),
  );
  const on = (claim) => chains.filter(({ series }) => series.claim === claim);
  const length = (claim) => on(claim).reduce((sum, { series }) => sum + series.chain, 0);
  const claims = board.claims.map(({ id }) => id).filter((id) => on(id).length);
  if (!claims.length) return null;
  let chosen =
    claims.find((id) => id === recall("claim")) ?? claims.reduce((a, b) => (length(b) > length(a) ? b : a));
  const panel = ({ system, run, series }) =>
    seriesPlot(`${system}: ${metricName(series)}`, [series], () => streamAddress(run, "metrics"));
  const grid = panelGrid(() => on(chosen).map(panel), 270);
  const tools = choice(
    "Claim",
    claims.map((id) => [id, id]),
    chosen,
    (id) => {
      chosen = id;
      remember({ claim: id });
      grid.draw();
    },
  );
  const lead =
    "Each system's longest chain of attempts on one claim, in its own numbers and on its own scale.";
  return figure({ title: "Metric trajectories", lead, tools, id: "trajectories" }, grid);
}

function profilesFigure(entrants, cut) {
  if (!(entrants[0]?.profiles[0].stages.length > 1)) return null;
  const { profiles } = entrants.find((entrant) => entrant.profiles.length > 1) ?? entrants[0];
  const keys = profiles.map(({ scope }, place) =>
    place ? ["╍■╍", COLOUR.reported, capital(scope)] : ["━●━", COLOUR.confirmed, capital(scope)],
  );
  const lead = `Each stage's score, as a percentage.${cut}`;
  return figure(
    { title: "Stage profiles", lead, id: "profiles" },
    legend(keys),
    panelGrid(() => entrants.map(profilePlot), 240),
  );
}

function costFigure(board, entrants, correlations) {
  /** @type {[string, string, (amount: number) => string][]} */
  const costs = [
    ["Wall-clock time", "seconds", roughDuration],
    ["Tokens", "tokens", compact],
    ["GPU time", "gpu_seconds", roughDuration],
  ];
  const panels = costs.flatMap(([title, field, spell]) => {
    const all = entrants.flatMap(({ system, workflows }) =>
      workflows.map((it) => ({ ...it, system, amount: it.usage[field] })),
    );
    const points = all.filter((point) => point.amount > 0);
    const [, rho, runCount] = correlations?.rows.find((row) => row.cells[0].text === title)?.cells ?? [];
    const subheading = rho ? `Spearman ${rho.text} over ${runCount.text} runs` : count(points.length, "run");
    return points.length > 1
      ? [costPlot(title, subheading, points, board.root.outOf, spell, field !== "tokens")]
      : [];
  });
  const lead = `${board.root.title} of each run, on logarithmic axes.`;
  return (
    panels.length > 0 &&
    figure(
      { title: "Score against resources", lead, id: "costs" },
      panelGrid(() => panels, 420),
    )
  );
}
