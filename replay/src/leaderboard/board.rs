//! A board: the systems that ran one task, in one mode, under the same conditions.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use scoreproof_ledger::task::{Mode, ScoreNode, Task};
use scoreproof_ledger::{Evidence, Fraction, TaskId};

use super::measures::distinct;
use super::{Conditions, State, Summary};
use crate::statistics;
use crate::table::Cell;
use crate::words::scope;

pub struct Board {
    pub task_id: TaskId,
    pub task: Arc<Task>,
    pub mode: Mode,
    /// Set on a board of stages that were run alone.
    pub stage: Option<String>,
    /// `None` while nothing on it has a score.
    pub conditions: Option<Conditions>,
    /// What sets it apart from other boards of the same task name and mode.
    pub apart: Vec<String>,
    /// The best first, and those without a score last.
    pub entrants: Vec<Entrant>,
}

/// One system's workflows on a board.
pub struct Entrant {
    pub system: String,
    /// Equal means share a rank.
    pub rank: Option<usize>,
    /// The mean of the scored workflows.
    pub score: Option<Fraction>,
    /// All that count, with or without a score.
    pub workflows: Vec<Arc<Summary>>,
}

impl Entrant {
    pub fn scored(&self) -> impl Iterator<Item = &Summary> + Clone {
        self.workflows.iter().map(Arc::as_ref).filter(|workflow| workflow.state == State::Scored)
    }

    /// Over the scored workflows.
    pub fn mean(&self, node: &str) -> Option<Fraction> {
        Fraction::mean(self.scored().filter_map(|workflow| workflow.points(node)))
    }

    /// Of the mean score, within what the scale allows.
    pub fn interval(&self, out_of: &Fraction) -> Option<[f64; 2]> {
        let scores: Vec<f64> = self.scored().filter_map(Summary::score).map(Fraction::approximate).collect();
        Some(statistics::interval(&scores)?.map(|bound| bound.clamp(0.0, out_of.approximate())))
    }

    /// The workflow that a link to its evidence leads to.
    pub fn first(&self) -> &Summary {
        self.scored().next().unwrap_or(&self.workflows[0])
    }
}

impl Board {
    pub fn root(&self) -> &ScoreNode {
        let whole = &self.task.profile.root;
        self.stage.as_ref().and_then(|stage| whole.find(stage)).unwrap_or(whole)
    }

    pub fn scope(&self) -> String {
        scope(self.mode, self.stage.as_deref())
    }

    pub fn title(&self) -> String {
        [self.task.name.clone(), self.scope()]
            .into_iter()
            .chain(self.apart.clone())
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub fn workflows(&self) -> impl Iterator<Item = &Summary> {
        self.entrants.iter().flat_map(|entrant| &entrant.workflows).map(Arc::as_ref)
    }

    /// The stage that `node` is, or lies under.
    pub fn stage_of(&self, node: &str) -> Option<&str> {
        let holds =
            |stage: &&str| self.task.profile.root.find(stage).is_some_and(|it| it.find(node).is_some());
        self.task.stages.iter().map(|stage| &*stage.id).find(holds)
    }

    /// Makes the cells of one node: its points, shaded, and linked to a workflow's evidence.
    pub fn cells<'a>(&'a self, node: &'a ScoreNode) -> impl Fn(Option<&Fraction>, &Summary) -> Cell + 'a {
        let (stage, out_of) = (self.stage_of(&node.id), node.out_of.approximate());
        move |points, workflow| {
            let cell = Cell::exact(points, self.task.profile.decimals);
            match cell.value.zip(workflow.run_of(stage)) {
                Some((value, run)) => cell.shaded(value / out_of).linked(run, Some(&node.id)),
                None => cell,
            }
        }
    }
}

type Contest<'a> = (&'a str, TaskId, Mode, Option<&'a str>);

pub(super) fn arrange(evidence: &Evidence, workflows: &[Arc<Summary>]) -> Vec<Board> {
    let mut contests = BTreeMap::<Contest, Vec<&Arc<Summary>>>::new();
    for workflow in workflows.iter().filter(|workflow| workflow.state != State::NotCounted) {
        let contest = (&*workflow.task_name, workflow.task, workflow.mode, workflow.stage.as_deref());
        contests.entry(contest).or_default().push(workflow);
    }
    let boards_of = |((_, task_id, mode, stage), workflows): (Contest, Vec<&Arc<Summary>>)| {
        let Ok(task) = evidence.task(task_id) else { return Vec::new() };
        let board = |(conditions, members): (Option<&Conditions>, Members)| Board {
            task_id,
            task: task.clone(),
            mode,
            stage: stage.map(Into::into),
            conditions: conditions.cloned(),
            apart: Vec::new(),
            entrants: rank(members),
        };
        split(&workflows).into_iter().map(board).collect()
    };
    let mut boards: Vec<Board> = contests.into_par_iter().flat_map_iter(boards_of).collect();
    boards.chunk_by_mut(|a, b| a.task.name == b.task.name).for_each(tell_apart);
    boards
}

type Members<'a> = BTreeMap<&'a str, Vec<Arc<Summary>>>;

/// By conditions, the most common first. One without a score joins the likeliest, only to be counted there.
fn split<'a>(workflows: &[&'a Arc<Summary>]) -> Vec<(Option<&'a Conditions>, Members<'a>)> {
    let mut groups = BTreeMap::<Option<&Conditions>, Members>::new();
    let (scored, unscored): (Vec<&Arc<Summary>>, Vec<_>) =
        workflows.iter().copied().partition(|workflow| workflow.state == State::Scored);
    for workflow in scored {
        let members = groups.entry(Some(&workflow.measures.conditions)).or_default();
        members.entry(&workflow.system).or_default().push(workflow.clone());
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, members)| Reverse(members.values().map(Vec::len).sum::<usize>()));
    groups.extend(groups.is_empty().then(Default::default));
    for workflow in unscored {
        let same =
            groups.iter().position(|(conditions, _)| *conditions == Some(&workflow.measures.conditions));
        let place =
            same.or_else(|| groups.iter().position(|(_, members)| members.contains_key(&*workflow.system)));
        groups[place.unwrap_or(0)].1.entry(&workflow.system).or_default().push(workflow.clone());
    }
    groups
}

fn rank(members: Members) -> Vec<Entrant> {
    let entrant = |(system, workflows): (&str, _)| {
        let entrant = Entrant { system: system.into(), rank: None, score: None, workflows };
        Entrant { score: Fraction::mean(entrant.scored().filter_map(Summary::score)), ..entrant }
    };
    let mut entrants: Vec<Entrant> = members.into_iter().map(entrant).collect();
    entrants.sort_by(|a, b| b.score.cmp(&a.score));
    let mut ahead = 0;
    for tied in entrants.chunk_by_mut(|a, b| a.score == b.score) {
        tied.iter_mut().for_each(|entrant| entrant.rank = entrant.score.as_ref().map(|_| ahead + 1));
        ahead += tied.len();
    }
    entrants
}

/// `boards` share a task's name, though perhaps not its frozen content.
fn tell_apart(boards: &mut [Board]) {
    let apart = |board: &Board| {
        let twins = || boards.iter().filter(|twin| (twin.mode, &twin.stage) == (board.mode, &board.stage));
        let version = twins()
            .any(|twin| twin.task_id != board.task_id)
            .then(|| format!("task {}", board.task_id.short()));
        let pairs = twins().filter_map(|twin| board.conditions.as_ref().zip(twin.conditions.as_ref()));
        distinct(
            version
                .into_iter()
                .chain(pairs.flat_map(|(own, other)| own.differences(other)).map(|(own, _)| own)),
        )
    };
    let all: Vec<_> = boards.iter().map(apart).collect();
    boards.iter_mut().zip(all).for_each(|(board, apart)| board.apart = apart);
}
