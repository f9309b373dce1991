// A stream's files as a tree, and the one that is open.
import { streamAddress } from "./address.js";
import { load } from "./data.js";
import { card, chip, fill, h } from "./dom.js";
import { grouped } from "./lists.js";
import { filterBox, filterText, folded, pagedList, recall } from "./memory.js";
import { contentView } from "./viewer.js";
import { count, size } from "./words.js";

const NAMES_AT_FIRST = 100;
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @param {string} path @param {string} root */
const isWithin = (path, root) => path === root || path.startsWith(`${root}/`);

/** Leads to the lines of a location, which is `PATH`, `PATH:LINE` or `PATH:FIRST-LAST`. @param {string} id @param {string} place */
export function locationAddress(id, place) {
  const [, path, lines] = place.match(/^(.*?)(?::(\d+(?:-\d+)?))?$/s);
  return streamAddress(id, "files", path, { lines });
}

/** @param {string} id @param {string} [asked] A file or a folder. @returns {Promise<View>} */
export async function filesTab(id, asked) {
  /** @type {Listing} */
  const listing = await load(`files-${id}`);
  const { files, omitted } = listing;
  const within = (root) => files.find(({ path }) => isWithin(path, root));
  const file = asked ? within(asked) : (within("submission") ?? files[0]);
  const tree = h("div");
  const redraw = () => {
    const matching = files.filter(({ path }) => path.toLowerCase().includes(filterText("name")));
    fill(
      tree,
      matching.length
        ? folderList({ id, listing, open: file?.path ?? "" }, "", matching)
        : h("p.note", "No file."),
    );
  };
  redraw();
  const more =
    omitted > 0 &&
    h(
      "p.note",
      `This page leaves out ${count(omitted, "more file")}. \`scoreproof checkout\` writes them all.`,
    );
  const nav = h(
    "nav.card.files",
    { "aria-label": "Files" },
    filterBox("name", `Filter ${count(files.length, "file")}`, redraw),
    tree,
    more,
  );
  const absent = card({
    title: asked ?? "No files",
    lead: omitted ? "It is not among the files that are listed here." : "The record holds no such file.",
  });
  return { content: h(".split", nav, file ? await fileCard(listing, file, asked != null) : absent) };
}

/** @param {{ id: string, listing: Listing, open: string }} tree @param {string} prefix @param {ListedFile[]} files */
function folderList(tree, prefix, files) {
  const nameOf = ({ path }) => path.slice(prefix.length).split("/", 1)[0];
  const groups = grouped(files, nameOf).sort((a, b) => byName(nameOf(a[0]), nameOf(b[0])));
  const row = (group) => {
    const [[first], name] = [group, nameOf(group[0])];
    const path = prefix + name;
    if (first.path === path) {
      const link = {
        href: streamAddress(tree.id, "files", path, { name: recall("name") }),
        "aria-current": path === tree.open && "true",
      };
      return h("li", h("a", link, h("span", name), h("small", first.key ? size(first.size) : first.remark)));
    }
    const label = [
      Object.hasOwn(tree.listing.attempts, path) ? tree.listing.attempts[path] : name,
      " ",
      h("small", group.length),
    ];
    const isOpen =
      isWithin(tree.open, path) ||
      isWithin(path, "submission") ||
      filterText("name") !== "" ||
      (prefix !== "" && groups.length === 1);
    return h(
      "li",
      folded(path, label, () => folderList(tree, `${path}/`, group), isOpen),
    );
  };
  const opened = groups.findIndex((group) => isWithin(tree.open, prefix + nameOf(group[0])));
  return pagedList(`names-${prefix}`, "ul", groups, row, Math.max(NAMES_AT_FIRST, opened + 1));
}

/** @param {Listing} listing @param {ListedFile} file @param {boolean} wasAsked */
async function fileCard(listing, { path, size: bytes, origin, key, remark, text }, wasAsked) {
  const [first, last = first] = recall("lines")?.split("-").map(Number) ?? [];
  const [marked, name] = [first ? [first, last] : undefined, path.split("/").at(-1)];
  const folder = path.split("/", 3).join("/");
  const attempt = Object.hasOwn(listing.attempts, folder) && chip(`as it was at ${listing.attempts[folder]}`);
  const shown = card(
    { title: path, lead: h("span.chips", chip(origin), attempt), id: "file" },
    key ? await contentView(key, name, marked) : h("p.note", `Its ${size(bytes)} are not here: ${remark}.`),
    text && [h("h3", "Its text, as the judge got it"), await contentView(text, `${name}.txt`, marked)],
  );
  shown.toggleAttribute("data-target", wasAsked);
  return shown;
}
