// What surrounds every view: the top bar, the theme, the keys and the footer.
import { address } from "./address.js";
import { index } from "./data.js";
import { facts, h } from "./dom.js";
import { recall, remember } from "./memory.js";
import { searchDialog } from "./search.js";

const KEYS = [
  ["/", "Search"],
  ["h", "The front page"],
  ["1 to 6", "A run's tabs"],
  ["j, k", "The next or previous item or event"],
  ["↑, ↓", "Open the events in turn, when their list has the focus"],
  ["p", "Play or pause the timeline"],
  ["←, →", "Move the scrubber, when it has the focus"],
  ["t", "Light or dark"],
  ["?", "These keys"],
];

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
/** Null until the reader chooses one. @type {string | null} */
let theme = null;

/** @param {string | null} chosen */
function setTheme(chosen) {
  theme = chosen;
  document.documentElement.dataset.theme = theme ?? (prefersDark.matches ? "dark" : "light");
}

/** A link brings its theme. An address that was visited before takes the theme of now. */
export function keepTheme() {
  if ((!theme || !history.state) && ["dark", "light"].includes(recall("theme"))) setTheme(recall("theme"));
  remember({ theme });
}

function switchTheme() {
  setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  remember({ theme });
}

function mountFrame() {
  prefersDark.addEventListener("change", () => setTheme(theme));
  setTheme(null);
  const search = searchDialog();
  const help = h(
    "dialog.help",
    { "aria-label": "Keys" },
    h("h2", "Keys"),
    facts(KEYS.map(([key, does]) => [h("kbd", key), does])),
  );
  for (const dialog of [search, help])
    dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  const openSearch = () => {
    if (!index) return;
    search.showModal();
    search.firstChild.select();
  };
  const keys = {
    "/": openSearch,
    "?": () => help.showModal(),
    h: () => location.assign(address([])),
    t: switchTheme,
  };
  const parts = {
    origin: h("span.origin"),
    banner: h("div"),
    main: h("main", { tabindex: -1 }),
    footer: h("footer"),
  };
  const top = h(
    "header.top",
    h("a.brand", { href: address([]) }, h("i", { "aria-hidden": "true" }, "✓"), "scoreproof"),
    parts.origin,
    h("button.find", { onclick: openSearch }, "Search", h("kbd", "/")),
    h(
      "button.quiet",
      { onclick: switchTheme, "aria-label": "Switch between light and dark", title: "Light or dark" },
      "◐",
    ),
    h("button.quiet.keys", { onclick: keys["?"], "aria-label": "Keys", title: "Keys" }, "?"),
  );
  document.body.append(top, h(".page", parts.banner, parts.main, parts.footer), search, help);
  return { ...parts, keys };
}

/** The parts that a page fills, and the keys that work everywhere. */
export const frame = mountFrame();
