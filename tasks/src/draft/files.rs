//! Turns the model's replies into a package's files.

use scoreproof_fixtures::tasks::Files;
use scoreproof_ledger::task::{JudgeSpec, Role};
use serde::Serialize;
use serde_json::json;

use super::replies::{Claim, Item, Outline, Quote, Step, StepReply};
use super::sources::Sources;
use super::{OUTLINE, UnfoundQuote};
use crate::{Problem, TASK_FILE, UNFOUND, claims, scaffold};

const EVALUATOR_HEADER: &str = "#:schema ../.schema/evaluator.json\n# Drafted by a model.\n\n";

pub(super) struct Drafted<'a> {
    name: String,
    judge: &'a JudgeSpec,
    salt: String,
    pub outline: Outline,
    steps: Vec<(&'a Step, StepReply)>,
}

#[derive(Serialize)]
struct EvaluatorFile<'a> {
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    claim: &'a [Claim],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reference: Vec<ReferenceTable<'a>>,
    dimension: Vec<DimensionTable<'a>>,
}

#[derive(Serialize)]
struct ReferenceTable<'a> {
    id: &'a str,
    text: &'a str,
    evidence: Vec<String>,
}

#[derive(Serialize)]
struct DimensionTable<'a> {
    id: String,
    title: &'a str,
    role: Option<Role>,
    only: Option<&'a Vec<String>>,
    item: &'a [Item],
}

impl<'a> Drafted<'a> {
    pub fn new(name: String, judge: &'a JudgeSpec) -> Self {
        Self { name, judge, salt: scaffold::fresh_salt(), outline: Outline::default(), steps: Vec::new() }
    }

    pub fn set(&mut self, step: &'a Step, reply: StepReply) {
        match self.steps.iter_mut().find(|(earlier, _)| earlier.id == step.id) {
            Some((_, earlier)) => *earlier = reply,
            None => self.steps.push((step, reply)),
        }
    }

    /// The replies so far, up to and including that to `last`, as a part of a prompt.
    pub(crate) fn replies_up_to(&self, last: &str) -> String {
        let outline = (!self.steps.is_empty() || last != OUTLINE).then(|| (OUTLINE, json!(self.outline)));
        let steps = self.steps.iter().map(|(step, reply)| (step.id.as_str(), json!(reply)));
        let mut text = String::new();
        for (id, reply) in outline.into_iter().chain(steps) {
            text += &format!("# Your draft of step {id}\n\n{reply}\n\n");
            if id == last {
                break;
            }
        }
        text
    }

    /// A claim's missing item is reported at the claim, but it is for the step with that role to add.
    pub(crate) fn step_to_mend(&self, problem: &Problem) -> Option<usize> {
        let lacks = |role| problem.message.ends_with(&claims::lacks_item(role));
        let has_role =
            |step: &Step| step.dimensions.iter().any(|dimension| dimension.role.is_some_and(lacks));
        self.steps.iter().position(|(step, _)| has_role(step)).map(|index| index + 1)
    }

    /// How many quotes there are, and those that their source does not hold.
    pub fn quotes(&self, sources: &Sources) -> (usize, Vec<UnfoundQuote>) {
        let entries = self.steps.iter().flat_map(|(_, reply)| &reply.reference);
        let quotes: Vec<_> =
            entries.flat_map(|entry| entry.evidence.iter().map(move |quote| (entry, quote))).collect();
        let unfound = quotes.iter().filter(|(_, quote)| !sources.hold(quote)).map(|(entry, quote)| {
            UnfoundQuote { entry: entry.id.clone(), source: quote.source.clone(), quote: quote.quote.clone() }
        });
        (quotes.len(), unfound.collect())
    }

    /// The outline's files, and then each step's.
    pub fn files(&self, sources: &Sources) -> Vec<Files> {
        let steps = self.steps.iter().map(|(step, reply)| step_files(step, reply, sources));
        [self.outline_files()].into_iter().chain(steps).collect()
    }

    fn outline_files(&self) -> Files {
        let outline = &self.outline;
        let string = |text: &str| toml::Value::from(text).to_string();
        let cutoff = match outline.literature_cutoff.trim() {
            "" => "# literature_cutoff = \"YYYY-MM-DD\"".into(),
            day => format!("literature_cutoff = {}", string(day)),
        };
        let mut task = format!(
            "#:schema .schema/task.json\nformat = 2\nname = {}\ntitle = {}\nmodel_written = true\nsalt = {}\n{cutoff}\n\n\
             [judge]\npinned = {}\n\n[data]\ncard = \"data_card.md\"\n",
            string(&self.name),
            string(&outline.title),
            string(&self.salt),
            string(&self.judge.to_string()),
        );
        for (step, _) in self.steps.iter().filter(|(step, _)| step.id == step.stage) {
            task += &format!("\n[[stage]]\nid = \"{}\"\n", step.stage);
            task.extend(step.answer.iter().map(|name| format!("answer = \"upstream/{name}\"\n")));
        }
        let anchor = json!({ "title": outline.paper_title, "identifiers": outline.identifiers, "names": outline.names });
        Files::from([
            (TASK_FILE.into(), task.into()),
            ("brief.md".into(), markdown(&outline.brief)),
            ("data_card.md".into(), markdown(&outline.data_card)),
            ("evaluator/anchor.toml".into(), evaluator_toml(&json!({ "forbidden": [anchor] }))),
        ])
    }
}

fn step_files(step: &Step, reply: &StepReply, sources: &Sources) -> Files {
    let evidence = |quote: &Quote| {
        let flag = if sources.hold(quote) { String::new() } else { format!("{UNFOUND} in ") };
        format!("{flag}{}, {}: \"{}\"", quote.source, quote.location, quote.quote)
    };
    let reference = reply.reference.iter().map(|entry| ReferenceTable {
        id: &entry.id,
        text: &entry.text,
        evidence: entry.evidence.iter().map(evidence).collect(),
    });
    let dimensions = reply.dimensions.iter().map(|dimension| {
        let fixed = step.dimensions.iter().find(|fixed| fixed.id == dimension.id);
        DimensionTable {
            id: format!("{}.{}", step.stage, dimension.id),
            title: &dimension.title,
            role: fixed.and_then(|fixed| fixed.role),
            only: fixed.and_then(|fixed| fixed.only.as_ref()),
            item: &dimension.items,
        }
    });
    let file = EvaluatorFile {
        claim: &reply.claims,
        reference: reference.collect(),
        dimension: dimensions.collect(),
    };
    let answer = step.answer.iter().map(|name| (format!("upstream/{name}"), markdown(&reply.answer)));
    answer.chain([(format!("evaluator/{}.toml", step.id), evaluator_toml(&file))]).collect()
}

fn markdown(text: &str) -> Vec<u8> {
    format!("{}\n", text.trim()).into()
}

fn evaluator_toml(tables: &impl Serialize) -> Vec<u8> {
    (EVALUATOR_HEADER.to_owned() + &toml::to_string_pretty(tables).expect("tables of text")).into()
}
