// What a judge or another model was asked and what it said, as text, with the bytes a click away.
import { load } from "./data.js";
import { card, chip, facts, fill, h } from "./dom.js";
import { filterBox, filterText, folded, pager } from "./memory.js";
import { tableBody, tableCard } from "./table.js";
import { contentView } from "./viewer.js";
import { capital, clip, count, short } from "./words.js";

/** An answer in JSON is indented. Its text is not parsed, so that no digit or repeated key is lost. @param {string} text */
function indented(text) {
  if (!/^\s*\{[\s\S]*\}\s*$/.test(text) || text.trim().includes("\n")) return text;
  let depth = 0;
  const lineBreak = (by) => {
    depth += by;
    return `\n${"  ".repeat(Math.min(Math.max(depth, 0), 8))}`;
  };
  return text.replace(/"(?:[^"\\]|\\.)*"?|\{\}|\[\]|[{}[\]]|[,:] */g, (token) => {
    if (token === "{" || token === "[") return token + lineBreak(1);
    if (token === "}" || token === "]") return lineBreak(-1) + token;
    return { ",": `,${lineBreak(0)}`, ":": ": " }[token.trim()] ?? token;
  });
}

/** @param {string} tone @param {unknown} heading @param {unknown[]} body */
export const turnBox = (tone, heading, ...body) => h(`.turn.${tone}`, h("p.chips", heading), body);

/** @param {string} text */
export const spoken = (text) => h("pre.spoken", { tabindex: 0 }, indented(text));

/** @param {string} name Unique in the view. @param {Turn[]} turns @param {string[]} withheld */
function turnList(name, turns, withheld) {
  const draw = (turn, place) => {
    const blob = (label, key, isOpen = false) =>
      withheld.includes(key)
        ? h("p.withheld", label, " ", chip("withheld as evaluator-only text"))
        : folded(
            `${name}-${place}-${short(key)}`,
            label,
            () => contentView(key, `${short(key)}.txt`),
            isOpen,
          );
    if (turn.kind === "failure") return turnBox("bad", [h("b", "It failed"), turn.reason]);
    if (turn.kind === "tool-result")
      return turnBox("", h("b", "A tool answered"), blob("Its result", turn.bytes));
    if (turn.kind === "request") {
      const heading = turn.is_resend ? "Asked again" : place ? "Asked to go on" : "Asked";
      return turnBox(
        "",
        h("b", heading),
        turn.parts.map((part) => blob(capital(part.name), part.blob)),
        blob("The bytes sent", turn.bytes),
      );
    }
    const standing = turn.counts
      ? chip("counts", "met")
      : !turn.tools.length && chip("does not count", "warn");
    return turnBox(
      turn.counts ? "met" : "warn",
      [
        h("b", `${turn.model ?? "The judge"} replied`),
        standing,
        turn.is_gist && chip("its prose is withheld"),
      ],
      turn.text ? spoken(turn.text) : !turn.tools.length && h("p.note", "The reply holds no text."),
      turn.tools.map(([tool, input]) => h("p.note", "It calls ", h("code", `${tool} ${input}`))),
      blob("The bytes received", turn.bytes),
    );
  };
  return turns.map(draw);
}

/** @param {Evaluation} evaluation */
const evaluationName = ({ standing, judge, signer }) =>
  ({
    official: `The official judge, ${judge}`,
    continued: `An unfinished evaluation by ${judge}, which the official one continues`,
  })[standing] ?? `A second opinion by ${judge}, signed by ${signer}`;

function callFacts({ summary, worksheets }) {
  const { input_tokens, output_tokens } = summary.usage;
  return [
    facts([
      [
        "Tokens",
        input_tokens > 0 &&
          `${input_tokens.toLocaleString("en")} in, ${output_tokens.toLocaleString("en")} out`,
      ],
      ["Resends", summary.resends > 0 && summary.resends],
      ["Failed replies differ on", summary.differing.join(", ")],
    ]),
    worksheets.map((table) => [h("h3", table.title), tableBody(table)]),
  ];
}

/** @param {JudgeCalls} all @param {Evaluation} evaluation */
function callBox(page, all, evaluation, { call, turns }, title, isOpen = false) {
  const name = `${evaluation.id}-${call}`;
  const failures = turns.filter((turn) => turn.kind === "failure").length;
  const isAnswered = turns.some((turn) => turn.kind === "reply" && turn.counts);
  const official =
    evaluation.standing === "official" && page.calls.find(({ summary }) => summary.id === call);
  const summary = [
    title,
    " ",
    !isAnswered && chip("no valid reply", "bad"),
    " ",
    failures > 0 && chip(count(failures, "failure"), "warn"),
  ];
  return h(
    ".call",
    folded(
      name,
      summary,
      () => [official && callFacts(official), turnList(name, turns, all.withheld)],
      isOpen,
    ),
  );
}

/** One call, in every evaluation that made it. @param {Run} run @param {string} call */
export async function callInEach(run, page, call) {
  /** @type {JudgeCalls} */
  const all = await load(`calls-${run.id}`);
  return all.evaluations.flatMap((evaluation) =>
    evaluation.calls
      .filter((it) => it.call === call)
      .map((it) => callBox(page, all, evaluation, it, evaluationName(evaluation))),
  );
}

/** @param {Run} run @returns {Promise<View>} */
export async function judgeTab(run, page) {
  /** @type {JudgeCalls} */
  const all = await load(`calls-${run.id}`);
  const evaluationCard = (evaluation, place) => {
    const boxes = evaluation.calls.map((it, number) =>
      callBox(page, all, evaluation, it, `Call ${it.call}`, place + number === 0),
    );
    const lead =
      evaluation.problem ??
      `Evaluation ${evaluation.id}. ${boxes.length ? "Ratings are read from the replies that count." : "It has no call that this release can read."}`;
    return card({ title: evaluationName(evaluation), lead }, boxes);
  };
  const content = [
    all.evaluations.length
      ? all.evaluations.map(evaluationCard)
      : card({ title: "No judge has been asked", lead: page.noScore }),
    page.tables.map((table) => tableCard(table, { title: `Other opinions: ${table.title.toLowerCase()}` })),
  ];
  return { content };
}

/** @param {WrappedCalls["replies"][0]} reply */
export const replyText = ({ asked, said }) => [...(asked ?? []).map(({ text }) => text), said].join("\n");

/** A wrapped run's calls. @param {string} id @param {string} [asked] A call's number. @returns {Promise<View>} */
export async function callsTab(id, asked) {
  /** @type {WrappedCalls} */
  const { replies, verdicts, omitted } = await load(`calls-${id}`);
  const row = (place) => {
    const { call, model, is_judges, rating, said, bytes, asked: turns } = replies[place];
    const summary = [
      h("b", `Call ${call}`),
      " ",
      is_judges && chip(`rating ${verdicts[place]}`, rating == null ? "bad" : "met"),
      " ",
      h("small", clip(said, 110)),
    ];
    const conversation = () => [
      turns?.map(({ role, text }) => turnBox("", h("b", capital(role)), spoken(text))) ??
        h("p.note", "The request is withheld."),
      turnBox(
        "met",
        h("b", `${model ?? "The model"} replied`),
        spoken(said),
        bytes &&
          folded(`bytes-${place}`, "The bytes received", () => contentView(bytes, `${short(bytes)}.txt`)),
      ),
    ];
    return h(
      ".call",
      { "data-target": String(call) === asked },
      folded(`call-${place}`, summary, conversation, asked ? String(call) === asked : place === 0),
    );
  };
  const list = h("div");
  const matching = () =>
    [...replies.keys()].filter((place) =>
      replyText(replies[place]).toLowerCase().includes(filterText("text")),
    );
  const { element, redraw } = pager(
    "calls",
    matching,
    (shown) => fill(list, shown.map(row)),
    Math.max(50, replies.findIndex(({ call }) => String(call) === asked) + 5),
  );
  const lead = `As the gateway recorded them.${omitted ? ` This page leaves out ${count(omitted, "more call")}, which \`scoreproof explain\` shows.` : ""}`;
  return {
    content: card(
      { title: "Model calls", lead, tools: filterBox("text", "Filter calls", redraw), id: "calls" },
      list,
      element,
    ),
  };
}
