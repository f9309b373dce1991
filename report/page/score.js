// A run's score as a tree, and for any node of it, the way down to the evidence.
import { streamAddress } from "./address.js";
import { command } from "./commands.js";
import { bar, chip, h } from "./dom.js";
import { itemEvidence } from "./item.js";
import { pagedList } from "./memory.js";
import { count } from "./words.js";

const LOSSES_AT_FIRST = 8;

export const leaves = (node) => (node.children.length ? node.children.flatMap(leaves) : [node]);

function pathTo(node, id) {
  if (node.id === id) return [node];
  const below = node.children.map((child) => pathTo(child, id)).find(Boolean);
  return below && [node, ...below];
}

/** @param {Run} run @param {string} [id] A node's. @returns {Promise<View>} */
export async function scoreTab(run, page, id) {
  const path = pathTo(page.tree, id) ?? [page.tree];
  const node = path.at(-1);
  const items = new Map(page.items.map((item) => [item.id, item]));
  const scope = { run, page, items, link: (id) => streamAddress(run.id, "score", id) };
  const all = leaves(page.tree);
  const go = (by) => () => {
    const next = node.children.length ? leaves(node)[0] : all[all.indexOf(node) + by];
    if (next) location.hash = scope.link(next.id);
  };
  const crumbs = path.slice(0, -1).map((above) => h("a", { href: scope.link(above.id) }, above.title));
  const worth =
    node.gives != null &&
    node !== page.tree &&
    `It gives ${node.gives} of the ${node.worth} points that it is worth.`;
  const detail = h(
    "article.card",
    { id: "evidence", "data-target": node !== page.tree },
    crumbs.length > 0 && h("nav.crumbs", { "aria-label": "Path" }, crumbs),
    h(
      "header",
      h(
        "div",
        h("h2", node.title, " ", h("code", node.id)),
        h("p.lead", node.exact == null ? page.noScore : [`Exactly ${node.exact}. `, worth]),
      ),
      h("p.big", outOf(node)),
    ),
    node.children.length ? breakdown(scope, node) : await itemEvidence(run, page, items.get(node.id)),
    h("h3", "Check it"),
    command("explain", run.id, node.id),
  );
  const tree = h("nav.card.tree", { "aria-label": "Score tree" }, h("ul", branch(scope, page.tree, path, 0)));
  return { content: h(".split", tree, detail), keys: { j: go(1), k: go(-1) } };
}

const outOf = (node) =>
  node.score == null ? h("em", "no score") : [h("b", node.score), h("small", ` / ${node.outOf}`)];

function nodeName({ items }, node) {
  const { grounds, rated } = items.get(node.id) ?? {};
  const claim = grounds?.claim && !node.title.includes(grounds.claim) && `${grounds.claim} · `;
  return [claim || null, node.title, rated?.zeroed_by.length > 0 && [" ", chip("gate", "bad")]];
}

function branch(scope, node, path, depth) {
  const current = node === path.at(-1) && "true";
  const label = h(
    "a",
    { href: scope.link(node.id), "aria-current": current },
    h("span", nodeName(scope, node)),
    bar(node.value / node.outOf),
    h("b", node.score ?? "–"),
  );
  const open =
    node.children.length > 0 &&
    ((depth < 2 && leaves(node).length > node.children.length) || path.includes(node));
  return h(
    "li",
    label,
    open &&
      h(
        "ul",
        node.children.map((child) => branch(scope, child, path, depth + 1)),
      ),
  );
}

function breakdown(scope, node) {
  const row = (child) =>
    h(
      "li",
      h(
        "a",
        { href: scope.link(child.id) },
        h("span", nodeName(scope, child)),
        h("small", `weight ${Math.round(100 * child.weight)}%`),
        bar(child.value / child.outOf),
        h("span.value", outOf(child)),
      ),
    );
  const gates = (leaf) =>
    scope.items
      .get(leaf.id)
      ?.rated?.zeroed_by.map((place) => scope.page.findings[place].standing.finding.gate) ?? [];
  // A gate overrules the judge, which matters more than any one rating.
  const losses = leaves(node)
    .filter((leaf) => leaf.lost > 0)
    .sort((a, b) => Math.sign(gates(b).length) - Math.sign(gates(a).length) || b.lost - a.lost);
  const loss = (leaf) => {
    const { rated, veto } = scope.items.get(leaf.id) ?? {};
    const zeroed = gates(leaf).length
      ? `by gate ${[...new Set(gates(leaf))].join(" and gate ")}`
      : veto && `because ${veto}`;
    const why = zeroed
      ? `The judge rated it ${rated.rating}, and it was zeroed ${zeroed}.`
      : rated?.rationale;
    const heading = h("a", { href: scope.link(leaf.id) }, nodeName(scope, leaf));
    return h(
      "li",
      heading,
      h("small", `${leaf.score} of ${leaf.outOf}, −${leaf.lost.toFixed(2)} points`),
      h("p.clamped", why),
    );
  };
  const lost = losses.reduce((sum, leaf) => sum + leaf.lost, 0);
  return [
    h("ul.children", node.children.map(row)),
    losses.length > 0 && [
      h("h3", `Where the points went: ${lost.toFixed(2)}, in ${count(losses.length, "item")}`),
      pagedList(
        "losses",
        "ul.rows.losses",
        losses,
        loss,
        LOSSES_AT_FIRST + losses.filter((leaf) => gates(leaf).length).length,
      ),
    ],
  ];
}
