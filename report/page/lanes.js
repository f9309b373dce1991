// The lanes of a run's timeline, one for each claim.
import { streamAddress } from "./address.js";
import { visible } from "./dom.js";
import { COLOUR, plot } from "./figure.js";
import { greatest } from "./lists.js";
import { clip, count, duration } from "./words.js";

export const MAX_LANES = 60;
const LANE_HEIGHT = 28;
const BANDS = new Map([
  ["attempting", COLOUR.faint],
  ["attained", COLOUR.reported],
]);

/** The system's own claims, then the required ones that none of them maps onto. */
export function laneList(page, course) {
  const own = course.lanes.slice(0, MAX_LANES).map((lane) => {
    const claims = page.claims.filter(
      ({ id }) => lane.required.includes(id) || (!lane.required.length && id === lane.name),
    );
    return { ...lane, claims };
  });
  const untouched = page.claims.filter((claim) => !own.some((lane) => lane.claims.includes(claim)));
  return [...own, ...untouched.map((claim) => ({ name: claim.id, claims: [claim], steps: [], metrics: [] }))];
}

export function laneLabel({ name, claims }) {
  const others = claims.map(({ id }) => id).filter((id) => id !== name);
  return others.length ? `${others.join(" ")} · ${name}` : name;
}

export function lanePlot(run, course, lanes, x, width) {
  const [from, to] = x.domain;
  const time = (seconds) => Math.max(from, seconds + course.offset);
  const pixel = (seconds) =>
    Math.round(width * (x.type === "log" ? Math.log(seconds / from) / Math.log(to / from) : seconds / to));
  const [bands, attempts] = [[], []];
  for (const [lane, { steps }] of lanes.entries()) {
    for (const [place, [seconds, state, done]] of steps.entries()) {
      const [start, stop] = [
        time(seconds),
        steps[place + 1] ? time(steps[place + 1][0]) : (course.exited ?? to),
      ];
      const [band, attempt] = [bands.at(-1), attempts.at(-1)];
      // What falls on one pixel is drawn once.
      if (band?.lane === lane && band.state === state && pixel(start) - pixel(band.stop) < 1)
        band.stop = stop;
      else if (BANDS.has(state)) bands.push({ lane, state, start, stop });
      const crowded = attempt?.lane === lane && pixel(start) - pixel(attempt.start) < 3;
      if (state === "attempted" && !crowded) attempts.push({ lane, start, done });
    }
  }
  const arrivals = (track, names) =>
    lanes.flatMap((it, lane) =>
      track
        .filter(({ claim }) => names(it).includes(claim))
        .map(({ seconds }) => ({ lane, start: time(seconds) })),
    );
  const reported = arrivals(course.progress.reported, (lane) => [lane.name]);
  const confirmed = arrivals(course.progress.confirmed, (lane) => lane.claims.map(({ id }) => id));
  const stages = course.stages.slice(0, 200).map(([name, start, stop]) => ({
    name,
    start: Math.max(start, from),
    stop: stop ?? course.exited ?? to,
  }));
  const roomy = stages.filter(
    (stage) => pixel(Math.max(stage.stop, from)) - pixel(stage.start) > 12 * stage.name.length,
  );
  const middle = ({ start, stop }) => (x.type === "log" ? Math.sqrt(start * stop) : (start + stop) / 2);
  const marginLeft = Math.min(
    width < 500 ? 72 : 190,
    14 +
      7 *
        greatest(
          lanes.map((lane) => laneLabel(lane).length),
          6,
        ),
  );
  const labels = [
    ...(stages.length ? [{ lane: -1, text: "Stages" }] : []),
    ...lanes.map((it, lane) => ({ lane, text: laneLabel(it) })),
  ];
  const verdicts = lanes.flatMap(({ claims }, lane) => {
    const met = claims.filter(({ verdict }) => verdict === "met").length;
    const text = met === claims.length ? "✓ met" : met ? `${met} of ${claims.length}` : "unmet";
    return claims[0]?.verdict ? [{ lane, text, met, item: claims[0].item }] : [];
  });
  const at = { x: "start", y: "lane" };
  const span = (half) => ({
    x1: "start",
    x2: (it) => Math.max(it.stop, it.start),
    y1: (it) => (it.lane ?? -1) - half,
    y2: (it) => (it.lane ?? -1) + half,
  });
  const when = (what) => (it) => `${what} at ${duration(it.start)}`;
  const marks = [
    Plot.gridX(x.ticks, { stroke: COLOUR.line, strokeOpacity: 0.6 }),
    Plot.ruleY(lanes.keys(), { stroke: COLOUR.line }),
    Plot.rect(stages, {
      ...span(0.34),
      rx: 4,
      insetRight: 1,
      fill: COLOUR.faint,
      fillOpacity: 0.3,
      title: (it) => visible(it.name),
    }),
    Plot.text(roomy, {
      x: middle,
      y: () => -1,
      text: (it) => visible(it.name),
      fill: COLOUR.ink,
      pointerEvents: "none",
    }),
    [...BANDS].map(([state, fill]) =>
      Plot.rect(
        bands.filter((it) => it.state === state),
        { ...span(state === "attained" ? 0.07 : 0.2), rx: 2, fill, fillOpacity: 0.6 },
      ),
    ),
    Plot.ruleX(attempts, {
      x: "start",
      y1: (it) => it.lane - 0.28,
      y2: (it) => it.lane + 0.28,
      stroke: COLOUR.ink,
      strokeWidth: 1.5,
      title: (it) => when(`${count(it.done, "attempt")} completed`)(it),
    }),
    Plot.dot(reported, {
      ...at,
      symbol: "triangle",
      r: 6,
      fill: COLOUR.reported,
      stroke: COLOUR.paper,
      title: when("reported"),
    }),
    Plot.dot(confirmed, {
      ...at,
      symbol: "diamond2",
      r: 6.5,
      fill: COLOUR.confirmed,
      stroke: COLOUR.paper,
      title: when("confirmed"),
    }),
    Plot.text(labels, {
      y: "lane",
      frameAnchor: "left",
      dx: -marginLeft,
      text: (it) => clip(it.text, Math.floor(marginLeft / 7)),
      title: (it) => visible(it.text),
      fill: COLOUR.ink,
      fontSize: 12,
    }),
    Plot.text(verdicts, {
      y: "lane",
      frameAnchor: "right",
      dx: 52,
      text: "text",
      fill: (it) => (it.met ? COLOUR.confirmed : "var(--muted)"),
      fontWeight: 600,
      fontSize: 12,
      href: (it) => streamAddress(run.id, "score", it.item),
    }),
  ];
  const top = stages.length ? -1.5 : -0.5;
  const y = { type: "linear", domain: [Math.max(lanes.length, 1) - 0.5, top], axis: null };
  const frame = {
    width,
    height: 30 + LANE_HEIGHT * Math.max(labels.length, 1),
    marginLeft,
    marginRight: 54,
    marginTop: 4,
  };
  return plot({ ...frame, ariaLabel: "A lane for each claim", x, y, color: { type: "identity" }, marks });
}
