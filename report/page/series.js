// The plots of a run's own numbers. Each is a function of the width that it may take.
import { gridLines } from "./charts.js";
import { COLOUR, legend, plot, thinned, timeScale } from "./figure.js";
import { greatest, smallest } from "./lists.js";
import { clip, count, duration, metricValue } from "./words.js";

const IDENTITY = ["split", "slice", "aggregation", "comparison", "protocol", "factor"];

/** The parts of their identity that all of `series` share, and for each, the parts that set it apart. */
function identities(series) {
  const differs = (field) => series.some((one) => one[field] !== series[0][field]);
  const words = (one, fields) =>
    fields
      .map((field) => one[field])
      .filter(Boolean)
      .join(", ");
  const better = series[0].direction && `${series[0].direction} is better`;
  return {
    shared: [
      words(
        series[0],
        IDENTITY.filter((field) => !differs(field)),
      ),
      better,
    ]
      .filter(Boolean)
      .join(", "),
    own: series.map((one) => words(one, IDENTITY.filter(differs)) || "(none given)"),
  };
}

export const metricName = ({ metric, unit }) => (unit ? `${metric} (${unit})` : metric);

/** Gives each attempt one place on the axis, whichever of `series` hold a value of it. */
function attemptPlaces(series) {
  const [attempts, keys] = [new Map(), new Map()];
  for (const { points } of series) {
    const seen = new Map();
    for (const point of points) {
      // Two of the system's own claims may map onto one required claim, and number their attempts alike.
      const key = `${seen.set(point.attempt, (seen.get(point.attempt) ?? 0) + 1).get(point.attempt)} ${point.attempt}`;
      keys.set(point, key);
      if (!(attempts.get(key)?.line < point.line)) attempts.set(key, point);
    }
  }
  const ordered = [...attempts].sort(([, a], [, b]) => a.line - b.line);
  const places = new Map(ordered.map(([key], place) => [key, place]));
  return {
    names: ordered.map(([, point]) => point.attempt),
    placeOf: (point) => places.get(keys.get(point)),
  };
}

/** Round values that span `values`, however close together those are. @param {number[]} values */
function valueTicks(values) {
  const [low, high] = [smallest(values), greatest(values)];
  const rough = high / 3 - low / 3;
  if (!(rough > Math.abs(high) * 1e-12)) return values.slice(0, 1);
  const step = [1, 2, 5, 10]
    .map((factor) => factor * 10 ** Math.floor(Math.log10(rough)))
    .find((step) => step >= rough);
  const first = Math.floor(low / step + 1e-6);
  return Array.from(
    { length: Math.ceil(high / step - 1e-6) - first + 1 },
    (_, place) => (first + place) * step,
  ).filter(Number.isFinite);
}

/** One line for each of `series`, with one point for each attempt. Different series are never joined. */
export const seriesPlot = (heading, series, hrefOf) => (width) => {
  const { names, placeOf } = attemptPlaces(series);
  const { shared, own } = identities(series);
  const line = (one, place) => {
    const points = thinned(one.points, 900, (point) => point.value);
    const [stroke, at] = [COLOUR.series[place], { x: placeOf, y: (it) => it.value ?? NaN }];
    const mean = (it) => (it.replicates > 1 ? `, the mean of ${count(it.replicates, "replicate")}` : "");
    const title = (it) =>
      `attempt ${clip(it.attempt, 40)}, ${duration(it.seconds)} into execution: ${metricValue(it.value)}${mean(it)}`;
    const dots = points.length > 150 ? [] : points;
    const gaps = dots.filter((point) => point.value == null);
    return [
      Plot.line(points, { ...at, stroke, strokeWidth: points.length > 150 ? 1 : 2 }),
      Plot.dot(dots, {
        ...at,
        r: 4,
        fill: stroke,
        stroke: COLOUR.paper,
        symbol: SYMBOLS[place][0],
        title,
        href: hrefOf,
      }),
      Plot.text(gaps, { x: at.x, frameAnchor: "bottom", text: () => "NaN", fill: stroke, title }),
    ];
  };
  const levels = valueTicks(series.flatMap(({ points }) => points.flatMap(({ value }) => value ?? [])));
  const marginLeft =
    12 +
    6.5 *
      greatest(
        levels.map((level) => metricValue(level).length),
        4,
      );
  const labelWidth = 10 + 6.5 * Math.min(greatest(names.map((name) => name.length)), 12);
  const stride = Math.ceil((names.length * Math.max(labelWidth, 26)) / (width - marginLeft));
  const ticks = [...names.keys()].filter((place) => place % stride === 0);
  const x = { domain: [-0.3, names.length - 0.7], ticks, tickFormat: (place) => clip(names[place], 12) };
  const y = {
    type: "linear",
    domain: levels.length > 1 ? [levels[0], levels.at(-1)] : undefined,
    ticks: levels,
    tickFormat: metricValue,
  };
  const drawn = plot({
    heading,
    subheading: shared || " ",
    width,
    height: 200,
    marginLeft,
    x,
    y,
    marks: [gridLines(levels), series.map(line)],
  });
  return [
    drawn,
    series.length > 1 &&
      legend(own.map((words, place) => [SYMBOLS[place][1], COLOUR.series[place], clip(words, 60)])),
  ];
};

const SYMBOLS = [
  ["circle", "●"],
  ["square", "■"],
  ["triangle", "▲"],
  ["diamond", "◆"],
  ["cross", "✚"],
  ["star", "★"],
];

export const samplesPlot = (heading, samples, column, top, end, warnings) => (width) => {
  const points = thinned(samples, 900, (sample) => sample[column]);
  const at = { x: (sample) => sample[0], y: (sample) => sample[column] ?? NaN };
  const marks = [
    gridLines(3),
    Plot.areaY(points, { ...at, fill: COLOUR.confirmed, fillOpacity: 0.14 }),
    Plot.line(points, { ...at, stroke: COLOUR.confirmed, strokeWidth: 1.5 }),
    Plot.ruleX(warnings, { x: ([seconds]) => seconds, stroke: "var(--bad)", strokeWidth: 1.5 }),
  ];
  const y = { domain: [0, top], nice: true, ticks: 3, tickFormat: "~s" };
  return plot({ heading, width, height: 170, x: timeScale([0, end], false, width), y, marks });
};
