// A run's timeline: a lane for each claim, a scrubber, the state at that moment and the events.
import { streamAddress } from "./address.js";
import { load } from "./data.js";
import { bar, card, chip, choice, fill, h, onWidth } from "./dom.js";
import { COLOUR, figure, legend, timeScale } from "./figure.js";
import { laneLabel, laneList, lanePlot, MAX_LANES } from "./lanes.js";
import { smallest, upTo } from "./lists.js";
import { eventLog } from "./log.js";
import { recall, remember } from "./memory.js";
import { count, duration, roughDuration } from "./words.js";

const SCRUBBER_STEPS = 1000;
const PLAY_SECONDS = 12;

/** The system's own names for each claim, by the required claim's id and by each of those names. */
function claimNames(page, course) {
  const names = new Map(
    page.claims.map(({ id }) => [
      id,
      course.lanes
        .filter(({ name, required }) => required.includes(id) || (name === id && !required.length))
        .map(({ name }) => name),
    ]),
  );
  for (const { name } of course.lanes) if (!names.has(name)) names.set(name, [name]);
  return names;
}

/** @param {Run} run @returns {Promise<View>} */
export async function timelineTab(run, page) {
  const [course, events] = await Promise.all([load(`course-${run.id}`), load(`events-${run.id}`)]);
  const lanes = laneList(page, course);
  const end = Math.max(course.end, 0.001);
  const firstStep = smallest(
    lanes.flatMap((lane) => lane.steps.slice(0, 1).map(([seconds]) => seconds + course.offset)),
    end / 10,
  );
  const view = { log: recall("axis") === "log", width: 0, at: end, scale: null, frame: null };
  const [chart, head, clock, state] = [h("div"), h(".playhead"), h("output.clock"), h(".state")];
  const playButton = h("button", { onclick: () => (view.frame ? pause() : play()) }, "Play");

  const log = eventLog(events, claimNames(page, course), (number) => {
    pause();
    moveTo(events.seconds[number], true);
  });
  const fromShare = (share) =>
    view.scale.invert(view.scale.range[0] + share * (view.scale.range[1] - view.scale.range[0]));
  const oninput = ({ target }) => moveByHand(fromShare(target.value / SCRUBBER_STEPS));
  const scrubber = h("input.scrubber", {
    type: "range",
    min: 0,
    max: SCRUBBER_STEPS,
    "aria-label": "Time in the run",
    oninput,
    onpointerdown: pause,
  });

  function showMoment() {
    const [[left, right], across] = [
      view.scale.range,
      view.scale.apply(Math.max(view.at, view.scale.domain[0])),
    ];
    scrubber.value = (SCRUBBER_STEPS * (across - left)) / (right - left);
    scrubber.setAttribute("aria-valuetext", duration(view.at));
    head.style.cssText = `left:${across}px;width:${right - across}px`;
    fill(clock, duration(view.at));
    fill(state, stateAt(run, page, course, lanes, view.at));
  }

  function moveTo(seconds, isToEvent = false) {
    view.at = Math.min(Math.max(seconds, 0), end);
    showMoment();
    log.moveTo(view.at > end - 5e-4 && isToEvent ? Infinity : view.at, isToEvent);
    if (!isToEvent) remember({ at: view.at.toFixed(3), event: null });
  }

  function moveByHand(seconds) {
    pause();
    moveTo(seconds);
  }

  function draw() {
    const domain = [view.log ? Math.max(firstStep / 2, 0.0005) : 0, end];
    const drawn = lanePlot(run, course, lanes, timeScale(domain, view.log, view.width - 160), view.width);
    view.scale = drawn.scale("x");
    const [left, right] = view.scale.range;
    scrubber.style.cssText = `margin-left:${left - 9}px;width:${right - left + 18}px`;
    fill(chart, drawn);
    showMoment();
  }

  function pause() {
    cancelAnimationFrame(view.frame);
    view.frame = null;
    fill(playButton, "Play");
  }

  function play() {
    const [from, began] = [
      scrubber.value >= SCRUBBER_STEPS ? 0 : scrubber.value / SCRUBBER_STEPS,
      performance.now(),
    ];
    const advance = () => {
      if (!chart.isConnected) return;
      const share = Math.min(1, from + (performance.now() - began) / 1000 / PLAY_SECONDS);
      moveTo(fromShare(share));
      if (share < 1) view.frame = requestAnimationFrame(advance);
      else pause();
    };
    fill(playButton, "Pause");
    advance();
  }

  const drag = ({ buttons, clientX, target }) => {
    if (buttons === 1 && !target.closest("a"))
      moveByHand(view.scale.invert(clientX - chart.getBoundingClientRect().left));
  };
  const area = onWidth(
    h(".lanes", { onpointerdown: drag, onpointermove: drag }, chart, head),
    (width, isFirst) => {
      view.width = width;
      draw();
      if (isFirst && log.selected() != null) moveTo(events.seconds[log.selected()], true);
      else if (isFirst && recall("at")) moveTo(Number(recall("at")) || 0);
    },
  );
  const scales = choice(
    "Time axis",
    [
      [false, "Linear"],
      [true, "Log"],
    ],
    view.log,
    (chosen) => {
      view.log = chosen;
      remember({ axis: chosen ? "log" : null });
      draw();
    },
  );
  const keys = [
    ["▬", COLOUR.faint, "Attempt running"],
    ["❙", COLOUR.ink, "Attempt completed"],
    ["▲", COLOUR.reported, "Reported as attained"],
    ["◆", COLOUR.confirmed, "Confirmed by the judge"],
  ];
  const hidden = course.lanes.length - MAX_LANES;
  const lead = `Drag through the run to see where each claim stood.${hidden > 0 ? ` ${count(hidden, "more claim")} are in the events.` : ""}`;
  if (recall("claim")) log.element.toggleAttribute("data-target", true);
  const content = [
    figure(
      { title: "Timeline", lead, tools: [playButton, scales], id: "timeline" },
      legend(keys),
      area,
      scrubber,
    ),
    h(".pair", card({ title: ["State at ", clock], id: "state" }, state), log.element),
  ];
  return { content, keys: { ...log.keys, p: () => playButton.click() } };
}

function stateAt(run, page, course, lanes, seconds) {
  const latest = (list, time = seconds - course.offset) => list[upTo(list, time, (item) => item[0]) - 1];
  const arrived = (track) =>
    track.slice(
      0,
      upTo(track, seconds - course.offset, (it) => it.seconds),
    );
  const [reported, confirmed] = [arrived(course.progress.reported), arrived(course.progress.confirmed)];
  const used =
    course.started == null ? 0 : Math.max(0, Math.min(seconds, course.exited ?? course.end) - course.started);
  const row = (lane) => {
    const [, state, attempts] = latest(lane.steps) ?? [];
    const holds =
      lane.claims.length > 0 && lane.claims.every(({ id }) => confirmed.some(({ claim }) => claim === id));
    const tone = holds ? "met" : state === "attained" ? "overclaimed" : "";
    const name = h(
      "a",
      { href: lane.claims[0] && streamAddress(run.id, "score", lane.claims[0].item), title: lane.statement },
      laneLabel(lane),
    );
    const words = [holds ? "confirmed" : null, state].filter(Boolean).join(", ") || "not started";
    return h(
      state || holds ? "li" : "li.later",
      name,
      chip(words, tone),
      attempts > 0 && h("small", count(attempts, "attempt")),
      h("code", latest(lane.metrics)?.[1]),
    );
  };
  const gpus = Object.entries(course.gpus).map(([uuid, samples]) => {
    const [time, busy, memory] = latest(samples, seconds) ?? [];
    return time != null && h("p.note", `${uuid}: ${busy ?? "?"}% busy, ${memory ?? "?"} MiB`);
  });
  const warned = upTo(course.warnings, seconds, ([time]) => time);
  const tally = (label, value, tone) =>
    h("div", h("small", label), h(`b.${tone}`, { "data-tally": label.toLowerCase() }, value));
  const budget =
    page.budget != null &&
    h(
      "div",
      h("small", `${roughDuration(used)} of ${roughDuration(page.budget)} used`),
      bar(used / page.budget),
    );
  return [
    h(
      ".tallies",
      tally("Reported", reported.length, "reported"),
      tally("Confirmed", course.progress.met == null ? "–" : confirmed.length, "confirmed"),
      budget,
    ),
    gpus,
    warned > 0 && h("p.note", chip(`${count(warned, "GPU warning")} so far`, "bad")),
    h("ul.rows", lanes.map(row)),
  ];
}
