//! The details of a verdict in words. The command line and the pages all show these, so none says less.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use scoreproof_ledger::tlog::Attester;
use scoreproof_rules::words::{count, size};
use serde::Serialize;

use crate::{
    Caveat, LedgerVerdict, Level, NOT_ESTABLISHED, Problem, Registered, RunScore, Status, Trust, Verdict,
};

/// A heading over its lines, which may hold recorded text.
#[derive(Clone, Debug, Serialize)]
pub struct Section {
    pub heading: String,
    pub lines: Vec<String>,
}

/// How one level went.
#[derive(Clone, Debug, Serialize)]
pub struct LevelOutcome {
    pub title: &'static str,
    /// `None` where it was not checked.
    pub status: Option<Status>,
    pub outcome: &'static str,
    /// What was checked, or why nothing was.
    pub detail: String,
}

impl Section {
    pub fn new(heading: impl Into<String>, lines: impl IntoIterator<Item = String>) -> Self {
        Self { heading: heading.into(), lines: lines.into_iter().collect() }
    }

    /// What no verdict establishes.
    pub fn limits(is_witnessed: bool) -> Self {
        let no_witness =
            "that the key's holder has not rewritten everything: no witness of yours has cosigned it";
        let lines = NOT_ESTABLISHED.into_iter().chain((!is_witnessed).then_some(no_witness));
        Self::new("This does not establish", lines.map(String::from))
    }
}

impl LevelOutcome {
    pub fn new(level: Level, status: Option<Status>, detail: impl Into<String>) -> Self {
        let outcome = match status {
            None => "none",
            Some(Status::Verified) => "holds",
            Some(status) => status.name(),
        };
        let title = ["Who signed it", "Nothing changed", "Rules followed", "Scores"][level as usize];
        Self { title, status, outcome, detail: detail.into() }
    }
}

impl Problem {
    /// With its status, its code and its stream.
    pub fn line(&self) -> String {
        let stream = self.stream.map(|stream| stream.short()).filter(|stream| !self.message.contains(stream));
        let place = stream.map(|stream| format!("in {stream}: ")).unwrap_or_default();
        format!("{} [{}] {place}{}", self.status.name(), self.code, self.message)
    }
}

impl Verdict {
    pub fn levels(&self) -> [LevelOutcome; 4] {
        let manifests = match self.members {
            0 => String::new(),
            members => format!(", and all {} of the bundle", count(members, "part")),
        };
        let (entries, blobs) = (count(self.entries, "signed entry"), count(self.blobs, "file"));
        let runs = count(self.scores.len() + self.wrapped.len(), "run");
        let details = [
            (Level::Signer, "against the keys that you trust".into()),
            (Level::Integrity, format!("{entries}, {blobs} ({}){manifests}", size(self.blob_bytes))),
            (Level::Protocol, format!("the workspace, judge calls and findings of {runs}")),
            (Level::Score, self.scoring()),
        ];
        details.map(|(level, detail)| match self.skipped.contains(&level) {
            true => LevelOutcome {
                outcome: "skipped",
                ..LevelOutcome::new(level, None, "it needs evidence that is whole")
            },
            false => LevelOutcome::new(level, self.status_of(level), detail),
        })
    }

    pub fn attested_times(&self) -> Section {
        let line = |run: &RunScore| {
            let sealed = run.attestation.sealed_by.map(|time| format!(", and sealed by {time:.0}"));
            let (id, opened) = (run.score.run.short(), run.attestation.opened_by?);
            Some(format!("run {id} was opened by {opened:.0}{}", sealed.unwrap_or_default()))
        };
        Section::new("Attested times", self.scores.iter().filter_map(line))
    }

    /// What follows the levels: the ledgers, the problems, the gaps and the limits. None is empty.
    pub fn sections(&self) -> Vec<Section> {
        let worth_knowing = self.caveats.iter().filter(|caveat| !caveat.is_unchecked()).map(caveat_line);
        let mut sections = Vec::from_iter(self.ledgers.iter().map(ledger));
        sections.push(Section::new("Problems", self.problems.iter().map(Problem::line)));
        sections.push(Section::new("Worth knowing", worth_knowing));
        sections.extend(self.gaps());
        sections.push(self.withheld_blobs());
        sections.extend((self.status != Status::Failed).then(|| Section::limits(self.is_witnessed())));
        sections.retain(|section| !section.lines.is_empty());
        sections
    }

    /// Whether a witness that the reader has named has cosigned any of it.
    pub fn is_witnessed(&self) -> bool {
        self.ledgers.iter().flat_map(|ledger| &ledger.attested).any(|seen| seen.kind == Attester::Witness)
    }

    fn gaps(&self) -> [Section; 4] {
        let never_started = self.never_started.iter().map(|planned| {
            let stages = if planned.stages.is_empty() {
                String::new()
            } else {
                format!(": {}", planned.stages.join(", "))
            };
            format!(
                "{} on {}, {}, repeat {}{stages}",
                planned.system, planned.task, planned.mode, planned.repeat
            )
        });
        [
            Section::new("Registered, but left out", self.left_out.iter().map(registered)),
            Section::new("Retracted", self.retracted.iter().map(registered)),
            Section::new("Never finished", self.unsealed.iter().map(registered)),
            Section::new("Planned, but never started", never_started),
        ]
    }

    fn withheld_blobs(&self) -> Section {
        let (supplied, absent): (Vec<_>, Vec<_>) = self.withheld.iter().partition(|blob| blob.supplied);
        let (secret, other): (Vec<_>, Vec<_>) = absent.into_iter().partition(|blob| blob.evaluator_only);
        let secret = (!secret.is_empty()).then(|| {
            format!(
                "{} of evaluator-only text: rubrics, references, labels, and requests that quote them",
                count(secret.len(), "file")
            )
        });
        let supplied = (!supplied.is_empty())
            .then(|| format!("{} supplied since, and checked", count(supplied.len(), "file")));
        let mut unchecked = BTreeMap::<&str, usize>::new();
        self.caveats
            .iter()
            .filter(|caveat| caveat.is_unchecked())
            .for_each(|caveat| *unchecked.entry(&caveat.message).or_default() += 1);
        let unchecked = unchecked
            .into_iter()
            .map(|(check, streams)| format!("{check} (in {})", count(streams, "record")));
        let other = other.iter().map(|blob| format!("file {}, {}", blob.blob.short(), blob.place));
        Section::new("Withheld", secret.into_iter().chain(supplied).chain(unchecked).chain(other))
    }
}

fn ledger(ledger: &LedgerVerdict) -> Section {
    let trust = match ledger.trust {
        Trust::Policy => "which you trust",
        Trust::NamedReviewer => "which the frozen task names as a reviewer's",
        Trust::NotNeeded => "which you have not named; no official score rests on it",
        Trust::Unknown => "which you have not named",
    };
    let mut lines = vec![format!("signed by {}, {trust}", ledger.key)];
    lines.push(format!(
        "as it stood at {:.0} by the signer's own clock (checkpoint {})",
        ledger.time, ledger.checkpoint
    ));
    lines.extend(ledger.grew_from.iter().map(|size| format!("it has only grown since checkpoint {size}")));
    lines.extend(ledger.attested.iter().map(|seen| {
        let how = if seen.kind == Attester::Witness { "cosigned by the witness" } else { "stamped by" };
        format!("checkpoint {} {how} {} at {:.0}", seen.size, seen.by, seen.time)
    }));
    if ledger.unchecked_attestations > 0 {
        lines.push(format!(
            "not checked: {} by others than you have named",
            count(ledger.unchecked_attestations, "attestation")
        ));
    }
    let imported = if ledger.imported { ", imported" } else { "" };
    Section::new(format!("Ledger {}{imported}", ledger.origin), lines)
}

fn caveat_line(Caveat { stream, message, .. }: &Caveat) -> String {
    stream.map(|stream| format!("in {}: ", stream.short())).unwrap_or_default() + message
}

fn registered(stream: &Registered) -> String {
    let mut line = format!("{} {}", stream.kind, stream.stream.short());
    let details = [
        ("of run", stream.about.map(|run| run.short())),
        ("by", stream.system.clone()),
        ("on", stream.task.clone()),
        ("stage", stream.stage.clone()),
    ];
    for (word, detail) in details {
        detail.inspect(|detail| _ = write!(line, " {word} {detail}"));
    }
    format!(
        "{line}, started {:.0}{}",
        stream.opened,
        stream.retraction.as_ref().map(|why| format!("; {why}")).unwrap_or_default()
    )
}
