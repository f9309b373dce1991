//! Which runs a table's row is about, and what they give.

use std::collections::{BTreeMap, BTreeSet};

use scoreproof_ledger::task::{Mode, Profile, Suite};
use scoreproof_ledger::{Evidence, Fraction};
use scoreproof_replay::leaderboard::{State, Summary};
use scoreproof_replay::words::scope;
use scoreproof_rules::scoring;
use scoreproof_rules::words::name_key;

use crate::possible::{Ratio, whole};
use crate::table::{Row, Table, row_key};

/// A shorter word is not taken for the start of an id.
const MIN_ID_DIGITS: usize = 6;

/// The error says why the evidence gives none.
pub(super) type Found<T> = Result<T, String>;

/// The workflows that a table could be about, by the names of their systems.
pub(super) struct Field<'a> {
    evidence: &'a Evidence,
    profile: &'a Profile,
    systems: BTreeMap<String, Vec<&'a Summary>>,
    /// Those that do not count too, by the letters and digits alone of their systems' names.
    namesakes: BTreeMap<String, Vec<&'a Summary>>,
}

pub(super) struct Entrant<'a> {
    pub system: &'a str,
    /// What a reader should know of how the row was taken.
    pub remark: Option<String>,
    workflows: Vec<&'a Summary>,
    profile: &'a Profile,
    /// Words of the row that say nothing about the evidence.
    unknown: Vec<String>,
    /// By task: why its score there may have been chosen among several.
    open_choices: BTreeMap<&'a str, String>,
}

pub(super) struct Mean {
    pub value: Ratio,
    pub how: String,
    /// Each workflow's name and own value.
    pub terms: Vec<(String, Ratio)>,
}

fn mode_named(word: &str) -> Option<Mode> {
    match &*row_key(word) {
        "endtoend" | "e2e" => Some(Mode::EndToEnd),
        "stagewise" => Some(Mode::Stagewise),
        _ => None,
    }
}

fn letters(name: &str) -> String {
    name_key(name).replace(['.', '+', '#'], "")
}

fn starts(id: impl ToString, word: &str) -> bool {
    word.len() >= MIN_ID_DIGITS && id.to_string().starts_with(word)
}

fn name(workflow: &Summary) -> String {
    match &workflow.runs[..] {
        [] => format!("repeat {}", workflow.repeat.unwrap_or(1)),
        [(run, _)] => format!("run {}", run.short()),
        [(run, _), ..] => format!("the workflow of run {}", run.short()),
    }
}

impl<'a> Field<'a> {
    pub fn new(
        evidence: &'a Evidence,
        profile: &'a Profile,
        workflows: impl Iterator<Item = &'a Summary>,
    ) -> Self {
        let mut systems = BTreeMap::<_, Vec<_>>::new();
        // A task that is not here may be of this benchmark too.
        let belongs = |workflow: &&Summary| {
            evidence.task(workflow.task).ok().is_none_or(|task| task.profile.name == profile.name)
        };
        let mut namesakes = BTreeMap::<_, Vec<_>>::new();
        for workflow in workflows.filter(belongs) {
            namesakes.entry(letters(&workflow.system)).or_default().push(workflow);
            if workflow.state != State::NotCounted {
                systems.entry(name_key(&workflow.system)).or_default().push(workflow);
            }
        }
        Self { evidence, profile, systems, namesakes }
    }

    /// For each row, its entrant or why it has none.
    pub fn entrants(&self, table: &Table) -> Vec<Found<Entrant<'a>>> {
        let mut entrants: Vec<_> = table.rows.iter().map(|row| self.entrant(row)).collect();
        let identity = |entrant: &Entrant| -> Vec<*const Summary> {
            entrant.workflows.iter().map(|workflow| std::ptr::from_ref(*workflow)).collect()
        };
        let mut spellings = BTreeMap::<_, BTreeSet<_>>::new();
        for entrant in entrants.iter().flatten() {
            spellings.entry(identity(entrant)).or_default().insert(entrant.unknown.clone());
        }
        let shown: BTreeSet<&str> = entrants.iter().flatten().map(|entrant| entrant.system).collect();
        for entrant in entrants.iter_mut().flatten() {
            for other in &self.namesakes[&letters(entrant.system)] {
                let choice = match &*other.system {
                    same if same == entrant.system => other.open_choice(),
                    namesake if shown.contains(namesake) || other.runs.is_empty() => None,
                    namesake => {
                        Some(format!("`{namesake}`, which may be the same system, ran it too and has no row"))
                    }
                };
                if let Some(choice) = choice {
                    entrant.open_choices.entry(&other.task_name).or_insert(choice);
                }
            }
        }
        for found in &mut entrants {
            if let Ok(entrant) = found
                && !entrant.unknown.is_empty()
                && spellings[&identity(entrant)].len() > 1
            {
                *found =
                    Err(format!("the evidence does not say which runs are `{}`", entrant.unknown.join(", ")));
            }
        }
        entrants
    }

    fn entrant(&self, row: &Row) -> Found<Entrant<'a>> {
        // `Codex / GPT-5.5` may stand in two columns.
        let spans = (1..=row.key.len().min(4))
            .rev()
            .flat_map(|length| (length..=row.key.len()).map(move |end| end - length..end));
        let mut named = spans
            .filter_map(|span| Some((self.systems.get(&name_key(&row.key[span.clone()].join(" ")))?, span)));
        let (all, span) = named.next().ok_or("the evidence has no system of this name")?;
        let (mut workflows, system) = (all.clone(), &all[0].system);

        let cells =
            row.key.iter().enumerate().filter(|(index, _)| !span.contains(index)).map(|(_, cell)| cell);
        let (mut mode, mut unknown, mut picked) = (mode_named(&row.heading), Vec::new(), false);
        for word in cells.flat_map(|cell| cell.split([',', ':'])).map(str::trim) {
            let key = row_key(word);
            let is_run = |workflow: &Summary| workflow.runs.iter().any(|(run, _)| starts(run, &key));
            let names = |workflow: &Summary| is_run(workflow) || self.describes(&key, workflow);
            if mode_named(word).is_some() {
                mode = mode_named(word);
            } else if self.systems.values().flatten().any(|workflow| names(workflow)) {
                picked |= workflows.iter().any(|workflow| is_run(workflow));
                workflows.retain(|workflow| names(workflow));
            } else if !key.is_empty() {
                unknown.push(word.to_owned());
            }
        }
        // An ablation counts only for a row that names it.
        let is_ablation =
            |workflow: &&Summary| self.suite(workflow).is_some_and(|suite| suite.variant.is_some());
        if !workflows.iter().all(is_ablation) {
            workflows.retain(|workflow| !is_ablation(workflow));
        }
        let modes: BTreeSet<Mode> = workflows.iter().map(|workflow| workflow.mode).collect();
        let taken = mode.or(modes.first().copied());
        workflows.retain(|workflow| Some(workflow.mode) == taken);
        let first = workflows.first().ok_or("the evidence has no such run of this system")?;
        let alike = |other: &&&Summary| {
            (other.task, other.mode, &other.stage) == (first.task, first.mode, &first.stage)
        };
        let remark = match all.iter().filter(alike).count() {
            several @ 2.. if picked => {
                Some(format!("{} names one of its system's {several} runs", row.label))
            }
            _ if mode.is_none() && modes.len() > 1 => Some(format!(
                "{} is taken as end to end; it also ran stagewise, which --stagewise picks",
                row.label
            )),
            _ => None,
        };
        Ok(Entrant {
            system,
            remark,
            workflows,
            profile: self.profile,
            unknown,
            open_choices: BTreeMap::new(),
        })
    }

    fn suite(&self, workflow: &Summary) -> Option<Suite> {
        self.evidence.task(workflow.task).ok()?.suite.clone()
    }

    /// Whether `key` is the workflow's task, suite, theme, variant or lone stage.
    fn describes(&self, key: &str, workflow: &Summary) -> bool {
        let stage = workflow.stage.as_ref().map(|stage| scope(workflow.mode, Some(stage)));
        let suite =
            self.suite(workflow).into_iter().flat_map(|suite| [Some(suite.name), suite.theme, suite.variant]);
        let suite: Vec<String> = suite.flatten().collect();
        let mut names = [&workflow.task_name].into_iter().chain(&stage).chain(&suite);
        !key.is_empty() && names.any(|name| row_key(name) == key)
            || starts(workflow.task, key.strip_prefix("task").unwrap_or(key))
    }
}

impl Entrant<'_> {
    /// The mean points of a node. Above stages that were each run alone, it is folded from their means.
    pub fn points(&self, node: &str) -> Found<Mean> {
        let direct = |node: &str| self.mean(Some(node), &|workflow| Some(workflow.points(node)?.0.clone()));
        let stages: Option<BTreeSet<&str>> =
            self.workflows.iter().map(|workflow| workflow.stage.as_deref()).collect();
        let Some(stages) = stages.filter(|stages| !stages.iter().any(|stage| self.covers(stage, node)))
        else {
            return direct(node);
        };
        let means = stages.into_iter().map(|stage| Ok((stage, direct(stage)?)));
        let means = means.collect::<Result<BTreeMap<_, _>, String>>()?;
        let tree = scoring::fold(self.profile, &|node| Some(Fraction(means.get(&*node.id)?.value.clone())));
        let value =
            tree.find(node).and_then(|node| node.exact.clone()).ok_or("one of its stages was not run")?.0;
        let parts: Vec<String> = means.iter().map(|(stage, mean)| format!("{stage}: {}", mean.how)).collect();
        Ok(Mean {
            value,
            how: format!("from stages that were run alone ({})", parts.join("; ")),
            terms: Vec::new(),
        })
    }

    fn covers(&self, stage: &str, node: &str) -> bool {
        self.profile.root.find(stage).is_some_and(|stage| stage.find(node).is_some())
    }

    /// The mean over tasks of the mean over repeats. `node` is the one that `measure` reads, if any.
    pub fn mean(&self, node: Option<&str>, measure: &dyn Fn(&Summary) -> Option<Ratio>) -> Found<Mean> {
        let covers = |stage: &String| node.is_some_and(|node| self.covers(stage, node));
        let mut tasks = BTreeMap::<&str, Vec<&Summary>>::new();
        for workflow in self.workflows.iter().filter(|workflow| workflow.stage.as_ref().is_none_or(covers)) {
            tasks.entry(&workflow.task_name).or_default().push(workflow);
        }
        let (mut means, mut terms, mut unscored) = (Vec::new(), Vec::new(), Vec::new());
        for (task, mut workflows) in tasks {
            // As on a leaderboard, stages that were run alone do not mix with whole workflows.
            if workflows.iter().any(|workflow| workflow.stage.is_none()) {
                workflows.retain(|workflow| workflow.stage.is_none());
            }
            let why = |workflow: &Summary| {
                let reason = workflow.reason.as_ref().map(|reason| format!(": {reason}"));
                format!("{} gives no such figure{}", name(workflow), reason.unwrap_or_default())
            };
            if let Some(open) = workflows.iter().find(|workflow| workflow.state == State::LeftOut) {
                return Err(format!("{}: {}", name(open), open.state.name()));
            } else if let Some(choice) = self.open_choices.get(task) {
                return Err(choice.clone());
            }
            let counts = |workflow: &&Summary| workflows.len() == 1 || workflow.state == State::Scored;
            let (scored, others): (Vec<&Summary>, Vec<_>) = workflows.iter().copied().partition(counts);
            let setting = |workflow: &'_ Summary| (workflow.task, workflow.measures.conditions.clone());
            if scored.iter().any(|workflow| setting(workflow) != setting(scored[0])) {
                return Err(format!(
                    "this system ran {task} in several versions or under several conditions; give the run's id in a column"
                ));
            }
            let values = scored
                .iter()
                .map(|workflow| Ok((name(workflow), measure(workflow).ok_or_else(|| why(workflow))?)));
            let values = values.collect::<Result<Vec<_>, String>>()?;
            means.push(mean(values.iter().map(|(_, value)| value)).ok_or_else(|| why(workflows[0]))?);
            terms.extend(values);
            unscored.extend(others);
        }
        let value = mean(means.iter()).ok_or("its stages were run alone, and no run gives this figure")?;
        let how = match (&terms[..], means.len()) {
            ([(only, _)], _) => only.clone(),
            (_, 1) => format!("the mean of {} repeats", terms.len()),
            (_, tasks) => format!("the mean over {tasks} tasks"),
        };
        let aside =
            (!unscored.is_empty()).then(|| format!(", without {} that never started", unscored.len()));
        Ok(Mean { value, how: how + &aside.unwrap_or_default(), terms })
    }
}

fn mean<'a>(values: impl ExactSizeIterator<Item = &'a Ratio>) -> Option<Ratio> {
    let count = values.len();
    (count > 0).then(|| values.sum::<Ratio>() / whole(count))
}
