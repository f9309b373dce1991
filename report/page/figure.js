// A figure: one or more plots with a legend, drawn to fit, and saved together as one SVG.
import { card, download, fill, h, onWidth, visible } from "./dom.js";
import { clip, roughDuration } from "./words.js";

const SVG = "http://www.w3.org/2000/svg";
const PANEL_GAP = 16;
const MINUTES = [1, 2, 5, 10, 15, 30];
const TIME_STEPS = [
  ...[0.001, 0.01, 0.1].flatMap((unit) => [unit, 2 * unit, 5 * unit]),
  ...[1, 60].flatMap((unit) => MINUTES.map((step) => step * unit)),
  ...[1, 2, 4, 6, 12, 24, 48, 120, 480, 2400].map((hours) => hours * 3600),
];
const LOG_TIMES = [0.001, 0.01, 0.1, 1, 10, 60, 600, 3600, 36_000, 360_000, 3_600_000];

export const COLOUR = {
  confirmed: "var(--confirmed)",
  reported: "var(--reported)",
  ink: "var(--ink)",
  faint: "var(--faint)",
  line: "var(--line)",
  paper: "var(--paper)",
  series: Array.from({ length: 6 }, (_, place) => `var(--series-${place})`),
};

/** A scale for seconds, with ticks at round times. */
export function timeScale(domain, log, width) {
  const [from, to] = domain;
  const room = Math.max(2, Math.floor(width / 64));
  const step = TIME_STEPS.find((step) => to / step <= room) ?? to;
  const within = (times) => times.filter((time) => time >= from && time <= to);
  const fine = within(LOG_TIMES).length < 2 ? within(TIME_STEPS) : within(LOG_TIMES);
  const ticks = log
    ? fine.filter((_, place) => place % Math.ceil(fine.length / (room + 2)) === 0)
    : Array.from({ length: Math.floor(to / step) + 1 }, (_, place) => place * step);
  return {
    type: log ? "log" : "linear",
    domain,
    clamp: true,
    ticks,
    tickFormat: roughDuration,
    label: null,
    tickSize: 0,
  };
}

/** @param {Record<string, any>} given */
export function plot({ heading, subheading, marks, x, y, ...options }) {
  const marginLeft = options.marginLeft ?? 36;
  const marginTop = (heading ? 28 : 12) + (subheading ? 16 : 0);
  const line = (text, dy, style) => {
    const label = clip(text, Math.floor(options.width / (style.fontSize * 0.55)));
    const place = { frameAnchor: "top-left", dx: -marginLeft, dy: dy - marginTop };
    return Plot.text([0], { text: () => label, title: () => visible(text), ...place, ...style });
  };
  const headings = [
    heading && line(heading, 2, { fontSize: 13, fontWeight: 600, fill: COLOUR.ink }),
    subheading && line(subheading, 20, { fontSize: 11.5 }),
  ];
  return Plot.plot({
    marginLeft,
    marginTop,
    marginRight: 14,
    marginBottom: 26,
    style: { fontFamily: "inherit", fontSize: "11px", color: "var(--muted)", overflow: "visible" },
    ariaLabel: heading && visible(heading),
    x: { label: null, tickSize: 0, tickPadding: 8, ...x },
    y: { label: null, tickSize: 0, tickPadding: 6, ...y },
    ...options,
    marks: [marks, headings.filter(Boolean)],
  });
}

/** Each of `keys` is a symbol, its colour and its meaning. */
export function legend(keys) {
  const key = ([symbol, colour, meaning]) => h("span", h("b", { style: `color:${colour}` }, symbol), meaning);
  return h("p.legend", keys.map(key));
}

/** Lays out `panels()`, each a function from a width to its plot, in as many columns as fit. */
export function panelGrid(panels, leastWidth) {
  let width = 0;
  const draw = () => {
    const all = panels();
    const fit = Math.max(1, Math.floor((width + PANEL_GAP) / (leastWidth + PANEL_GAP)));
    const columns = Math.ceil(all.length / Math.ceil(all.length / fit)) || 1;
    const each = Math.floor((width - PANEL_GAP * (columns - 1)) / columns);
    fill(
      grid,
      all.map((panel) => h(".panel", { style: `width:${each}px` }, panel(each))),
    );
  };
  const grid = onWidth(h(".panels"), (measured) => {
    width = measured;
    draw();
  });
  return Object.assign(grid, { draw });
}

/** @param {{ title: string, lead: string, tools?: unknown, id?: string }} heading */
export function figure({ title, tools, ...heading }, ...body) {
  const save = h(
    "button.quiet",
    { onclick: () => download(`${title}.svg`, "image/svg+xml", asSvg(shown, title, heading.lead)) },
    "SVG",
  );
  const shown = h("figure", body);
  return card({ title, ...heading, tools: [tools, save] }, shown);
}

/** The title, and the plots and legends where they stand, with the theme's colours written out. */
function asSvg(shown, title, lead) {
  const [box, theme, margin] = [shown.getBoundingClientRect(), getComputedStyle(shown), 16];
  const element = (name, attributes, text = "") => {
    const made = Object.assign(document.createElementNS(SVG, name), { textContent: text });
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  };
  const placed = (part) => {
    const { left, top, right, bottom } = part.getBoundingClientRect();
    const scrolled = part.closest(".scroll")?.scrollLeft ?? 0;
    return {
      x: left + scrolled - box.left + margin,
      y: top - box.top + 3 * margin,
      width: right - left,
      height: bottom - top,
    };
  };
  const plots = [...shown.querySelectorAll("svg")];
  const width = Math.max(box.width + margin, ...plots.map(placed).map((it) => it.x + it.width)) + margin;
  const size = { width, height: box.height + 4 * margin };
  const whole = element("svg", { ...size, "font-family": "Helvetica, Arial, sans-serif" });
  whole.append(
    element("title", {}, title),
    element("desc", {}, lead),
    element("rect", { ...size, fill: COLOUR.paper }),
  );
  whole.append(
    element(
      "text",
      { x: margin, y: 2 * margin, "font-size": 17, "font-weight": 600, fill: COLOUR.ink },
      title,
    ),
  );
  for (const drawn of plots) {
    const copy = drawn.cloneNode(true);
    for (const part of copy.querySelectorAll("style, [aria-label=tip]")) part.remove();
    for (const link of copy.querySelectorAll("a"))
      link.removeAttributeNS("http://www.w3.org/1999/xlink", "href");
    for (const [name, value] of Object.entries(placed(drawn))) copy.setAttribute(name, value);
    whole.append(copy);
  }
  for (const key of shown.querySelectorAll(".legend > span")) {
    const [{ x, y }, [symbol, meaning]] = [placed(key), key.childNodes];
    const text = element("text", { x, y: y + 13, "font-size": 12, fill: "var(--muted)" });
    text.append(
      element("tspan", { fill: symbol.style.color }, `${symbol.textContent} `),
      meaning.textContent,
    );
    whole.append(text);
  }
  const written = (_, name) => theme.getPropertyValue(name).trim() || theme.getPropertyValue("--paper");
  const inTag = (tag) => tag.replace(/var\((--[\w-]+)\)/g, written);
  return new XMLSerializer().serializeToString(whole).replace(/<[^>]*>/g, inTag);
}

/** At most about `limit` points that keep a line's look: each stretch gives its extremes and its gaps. */
export function thinned(points, limit, heightOf) {
  if (points.length <= limit) return points;
  const [kept, stride] = [[], Math.ceil((3 * points.length) / limit)];
  for (let start = 0; start < points.length; start += stride) {
    const stretch = points.slice(start, start + stride);
    const extreme = (sign) => stretch.reduce((a, b) => (sign * heightOf(b) > sign * heightOf(a) ? b : a));
    const chosen = new Set([extreme(1), extreme(-1), stretch.find((point) => heightOf(point) == null)]);
    kept.push(...stretch.filter((point) => chosen.has(point)));
  }
  return kept;
}
