//! Writes one paper's task package.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use minijinja::{AutoEscape, Environment, Value, context};
use scoreproof_fixtures::arac::{PACKAGE, PROBES};
use scoreproof_ledger::At as _;
use scoreproof_ledger::task::JudgeSpec;
use scoreproof_rules::judge::checks::Setting;
use scoreproof_rules::judge::wire::names::needs_an_effort;

use super::dataset::{Module, Paper, Remark};
use super::skills::{Index, Principle, TOP, themes};
use super::{Error, Options};

const NO_RESULTS: &str = "No result table is available. Argue from the method alone, and make up no number.";
/// Words that stand in place of a value, and so are no name to compare with.
const VAGUE_VALUES: [&str; 10] =
    ["adaptive", "auto", "default", "dynamic", "na", "tuned", "unknown", "unspecified", "variable", "varies"];
/// So many fitting benchmarks that load earn all of accessibility, unless the paper itself has fewer.
const ENOUGH_BENCHMARKS: usize = 3;
const MAX_NAME_CHARACTERS: usize = 50;

/// Such as `arac-llm-2`, and unlike any in `taken`.
pub(super) fn name(paper: &Paper, options: &Options, taken: &mut BTreeSet<String>) -> String {
    let member = paper.member.to_ascii_lowercase();
    let words = member.split(|letter: char| !letter.is_ascii_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty() && *word != "paper").collect();
    let variants = [(options.codebase, "-codebase"), (!options.inspiration, "-no-inspiration")];
    let suffix: String = variants.iter().filter(|(chosen, _)| *chosen).map(|(_, suffix)| *suffix).collect();
    let stem = format!("arac-{:.MAX_NAME_CHARACTERS$}", words.join("-"));
    let mut candidates = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}.{number}")));
    candidates.find(|name| taken.insert(name.clone())).expect("the numbers do not end") + &suffix
}

pub(super) struct Writer<'a> {
    options: &'a Options,
    index: Option<Index<'a>>,
    templates: Environment<'static>,
}

impl<'a> Writer<'a> {
    pub fn new(options: &'a Options, index: Option<Index<'a>>) -> Self {
        let mut templates = crate::workspace::renderer(&PACKAGE);
        templates.set_auto_escape_callback(|_| AutoEscape::None);
        templates.add_filter("toml", |text: String| toml::Value::String(text).to_string());
        Self { options, index, templates }
    }

    /// Returns what is to be said of the package, beyond the paper's own remarks.
    pub fn write(&self, paper: &Paper, name: &str, folder: &Path) -> Result<Vec<Remark>, Error> {
        let mut remarks = Vec::new();
        let context = self.context(paper, name, &mut remarks);
        let mut files: BTreeMap<String, Vec<u8>> = BTreeMap::new();
        for (path, _) in PACKAGE {
            let has_stage = match path {
                "evaluator/proposal.toml" => paper.topic.is_some(),
                "evaluator/experiment.toml" | "evaluator/synthesis.toml" => paper.method.is_some(),
                _ => true,
            };
            let text =
                self.templates.get_template(path).and_then(|template| template.render(context.clone()));
            files.extend(has_stage.then(|| (path.into(), text.expect("built-in templates render").into())));
        }
        files.extend(PROBES.map(|(path, text)| (path.into(), text.into())));
        let listed = |heading: &str, names: &[String]| {
            (paper.method.is_some() && !names.is_empty())
                .then(|| format!("# {heading}\n\n- {}", names.join("\n- ")))
        };
        let benchmarks = listed("The chosen benchmarks", &paper.benchmarks);
        let related_work = listed("Related work", &paper.references);
        let given = [
            ("topic", paper.topic.as_deref()),
            ("inspiration", paper.inspiration.as_deref().filter(|_| self.options.inspiration)),
            ("method", paper.method.as_deref()),
            ("chosen_benchmarks", benchmarks.as_deref()),
            ("references", related_work.as_deref()),
            ("results", paper.method.as_ref().map(|_| paper.tables.as_deref().unwrap_or(NO_RESULTS))),
        ];
        for (name, text) in given {
            files.extend(text.map(|text| (format!("upstream/{name}.md"), format!("{text}\n").into())));
        }
        for (path, bytes) in paper.tests.iter().filter(|_| !self.options.codebase) {
            let folder = if path.contains('/') { "evaluator/tests" } else { "upstream" };
            files.insert(format!("{folder}/{path}"), bytes.clone());
        }
        for (path, bytes) in files {
            let file = folder.join(path);
            fs::create_dir_all(file.parent().unwrap_or(folder))
                .and_then(|()| fs::write(&file, bytes))
                .at(&file)?;
        }
        Ok(remarks)
    }

    fn context(&self, paper: &Paper, name: &str, remarks: &mut Vec<Remark>) -> Value {
        let options = self.options;
        let modules =
            paper.modules.iter().filter(|_| !options.codebase).map(|own| module(paper, own, remarks));
        let modules: Value = modules.collect::<Vec<_>>().into();
        let parameters = paper.parameters.iter().zip(1..).map(|((name, value), number)| {
            let vague = VAGUE_VALUES.contains(&value.to_ascii_lowercase().as_str());
            let (name, value, computed) =
                (name.as_str(), value.as_str(), !vague && Setting::parse(value).is_some());
            (computed, context! { number, name, value, computed })
        });
        let parameters: Vec<(bool, Value)> = parameters.collect();
        let lacks: Vec<_> = paper.remarks.iter().map(|remark| remark.message.as_str()).collect();
        let texts = |texts: &[String]| texts.iter().map(String::as_str).collect::<Value>();
        context! {
            name,
            member => paper.member.as_str(),
            theme => paper.theme.as_str(),
            field => themes::title(&paper.theme).to_lowercase(),
            variant => (!options.inspiration).then_some("no-inspiration"),
            codebase => options.codebase,
            notice => lacks.join("; "),
            judge => options.judge.to_string(),
            effort => matches!(&options.judge, JudgeSpec::Model(_, model) if needs_an_effort(model)),
            budget => options.budget.as_str(),
            cutoff => options.cutoff.to_string(),
            base_model => options.base_model.as_deref(),
            hosts => texts(&options.hosts),
            topic => paper.topic.is_some(),
            inspiration => options.inspiration && paper.inspiration.is_some(),
            interface => !options.codebase && paper.tests.contains_key("interface.md"),
            method => paper.method.as_deref(),
            paper => paper.text.as_deref(),
            summary => paper.summary.as_deref(),
            tables => paper.tables.is_some(),
            enough => Some(paper.benchmarks.len()).filter(|some| *some > 0).map_or(ENOUGH_BENCHMARKS, |some| some.min(ENOUGH_BENCHMARKS)),
            skills => self.skills(paper, remarks),
            references => texts(&paper.references),
            benchmarks => texts(&paper.benchmarks),
            modules,
            compared => parameters.iter().filter(|(computed, _)| *computed).map(|(_, row)| row.clone()).collect::<Value>(),
            parameters => parameters.iter().map(|(_, row)| row.clone()).collect::<Value>(),
        }
    }

    /// The paper's first five principles, made up to five from the library.
    fn skills(&self, paper: &Paper, remarks: &mut Vec<Remark>) -> Value {
        let skill = |principle: &Principle, origin: String| {
            context! { title => principle.title.as_str(), text => principle.text(), origin }
        };
        let own = paper.principles.iter().take(TOP);
        let mut skills: Vec<Value> =
            own.map(|principle| skill(principle, "The task's own principle.".into())).collect();
        if let Some(index) = self.index.as_ref().filter(|_| skills.len() < TOP) {
            let (own, version) = (skills.len(), index.library.version());
            let hits =
                index.search(&paper.query()).into_iter().filter(|hit| hit.entry.source != paper.member);
            skills.extend(hits.take(TOP - own).map(|hit| {
                let origin = format!(
                    "Retrieved from ACS library {version}, where its source is {}.",
                    hit.entry.source
                );
                skill(&hit.entry.principle, origin)
            }));
            let retrieved = skills.len() - own;
            remarks
                .push(Remark::lack(format!("it has {own} principles, and {retrieved} more were retrieved")));
        } else if paper.principles.len() > TOP {
            remarks.push(Remark::lack(format!(
                "it has {} principles, and the first {TOP} count",
                paper.principles.len()
            )));
        }
        skills.into()
    }
}

/// A rating is decided by the files in `tests/ID/` whose names start with the rating's, or with `dirty`.
fn module(paper: &Paper, module: &Module, remarks: &mut Vec<Remark>) -> Value {
    let prefix = format!("{}/", module.id);
    let names: Vec<&str> = paper.tests.keys().filter_map(|path| path.strip_prefix(&prefix)).collect();
    let path = |name: &&str| format!("evaluator/tests/{prefix}{name}");
    let deciding = |kinds: &[(&str, &str)]| {
        let decides =
            |name: &&&str| kinds.iter().any(|(start, end)| name.starts_with(start) && name.ends_with(end));
        names.iter().filter(decides).map(path).collect::<Vec<_>>()
    };
    let correctness = deciding(&[("correctness", ".py")]);
    let robustness = deciding(&[("robustness", ".py"), ("dirty", ".json")]);
    if !names.is_empty() && correctness.is_empty() && robustness.is_empty() {
        remarks.push(Remark::fault(format!(
            "tests/{prefix} has no correctness*.py, robustness*.py or dirty*.json"
        )));
    }
    context! {
        id => module.id.as_str(),
        name => module.name.as_str(),
        description => module.description.as_str(),
        files => names.iter().map(path).collect::<Value>(),
        tests => context! { correctness, robustness, completeness => Vec::<String>::new() },
    }
}
