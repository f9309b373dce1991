// The samples in another tool's result files: each with its question, its answer, and whether that is right.
import { streamAddress } from "./address.js";
import { spoken } from "./conversation.js";
import { load } from "./data.js";
import { card, chip, choice, facts, fill, h } from "./dom.js";
import { filterBox, filterText, folded, pager, recall, remember } from "./memory.js";
import { count } from "./words.js";

const OUTCOMES = { right: ["✓ Right", "good"], wrong: ["✕ Wrong", "bad"], unscored: ["No score", "warn"] };

/** By its first scorer. Null where that gives a measure. @param {Sample} sample */
const outcomeOf = ({ scores, right }) =>
  scores[0].value == null ? "unscored" : right[0] == null ? null : right[0] ? "right" : "wrong";

/** @param {Sample} sample */
export function sampleText({ scores, choices, target, judge_calls }) {
  const answers = scores.flatMap(({ answer, explanation }) => [answer, explanation]);
  return [
    scores[0].question,
    ...choices,
    target,
    ...answers,
    ...judge_calls.map(({ reply }) => reply),
    scores[0].sample,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** @param {Sample} sample @param {string} name Unique in the view. @param {boolean} namesTask */
function sampleBox(sample, name, namesTask) {
  const { task, scores, right, choices, target, judge_calls } = sample;
  const [{ sample: id, epoch, question }, outcome] = [scores[0], OUTCOMES[outcomeOf(sample)]];
  const value = ({ scorer, value }, place) =>
    chip(`${scorer}: ${right[place] == null ? (value ?? "no score") : right[place] ? "right" : "wrong"}`);
  const distinct = (field) => [...new Set(scores.map((score) => score[field]).filter(Boolean))].join("\n\n");
  const replies = () =>
    judge_calls.map(({ model, reply, error }) => [
      h("p.note", model, error != null && ` failed: ${error}`),
      reply && spoken(reply),
    ]);
  const title = `${namesTask ? `${task}, sample` : "Sample"} ${id}${epoch == null ? "" : `, epoch ${epoch}`}`;
  return h(
    "li.sample",
    h("p.chips", outcome && chip(outcome[0], outcome[1]), h("b", title), scores.map(value)),
    facts([
      ["Question", question],
      [
        "Choices",
        choices.length > 0 &&
          h(
            "ul",
            choices.map((text) => h("li", text)),
          ),
      ],
      ["Target", target],
      ["Answer", distinct("answer")],
      ["Explanation", distinct("explanation") !== distinct("answer") && distinct("explanation")],
    ]),
    judge_calls.length > 0 &&
      folded(name, `What the judge said, in ${count(judge_calls.length, "call")}`, replies),
  );
}

/** @param {string} id @param {string} [asked] One sample's id. @returns {Promise<View>} */
export async function samplesTab(id, asked) {
  /** @type {{ samples: Sample[], omitted: number }} */
  const { samples, omitted } = await load(`samples-${id}`);
  const [list, total] = [h("ul.samples"), h("span")];
  const namesTask = samples.some(({ task }) => task !== samples[0].task);
  const matching = () => {
    const [text, outcome] = [filterText("text"), recall("outcome")];
    const keeps = (sample) =>
      (!asked || sample.scores[0].sample === asked) &&
      (!outcome || outcomeOf(sample) === outcome) &&
      (!text || sampleText(sample).toLowerCase().includes(text));
    const places = [...samples.keys()].filter((place) => keeps(samples[place]));
    fill(total, `${count(places.length, "sample")}. `);
    return places;
  };
  const { element, redraw } = pager(
    "samples",
    matching,
    (shown) =>
      fill(
        list,
        shown.map((place) => sampleBox(samples[place], `sample-${place}`, namesTask)),
      ),
    25,
  );
  const tally = (outcome) => samples.filter((sample) => outcomeOf(sample) === outcome).length;
  const outcomes = Object.keys(OUTCOMES)
    .filter(tally)
    .map((outcome) => [outcome, `${tally(outcome).toLocaleString("en")} ${outcome}`]);
  const choose = (outcome) => {
    remember({ outcome });
    redraw();
  };
  const tools = asked
    ? h("a.link", { href: streamAddress(id, "samples") }, "All samples")
    : [
        outcomes.length > 0 && choice("Outcome", [[null, "All"], ...outcomes], recall("outcome"), choose),
        filterBox("text", "Filter samples", redraw),
      ];
  const lead = [
    total,
    omitted > 0 && `This page leaves out ${omitted.toLocaleString("en")} more. `,
    "Long text is cut here, and whole in the files.",
  ];
  const content = card({ title: "Samples", lead, tools, id: "samples" }, list, element);
  content.toggleAttribute("data-target", asked != null);
  return { content };
}
