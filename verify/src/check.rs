//! The road to a verdict. Each level takes only what the one before it has checked.

use std::collections::{BTreeMap, BTreeSet};

use scoreproof_ledger::{Evidence, Result};

use crate::input::{Inputs, Open};
use crate::integrity::{self, Tally};
use crate::report::Report;
use crate::{
    Attestation, Level, NOT_ESTABLISHED, Options, RunScore, Status, Verdict, WorkflowScore, WrappedScore,
    attested, completeness, history, imported, scores, signer, wrapped,
};

/// Checks bundles and ledger folders as one. Damage is a verdict: an error means that an input holds
/// nothing that could be checked.
pub fn verify(inputs: &[impl Open], options: &Options) -> Result<Verdict> {
    verify_and_open(inputs, options).map(|(verdict, _)| verdict)
}

/// As [`verify`], with the very evidence that the verdict is about.
pub fn verify_and_open(inputs: &[impl Open], options: &Options) -> Result<(Verdict, Evidence)> {
    let report = Report::default();
    let inputs = Inputs::open(inputs, &options.supplied, &report)?;
    let (Tally { entries, blobs, blob_bytes, members, withheld }, intact) =
        integrity::check(&inputs, &options.progress, &report);
    let mut skipped = if intact.is_some() { Vec::new() } else { vec![Level::Protocol, Level::Score] };
    let later_levels = intact.map(|intact| {
        let readers = options.readers.as_deref();
        let (imports, wrapped) =
            (imported::check(&intact, readers, &report), wrapped::check(&intact, readers, &report));
        let seconded = attested::check(&intact, options.policy.as_ref(), &report);
        let scores = scores::check(&intact, &inputs, &wrapped, &report);
        (scores, imports, wrapped, seconded, completeness::check(&intact, &inputs, &report))
    });
    let (scores, imports, wrapped, seconded, gaps) = later_levels.unwrap_or_default();

    let (mut ledgers, attested) = signer::check(&inputs, options, &report);
    let evidence = inputs.evidence;
    if ledgers.is_empty() {
        skipped.insert(0, Level::Signer);
    } else {
        history::check(&evidence, &options.since, &mut ledgers, &report);
    }
    let task_name =
        |task| evidence.ledgers().iter().find_map(|ledger| ledger.catalog().tasks().get(&task).cloned());
    let word_on = |stream: Option<_>, caveats: &mut Vec<String>| {
        let word = stream.and_then(|stream| seconded.get(&stream)).cloned().unwrap_or_default();
        caveats.extend(word.iter().flat_map(Attestation::in_words));
        word
    };
    let run_scores = scores.scores.into_iter().map(|mut score| RunScore {
        task_name: task_name(score.task).unwrap_or_default(),
        attestation: attested.get(&score.run).copied().unwrap_or_default(),
        recomputed: score.exact.is_some() && !score.evaluation.is_some_and(|id| report.lacks_evidence(id)),
        attested: word_on(score.evaluation, &mut score.caveats),
        score,
    });
    let wrapped = wrapped.into_iter().map(|mut score| WrappedScore {
        attestation: attested.get(&score.run).copied().unwrap_or_default(),
        attested: word_on(Some(score.run), &mut score.caveats),
        score,
    });
    let run_scores: Vec<_> = run_scores.collect();
    let caveats_of: BTreeMap<_, _> =
        run_scores.iter().map(|run| (run.score.run, &run.score.caveats)).collect();
    let workflows = scores.workflows.into_iter().map(|workflow| {
        let (all, mut seen) =
            (workflow.runs.iter().filter_map(|run| caveats_of.get(run).copied()), BTreeSet::new());
        WorkflowScore {
            caveats: all.flatten().filter(|caveat| seen.insert(*caveat)).cloned().collect(),
            workflow,
        }
    });
    let workflows = workflows.collect();
    let (problems, caveats) = report.finish(&evidence);
    // No level that was skipped may pass for one that held.
    let best = if skipped.is_empty() { Status::Verified } else { Status::Incomplete };
    let verdict = Verdict {
        status: problems.iter().map(|problem| problem.status).fold(best, Status::min),
        entries,
        blobs,
        blob_bytes,
        members,
        skipped,
        ledgers,
        scores: run_scores,
        wrapped: wrapped.collect(),
        workflows,
        imports,
        problems,
        withheld,
        caveats,
        left_out: gaps.left_out,
        unsealed: gaps.unsealed,
        retracted: gaps.retracted,
        never_started: gaps.never_started,
        not_established: NOT_ESTABLISHED,
    };
    Ok((verdict, evidence))
}
