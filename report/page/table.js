// Any table from the library: it sorts, filters, pages and saves.
import { streamAddress } from "./address.js";
import { runs } from "./data.js";
import { card, download, fill, h } from "./dom.js";
import { filterBox, filterText, pager, recall, remember } from "./memory.js";
import { short } from "./words.js";

const FILTERED_FROM_ROWS = 15;
const FILES = [
  ["CSV", "csv", "csv"],
  ["Markdown", "markdown", "md"],
  ["LaTeX", "latex", "tex"],
];
/** On a phone, each row of these is a block, since a reader needs all its cells at once. */
const STACKED = /^(external|import)-|^(unranked|worksheet)$/;
/** A number as a paper or a tool prints it, or the start of an interval. */
const PRINTED_NUMBER = /^\[?([-+−]?(?:\d[\d,]*?\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(?:%|±.*|, .*\])?$/i;

/** @param {Cell} cell */
export const cellAddress = ({ href, run, node }) =>
  href ?? (run && streamAddress(run, node && runs.has(short(run)) ? "score" : null, node));

/** @param {Table} table */
export function tableFiles(table) {
  const save = (format, ending) => () => download(`${table.title}.${ending}`, "text/plain", table[format]);
  return FILES.map(([label, format, ending]) => h("button.quiet", { onclick: save(format, ending) }, label));
}

/** @param {Table} table @param {{ title?: unknown, lead?: unknown }} heading */
export function tableCard(table, { title = table.title, lead } = {}) {
  return card({ title, lead, tools: tableFiles(table) }, tableBody(table));
}

/** Several tables in one view may share an id, but not a title too. @param {Table} table */
function tableName({ id, title }) {
  return `${id}-${[...title].reduce((hash, letter) => (31 * hash + letter.codePointAt(0)) % 46_656, 0).toString(36)}`;
}

/** @param {Table} table */
export function tableBody(table) {
  const [name, body] = [tableName(table), h("tbody")];
  // The column counts from 1, and is negative where the order is descending.
  const sorting = () => Number(recall(`${name}-sort`));
  const headings = table.columns.map(({ title, numeric }, place) => {
    const onclick = () => {
      const column = place + 1;
      remember({
        [`${name}-sort`]: Math.abs(sorting()) === column ? -sorting() : numeric ? -column : column,
      });
      redraw();
    };
    return h(numeric ? "th.number" : "th", { scope: "col" }, h("button", { onclick }, title));
  });
  const draw = (rows) => {
    const summaries = filterText(name) ? [] : table.rows.filter((row) => row.summary);
    fill(
      body,
      [...rows, ...summaries].map((row) => tableRow(table, row)),
    );
    for (const [place, heading] of headings.entries()) {
      heading.ariaSort = { [place + 1]: "ascending", [-place - 1]: "descending" }[sorting()] ?? "none";
    }
  };
  const { element: more, redraw } = pager(
    `${name}-rows`,
    () => chosenRows(table, filterText(name), sorting()),
    draw,
  );
  const grid = h(
    STACKED.test(table.id) ? "table.data.stacked" : "table.data",
    { "data-table": table.id },
    h("thead", groupRow(table), h("tr", headings)),
    body,
  );
  return [
    (filterText(name) !== "" || table.rows.length >= FILTERED_FROM_ROWS) &&
      filterBox(name, "Filter rows", redraw),
    table.rows.length > 0 && h(".scroll", { tabindex: 0, role: "region", "aria-label": table.title }, grid),
    more,
    table.notes.map((note) => h("p.note", note)),
  ];
}

/** @param {Cell} cell */
function numberIn({ value, text, run }) {
  const printed = run ? null : PRINTED_NUMBER.exec(text.trim())?.[1];
  return value ?? (printed ? Number(printed.replace("−", "-").replaceAll(",", "")) : null);
}

/** Numbers come first, whichever way they are sorted. @param {Table} table */
function chosenRows(table, wanted, sorting) {
  const matches = (row) => !wanted || row.cells.some((cell) => cell.text.toLowerCase().includes(wanted));
  const rows = table.rows.filter((row) => !row.summary && matches(row));
  const column = Math.abs(sorting) - 1;
  if (!table.columns[column]) return rows;
  const byText = new Intl.Collator("en", { numeric: true }).compare;
  const keyed = rows.map((row) => ({
    row,
    text: row.cells[column].text,
    number: numberIn(row.cells[column]),
  }));
  const order = (a, b) => (a.number == null ? byText(a.text, b.text) : a.number - b.number);
  keyed.sort(
    (a, b) => Number(a.number == null) - Number(b.number == null) || Math.sign(sorting) * order(a, b),
  );
  return keyed.map(({ row }) => row);
}

function groupRow({ columns }) {
  const spans = [];
  for (const { group } of columns) {
    if (spans.length && spans.at(-1).group === group) spans.at(-1).width++;
    else spans.push({ group, width: 1 });
  }
  const heading = ({ group, width }) => h(group ? "th" : "td", { colspan: width }, group && h("span", group));
  return spans.some((span) => span.group) && h("tr.groups", spans.map(heading));
}

function tableRow({ columns }, row) {
  const cells = row.cells.map((cell, column) => {
    const href = cellAddress(cell);
    const classes = [
      columns[column].numeric ? "number" : cell.text.length > 40 && "prose",
      columns[column].title === "System" && "name",
      cell.strong && "strong",
      cell.text === "mismatch" && "bad",
      ["", "–"].includes(cell.text) && "blank",
      cell.shade != null && "shaded",
      cell.run?.startsWith(cell.text) && cell.value == null && "id",
    ];
    const attributes = {
      "data-label": columns[column].title,
      style: cell.shade != null && `--shade:${cell.shade}`,
      title: cell.exact && `exactly ${cell.exact}`,
    };
    return h(
      ["td", ...classes.filter(Boolean)].join("."),
      attributes,
      href ? h("a", { href }, cell.text) : cell.text,
    );
  });
  return h(row.summary ? "tr.summary" : "tr", cells);
}
