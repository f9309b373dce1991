//! A verdict in a few words, for every place that shows one.

use scoreproof_ledger::event::AuditVerdict;
use scoreproof_rules::words::count;

use crate::imported::CONTRADICTED;
use crate::{Caveat, Level, Status, Trust, Verdict};

impl Verdict {
    /// The whole outcome, to follow the status. It never suggests that a score was checked when none was.
    pub fn meaning(&self) -> String {
        let is_absent = self
            .problems
            .iter()
            .any(|problem| problem.status == Status::Incomplete && problem.code != CONTRADICTED);
        let limited = self.caveats.iter().any(Caveat::is_unchecked);
        let has_score = self.scores.iter().any(|run| run.score.exact.is_some())
            || self.wrapped.iter().any(|run| run.score.score.is_some())
            || self.imports.iter().any(|import| import.score.is_some());
        let status = match self.status {
            Status::Failed => return "the evidence is damaged, or contradicts itself".into(),
            Status::Untrusted if self.only_lacks_witnesses() => {
                "nothing is contradicted, but the witnesses that you require have not signed it"
            }
            Status::Untrusted if self.problems.iter().any(|problem| problem.code == "unknown-signer") => {
                "nothing is contradicted, but it is signed by a key that you did not name"
            }
            Status::Untrusted => "nothing is contradicted, but nothing says whose evidence this is",
            Status::Incomplete if !is_absent && self.skipped.is_empty() => "the record is whole",
            Status::Incomplete => "nothing is contradicted, but some evidence is absent",
            Status::Verified if !has_score => "the record is whole",
            Status::Verified if limited => "every check holds, but withheld text limits some",
            Status::Verified => "every check holds",
        };
        let unscored = self.scores.iter().filter(|run| run.score.exact.is_none()).count()
            + self.wrapped.iter().filter(|run| run.score.score.is_none()).count();
        let contradicted =
            self.imports.iter().filter(|import| import.verdict == AuditVerdict::Mismatch).count();
        let left_out = self.left_out.iter().filter(|stream| ["run", "import"].contains(&stream.kind)).count();
        let of_runs = |some: usize, what: &str| {
            (some > 0)
                .then(|| format!("{what} {some} of {}", count(self.scores.len() + self.wrapped.len(), "run")))
        };
        let unseen = self.caveats.iter().any(|caveat| caveat.code == "calls-left-out");
        let more = [
            (self.status == Status::Untrusted && is_absent).then(|| "some evidence is absent".into()),
            (!has_score && !self.skipped.contains(&Level::Score)).then(|| "it holds no score".into()),
            of_runs(unscored, "there is no score for").filter(|_| has_score),
            of_runs(self.not_recomputed(), "the score could not be computed again for"),
            (contradicted > 0).then(|| {
                format!("the figures in {} contradict their own files", count(contradicted, "import"))
            }),
            (left_out > 0).then(|| format!("it leaves out {}", count(left_out, "run"))),
            (!self.retracted.is_empty())
                .then(|| format!("it retracts {}", count(self.retracted.len(), "run"))),
            unseen.then(|| "it leaves out calls that a second party passed".into()),
            self.wrapped
                .iter()
                .any(|run| run.score.ranked().is_some() && run.score.open_choice.is_some())
                .then(|| "its result files leave out recorded calls".into()),
        ];
        Vec::from_iter([status.to_owned()].into_iter().chain(more.into_iter().flatten())).join("; ")
    }

    pub fn only_lacks_witnesses(&self) -> bool {
        self.status == Status::Untrusted && self.ledgers.iter().all(|ledger| ledger.trust != Trust::Unknown)
    }

    fn recomputed(&self) -> usize {
        self.scores.iter().filter(|run| run.recomputed).count()
            + self.wrapped.iter().filter(|run| run.score.score.is_some()).count()
    }

    fn not_recomputed(&self) -> usize {
        self.scores.iter().filter(|run| run.score.exact.is_some() && !run.recomputed).count()
    }

    /// `None` where it was skipped, or had nothing to check.
    pub fn status_of(&self, level: Level) -> Option<Status> {
        let of_level =
            self.problems.iter().filter(|problem| problem.level == level).map(|problem| problem.status);
        let (scored, imported) = (self.recomputed() > 0, !self.imports.is_empty());
        let best = match level {
            _ if self.skipped.contains(&level) => return None,
            Level::Score if self.not_recomputed() > 0 => Some(Status::Incomplete),
            Level::Score if !scored && !imported => None,
            _ => Some(Status::Verified),
        };
        of_level.chain(best).min()
    }

    /// What the score level did.
    pub fn scoring(&self) -> String {
        let (scored, not_scored) = (self.recomputed(), self.not_recomputed());
        let parts = [
            (scored, format!("{} scored again from what was recorded", count(scored, "run"))),
            (not_scored, format!("{} not scored again, for lack of evidence", count(not_scored, "run"))),
            (
                self.imports.len(),
                format!("{} read again from the archived files", count(self.imports.len(), "import")),
            ),
        ];
        let parts = Vec::from_iter(parts.into_iter().filter(|(some, _)| *some > 0).map(|(_, part)| part));
        if parts.is_empty() { "there is no score to check".into() } else { parts.join(", and ") }
    }
}
