//! The entries that follow from result files. Importing writes them, and verification derives them again.

use scoreproof_ledger::Evidence;
use scoreproof_ledger::event::{ImportEvent, ImportedFile, ImportedResults};

use super::{Content, Detail, Files, Format};
use crate::Fault;

/// A released version never changes what it makes of a file, down to the wording of a check.
const RULES_VERSION: u32 = 1;
/// So that the summary fits one entry. Those with failures come first.
const MAX_FAILURE_COUNTS: usize = 64;

/// The readers of result files, for [`scoreproof_verify::Options::readers`].
pub struct Readers;

impl scoreproof_verify::imported::Readers for Readers {
    fn version(&self) -> u32 {
        RULES_VERSION
    }

    fn read(
        &self,
        evidence: &Evidence,
        format: &str,
        files: Vec<ImportedFile>,
    ) -> Option<Result<Vec<ImportEvent>, String>> {
        let content = |file: &ImportedFile| Content::Blob(evidence.clone(), file.blob);
        let files = files.iter().map(|file| (file, content(file))).collect();
        Some(derive(Format::named(format)?, files).map_err(|fault| fault.to_string()))
    }
}

/// The result file comes first.
pub(crate) fn derive(
    format: &Format,
    files: Vec<(&ImportedFile, Content)>,
) -> Result<Vec<ImportEvent>, Fault> {
    let mut events: Vec<_> =
        files.iter().map(|(file, _)| ImportEvent::ImportedFile((*file).clone())).collect();
    let named = Files {
        main: files.first().map(|(file, _)| file.name.clone()).unwrap_or_default(),
        contents: files.into_iter().map(|(file, content)| (file.name.clone(), content)).collect(),
    };
    let results = (format.read)(&named, Detail::Samples)?;
    let mut summary = ImportedResults { rules: RULES_VERSION, ..results.summary };
    summary.judge_failures.sort_by_key(|count| count.failures == 0);
    summary.judge_failures.truncate(MAX_FAILURE_COUNTS);
    events.push(ImportEvent::ImportedResults(summary));
    events.extend(results.checks.into_iter().map(ImportEvent::ImportedCheck).chain(results.samples));
    Ok(events)
}
