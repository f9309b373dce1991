//! What had been checked when a page was made, in the verdict's own words.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR, Path};

use scoreproof_ledger::tlog::{self, StreamAttestation};
use scoreproof_ledger::{Evidence, StreamId};
#[cfg(feature = "bundle")]
use scoreproof_verify::{Level, Problem};
use scoreproof_verify::{LevelOutcome, Section, Status, Verdict};
use serde::Serialize;

/// Of one section. A ledger can have any number of problems.
const MAX_LINES: usize = 200;

#[derive(Default, Serialize)]
pub struct Checked {
    /// `None` where no verification ran.
    status: Option<Status>,
    /// The whole outcome, to follow the status.
    meaning: Option<String>,
    levels: Vec<LevelOutcome>,
    sections: Vec<Section>,
    /// By stream: what an operator could abuse, and checks that withheld text put out of reach.
    notes: Vec<(String, String)>,
    attested: BTreeMap<String, StreamAttestation>,
    /// The signer's, if any ledger could be read.
    key: Option<String>,
    /// The names of what was checked, for commands. The page inside a bundle cannot know its name.
    sources: Vec<String>,
}

impl Checked {
    /// `verdict` is about `paths`, which `shown` is taken from. What it says of other streams is left out, and
    /// so are the folders of `paths`, which are no business of the page's readers.
    pub fn of_verdict(shown: &Evidence, verdict: &Verdict, paths: &[impl AsRef<Path>]) -> Self {
        let is_shown = |id: StreamId| shown.stream(id).map_or(true, |(ledger, _)| ledger.includes(id));
        // Damage is never left out, and a stream that was cut from a bundle is the verdict's business.
        let is_told = |id: StreamId| is_shown(id) || verdict.left_out.iter().any(|it| it.stream == id);
        let mut told = verdict.clone();
        told.problems
            .retain(|problem| problem.status == Status::Failed || problem.stream.is_none_or(is_told));
        told.caveats.retain(|caveat| caveat.stream.is_none_or(is_told));
        told.scores.retain(|run| is_shown(run.score.run));

        let folders =
            paths.iter().filter_map(|path| path.as_ref().parent().filter(|it| it.file_name().is_some()));
        let folders = Vec::from_iter(folders.map(|folder| format!("{}{MAIN_SEPARATOR}", folder.display())));
        let mut sections = told.sections();
        sections.extend(Some(told.attested_times()).filter(|times| !times.lines.is_empty()));
        for line in sections.iter_mut().flat_map(|section| &mut section.lines) {
            *line = folders.iter().fold(std::mem::take(line), |line, folder| line.replace(folder, ""));
        }
        let name = |path: &Path| path.file_name().map_or(".".into(), |name| name.to_string_lossy().into());
        let runs = told.scores.iter().map(|run| (run.score.run.short(), run.attestation));
        let wrapped = told.wrapped.iter().map(|run| (run.score.run.short(), run.attestation));
        Self {
            status: Some(verdict.status),
            meaning: Some(verdict.meaning()),
            levels: verdict.levels().into(),
            sections: sections.into_iter().map(shortened).collect(),
            notes: told
                .caveats
                .iter()
                .filter_map(|it| Some((it.stream?.short(), it.message.clone())))
                .collect(),
            attested: runs.chain(wrapped).collect(),
            key: key(shown),
            sources: paths.iter().map(|path| name(path.as_ref())).collect(),
        }
    }

    /// For the page inside a bundle, which is made before there is a bundle to verify.
    #[cfg(feature = "bundle")]
    pub(crate) fn of_export(shown: &Evidence, protocol_problems: &[Problem]) -> Self {
        let of_protocol = protocol_problems.iter().filter(|problem| problem.level == Level::Protocol);
        let protocol = of_protocol.map(|problem| problem.status).fold(Status::Verified, Status::min);
        let levels = vec![
            LevelOutcome::new(Level::Signer, None, "only the reader's own trust policy can say"),
            LevelOutcome::new(Level::Integrity, None, "hash links and signed heads only"),
            LevelOutcome::new(Level::Protocol, Some(protocol), "checked by the bundle's maker"),
            LevelOutcome::new(Level::Score, None, "computed from the raw replies by the bundle's maker"),
        ];
        let problems = Section::new("Problems", protocol_problems.iter().map(Problem::line));
        let sections =
            [shortened(problems), Section::limits(false)].into_iter().filter(|it| !it.lines.is_empty());
        let status =
            protocol_problems.iter().map(|problem| problem.status).find(|status| *status == Status::Failed);
        Self { status, levels, sections: sections.collect(), key: key(shown), ..Self::default() }
    }
}

fn key(evidence: &Evidence) -> Option<String> {
    evidence.ledgers().first().map(|ledger| tlog::log_key(ledger.catalog()).to_string())
}

fn shortened(mut section: Section) -> Section {
    if let more @ 1.. = section.lines.len().saturating_sub(MAX_LINES) {
        section.lines.truncate(MAX_LINES);
        section.lines.push(format!("and {more} more, which `scoreproof verify --json` lists"));
    }
    section
}
