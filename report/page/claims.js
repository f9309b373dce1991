// The task's claims on the front page: what each says, and how each system did on it.
import { heatMap } from "./charts.js";
import { card, h } from "./dom.js";
import { figure, panelGrid } from "./figure.js";
import { folded } from "./memory.js";
import { tableBody, tableFiles } from "./table.js";
import { count } from "./words.js";

const FIGURE_RUNS = 48;

/** @param {{ id: string, met: boolean, reported: boolean }} claim @param {string | null} href @param {string} [statement] */
export function claimPip({ id, met, reported }, href, statement) {
  const [tone, symbol, meaning] = met
    ? ["met", "✓", "met"]
    : reported
      ? ["overclaimed", "✕", "reported, but not met"]
      : ["", "", "not met"];
  const label = `${id}: ${meaning}${statement ? `. ${statement}` : ""}`;
  return h(`a.pip.${tone}`, { href, title: label, "aria-label": label }, symbol);
}

/** The task's own sentence or, where that is withheld, the best system's. @returns {{ text: string, by?: string } | null} */
export function claimStatement(board, { id, statement }) {
  if (statement) return { text: statement };
  const entrant = board.entrants.find(({ glance }) => Object.hasOwn(glance.statements, id));
  return entrant ? { text: entrant.glance.statements[id], by: entrant.system } : null;
}

export function claimList(board) {
  const ratings = board.entrants.flatMap(({ workflows }) => workflows.flatMap(({ claims }) => claims));
  const row = (claim) => {
    const [statement, own] = [claimStatement(board, claim), ratings.filter(({ id }) => id === claim.id)];
    const words = statement
      ? [statement.text, statement.by && h("small", ` In the words of ${statement.by}.`)]
      : h("em", "Withheld");
    return h(
      "li",
      h("b", claim.id),
      h("span", words),
      h("small", `met in ${own.filter(({ met }) => met).length} of ${count(own.length, "run")}`),
    );
  };
  const isWithheld = board.claims.some(({ statement }) => statement == null);
  const lead = `What each system had to establish.${isWithheld ? " The task's own sentences are evaluator-only text, and withheld." : ""}`;
  return card(
    { title: "The claims", lead, id: "statements" },
    h("ul.rows.statements", board.claims.map(row)),
  );
}

/** The library writes a claim's two ratings as the paper does, `2/0`, which reads as a fraction. @param {Table} table */
function withNamedRatings(table) {
  const named = (cell) => ({
    ...cell,
    text: cell.shade == null ? cell.text : cell.text.replace(/^(.+)\/(.+)$/, "C$1 Q$2"),
  });
  return { ...table, rows: table.rows.map((row) => ({ ...row, cells: row.cells.map(named) })) };
}

/** @param {Table} printed */
export function claimsFigure(printed) {
  const table = withNamedRatings(printed);
  const grid = panelGrid(() => [heatMap(table, table.rows.slice(0, FIGURE_RUNS))], 1);
  const lead =
    "C is the judge's rating of a claim's completion, and Q of its result's quality. A tick marks a claim that is met.";
  const shown = figure(
    { title: "Ratings of the claims", lead, tools: tableFiles(printed), id: "claims" },
    h(".scroll", grid),
  );
  const whole =
    table.rows.length > FIGURE_RUNS &&
    folded("claims", `All ${count(table.rows.length, "run")}`, () => tableBody(table));
  return [shown, whole && card({ title: "Claims of every run" }, whole)];
}
