// The list of events. Only the rows in sight exist, so its length costs nothing.
import { command } from "./commands.js";
import { card, fill, h, onWidth } from "./dom.js";
import { upTo } from "./lists.js";
import { filterBox, filterText, recall, remember } from "./memory.js";
import { count, duration } from "./words.js";

const ROWS_DRAWN = 32;
/** Browsers cannot scroll much further. A longer list moves faster than its scrollbar. */
const MAX_HEIGHT = 8_000_000;

/**
 * The numbers of the events that pass the reader's filters.
 * @param {Events} events @param {Map<string, string[]>} claims The system's own names for each claim.
 */
function matchingEvents(events, claims) {
  const [text, hidden] = [filterText("text"), recall("hide")?.split(",") ?? []];
  const about = (claim) =>
    new Set(
      claims.get(claim)?.flatMap((name) => (Object.hasOwn(events.claims, name) ? events.claims[name] : [])),
    );
  const chosen = claims.has(recall("claim")) && about(recall("claim"));
  const typed = about([...claims.keys()].find((claim) => claim.toLowerCase() === text));
  const keeps = (number) =>
    !hidden.includes(events.topics[events.topic[number]]) &&
    (!chosen || chosen.has(number)) &&
    (!text || typed.has(number) || events.text[number].toLowerCase().includes(text));
  return [...events.text.keys()].filter(keeps);
}

/** @param {Events} events @param {Map<string, string[]>} claims @param {() => void} refilter */
function eventFilters(events, claims, refilter) {
  const hidden = new Set(recall("hide")?.split(","));
  const toggle = (topic) => {
    const onclick = ({ target }) => {
      if (!hidden.delete(topic)) hidden.add(topic);
      target.ariaPressed = String(!hidden.has(topic));
      remember({ hide: [...hidden].join() });
      refilter();
    };
    return h("button", { "aria-pressed": String(!hidden.has(topic)), onclick }, topic);
  };
  const onchange = ({ target }) => {
    remember({ claim: target.value });
    refilter();
  };
  const options = [...claims.keys()]
    .slice(0, 500)
    .map((claim) => h("option", { value: claim, selected: claim === recall("claim") }, claim));
  return [
    h(
      ".choice",
      { role: "group", "aria-label": "Topics" },
      [...new Set(events.topic)].sort().map((topic) => toggle(events.topics[topic])),
    ),
    claims.size > 0 &&
      h("select", { "aria-label": "Claim", onchange }, h("option", { value: "" }, "Any claim"), options),
    filterBox("text", "Filter events", refilter),
  ];
}

/** @param {Events} events @param {Map<string, string[]>} claims @param {(event: number) => void} onselect */
export function eventLog(events, claims = new Map(), onselect = () => {}) {
  const state = { matches: [], selected: null, now: Infinity, rowHeight: 28, first: 0 };
  const [rows, detail, total] = [h(".events"), h(".event-detail", { "aria-live": "polite" }), h("span")];
  const view = h(
    ".event-view",
    { tabindex: 0, role: "listbox", "aria-label": "Events", onscroll, onkeydown },
    rows,
  );
  const inSight = () => view.clientHeight / state.rowHeight;
  const rowsPerPixel = () =>
    Math.max(state.matches.length - inSight(), 0) / Math.max(view.scrollHeight - view.clientHeight, 1);

  function draw() {
    const [first, start] = [view.scrollTop * rowsPerPixel(), Math.floor(view.scrollTop * rowsPerPixel())];
    const row = (number, place) => {
      const [topic, top] = [
        events.topics[events.topic[number]],
        view.scrollTop + (start + place - first) * state.rowHeight,
      ];
      const attributes = {
        id: `event-${number}`,
        role: "option",
        "aria-selected": String(number === state.selected),
        style: `top:${top}px`,
        onclick: () => select(number),
      };
      const parts = [
        h("time", duration(events.seconds[number])),
        h(`span.topic.${topic}`, topic),
        h("span", events.text[number].slice(0, 400)),
      ];
      return h(events.seconds[number] > state.now + 5e-4 ? ".event.later" : ".event", attributes, parts);
    };
    fill(rows, state.matches.slice(start, start + ROWS_DRAWN).map(row));
  }

  function onscroll() {
    state.first = view.scrollTop * rowsPerPixel();
    remember({ row: Math.round(state.first) || null });
    draw();
  }

  function scrollToRow(first) {
    state.first = Math.max(first, 0);
    view.scrollTop = state.first / rowsPerPixel() || 0;
    draw();
  }

  function layOut(first) {
    state.rowHeight = Number.parseFloat(getComputedStyle(view).getPropertyValue("--row")) || state.rowHeight;
    rows.style.height = `${Math.min(state.matches.length * state.rowHeight, MAX_HEIGHT)}px`;
    scrollToRow(first);
  }

  function filter() {
    state.matches = matchingEvents(events, claims);
    const omitted = events.omitted
      ? `; ${events.omitted.toLocaleString("en")} more are past this page's limit`
      : "";
    fill(total, `${count(state.matches.length, "event")}${omitted}`);
  }

  const selectedPlace = () => upTo(state.matches, state.selected) - 1;
  const reached = () => upTo(state.matches, state.now, (number) => events.seconds[number]) - 1;
  const reveal = (place) =>
    place < state.first || place + 1 > state.first + inSight() ? scrollToRow(place - inSight() / 2) : draw();

  function open(number) {
    state.selected = number;
    view.setAttribute("aria-activedescendant", number == null ? "" : `event-${number}`);
    fill(
      detail,
      number != null && [
        h("pre", { tabindex: 0 }, events.text[number]),
        command("show", events.entry[number]),
      ],
    );
  }

  function select(number) {
    open(number);
    remember({ event: number, at: null });
    onselect(number);
    reveal(selectedPlace());
  }

  function step(by) {
    const top = state.now === Infinity ? Math.ceil(state.first) - Math.sign(by) : reached();
    const place = Math.max(
      0,
      Math.min((state.selected == null ? top : selectedPlace()) + by, state.matches.length - 1),
    );
    if (state.matches.length) select(state.matches[place]);
  }

  function onkeydown(event) {
    const page = Math.floor(inSight());
    const by = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: Infinity,
      Home: -Infinity,
      Enter: 0,
      " ": 0,
    }[event.key];
    if (by == null) return;
    event.preventDefault();
    step(by);
  }

  const refilter = () => {
    filter();
    layOut(0);
  };
  filter();
  if (events.text[recall("event")] != null) open(Number(recall("event")));
  const element = card(
    { title: "Events", lead: total, tools: eventFilters(events, claims, refilter), id: "events" },
    view,
    detail,
  );
  element.toggleAttribute("data-target", state.selected != null);
  onWidth(view, (_, isFirst) => {
    layOut(isFirst ? Number(recall("row")) : state.first);
    if (isFirst && !recall("row") && state.selected != null) reveal(selectedPlace());
    else if (isFirst && !recall("row") && state.now < Infinity) reveal(reached());
  });
  return {
    element,
    keys: { j: () => step(1), k: () => step(-1) },
    selected: () => state.selected,
    /** Dims what comes after `seconds`. Unless that is the open event's time, it closes that and scrolls there. */
    moveTo(seconds, keepsSelection) {
      state.now = seconds;
      if (keepsSelection) return;
      open(null);
      reveal(reached());
    },
  };
}
