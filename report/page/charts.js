// The plots that compare systems. Each is a function of the width that it may take.

import { streamAddress } from "./address.js";
import { visible } from "./dom.js";
import { COLOUR, legend, plot, thinned, timeScale } from "./figure.js";
import { greatest, smallest } from "./lists.js";
import { cellAddress } from "./table.js";
import { clip, duration } from "./words.js";

export const gridLines = (ticks) => Plot.gridY({ ticks, stroke: COLOUR.line, strokeOpacity: 1 });

export const tracksLegend = () =>
  legend([
    ["╍╍", COLOUR.reported, "Reported as attained"],
    ["━━", COLOUR.confirmed, "Confirmed by the judge"],
  ]);

/** The ranges that several runs' tracks share. */
export function tracksFrame(all, required) {
  const times = all.flatMap((it) => [...it.reported, ...it.confirmed].map(({ seconds }) => seconds));
  const end = greatest([...times, ...all.map((it) => it.end_seconds)], 0.01);
  const first = smallest(
    [...times, ...all.map((it) => it.end_seconds)].filter((time) => time > 0),
    end / 4,
  );
  return {
    times: [first / 2, end],
    most: greatest(
      all.map((it) => it.reported.length),
      Math.max(required, 1),
    ),
  };
}

/** Claims so far against log time, with one pair of lines for each of `progresses`. */
export const tracksPlot =
  (heading, subheading, progresses, { times, most }, height = 190) =>
  (width) => {
    const track = (name, stroke, style) =>
      progresses
        .filter((progress) => name === "reported" || progress.met != null)
        .map((progress) => {
          const steps = progress[name].map((arrival, place) => ({ ...arrival, total: place + 1 }));
          const end = { seconds: progress.end_seconds, total: steps.length };
          const points = [{ seconds: times[0], total: 0 }, ...thinned(steps, 600, (it) => it.total), end];
          const place = { x: (it) => Math.max(it.seconds, times[0]), y: "total", curve: "step-after" };
          const title = (it) =>
            `${clip(it.claim, 60)}: ${name} ${it.timed ? `at ${duration(it.seconds)}` : "(no time logged)"}`;
          return [
            Plot.areaY(points, {
              ...place,
              fill: stroke,
              fillOpacity: (name === "reported" ? 0.1 : 0.2) / progresses.length,
            }),
            Plot.line(points, { ...place, stroke, strokeWidth: 2, ...style }),
            Plot.dot(points.slice(1, -1), { ...place, r: 6, fill: "transparent", title }),
            Plot.dot([end], { ...place, r: 3.5, fill: stroke, stroke: COLOUR.paper }),
          ];
        });
    const ticks = [0, Math.round(most / 2), most];
    const marks = [
      gridLines(ticks),
      track("reported", COLOUR.reported, { strokeDasharray: "5 3" }),
      track("confirmed", COLOUR.confirmed),
    ];
    const y = { domain: [0, most], ticks, tickFormat: "d" };
    return plot({
      heading,
      subheading,
      width,
      height,
      marginLeft: 26,
      x: timeScale(times, true, width),
      y,
      marks,
    });
  };

export const profilePlot =
  ({ system, profiles }) =>
  (width) => {
    const line = ({ scope, stages }, place) => {
      const stroke = place ? COLOUR.reported : COLOUR.confirmed;
      const at = { x: (_, stage) => stage, y: (it) => it.percent ?? NaN };
      const title = (it) => visible(`${it.title}, ${scope}: ${it.score}`);
      const href = (it) => streamAddress(it.run, "score", it.id);
      return [
        Plot.line(stages, { ...at, stroke, strokeWidth: 2, strokeDasharray: place ? "5 3" : null }),
        Plot.dot(stages, {
          ...at,
          r: 4,
          fill: stroke,
          stroke: COLOUR.paper,
          symbol: place ? "square" : "circle",
          title,
          href,
        }),
      ];
    };
    const { stages } = profiles[0];
    const tickFormat = (stage) => clip(stages[stage].id, Math.max(2, Math.floor(width / stages.length / 7)));
    const x = { type: "point", domain: stages.map((_, stage) => stage), tickFormat, padding: 0.3 };
    const ticks = [0, 50, 100];
    const marks = [gridLines(ticks), profiles.map(line)];
    return plot({
      heading: system,
      width,
      height: 170,
      marginLeft: 28,
      x,
      y: { domain: [0, 100], ticks },
      marks,
    });
  };

/** `points` have a system, a run, a score and an amount, which goes on a log axis. */
export const costPlot = (heading, subheading, points, outOf, spell, isTime) => (width) => {
  const amounts = points.map((point) => point.amount);
  const domain = [smallest(amounts) / 1.6, greatest(amounts) * 1.6];
  const x = isTime ? timeScale(domain, true, width) : { type: "log", domain, ticks: 4, tickFormat: "~s" };
  const [height, at] = [300, { x: "amount", y: "score" }];
  const title = (it) => `${clip(it.system, 60)}\n${it.printed} for ${spell(it.amount)}`;
  const href = (it) => streamAddress(it.run);
  const across = (it) => ((width - 44) * Math.log(it.amount / domain[0])) / Math.log(domain[1] / domain[0]);
  const labels = placeLabels(
    points.slice(0, 40),
    across,
    (it) => (height - 70) * (1 - it.score / outOf),
    width - 44,
  );
  const marks = [
    gridLines(5),
    Plot.dot(points, { ...at, r: 5, fill: COLOUR.confirmed, stroke: COLOUR.paper, title, href }),
    labels.map(({ point, text, ...offset }) =>
      Plot.text([point], { ...at, text: () => text, fill: COLOUR.ink, ...offset }),
    ),
  ];
  return plot({
    heading,
    subheading,
    width,
    height,
    marginLeft: 30,
    x,
    y: { domain: [0, outOf], ticks: 5 },
    marks,
  });
};

/** Gives each point's name the first free place around it, or none. */
function placeLabels(points, across, down, width) {
  const taken = points.map((point) => [
    across(point) - 5,
    down(point) - 5,
    across(point) + 5,
    down(point) + 5,
  ]);
  return points.flatMap((point) => {
    const text = clip(point.system, 24);
    const length = text.length * 6;
    const places = [
      ["start", 9, 0],
      ["end", -9, 0],
      ["middle", 0, -13],
      ["middle", 0, 13],
      ["start", 4, -13],
      ["start", 4, 13],
      ["end", -4, -13],
      ["end", -4, 13],
    ];
    for (const [textAnchor, dx, dy] of places) {
      const left = across(point) + dx - length * { start: 0, middle: 0.5, end: 1 }[textAnchor];
      const box = [left, down(point) + dy - 6, left + length, down(point) + dy + 6];
      const meets = (other) =>
        box[0] < other[2] && other[0] < box[2] && box[1] < other[3] && other[1] < box[3];
      if (left < 0 || box[2] > width + 10 || taken.some(meets)) continue;
      taken.push(box);
      return [{ point, text, textAnchor, dx, dy }];
    }
    return [];
  });
}

/** Draws the library's table of claims. */
export const heatMap =
  ({ columns }, rows) =>
  (available) => {
    const shown = columns.flatMap((column, place) => (column.numeric ? [place] : []));
    const cells = rows.flatMap(({ cells }, row) =>
      shown.map((column) => ({ ...cells[column], row, column })),
    );
    const marginLeft = Math.min(
      available < 500 ? 110 : 200,
      12 + 7 * greatest(rows.map((row) => row.cells[0].text.length)),
    );
    const width = Math.max(available, marginLeft + 66 * shown.length);
    const rated = cells.filter((cell) => cell.shade != null);
    const at = { x: "column", y: "row" };
    const title = (it) =>
      visible(`${rows[it.row].cells[0].text}, ${columns[it.column].title}: ${it.strong ? "met" : "unmet"}`);
    const fill = (it) => (it.strong ? COLOUR.paper : COLOUR.ink);
    const marks = [
      Plot.cell(rated, {
        ...at,
        rx: 5,
        fill: COLOUR.confirmed,
        fillOpacity: (it) => (it.strong ? 1 : 0.04 + 0.5 * it.shade),
        title,
        href: cellAddress,
      }),
      Plot.text(cells, {
        ...at,
        text: (it) => (it.strong ? `✓ ${it.text}` : it.text),
        fill,
        fontSize: 12,
        fontWeight: 500,
        pointerEvents: "none",
      }),
      Plot.axisY({
        tickSize: 0,
        label: null,
        tickFormat: (row) => clip(rows[row].cells[0].text, Math.floor(marginLeft / 6.8)),
        fill: COLOUR.ink,
        fontSize: 12,
      }),
    ];
    const x = {
      domain: shown,
      axis: "top",
      padding: 0.06,
      tickFormat: (column) =>
        clip(columns[column].title, Math.floor((width - marginLeft) / shown.length / 6)),
    };
    const frame = {
      width,
      height: 28 + 32 * rows.length,
      marginLeft,
      marginTop: 26,
      marginRight: 0,
      marginBottom: 2,
    };
    return plot({
      ...frame,
      x,
      y: { padding: 0.1 },
      color: { type: "identity" },
      opacity: { type: "identity" },
      marks,
    });
  };
