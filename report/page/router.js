// Shows the view that the address names.
import { address } from "./address.js";
import { annexPage } from "./annex.js";
import { annexes, index, runs } from "./data.js";
import { drawSized, fill, h } from "./dom.js";
import { frame, keepTheme } from "./frame.js";
import { frontPage, leaderboards } from "./front.js";
import { enterAddress, remember, writeAddress } from "./memory.js";
import { runPage } from "./run.js";
import { scrollPlace, scrollToPlace } from "./scrolling.js";

/** How long a view waits for its open parts, before it takes its place without them. */
const UNFOLDING_MILLISECONDS = 2000;

const shown = { subject: null, keys: {}, turn: 0, isSettled: false };

/** @param {string} title @param {unknown} lead @returns {View} */
const notice = (title, lead) => ({ content: h("header.title", h("h1", title), h("p.lead", lead)) });

/** @param {string[]} parts @returns {Promise<View>} */
async function openView([kind, id, tab, node]) {
  if (!index) return { content: null };
  const leaderboard = leaderboards().find(({ href }) => href === address([kind, id]));
  if (kind === "run" && runs.has(id)) return runPage(runs.get(id), tab, node);
  if (kind === "stream" && annexes.has(id)) return annexPage(annexes.get(id), tab, node);
  if (!kind || leaderboard) return frontPage(leaderboard);
  return notice("Nothing is at this address", h("a.link", { href: address([]) }, "Go to the front page"));
}

async function unfolded() {
  const end = performance.now() + UNFOLDING_MILLISECONDS;
  while (frame.main.querySelector("[data-state=loading]") && performance.now() < end)
    await new Promise((go) => setTimeout(go, 10));
}

export async function show() {
  const [{ main }, parts, turn] = [frame, enterAddress(), ++shown.turn];
  shown.isSettled = false;
  main.ariaBusy = "true";
  document.body.dataset.view = index ? (parts[0] ?? "front") : "none";
  fill(frame.origin, index?.origin);
  keepTheme();
  const { content, keys = {} } = await openView(parts).catch((error) =>
    notice("This view cannot be shown", error.message),
  );
  if (turn !== shown.turn) return;
  const [subject, tabs] = [parts.slice(0, 2).join("/"), main.querySelector(".tabs")];
  // Within one run the tabs stay in sight, and another subject starts at its top.
  const top = subject === shown.subject && tabs ? Math.min(scrollY, tabs.offsetTop - 60) : 0;
  main.style.setProperty("--least-height", content ? `${top + innerHeight}px` : "0");
  fill(main, content);
  drawSized(main);
  document.title = `${main.querySelector("h1")?.textContent ?? "Verify"} · scoreproof`;
  if (shown.subject != null) main.focus({ preventScroll: true });
  Object.assign(shown, { subject: index && subject, keys });
  await unfolded();
  if (turn !== shown.turn) return;
  scrollToPlace(main, top);
  shown.isSettled = index != null;
  main.ariaBusy = "false";
}

history.scrollRestoration = "manual";
addEventListener("hashchange", show);
addEventListener("scroll", () => shown.isSettled && remember({ scroll: scrollPlace(frame.main) }));
// Either may lead away, and then it is too late to note where the reader was.
for (const type of ["click", "change"]) addEventListener(type, writeAddress, true);
addEventListener("keydown", (event) => {
  const target = /** @type {Element} */ (event.target);
  const isBusy =
    target.closest("dialog, select, input:not([type=range])") ||
    event.ctrlKey ||
    event.metaKey ||
    event.altKey;
  const action = !isBusy && { ...frame.keys, ...shown.keys }[event.key];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) writeAddress();
  action();
});
