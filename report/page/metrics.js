// A run's own numbers: its tracks, its metric series and its GPUs.
import { streamAddress } from "./address.js";
import { tracksFrame, tracksLegend, tracksPlot } from "./charts.js";
import { load } from "./data.js";
import { card, h } from "./dom.js";
import { COLOUR, figure, panelGrid } from "./figure.js";
import { greatest, grouped } from "./lists.js";
import { pagedList, pager } from "./memory.js";
import { metricName, samplesPlot, seriesPlot } from "./series.js";
import { clip, count, duration } from "./words.js";

const PANELS_AT_FIRST = 24;

export async function metricsTab(run, page) {
  const course = await load(`course-${run.id}`);
  const tracks = tracksPlot(
    null,
    null,
    [course.progress],
    tracksFrame([course.progress], page.claims.length),
    220,
  );
  const lead = "Claims so far, against log time from the start of execution.";
  const content = [
    page.claims.length + page.reported > 0 &&
      figure(
        { title: "Reported against confirmed", lead },
        tracksLegend(),
        panelGrid(() => [tracks], 1),
      ),
    seriesFigure(run, course),
    gpuFigure(run, course),
  ];
  return { content };
}

function seriesFigure(run, course) {
  const title = "Metric trajectories";
  if (!course.series.length) return card({ title, lead: "The system logged no metric values." });
  const alike = grouped(course.series, (it) =>
    JSON.stringify([it.claim, it.required, it.metric, it.unit, it.direction]),
  );
  const size = COLOUR.series.length;
  const groups = alike.flatMap((all) =>
    Array.from({ length: Math.ceil(all.length / size) }, (_, part) =>
      all.slice(part * size, (part + 1) * size),
    ),
  );
  const chain = (group) => greatest(group.map((series) => series.chain));
  groups.sort((a, b) => chain(b) - chain(a));
  const href = (point) =>
    streamAddress(run.id, "timeline", null, { at: (point.seconds + course.offset).toFixed(3) });
  let shown = [];
  const grid = panelGrid(
    () => shown.map((group) => seriesPlot(`${group[0].claim}: ${metricName(group[0])}`, group, href)),
    300,
  );
  const draw = (first) => {
    shown = first;
    if (grid.isConnected) grid.draw();
  };
  const lead = `The system's own numbers, one point for each attempt, under the attempt's own name. Only values of one full identity are joined. The longest chain comes first, with ${count(chain(groups[0]), "attempt")}.`;
  return figure(
    { title, lead, id: "series" },
    grid,
    pager("panels", () => groups, draw, PANELS_AT_FIRST).element,
  );
}

function gpuFigure(run, { gpus, end, warnings }) {
  const panels = Object.entries(gpus).flatMap(([uuid, samples]) => {
    const readings = [
      { title: "busy (%)", column: 1, top: 100 },
      {
        title: "memory (MiB)",
        column: 2,
        top: greatest(
          samples.map((sample) => sample[2]),
          1,
        ),
      },
    ];
    const known = readings.filter(({ column }) => samples.some((sample) => sample[column] != null));
    return known.map(({ title, column, top }) =>
      samplesPlot(
        `${clip(uuid, 16)}: ${title}`,
        samples,
        column,
        top,
        Math.max(end, 0.001),
        warnings.filter(([, its]) => its === uuid).slice(0, 200),
      ),
    );
  });
  const warning = ([seconds, uuid, memory]) =>
    h(
      "li",
      h("a.link", { href: streamAddress(run.id, "timeline", null, { at: seconds }) }, duration(seconds)),
      `${uuid} used ${memory} MiB`,
    );
  return [
    panels.length > 0 &&
      figure(
        { title: "GPU use", lead: "As the runner sampled it.", id: "gpus" },
        panelGrid(() => panels, 400),
      ),
    warnings.length > 0 &&
      card(
        { title: "GPU warnings", lead: "More memory was used than the task allows.", id: "warnings" },
        pagedList("warnings", "ul.rows", warnings, warning, 10),
      ),
  ];
}
