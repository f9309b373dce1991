//! The files that a run starts with: one declared tree for each mode and stage.

use std::collections::BTreeMap;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use scoreproof_fixtures::templates;
use scoreproof_ledger::task::{Asset, Blobs, Mode, Workspace, salt};
use scoreproof_ledger::tree::{Node, Tree, is_within};

use super::package::{Named, Package};
use super::problem::Problems;
use super::stages::StagePlan;

const UPSTREAM: &str = "inputs/upstream";
const RUNTIME: &str = "inputs/runtime";
const DATA: &str = "inputs/data";
const ASSET_LIST: &str = "inputs/data-assets.tsv";

/// The inputs that belong to no one stage.
pub(super) struct Shared {
    pub brief: Option<Named>,
    pub data_card: Option<Named>,
    pub template: Vec<Named>,
    pub assets: Vec<Asset>,
}

/// What one run is given.
pub(super) struct Scope<'a> {
    pub mode: Mode,
    /// The stages that it carries out.
    pub stages: &'a [StagePlan],
    /// By path in the workspace, each with what the documents call it.
    pub inputs: BTreeMap<String, (&'a Named, String)>,
}

pub(super) fn scopes<'a>(
    package: &Package,
    shared: &'a Shared,
    stages: &'a [StagePlan],
    problems: &mut Problems,
) -> Vec<Scope<'a>> {
    let modes = &package.task.modes;
    let has = |mode| modes.is_empty() || modes.iter().any(|chosen| chosen.0 == mode);
    let mut scopes = Vec::new();
    if has(Mode::EndToEnd) {
        scopes.push(Scope::new(Mode::EndToEnd, shared, &[], stages, problems));
    }
    for index in (0..stages.len()).filter(|_| has(Mode::Stagewise)) {
        scopes.push(Scope::new(Mode::Stagewise, shared, &stages[..index], &stages[index..=index], problems));
    }
    scopes
}

impl<'a> Scope<'a> {
    fn new(
        mode: Mode,
        shared: &'a Shared,
        earlier: &'a [StagePlan],
        stages: &'a [StagePlan],
        problems: &mut Problems,
    ) -> Self {
        let mut inputs = BTreeMap::<String, (&Named, String)>::new();
        let mut give = |path: String, file: &'a Named, what: &str| {
            let reserved = [RUNTIME, DATA, ASSET_LIST].iter().any(|reserved| is_within(&path, reserved));
            let taken = inputs.get(&path).is_some_and(|(other, _)| other.path != file.path);
            if reserved || taken {
                problems.add(
                    &file.named_at,
                    format!("`{}` would land on `{path}`, which is taken: rename it", file.path),
                );
            }
            inputs.entry(path).or_insert((file, what.into()));
        };
        let upstream =
            |file: &Named| format!("{UPSTREAM}/{}", file.path.rsplit('/').next().unwrap_or_default());
        let beside =
            |file: &Named| format!("inputs/{}", file.path.strip_prefix("inputs/").unwrap_or(&file.path));
        if let Some(brief) = &shared.brief {
            give(upstream(brief), brief, "the research brief");
        }
        for (stage, answer) in earlier.iter().filter_map(|stage| Some((stage, stage.answer.as_ref()?))) {
            give(
                upstream(answer),
                answer,
                &format!("the outcome of {}, {}", stage.id, stage.title.to_lowercase()),
            );
        }
        for stage in stages {
            if let Some(card) = shared.data_card.as_ref().filter(|_| stage.data_card) {
                give(upstream(card), card, "the data card");
            }
            for file in shared.template.iter().filter(|_| stage.template) {
                give(beside(file), file, "part of the paper template");
            }
            for file in &stage.inputs {
                // A copy of an earlier answer takes its salt, and so is withheld with it.
                let mut answers = earlier.iter().flat_map(|stage| &stage.answer);
                let salted = answers.find(|answer| salt::without_comment(&answer.bytes) == file.bytes);
                give(beside(file), salted.unwrap_or(file), &format!("an input of {}", stage.id));
            }
        }
        Self { mode, stages, inputs }
    }

    pub fn freeze(
        &self,
        package: &Package,
        shared: &Shared,
        renderer: &Environment,
        blobs: &mut Blobs,
    ) -> Workspace {
        let mut tree = Tree::default();
        let mut add = |path: String, bytes: &[u8]| {
            let (size, executable) = (bytes.len() as u64, bytes.starts_with(b"#!"));
            tree.0.insert(path, Node::File { size, blob: blobs.add(bytes), executable });
        };
        let data = !shared.assets.is_empty() && self.stages.iter().any(|stage| stage.data);
        let context = self.context(package, shared, data);
        for (path, _) in templates::WORKSPACE {
            let text = renderer.get_template(path).and_then(|template| template.render(context.clone()));
            add(path.into(), text.expect("built-in templates render").as_bytes());
        }
        for (name, text) in templates::RUNTIME {
            add(format!("{RUNTIME}/{name}"), text.as_bytes());
        }
        for (path, (file, _)) in &self.inputs {
            add(path.clone(), &file.bytes);
        }
        if self.lists_assets(shared) {
            let row = |asset: &Asset| format!("{}\t{}\t{}\n", asset.sha256, asset.size, asset.path);
            let rows: String = shared.assets.iter().map(row).collect();
            add(ASSET_LIST.into(), format!("sha256\tbytes\tpath\n{rows}").as_bytes());
        }
        let stage = (self.mode == Mode::Stagewise).then(|| self.stages[0].id.clone());
        Workspace { mode: self.mode, stage, tree: blobs.add_tree(&tree), data }
    }

    fn lists_assets(&self, shared: &Shared) -> bool {
        !shared.assets.is_empty() && self.stages.iter().any(|stage| stage.data_card)
    }

    fn context(&self, package: &Package, shared: &Shared, data: bool) -> Value {
        let stage = |stage: &StagePlan| {
            let outputs = stage.outputs.iter().map(|output| {
                context!(path => output.path.as_str(), purpose => output.purpose.as_str(), optional => output.optional)
            });
            context! {
                id => stage.id.as_str(),
                title => stage.title.as_str(),
                budget => duration(stage.budget_seconds),
                instructions => stage.instructions.as_str(),
                outputs => outputs.collect::<Value>(),
            }
        };
        let input = |(path, (_, what)): (&String, &(&Named, String))| context!(path => path.as_str(), what => what.as_str());
        let (task, resources) = (&package.task, package.task.resources.as_ref());
        context! {
            format_1 => task.is_format_1(),
            title => task.title.as_str(),
            stagewise => self.mode == Mode::Stagewise,
            stages => self.stages.iter().map(stage).collect::<Value>(),
            executes => self.stages.iter().any(|stage| stage.executes),
            budget => duration(self.stages.iter().map(|stage| stage.budget_seconds).sum()),
            inputs => self.inputs.iter().map(input).collect::<Value>(),
            cutoff => task.literature_cutoff.as_deref().and_then(|day| super::assemble::date(day).ok()).map(|day| day.to_string()),
            confined => task.network.as_ref().is_some_and(|network| network.confine),
            hosts => task.network.as_ref().map(|network| network.hosts.join(", ")),
            data => data,
            lists_assets => self.lists_assets(shared),
            asset_count => shared.assets.len(),
            gpus => resources.map_or(0, |resources| resources.gpus),
            gpu_memory_mib => resources.and_then(|resources| resources.gpu_memory_mib),
            environment => resources.and_then(|resources| resources.environment.as_deref()),
        }
    }
}

pub(super) fn renderer(templates: &[(&'static str, &'static str)]) -> Environment<'static> {
    let mut renderer = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build();
    renderer.set_syntax(syntax.expect("the default delimiters"));
    renderer.set_undefined_behavior(UndefinedBehavior::Strict);
    for (path, template) in templates {
        renderer.add_template(path, template).expect("built-in templates parse");
    }
    renderer
}

fn duration(seconds: u64) -> String {
    match seconds {
        _ if seconds.is_multiple_of(3600) => format!("{} h", seconds / 3600),
        _ if seconds.is_multiple_of(60) => format!("{} min", seconds / 60),
        _ => format!("{seconds} s"),
    }
}
