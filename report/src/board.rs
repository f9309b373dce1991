//! The front page's data for one board.

use std::collections::BTreeMap;

use scoreproof_ledger::task::{Claim, Mode, Role};
use scoreproof_ledger::{Evidence, Fraction, Result, StreamId};
use scoreproof_replay::diagnostics::{Diagnostics, Series, execution_stage, longest_chain};
use scoreproof_replay::leaderboard::{Board, Entrant, Summary};
use scoreproof_replay::table::Table;
use scoreproof_rules::score::Reviewers;
use scoreproof_rules::{Run, Scorecard};
use serde::Serialize;
use serde_json::{Value, json};

use crate::chunk::offer;
use crate::{Chunk, Views};

/// Longer chains are on the run's own page only.
const MAX_CHAIN_POINTS: usize = 1000;
/// The front page draws no more.
const GLANCED_SYSTEMS: usize = 24;

/// What the front page shows of a run's own account.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Glance {
    /// The longest chain on each required claim.
    chains: Vec<Series>,
    /// How the system put each required claim.
    statements: BTreeMap<String, String>,
}

impl Glance {
    pub fn of(run: &Run, diagnostics: &Diagnostics) -> Self {
        let on = |claim: &Claim| {
            longest_chain(
                diagnostics.series.iter().filter(|it| it.identity.required && it.identity.claim == claim.id),
            )
        };
        let chains =
            run.task.claims.iter().filter_map(on).filter(|series| series.points.len() <= MAX_CHAIN_POINTS);
        let statements = diagnostics.own.iter().flat_map(|own| {
            own.required
                .iter()
                .filter_map(|id| Some((id.clone(), format!("{:.600}", own.statement.as_ref()?))))
        });
        Self { chains: chains.cloned().collect(), statements: statements.collect() }
    }

    pub fn load(evidence: &Evidence, id: StreamId) -> Result<Self> {
        let run = Run::load(evidence, id)?;
        let card = Scorecard::of_run(evidence, &run, None, Reviewers::Official)?;
        Ok(Self::of(&run, &Diagnostics::of(evidence, &run, &card.claims)?))
    }
}

pub(crate) fn chunk(
    views: &Views,
    place: usize,
    tables: &[Table],
    glance: &dyn Fn(StreamId) -> Glance,
) -> Chunk {
    let (all, board) = (&views.leaderboard, &views.leaderboard.boards[place]);
    let (root, task, common) = (board.root(), &board.task, board.common_caveats());
    let is_twin = |twin: &&Board| {
        board.mode == Mode::EndToEnd
            && (twin.mode, &twin.stage, twin.task_id) == (Mode::Stagewise, &None, board.task_id)
    };
    let twin = all.boards.iter().find(is_twin);
    let entrant = |(place, entrant): (usize, &Entrant)| {
        let glanced = entrant.scored().next().filter(|_| place < GLANCED_SYSTEMS && !task.claims.is_empty());
        let stagewise =
            twin.and_then(|twin| Some((twin, twin.entrants.iter().find(|it| it.system == entrant.system)?)));
        let profiles =
            [(board, entrant)].into_iter().chain(stagewise).map(|(board, entrant)| profile(board, entrant));
        json!({
            "system": entrant.system,
            "rank": entrant.rank,
            "score": entrant.score.as_ref().map(|score| score.rounded(task.profile.decimals)),
            "interval": entrant.interval(&root.out_of),
            "remarks": entrant.remarks(&common),
            "run": entrant.first().run_of(execution_stage(task)),
            "glance": glanced.and_then(|it| it.run_of(execution_stage(task))).map(glance).unwrap_or_default(),
            "planned": entrant.workflows.len(),
            "workflows": entrant.scored().map(|it| workflow(board, it)).collect::<Vec<_>>(),
            "profiles": profiles.collect::<Vec<_>>(),
        })
    };
    let wording = views.evidence.wording(task).ok();
    let claim = |claim: &Claim| {
        json!({
            "id": claim.id,
            "item": task.claim_item(&claim.id, Role::Completion).map(|item| &item.id),
            "statement": wording.as_ref().and_then(|it| Some(&it.claims.get(&claim.id)?.statement)),
        })
    };
    let data = json!({
        "title": task.title,
        "task": task.name,
        "scope": board.scope(),
        "conditions": board.conditions.as_ref().map(|conditions| conditions.in_words()),
        "apart": board.apart,
        "caveats": common,
        "root": { "id": root.id, "title": root.title, "outOf": root.out_of.approximate() },
        "claims": task.claims.iter().map(claim).collect::<Vec<_>>(),
        "entrants": board.entrants.iter().enumerate().map(entrant).collect::<Vec<_>>(),
        "tables": offer(tables.to_vec()),
    });
    Chunk::of(format!("board-{place}"), &data)
}

fn profile(board: &Board, entrant: &Entrant) -> Value {
    let stages = board.stages().into_iter().map(|(stage, _)| {
        let mean = entrant.mean(&stage.id);
        json!({
            "id": stage.id,
            "title": stage.title,
            "score": mean.as_ref().map(|mean| mean.rounded(board.task.profile.decimals)),
            "percent": mean.map(|mean| 100.0 * mean.approximate() / stage.out_of.approximate()),
            "run": entrant.first().run_of(Some(&stage.id)),
        })
    });
    json!({ "scope": board.scope(), "stages": stages.collect::<Vec<_>>() })
}

fn workflow(board: &Board, workflow: &Summary) -> Value {
    let run = workflow.run_of(execution_stage(&board.task));
    json!({
        "run": run,
        "score": workflow.score().map(Fraction::approximate),
        "printed": workflow.score().map(|score| score.rounded(board.task.profile.decimals)),
        "usage": workflow.measures.usage,
        "claims": workflow.measures.claims,
        "progress": workflow.measures.progress,
    })
}
