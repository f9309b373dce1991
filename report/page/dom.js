// Building elements. Recorded text only ever becomes a text node or an attribute's value.

// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is its purpose
const ACTIVE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Spells out the characters that would be unseen, or would reorder a line. */
export const visible = (text) =>
  String(text).replace(ACTIVE, (it) => `\\u{${it.charCodeAt(0).toString(16)}}`);

/** `h("a.one.two", { href, onclick }, ...children)`. Children that are null or false are left out. @returns {any} */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : visible(value));
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) fragment.append(child instanceof Node ? child : visible(child));
  }
  element.replaceChildren(fragment);
  return element;
}

export const chip = (text, tone = "") => h(`span.chip.${tone}`, text);

/** @param {number} share @param {number[]} [interval] Its bounds, as shares too. */
export function bar(share, interval) {
  const percent = (part) => 100 * Math.min(Math.max(part || 0, 0), 1);
  const [low, high] = interval?.map(percent) ?? [];
  const whisker = interval && h("i", { style: `left:${low}%;width:${high - low}%`, title: "95% interval" });
  return h("span.bar", h("span", { style: `width:${percent(share)}%` }), whisker);
}

/** @param {{ title: unknown, lead?: unknown, tools?: unknown, id?: string }} heading */
export function card({ title, lead, tools, id }, ...body) {
  const heading = h("div", h("h2", title), lead && h("p.lead", lead));
  return h("section.card", { id }, h("header", heading, tools && h(".tools", tools)), body);
}

/** Pairs of a label and a value. Those without a value are left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value != null && value !== false && value !== "");
  return h(
    "dl.facts",
    known.map(([label, value]) => [h("dt", label), h("dd", value)]),
  );
}

/** A command or an id, with a button that copies it. */
export function copyable(text) {
  const code = h("code", text);
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(code);
    const copied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    target.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => fill(target, "Copy"), 1500);
  };
  return h("span.copyable", code, h("button.quiet", { onclick: copy }, "Copy"));
}

/** Buttons of which one is pressed. `options` are pairs of a value and a label. */
export function choice(label, options, chosen, onchoose) {
  const buttons = options.map(([value, text]) => {
    const onclick = ({ target }) => {
      for (const button of buttons) button.ariaPressed = String(button === target);
      onchoose(value);
    };
    return h("button", { "aria-pressed": String(value === chosen), onclick }, text);
  });
  return h(".choice", { role: "group", "aria-label": label }, buttons);
}

export function download(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  h("a", { href, download: name.replace(/[^\w.]+/g, "-").toLowerCase() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @type {WeakMap<Element, () => void>} */
const measures = new WeakMap();

/** Calls `draw` once the element has a width, and whenever that changes. @param {(width: number, isFirst: boolean) => void} draw */
export function onWidth(element, draw) {
  let drawn = 0;
  const measure = () => {
    const [width, before] = [Math.floor(element.clientWidth), drawn];
    drawn = width || drawn;
    if (drawn !== before) draw(width, !before);
  };
  // Drawing changes the element's height, which must not happen while sizes are being reported.
  new ResizeObserver(() => requestAnimationFrame(measure)).observe(element);
  measures.set(element, measure);
  element.classList.add("sized");
  return element;
}

/** Draws them at once, so that the page has its full height before it is scrolled. @param {Element} root */
export function drawSized(root) {
  for (const element of root.querySelectorAll(".sized")) measures.get(element)();
}
