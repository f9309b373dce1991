//! A task's stages, with their profile's defaults filled in.

use scoreproof_fixtures::templates;
use scoreproof_ledger::task::{Output, Stage};
use scoreproof_ledger::tree::is_within;

use super::document;
use super::format::{OutputTable, StageDefaults, StageTable};
use super::package::{Named, Package};
use super::problem::{Place, Problems};
use super::source::clean_path;

const MAX_BUDGET_DAYS: u64 = 366;
const MAX_STAGES: usize = 64;

pub(super) struct StagePlan {
    pub id: String,
    pub title: String,
    pub budget_seconds: u64,
    pub instructions: String,
    pub outputs: Vec<OutputTable>,
    pub answer: Option<Named>,
    pub inputs: Vec<Named>,
    pub data_card: bool,
    pub data: bool,
    pub template: bool,
    pub executes: bool,
    pub at: Place,
}

impl StagePlan {
    pub fn frozen(&self) -> Stage {
        let output = |output: &OutputTable| Output { path: output.path.clone(), required: !output.optional };
        Stage {
            id: self.id.clone(),
            budget_seconds: self.budget_seconds,
            outputs: self.outputs.iter().map(output).collect(),
        }
    }
}

/// The built-in defaults for the stages of the profile with this name.
pub(super) fn defaults(profile: &str) -> Vec<StageTable> {
    let read = |text| {
        let schema = schemars::schema_for!(StageDefaults).into();
        let defaults = document::read::<StageDefaults>(profile, text, &schema, &mut Problems::default());
        defaults.expect("built-in stages are valid").stage
    };
    templates::stages(profile).map(read).unwrap_or_default()
}

pub(super) fn plan(package: &Package, problems: &mut Problems) -> Vec<StagePlan> {
    let tables = &package.task.stage;
    if tables.len() > MAX_STAGES || tables.is_empty() && package.task.at.keys.contains_key("stage") {
        problems.add(&package.task.at.key("stage"), format!("a task has 1 to {MAX_STAGES} stages"));
    }
    problems.require_unique("stage", tables.iter().map(|stage| (stage.id.as_str(), &stage.at)));
    let defaults = defaults(&package.profile.name);
    let nodes = package.profile.nodes.iter().map(|node| node.id.as_str());
    let usual = Vec::from_iter(defaults.iter().map(|stage| &*stage.id));
    let mut stages: Vec<StagePlan> = Vec::new();
    for table in tables.iter().take(MAX_STAGES) {
        if !usual.is_empty() && nodes.clone().all(|node| node != table.id) {
            let advice = "set `profile = \"own\"` to name stages as you like";
            problems.add(
                &table.at.key("id"),
                format!(
                    "the profile has no stage `{}`: use one of {}, or {advice}",
                    table.id,
                    usual.join(", ")
                ),
            );
            continue;
        }
        let known = problems.require_known(
            &table.at.key("id"),
            "stage in the profile named",
            &table.id,
            nodes.clone(),
        );
        if known && stages.iter().all(|stage| stage.id != table.id) {
            let default = defaults.iter().find(|default| default.id == table.id).unwrap_or(table);
            stages.push(stage(package, table, default, problems));
        }
    }
    stages
}

fn stage(package: &Package, table: &StageTable, default: &StageTable, problems: &mut Problems) -> StagePlan {
    let at = &table.at;
    let missing = |key| format!("stage `{}` needs `{key}`", table.id);
    let budget = table.budget.as_ref().or(default.budget.as_ref()).ok_or(missing("budget"));
    let instructions = table.instructions.as_ref().or(default.instructions.as_ref());
    let instructions = problems.ok(at, instructions.ok_or(missing("instructions")));
    let mut outputs = table.outputs.clone().or(default.outputs.clone()).unwrap_or_default();
    if outputs.is_empty() {
        problems.add(at, missing("outputs"));
    }
    for output in outputs.iter_mut().filter(|output| !output.path.is_empty()) {
        let inside = |path: &String| is_within(path, "submission") && path != "submission";
        let path = clean_path(&output.path).ok().filter(inside);
        let outside = format!("the output `{}` must be under submission/", output.path);
        output.path = problems.ok(&output.at, path.ok_or(outside)).unwrap_or_default();
    }
    let title =
        package.profile.nodes.iter().find(|node| node.id == table.id).and_then(|node| node.title.clone());
    let data = table.data.or(default.data).unwrap_or(false);
    StagePlan {
        id: table.id.clone(),
        title: title.unwrap_or(table.id.clone()),
        budget_seconds: problems.ok(&at.key("budget"), budget.and_then(|text| seconds(text))).unwrap_or(1),
        instructions: instructions.into_iter().chain(&table.notes).cloned().collect::<Vec<_>>().join("\n\n"),
        outputs,
        answer: table
            .answer
            .as_ref()
            .and_then(|path| package.document(path, &at.key("answer"), problems))
            .map(|mut answer| {
                if package.task.salts_files() {
                    answer.bytes =
                        scoreproof_ledger::task::salt::with_comment(&package.task.salt, &answer.bytes);
                }
                answer
            }),
        inputs: table
            .inputs
            .iter()
            .flat_map(|path| package.files(path, &at.key("inputs"), problems))
            .chain(package.questions.get(&table.id).cloned())
            .collect(),
        data_card: data || table.data_card.or(default.data_card).unwrap_or(false),
        data,
        template: table.template.or(default.template).unwrap_or(false),
        executes: table.executes.or(default.executes).unwrap_or(false),
        at: at.clone(),
    }
}

pub fn seconds(text: &str) -> Result<u64, String> {
    let span = text.to_lowercase().parse::<jiff::Span>().ok();
    let duration = span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    let seconds = duration.and_then(|duration| u64::try_from(duration.as_secs()).ok());
    seconds.filter(|seconds| (1..=MAX_BUDGET_DAYS * 86_400).contains(seconds)).ok_or_else(|| {
        format!("`{text}` is not a budget from 1s to {MAX_BUDGET_DAYS}d: write it like \"90m\" or \"4h\"")
    })
}
