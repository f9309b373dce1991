//! What had been checked when a page was made.

use std::collections::{BTreeMap, BTreeSet};

use scoreproof_ledger::StreamId;
use scoreproof_ledger::bundle::Selection;
use scoreproof_ledger::tlog::{self, StreamAttestation};
use scoreproof_replay::words::count;
use scoreproof_verify::{Level, NOT_ESTABLISHED, Problem, Status, Verdict};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    /// `None` where no verification ran.
    status: Option<Status>,
    /// The whole outcome, to follow the status.
    meaning: Option<String>,
    levels: Vec<LevelChecked>,
    problems: Vec<Problem>,
    /// What an operator could abuse, and checks that withheld text put out of reach.
    notes: Vec<(String, String)>,
    attested: BTreeMap<String, StreamAttestation>,
    not_established: [&'static str; 3],
    key: String,
    /// Checks the evidence again.
    command: String,
}

#[derive(Serialize)]
struct LevelChecked {
    level: Level,
    /// `None` where it was not checked in full.
    status: Option<Status>,
    detail: String,
}

impl Checked {
    /// `verdict` is about the ledger that `selection` is from. What it says of other streams is left out.
    pub fn of_verdict(selection: &Selection, verdict: &Verdict, command: String) -> Self {
        let included: BTreeSet<StreamId> = selection.included().map(|info| info.id).collect();
        let details = [
            (Level::Signer, "the key, against the reader's trust policy".into()),
            (
                Level::Integrity,
                format!("{} signed entries and {}", verdict.entries, count(verdict.blobs as usize, "blob")),
            ),
            (Level::Protocol, "workspaces, judge calls and findings".into()),
            (Level::Score, verdict.scoring()),
        ];
        let level = |(level, detail): (Level, String)| match verdict.skipped.contains(&level) {
            true => {
                LevelChecked { level, status: None, detail: "skipped, as the evidence is damaged".into() }
            }
            false => LevelChecked { level, status: verdict.status_of(level), detail },
        };
        let problems =
            verdict.problems.iter().filter(|problem| problem.stream.is_none_or(|id| included.contains(&id)));
        let caveats = verdict.caveats.iter().filter_map(|caveat| Some((caveat.stream?, &caveat.message)));
        let caveats = caveats.filter(|(stream, _)| included.contains(stream));
        let runs = verdict.scores.iter().filter(|run| included.contains(&run.score.run));
        Self {
            status: Some(verdict.status),
            meaning: Some(verdict.meaning()),
            levels: details.map(level).into(),
            problems: problems.cloned().collect(),
            notes: caveats.map(|(stream, message)| (stream.short(), message.clone())).collect(),
            attested: runs.map(|run| (run.score.run.short(), run.attestation)).collect(),
            ..Self::nothing(selection, command)
        }
    }

    /// For the page inside a bundle, which is made before there is a bundle to verify.
    pub(crate) fn of_export(selection: &Selection, protocol_problems: &[Problem], command: String) -> Self {
        let level = |level, status, detail: &str| LevelChecked { level, status, detail: detail.into() };
        let levels = vec![
            level(Level::Signer, None, "only the reader's own trust policy can say"),
            level(Level::Integrity, None, "hash links and signed heads only"),
            level(
                Level::Protocol,
                Some(worst(protocol_problems, Level::Protocol)),
                "checked by the bundle's maker",
            ),
            level(Level::Score, None, "computed from the raw replies by the bundle's maker"),
        ];
        Self { levels, problems: protocol_problems.into(), ..Self::nothing(selection, command) }
    }

    fn nothing(selection: &Selection, command: String) -> Self {
        let key = tlog::log_key(selection.evidence().ledgers()[0].catalog()).to_string();
        let (levels, problems, notes, attested) = Default::default();
        Self {
            status: None,
            meaning: None,
            levels,
            problems,
            notes,
            attested,
            not_established: NOT_ESTABLISHED,
            key,
            command,
        }
    }
}

fn worst(problems: &[Problem], level: Level) -> Status {
    let statuses = problems.iter().filter(|problem| problem.level == level).map(|problem| problem.status);
    statuses.min().unwrap_or(Status::Verified)
}
