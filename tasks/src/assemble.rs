//! Checks a package and, if nothing is wrong with it, makes the frozen task.

use jiff::civil::Date;
use scoreproof_fixtures::{prompts, templates};
use scoreproof_ledger::event::Gate;
use scoreproof_ledger::task::{
    Blobs, ForbiddenSource, JudgeSettings, JudgeSpec, Network, Prompts, ReferenceEntry, Resources, Suite,
    Task, TaskPackage, Wording, salt,
};
use scoreproof_ledger::tlog::VerifierKey;
use scoreproof_ledger::{PublicKey, json};

use super::format::JudgeTable;
use super::items::{ItemPlan, Planner};
use super::package::Package;
use super::problem::Problems;
use super::source::Source;
use super::stages::StagePlan;
use super::workspace::Shared;
use super::{
    LoadedTask, TaskError, claims, data, leaks, remarks, rubric, scaffold, scoring_tree, stages, worksheets,
    workspace,
};

const MAX_ITEMS: usize = 5_000;
const MAX_CLAIMS: usize = 500;
const MAX_REFERENCE_ENTRIES: usize = 5_000;

pub(super) fn task(source: &Source) -> Result<LoadedTask, TaskError> {
    let mut problems = Problems::default();
    let task = Package::read(source, &mut problems).and_then(|package| assemble(&package, &mut problems));
    task.ok_or_else(|| TaskError::Invalid(problems.sorted()))
}

fn assemble(package: &Package, problems: &mut Problems) -> Option<LoadedTask> {
    let file = &package.task;
    problems.ok(&file.at, within_limits(package))?;
    problems.require_unique("task", [(file.name.as_str(), &file.at.key("name"))]);
    problems.require_unique(
        "reference entry",
        package.reference.iter().map(|entry| (entry.id.as_str(), &entry.at)),
    );
    let mut blobs = Blobs::default();
    let (judge, judge_settings, prompts) = judge(package, &mut blobs, problems);
    let cutoff = file
        .literature_cutoff
        .as_ref()
        .and_then(|day| problems.ok(&file.at.key("literature_cutoff"), date(day)));
    let reviewers = file
        .reviewers
        .iter()
        .filter_map(|key| problems.ok(&file.at.key("reviewers"), reviewer(key)))
        .collect();

    if file.format.is_some_and(|format| !(1..=2).contains(&format)) {
        problems.add(&file.at.key("format"), "this release reads formats 1 and 2");
    }
    if file.salts_files() && file.salt.is_empty() {
        problems
            .add(&file.at.key("salt"), "a task that is not `public` needs a `salt`: any long, secret text");
    }
    let network = network(package, problems);
    let stages = stages::plan(package, problems);
    let shared = shared(package, problems);
    let mut planner = Planner {
        package,
        judge: &judge,
        stages: &stages,
        held_back: Default::default(),
        labels: Default::default(),
        problems,
    };
    let mut items = planner.items();
    for dimension in &package.dimensions {
        dimension
            .only
            .iter()
            .flatten()
            .for_each(|path| drop(planner.handed_in(path, &dimension.at.key("only"))));
    }
    let Planner { held_back, labels, .. } = planner;
    claims::check(package, &items, problems);
    worksheets::check(package, &items, problems);
    let profile = scoring_tree::build(package, &stages, &items, problems);
    let order: std::collections::BTreeMap<_, _> =
        profile.root.leaves().map(|(leaf, _)| &leaf.id).zip(0..).collect();
    items.sort_by_key(|item| order.get(&item.frozen.id).copied());
    let calls = rubric::plan(&stages, &items, problems);
    let scopes = workspace::scopes(package, &shared, &stages, problems);
    leaks::check(package, &shared, &stages, &items, &scopes, problems);
    let wording = wording(package, &items, problems);
    if !problems.is_empty() {
        return None;
    }

    let renderer = workspace::renderer(&templates::WORKSPACE);
    let resources = file.resources.as_ref();
    let task = Task {
        name: file.name.clone(),
        title: file.title.clone(),
        public: file.public.unwrap_or_else(|| {
            judge == JudgeSpec::Checks && !file.is_format_1() && scaffold::hides_only_an_example(package)
        }),
        model_written: file.model_written,
        notice: file.notice.clone(),
        suite: file.suite.as_ref().map(|suite| Suite {
            name: suite.name.clone(),
            member: suite.member.clone().unwrap_or(file.name.clone()),
            theme: suite.theme.clone(),
            variant: suite.variant.clone(),
            size: suite.size,
        }),
        profile,
        stages: stages.iter().map(StagePlan::frozen).collect(),
        claims: package.claims.iter().map(claims::frozen).collect(),
        items: items.iter().map(|item| item.frozen.clone()).collect(),
        calls: calls.iter().map(|call| call.freeze(package, &wording, cutoff, &mut blobs)).collect(),
        judge,
        judge_settings,
        gates: gates(package),
        full_test_log: file.full_test_log,
        prompts,
        workspaces: scopes
            .iter()
            .map(|scope| scope.freeze(package, &shared, &renderer, &mut blobs))
            .collect(),
        data: shared.assets.clone(),
        resources: Resources {
            gpus: resources.map_or(0, |resources| resources.gpus),
            gpu_memory_mib: resources.and_then(|resources| resources.gpu_memory_mib).map(Into::into),
            network,
        },
        literature_cutoff: cutoff,
        reviewers,
        wording: blobs.add(json::encode(&wording)),
        held_back: held_back
            .into_iter()
            .map(|(name, bytes)| {
                (
                    name,
                    blobs.add(if file.salts_files() { salt::with_line(&file.salt, &bytes) } else { bytes }),
                )
            })
            .collect(),
        paper_derived: stages
            .iter()
            .flat_map(|stage| &stage.answer)
            .map(|answer| blobs.add(&*answer.bytes))
            .collect(),
    };
    problems.ok(&file.at, task.check_structure())?;
    let folder = package.source.folder();
    Some(LoadedTask {
        package: TaskPackage { task, blobs },
        folder: folder.map(Into::into),
        data_folder: folder.filter(|_| !shared.assets.is_empty()).map(|folder| data::folder(folder, file)),
        telling_names: package.forbidden.iter().flat_map(|source| source.names.clone()).collect(),
        tolerated: problems.tolerated.clone(),
        warnings: [problems.tolerated.clone(), remarks::warnings(package, &shared)].concat(),
        notes: remarks::notes(package, &stages, &scopes),
        labels,
    })
}

fn within_limits(package: &Package) -> Result<(), String> {
    let items = package.dimensions.iter().map(|dimension| dimension.item.len().max(1)).sum();
    let sizes = [
        ("items", items, MAX_ITEMS),
        ("claims", package.claims.len(), MAX_CLAIMS),
        ("reference entries", package.reference.len(), MAX_REFERENCE_ENTRIES),
    ];
    let over = sizes.iter().find(|(_, size, limit)| size > limit);
    over.map_or(Ok(()), |(what, size, limit)| Err(format!("a task has at most {limit} {what}, not {size}")))
}

/// As a policy's `log` line has it, or in hex.
fn reviewer(key: &str) -> Result<PublicKey, String> {
    let named = key.trim_start_matches("log ").parse::<VerifierKey>().map(|named| named.key);
    named.or(key.parse()).map_err(|_| format!("`{key}` is not a key as `scoreproof key policy` prints it"))
}

/// Only year-first dates are read: 01/02/2025 means different days in different countries.
pub(super) fn date(text: &str) -> Result<Date, String> {
    let day = Date::strptime("%Y-%m-%d", text.replace(['/', '.'], "-")).ok().filter(|day| day.year() >= 1000);
    day.ok_or_else(|| format!("`{text}` is not a date: write it as YYYY-MM-DD"))
}

fn gates(package: &Package) -> Option<Vec<Gate>> {
    let chosen = package.task.judge.as_ref()?.gates.as_ref()?;
    Some(Gate::ALL.into_iter().filter(|gate| chosen.iter().any(|choice| choice.0 == *gate)).collect())
}

/// The built-in prompt, without the gates that do not apply.
fn judge_prompt(gates: Option<Vec<Gate>>) -> String {
    let is_of = |line: &str, gate: &Gate| line.starts_with(&format!("- {gate}:"));
    let mut dropped = Gate::ALL.to_vec();
    dropped.retain(|gate| gates.as_ref().is_some_and(|gates| !gates.contains(gate)));
    prompts::JUDGE
        .split_inclusive('\n')
        .filter(|line| !dropped.iter().any(|gate| is_of(line, gate)))
        .collect()
}

fn judge(
    package: &Package,
    blobs: &mut Blobs,
    problems: &mut Problems,
) -> (JudgeSpec, JudgeSettings, Prompts) {
    let table = package.task.judge.as_ref();
    let mut prompt = |key, path: fn(&JudgeTable) -> &Option<String>, default: &str| {
        let own =
            table.and_then(|table| package.document(path(table).as_ref()?, &table.at.key(key), problems));
        blobs.add(own.map_or(default.into(), |file| file.bytes))
    };
    let prompts = Prompts {
        system: prompt("prompt", |table| &table.prompt, &judge_prompt(gates(package))),
        repair: prompt("repair_prompt", |table| &table.repair_prompt, prompts::REPAIR),
    };
    let default = JudgeSettings::default();
    let Some(table) = table else { return (JudgeSpec::Checks, default, prompts) };
    let temperature = table.temperature.as_ref().and_then(|number| {
        let decimal = number.exact().ok().and_then(|exact| exact.to_decimal());
        let decimal = decimal.filter(|decimal| (0.into()..=2.into()).contains(decimal));
        problems
            .ok(&table.at.key("temperature"), decimal.ok_or("`temperature` must be a decimal from 0 to 2"))
    });
    if table.max_output_tokens == Some(0) {
        problems.add(&table.at.key("max_output_tokens"), "`max_output_tokens` must be above 0");
    }
    let settings = JudgeSettings {
        max_output_tokens: table.max_output_tokens.unwrap_or(default.max_output_tokens),
        effort: table.effort.clone(),
        temperature,
        tool_turns: table.tool_turns.unwrap_or(default.tool_turns),
        inline_bytes: table.inline_bytes.map_or(default.inline_bytes, Into::into),
        rationale_characters: table.rationale_characters,
        list_entries: table.list_entries,
        pdf: table.pdf.map_or(default.pdf, |pdf| pdf.0),
    };
    let pinned = table.pinned.as_deref().unwrap_or("checks");
    // A mistyped judge is most likely a model, so its items are not also told that they lack checks.
    let mistyped = JudgeSpec::Model(scoreproof_ledger::task::Backend::OpenAi, pinned.into());
    (problems.ok(&table.at.key("pinned"), pinned.parse()).unwrap_or(mistyped), settings, prompts)
}

fn network(package: &Package, problems: &mut Problems) -> Network {
    let Some(table) = &package.task.network else { return Network::default() };
    if !table.confine && !table.hosts.is_empty() {
        problems.add(&table.at.key("hosts"), "`hosts` limits nothing without `confine = true`");
    }
    let models: Vec<String> = table.models.iter().map(|model| model.trim().into()).collect();
    if table.hosts.len().max(models.len()) > 100
        || models.iter().any(|model| !(1..=200).contains(&model.len()))
    {
        problems.add(&table.at, "name at most 100 hosts and 100 models, each model in 1 to 200 bytes");
    }
    let hosts =
        table.hosts.iter().filter_map(|host| problems.ok(&table.at.key("hosts"), host.parse())).collect();
    Network { confine: table.confine, hosts, models }
}

fn shared(package: &Package, problems: &mut Problems) -> Shared {
    let file = &package.task;
    let card = file.data.as_ref().and_then(|data| Some((data.card.as_ref()?, data.at.key("card"))));
    Shared {
        brief: package.document(file.brief.as_deref().unwrap_or("brief.md"), &file.at.key("brief"), problems),
        data_card: card.and_then(|(path, at)| package.document(path, &at, problems)),
        template: file
            .template
            .iter()
            .flat_map(|path| package.files(path, &file.at.key("template"), problems))
            .collect(),
        assets: data::frozen(package.source, problems),
    }
}

fn wording(package: &Package, items: &[ItemPlan], problems: &mut Problems) -> Wording {
    for source in
        package.forbidden.iter().filter(|source| source.title.is_empty() && source.summary.is_empty())
    {
        problems.add(&source.at, "a forbidden source needs a `title` or an `abstract`");
    }
    let mut wording = Wording {
        salt: package.task.salt.clone(),
        items: items.iter().map(|item| (item.frozen.id.clone(), item.wording.clone())).collect(),
        claims: package
            .claims
            .iter()
            .map(|claim| (claim.id.clone(), claims::wording(claim, problems)))
            .collect(),
        reference: (package.reference.iter())
            .map(|entry| {
                (
                    entry.id.clone(),
                    ReferenceEntry { text: entry.text.clone(), evidence: entry.evidence.clone() },
                )
            })
            .collect(),
        forbidden: (package.forbidden.iter())
            .map(|source| ForbiddenSource {
                title: source.title.clone(),
                summary: source.summary.clone(),
                identifiers: source.identifiers.clone(),
            })
            .collect(),
    };
    let salt = blake3::derive_key("scoreproof wording salt v1", &json::encode(&wording));
    wording.salt = blake3::Hash::from(salt).to_hex().to_string();
    wording
}
