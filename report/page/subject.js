// What the pages of runs and of other streams share: tiles, tabs, and what stands in for a page that is absent.
import { streamAddress } from "./address.js";
import { command } from "./commands.js";
import { index } from "./data.js";
import { card, h } from "./dom.js";
import { capital } from "./words.js";

/** @param {unknown} label @param {unknown} value @param {unknown} [below] */
export const tile = (label, value, below) =>
  h("div", h("small", label), h("p.big", value), below && h("small", below));

/**
 * @param {string} id @param {Record<string, false | (() => View | Promise<View>)>} tabs Those that are false are left out.
 * @param {string} asked @param {unknown} heading @returns {Promise<View>}
 */
export async function tabbedPage(id, tabs, asked, heading) {
  const openers = new Map(Object.entries(tabs).flatMap(([name, opener]) => (opener ? [[name, opener]] : [])));
  const names = [...openers.keys()];
  const shown = openers.has(asked) ? asked : names[0];
  const { content, keys } = await openers.get(shown)();
  const links = names.map((name) =>
    h("a", { href: streamAddress(id, name), "aria-current": name === shown && "page" }, capital(name)),
  );
  return {
    content: [heading, links.length > 1 && h("nav.tabs", { "aria-label": "Views" }, links), content],
    keys: { ...Object.fromEntries(links.map((link, place) => [place + 1, () => link.click()])), ...keys },
  };
}

/** @param {string} id @param {{ problem: string } | null} page */
export function absentPage(id, page) {
  if (page) return card({ title: "This cannot be shown", lead: page.problem });
  const lead =
    "A saved report has only so many pages. The verifier page opens them all, and this command makes this one.";
  return card(
    { title: "This report has it in the tables only", lead },
    command("report", id, "--out", "one.html"),
  );
}

/** What the verdict says of a stream, as pairs for `facts`. @param {string[]} ids Its own first. */
export function checkedFacts(ids) {
  const attested = index.checked.attested[ids[0]];
  const notes = index.checked.notes.filter(([stream]) => ids.includes(stream));
  const yes = (holds) => attested && (holds ? "yes" : "no");
  return [
    ["Witnessed", yes(attested?.witnessed)],
    ["Preregistered", yes(attested?.preregistered)],
    [
      "Worth knowing",
      notes.length > 0 &&
        h(
          "ul",
          notes.map(([, note]) => h("li", note)),
        ),
    ],
  ];
}
