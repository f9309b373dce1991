//! Benchmarks whose score is a mean over tasks, such as ARAC-Bench.
//!
//! A task's value is the mean of its scored repeats, stage by stage, so that every task weighs the same.

pub(super) mod agreement;
pub(super) mod means;
pub(crate) mod paired;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use agreement::Ranking;
use rayon::prelude::*;
use scoreproof_ledger::task::{Mode, Profile, ScoreNode, Task};
use scoreproof_ledger::{Evidence, Fraction, TaskId};
use scoreproof_rules::scoring;
use scoreproof_rules::words::name_key;

use super::{Conditions, State, Summary};
use crate::statistics::interval;
use crate::words::{count, scope};

/// What systems are held against, beside each other.
#[derive(Clone, Debug, Default)]
pub struct Against {
    /// The system that gains are measured from.
    pub base: Option<String>,
    /// The ways in which one file of people's ranks can be read.
    pub rankings: Vec<Ranking>,
}

/// The systems that ran one suite under the same conditions.
pub struct League {
    key: Key,
    /// The scoring tree down to the stages' components.
    profile: Profile,
    stages: Vec<String>,
    /// Every task of the suite that is here, by its member name, whoever ran it.
    members: Arc<BTreeMap<String, Arc<Task>>>,
    /// The best first, then those that lack a task.
    systems: Vec<System>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    field: Field,
    mode: Mode,
    /// With the budget of one stage.
    conditions: Conditions,
    /// The cutoff and the network, in words.
    sources: String,
}

/// The tasks that belong in one mean.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Field {
    suite: String,
    profile: String,
    variant: Option<String>,
}

struct System {
    name: String,
    /// By node, then by member.
    points: BTreeMap<String, BTreeMap<String, Fraction>>,
    /// What must stand beside its score, with the number of workflows that it is said of.
    caveats: BTreeMap<String, usize>,
    workflows: usize,
    bibliographies: Vec<u64>,
}

/// A mean over tasks.
struct Estimate {
    mean: Option<Fraction>,
    interval: Option<[f64; 2]>,
    tasks: usize,
}

impl Estimate {
    fn of<'a>(values: impl Iterator<Item = &'a Fraction> + Clone) -> Self {
        let floats: Vec<f64> = values.clone().map(Fraction::approximate).collect();
        Self { mean: Fraction::mean(values), interval: interval(&floats), tasks: floats.len() }
    }

    /// No mean can lie outside its scale.
    fn within(self, node: &ScoreNode) -> Self {
        let clamp = |bounds: [f64; 2]| bounds.map(|bound| bound.clamp(0.0, node.out_of.approximate()));
        Self { interval: self.interval.map(clamp), ..self }
    }
}

impl Field {
    fn of(task: &Task) -> Option<(Self, &str)> {
        let suite = task.suite.as_ref()?;
        let field = Self {
            suite: suite.name.clone(),
            profile: task.profile.name.clone(),
            variant: suite.variant.clone(),
        };
        Some((field, &suite.member))
    }
}

fn sources(task: &Task) -> String {
    let network = &task.resources.network;
    let hosts: Vec<String> = network.hosts.iter().map(ToString::to_string).collect();
    let words = [
        task.literature_cutoff.map(|day| format!("cutoff {day}")),
        (!network.confine).then(|| "open network".into()),
        (!hosts.is_empty()).then(|| format!("hosts {}", hosts.join(" "))),
        (!network.models.is_empty()).then(|| format!("base model {}", network.models.join(" or "))),
    ];
    words.into_iter().flatten().map(|word| format!(", {word}")).collect()
}

/// With `all_tasks`, tasks that none of `workflows` ran count as missing too. One task alone is no league.
pub(super) fn arrange(evidence: &Evidence, workflows: &[Arc<Summary>], all_tasks: bool) -> Vec<League> {
    let load = |id: &TaskId| evidence.task(*id).ok().filter(|task| task.suite.is_some());
    let mut tasks: BTreeMap<TaskId, Option<Arc<Task>>> = workflows.iter().map(|it| (it.task, None)).collect();
    tasks.par_iter_mut().for_each(|(id, task)| *task = load(id));
    if all_tasks && tasks.values().any(Option::is_some) {
        let frozen = evidence.ledgers().iter().flat_map(|ledger| ledger.catalog().tasks().keys());
        tasks.extend(frozen.map(|id| (*id, load(id))));
    }
    let mut fields = BTreeMap::<Field, BTreeMap<String, Arc<Task>>>::new();
    for task in tasks.values().flatten() {
        let Some((field, member)) = Field::of(task) else { continue };
        fields.entry(field).or_default().insert(member.into(), task.clone());
    }
    let fields: BTreeMap<_, _> = fields
        .into_iter()
        .filter(|(_, members)| members.len() > 1)
        .map(|(field, members)| (field, Arc::new(members)))
        .collect();

    let counted = workflows
        .iter()
        .filter(|it| matches!(it.state, State::Scored | State::NoScore) && !it.runs.is_empty());
    let counted: Vec<(&Summary, &Task)> =
        counted.filter_map(|it| Some((&**it, tasks[&it.task].as_deref()?))).collect();
    // A stage that needs no GPU may be run without one, so a system is taken to have the most that it had.
    let mut gpus = BTreeMap::<&str, usize>::new();
    for (workflow, _) in &counted {
        let most = gpus.entry(&workflow.system).or_default();
        *most = workflow.measures.conditions.gpus.max(*most);
    }
    let mut entries = BTreeMap::<Key, BTreeMap<&str, Vec<(&Summary, &Task)>>>::new();
    for (workflow, task) in counted {
        let Some((field, _)) = Field::of(task).filter(|(field, _)| fields.contains_key(field)) else {
            continue;
        };
        let mut conditions = workflow.measures.conditions.clone();
        conditions.budget_seconds /= workflow.runs.len() as u64;
        conditions.gpus = gpus[&*workflow.system];
        let key = Key { field, mode: workflow.mode, conditions, sources: sources(task) };
        entries.entry(key).or_default().entry(&workflow.system).or_default().push((workflow, task));
    }
    entries.into_iter().map(|(key, systems)| League::new(fields[&key.field].clone(), key, systems)).collect()
}

impl League {
    fn new(
        members: Arc<BTreeMap<String, Arc<Task>>>,
        key: Key,
        systems: BTreeMap<&str, Vec<(&Summary, &Task)>>,
    ) -> Self {
        let fullest = members.values().max_by_key(|task| task.stages.len()).expect("a league has tasks");
        let stages: Vec<String> = fullest.stages.iter().map(|stage| stage.id.clone()).collect();
        let mut profile = fullest.profile.clone();
        for stage in &stages {
            for component in profile.root.find_mut(stage).into_iter().flat_map(|stage| &mut stage.children) {
                component.children.clear();
            }
        }
        let mut league = Self { key, profile, stages, members, systems: Vec::new() };
        let mut systems: Vec<System> =
            systems.into_par_iter().map(|(name, own)| league.system(name, &own)).collect();
        let root = &league.profile.root;
        systems.sort_by_cached_key(|it| {
            std::cmp::Reverse((
                league.has_all(it, root),
                Fraction::mean(it.values(root).map(|(_, value)| value)),
            ))
        });
        league.systems = systems;
        league
    }

    fn system(&self, name: &str, workflows: &[(&Summary, &Task)]) -> System {
        let mut system = System {
            name: name.into(),
            points: BTreeMap::new(),
            caveats: BTreeMap::new(),
            workflows: workflows.len(),
            bibliographies: workflows
                .iter()
                .filter_map(|(workflow, _)| workflow.measures.bibliography)
                .collect(),
        };
        let mut by_member = BTreeMap::<&str, Vec<&Summary>>::new();
        for (workflow, task) in workflows {
            by_member
                .entry(task.suite.as_ref().map_or("", |suite| &suite.member))
                .or_default()
                .push(workflow);
            let caveats =
                workflow.measures.caveats.iter().filter(|caveat| Some(*caveat) != task.notice.as_ref());
            let caveats = caveats.map(|caveat| match caveat.strip_prefix("retry of ") {
                Some(rest) => format!("retry of a run{}", rest.trim_start_matches(char::is_alphanumeric)),
                None => caveat.clone(),
            });
            let unscored = (workflow.state == State::NoScore).then(|| "no score".into());
            caveats.chain(unscored).for_each(|caveat| *system.caveats.entry(caveat).or_default() += 1);
        }
        for (member, repeats) in by_member {
            let mut given = BTreeMap::new();
            for stage in self.stages() {
                let scored = || repeats.iter().filter(|repeat| repeat.points(&stage.id).is_some());
                for node in stage.walk() {
                    given.extend(
                        Fraction::mean(scored().filter_map(|repeat| repeat.points(&node.id)))
                            .map(|value| (&node.id, value)),
                    );
                }
            }
            let tree = scoring::fold(&self.profile, &|node| given.get(&node.id).cloned());
            let mut pending = vec![tree];
            while let Some(node) = pending.pop() {
                system
                    .points
                    .entry(node.id)
                    .or_default()
                    .extend(node.exact.map(|value| (member.into(), value)));
                pending.extend(node.children);
            }
        }
        system
    }

    /// Whether `task` is one of those that it averages.
    pub fn holds(&self, task: &Task) -> bool {
        Field::of(task).is_some_and(|(field, _)| field == self.key.field)
    }

    fn stages(&self) -> impl Iterator<Item = &ScoreNode> {
        self.stages.iter().filter_map(|stage| self.profile.root.find(stage))
    }

    /// Each stage's components with their stage, in the order of work.
    fn components(&self) -> impl Iterator<Item = (&ScoreNode, &ScoreNode)> {
        self.stages().flat_map(|stage| stage.children.iter().map(move |component| (component, stage)))
    }

    fn components_and_total(&self) -> impl Iterator<Item = &ScoreNode> {
        self.components().map(|(component, _)| component).chain([&self.profile.root])
    }

    /// The tasks on which `node` can have a score: those with its stage or, for the total, with every stage.
    fn tasks_with(&self, node: &ScoreNode) -> impl Iterator<Item = (&String, &Arc<Task>)> {
        let is_needed = |stage: &&ScoreNode| stage.find(&node.id).is_some() || node.find(&stage.id).is_some();
        let needed: Vec<&ScoreNode> = self.stages().filter(is_needed).collect();
        self.members
            .iter()
            .filter(move |(_, task)| needed.iter().all(|stage| task.stage_index(&stage.id).is_some()))
    }

    fn has_all(&self, system: &System, node: &ScoreNode) -> bool {
        system.values(node).count() == self.tasks_with(node).count()
    }

    fn find(&self, name: &str) -> Option<&System> {
        self.systems.iter().find(|system| name_key(&system.name) == name_key(name))
    }

    fn title(&self, what: &str) -> String {
        let Field { suite, profile, variant } = &self.key.field;
        let parts = [Some(suite), Some(profile).filter(|profile| *profile != suite), variant.as_ref()];
        format!("{}: {what}", parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(", "))
    }

    fn conditions_in_words(&self) -> String {
        let Key { mode, conditions, sources, .. } = &self.key;
        let [judge, budget, gpus, isolation] = conditions.in_words();
        let size = self.members.values().find_map(|task| task.suite.as_ref()?.size);
        let size = size.map(|size| format!(" of the benchmark's {size}")).unwrap_or_default();
        let (tasks, mode) = (count(self.members.len(), "task"), scope(*mode, None));
        format!("{tasks}{size}, {mode}, {judge}, {budget} a run, {gpus}, {isolation}{sources}.")
    }
}

impl System {
    fn values(&self, node: &ScoreNode) -> impl Iterator<Item = (&String, &Fraction)> + Clone {
        self.points.get(&node.id).into_iter().flatten()
    }

    fn estimate(&self, node: &ScoreNode) -> Estimate {
        Estimate::of(self.values(node).map(|(_, value)| value)).within(node)
    }
}
