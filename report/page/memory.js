// What a reader has set in a view. It is kept in the address, so it survives Back, a reload and a link.
import { address, currentAddress } from "./address.js";
import { fill, h } from "./dom.js";

/** Browsers limit how often the address may change. */
const WRITE_MILLISECONDS = 150;

const memory = { ...currentAddress(), hash: location.hash, timer: 0 };

/** Takes up the address that the browser has gone to. */
export function enterAddress() {
  clearTimeout(memory.timer);
  Object.assign(memory, currentAddress(), { hash: location.hash, timer: 0 });
  return memory.parts;
}

/** @param {string} name */
export const recall = (name) => memory.query.get(name);

/** Null or empty text forgets a name. @param {Record<string, string | number | null>} changes */
export function remember(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value == null || value === "") memory.query.delete(name);
    else memory.query.set(name, String(value));
  }
  memory.timer ||= setTimeout(writeAddress, WRITE_MILLISECONDS);
}

export function writeAddress() {
  // The reader may have followed a link meanwhile.
  if (!memory.timer || location.hash !== memory.hash) return;
  clearTimeout(memory.timer);
  history.replaceState("visited", "", address(memory.parts, Object.fromEntries(memory.query)));
  Object.assign(memory, { hash: location.hash, timer: 0 });
}

/** A box that filters as the reader types. @param {string} name @param {string} label @param {() => void} redraw */
export function filterBox(name, label, redraw) {
  const oninput = ({ target }) => {
    remember({ [name]: target.value });
    redraw();
  };
  return h("input.filter", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    value: recall(name),
    oninput,
  });
}

/** What the box of that name holds, in small letters. @param {string} name */
export const filterText = (name) => (recall(name) ?? "").trim().toLowerCase();

/**
 * A part that is only built once it is opened.
 * @param {string} name Unique in the view. @param {unknown} summary @param {() => unknown} build It may be async.
 */
export function folded(name, summary, build, isOpenAtFirst = false) {
  const [key, body] = [`open-${name}`, h(".unfolded")];
  const details = h(
    "details",
    { open: recall(key) ? recall(key) === "1" : isOpenAtFirst },
    h("summary", summary),
    body,
  );
  const unfold = async () => {
    if (!details.open || body.dataset.state) return;
    body.dataset.state = "loading";
    try {
      const built = build();
      fill(body, built instanceof Promise ? await built : built);
    } catch (error) {
      fill(body, h("p.note", `It cannot be read: ${error.message}`));
    }
    body.dataset.state = "shown";
  };
  details.addEventListener("toggle", () => {
    if (details.isConnected)
      remember({ [key]: details.open === isOpenAtFirst ? null : Number(details.open) });
    unfold();
  });
  unfold();
  return details;
}

/**
 * Shows the first of many rows, and a button for more.
 * @template Row
 * @param {string} name @param {() => Row[]} rows @param {(shown: Row[]) => void} draw
 */
export function pager(name, rows, draw, atFirst = 50) {
  const element = h("p.more");
  const redraw = () => {
    const [all, shown] = [rows(), Number(recall(name)) || atFirst];
    const onclick = () => {
      remember({ [name]: shown * 5 });
      redraw();
    };
    draw(all.slice(0, shown));
    fill(
      element,
      all.length > shown &&
        h(
          "button",
          { onclick },
          `Show more: ${shown.toLocaleString("en")} of ${all.length.toLocaleString("en")} are listed`,
        ),
    );
  };
  redraw();
  return { element, redraw };
}

/** @template Row @param {string} name @param {string} selector @param {Row[]} rows @param {(row: Row) => unknown} draw */
export function pagedList(name, selector, rows, draw, atFirst = 50) {
  const list = h(selector);
  return [
    list,
    pager(
      name,
      () => rows,
      (shown) => fill(list, shown.map(draw)),
      atFirst,
    ).element,
  ];
}
