//! The score level: what the replies give, against what each bundle states.

use std::collections::BTreeMap;
use std::fmt::Display;

use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::{Event, Evidence, Fraction, Reader, StreamId, json};
use scoreproof_rules::external::External;
use scoreproof_rules::judge::Evaluation;
use scoreproof_rules::score::{StatedScore, StatedScores, Unreadable, scores_by, stated_scores};

use crate::input::Inputs;
use crate::integrity::Intact;
use crate::protocol::Protocol;
use crate::report::Report;
use crate::{Level, Problem};

/// Holds every run to the protocol, and gives its official score.
pub(crate) fn check(intact: &Intact, inputs: &Inputs, wrapped: &[External], report: &Report) -> StatedScores {
    let (evidence, protocol) = (intact.evidence(), Protocol::new(intact, report));
    let mut all = StatedScores::default();
    for ledger in evidence.ledgers() {
        let official = readable(scores_by(evidence, ledger, |run| protocol.check_run(run)?.score()), report);
        all.scores.extend(official.scores);
        all.workflows.extend(official.workflows);
    }
    for input in &inputs.each {
        let (Some((statement, _)), Some(own)) = (&input.statement, input.evidence.ledgers().first()) else {
            continue;
        };
        let path = input.source.location().display();
        let stated = match json::parse(statement.predicate.scores.get().as_bytes()) {
            Ok(stated) => stated,
            Err(error) => {
                let message = format!("{path}: its stated scores cannot be read: {error}");
                report.add(Problem::failed(Level::Score, "bad-statement", message));
                continue;
            }
        };
        check_wrapped(&path, &stated, wrapped, report);
        let comparison = Comparison { bundle: &path, own, evidence, stated: &stated, report };
        if inputs.each.len() == 1 && evidence.ledgers().len() == 1 {
            comparison.against(&all);
        } else {
            let alone = input.evidence.clone().with_blobs_of(evidence);
            comparison.against(&readable(stated_scores(&alone, own), report));
            note_changes(&path, &stated, &all, report);
        }
    }
    all
}

/// A run that could not be scored has its problem already.
fn check_wrapped(bundle: &dyn Display, stated: &StatedScores, wrapped: &[External], report: &Report) {
    let found = BTreeMap::from_iter(
        wrapped.iter().filter(|score| score.rule.is_some()).map(|score| (score.run, score)),
    );
    for claim in stated.wrapped.iter().filter(|claim| !report.lacks_evidence(claim.run)) {
        let exact = found.get(&claim.run).and_then(|score| score.exact.as_ref());
        if exact != claim.exact.as_ref() {
            let [said, given] = [claim.exact.as_ref(), exact]
                .map(|exact| exact.map_or("no score".into(), Fraction::to_string));
            let message =
                format!("{bundle} states {said} for run {}, but its replies give {given}", claim.run.short());
            report.add(Problem::failed(Level::Score, "score-differs", message).in_stream(claim.run));
        }
    }
}

fn readable((scores, unreadable): (StatedScores, Unreadable), report: &Report) -> StatedScores {
    for (run, error) in unreadable {
        let problem = Problem::unreadable(Level::Score, &error);
        let subject = run.map_or("a planned workflow".into(), |run| format!("run {}", run.short()));
        report.add(Problem {
            message: format!("{subject} cannot be scored: {error}"),
            stream: run,
            ..problem
        });
    }
    scores
}

fn by_run(scores: &StatedScores) -> BTreeMap<StreamId, &StatedScore> {
    scores.scores.iter().map(|score| (score.run, score)).collect()
}

fn describe(score: &Option<String>, exact: &Option<Fraction>) -> String {
    let exact = exact.as_ref().map(|exact| format!(" ({exact})")).unwrap_or_default();
    format!("{}{exact}", score.as_deref().unwrap_or("no score"))
}

struct Comparison<'a> {
    bundle: &'a dyn Display,
    own: &'a Reader,
    evidence: &'a Evidence,
    stated: &'a StatedScores,
    report: &'a Report,
}

impl Comparison<'_> {
    fn against(&self, recomputed: &StatedScores) {
        let Self { bundle, stated, report, .. } = self;
        let fail = |code, run, message: String| {
            report.add(Problem {
                stream: run,
                ..Problem::failed(Level::Score, code, format!("{bundle} {message}"))
            });
        };
        let found = by_run(recomputed);
        if self.own.catalog().entries().iter().any(|entry| matches!(entry.event, Event::Unknown(_))) {
            // The verdict is incomplete already, and such an entry may be what moved a score.
            return;
        }
        // So it is for a run that could not be scored, or that a later release has had its word on.
        let claimed = by_run(stated);
        let out_of_reach = |run| {
            let evaluations =
                [&claimed, &found].map(|scores| scores.get(&run).and_then(|score| score.evaluation));
            self.is_run(run) && !found.contains_key(&run) || self.rests_on_the_unknown(run, evaluations)
        };
        for claim in stated.scores.iter().filter(|claim| !out_of_reach(claim.run)) {
            let (run, name, said) =
                (Some(claim.run), claim.run.short(), describe(&claim.score, &claim.exact));
            match found.get(&claim.run) {
                None => fail(
                    "score-differs",
                    run,
                    format!("states {said} for run {name}, which it does not hold"),
                ),
                Some(found) if (&found.score, &found.exact) != (&claim.score, &claim.exact) => {
                    let given = describe(&found.score, &found.exact);
                    fail(
                        "score-differs",
                        run,
                        format!("states {said} for run {name}, but its replies give {given}"),
                    );
                }
                Some(found) if **found != StatedScore { caveats: found.caveats.clone(), ..claim.clone() } => {
                    let what = "another system, task, stage or evaluation";
                    fail(
                        "statement-differs",
                        run,
                        format!("states {what} for run {name} than its entries give"),
                    );
                }
                Some(_) => {}
            }
        }
        let workflows: BTreeMap<_, _> =
            recomputed.workflows.iter().map(|workflow| (workflow.slot, workflow)).collect();
        let plans_here =
            self.own.catalog().plans().values().all(|&plan| self.evidence.blob_size(plan).is_some());
        for claim in stated
            .workflows
            .iter()
            .filter(|claim| plans_here && !claim.runs.iter().any(|&run| out_of_reach(run)))
        {
            let found = workflows.get(&claim.slot).copied();
            if found != Some(claim) {
                let given =
                    found.map_or("no such workflow".into(), |found| describe(&found.score, &found.exact));
                let said = describe(&claim.score, &claim.exact);
                fail(
                    "score-differs",
                    None,
                    format!("states {said} for a workflow of {}, but its runs give {given}", claim.system),
                );
            }
        }
        for run in found.keys().filter(|run| !claimed.contains_key(run)) {
            report.note(format!("{bundle} states no score for run {}", run.short()));
        }
    }

    fn is_run(&self, id: StreamId) -> bool {
        self.own.includes(id)
            && self.own.catalog().stream(id).is_some_and(|stream| stream.purpose.run().is_some())
    }

    fn rests_on_the_unknown(&self, run: StreamId, evaluations: [Option<StreamId>; 2]) -> bool {
        let catalog = self.own.catalog();
        let streams = catalog.stream(run).into_iter().chain(catalog.citing(run));
        streams.filter(|info| self.own.includes(info.id)).any(|info| match info.purpose {
            Purpose::Evaluation(_) => {
                evaluations.contains(&Some(info.id)) && Evaluation::known_rules(info).is_none()
            }
            ref other => matches!(other, Purpose::Unknown { .. }),
        })
    }
}

/// A named reviewer's report, or a later evaluation, can move a score that was true as stated.
fn note_changes(bundle: &dyn Display, stated: &StatedScores, official: &StatedScores, report: &Report) {
    let official = by_run(official);
    for claim in &stated.scores {
        if let Some(now) = official.get(&claim.run).filter(|now| now.exact != claim.exact) {
            let (said, now) = (describe(&claim.score, &claim.exact), describe(&now.score, &now.exact));
            let run = claim.run.short();
            report.note(format!(
                "{bundle} states {said} for run {run}; with the other ledgers here, it has {now}"
            ));
        }
    }
}
