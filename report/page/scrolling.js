// Where a view stands: where the reader left it, or at what its address leads to.
import { h } from "./dom.js";
import { recall } from "./memory.js";

/** The top bar covers this much. */
const COVERED = 64;

/** Blocks keep their order at any width, as pixels do not. @param {HTMLElement} main */
const blocksOf = (main) =>
  [...main.querySelectorAll(".title, .tiles, .card")].map((block) => block.getBoundingClientRect());

/** A block's number plus the share of it that has passed, or null at the top. @param {HTMLElement} main */
export function scrollPlace(main) {
  const blocks = blocksOf(main);
  const passed = blocks.findLastIndex(({ top, bottom }) => top <= 0 && bottom > 0);
  const place = passed < 0 ? blocks.findIndex(({ top, height }) => top > 0 && height > 0) : passed;
  if (scrollY < 1 || place < 0) return null;
  return `${place}_${(-blocks[place].top / blocks[place].height).toFixed(4)}`;
}

/** Marks the first place that has `words`. @param {Element} root @param {string} words */
function markFirst(root, words) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const start = node.textContent.toLowerCase().indexOf(words);
    if (start < 0 || node.parentElement.closest("svg, select, .events, .crumbs")) continue;
    const [range, mark] = [new Range(), h("mark")];
    range.setStart(node, Math.min(start, node.textContent.length));
    range.setEnd(node, Math.min(start + words.length, node.textContent.length));
    range.surroundContents(mark);
    return mark;
  }
  return null;
}

/** @param {HTMLElement} main @param {number} top Where to stand if the address does not say. */
export function scrollToPlace(main, top) {
  const target = main.querySelector("[data-target=line]") ?? main.querySelector("[data-target]");
  const mark = recall("find") && markFirst(target ?? main, recall("find"));
  const [place, share] = recall("scroll")?.split("_").map(Number) ?? [];
  const block = blocksOf(main)[place];
  if (block) return scrollBy(0, block.top + share * block.height);
  scrollTo(0, top);
  if (mark || target?.matches("[data-target=line]"))
    return (mark || target).scrollIntoView({ block: "center" });
  const box = target?.getBoundingClientRect();
  if (box && (box.top < COVERED || (box.top > innerHeight / 2 && box.bottom > innerHeight)))
    target.scrollIntoView();
}
