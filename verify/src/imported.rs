//! The score level for imported result files: every entry of an import must follow from its files.

use rayon::prelude::*;
use scoreproof_ledger::Evidence;
use scoreproof_ledger::event::{AuditVerdict, ImportEvent, ImportedFile};
use scoreproof_rules::imported::{Import, Summary};

use crate::integrity::Intact;
use crate::report::Report;
use crate::{Level, Problem};

/// Reads other tools' result files. A verdict is handed these, so that it need not link them.
pub trait Readers: Send + Sync {
    fn version(&self) -> u32;

    /// The entries that follow from `files`, or why they cannot be read. `None` for an unknown format.
    fn read(
        &self,
        evidence: &Evidence,
        format: &str,
        files: Vec<ImportedFile>,
    ) -> Option<Result<Vec<ImportEvent>, String>>;
}

/// Files that contradict themselves can be archived truly, so that is a note, and leaves them no score.
pub(crate) fn check(intact: &Intact, readers: Option<&dyn Readers>, report: &Report) -> Vec<Summary> {
    let evidence = intact.evidence();
    let check = |id| {
        let unreadable = |error| report.add(Problem::unreadable(Level::Score, &error).in_stream(id));
        let import = Import::load(evidence, id).map_err(unreadable).ok()??;
        let summary = import.summary();
        if let Err(problem) = read_again(evidence, &import, readers) {
            report.add(problem);
            return Some(summary.unestablished());
        }
        if summary.verdict == AuditVerdict::Mismatch {
            let id = id.short();
            report.note(format!(
                "import {id} is archived truly, but its own figures disagree: see `score {id}`"
            ));
        }
        Some(summary)
    };
    Import::ids(evidence).into_par_iter().filter_map(check).collect()
}

/// Reads an import's files again, and holds its entries against them.
pub fn read_again(
    evidence: &Evidence,
    import: &Import,
    readers: Option<&dyn Readers>,
) -> Result<(), Problem> {
    compare(evidence, import, readers).map_err(|problem| {
        let message = format!("import {}: {}", import.id.short(), problem.message);
        Problem { message, ..problem }.in_stream(import.id)
    })
}

fn differs(message: impl Into<String>) -> Problem {
    Problem::failed(Level::Score, "import-differs", message)
}

fn compare(evidence: &Evidence, import: &Import, readers: Option<&dyn Readers>) -> Result<(), Problem> {
    let undone = |code, message: String| Problem::incomplete(Level::Score, code, message);
    if !import.whole {
        return Err(undone("import-unfinished", "it was never finished; import its files again".into()));
    }
    let readers =
        readers.ok_or_else(|| undone("import-unread", "no readers of result files were given".into()))?;
    if let Some(results) = import.results().filter(|results| results.rules != readers.version()) {
        return Err(undone(
            "unknown-rules",
            format!("version {} of the readers is not known", results.rules),
        ));
    }
    if let Some(kind) = import.strays.first() {
        return Err(differs(format!("a `{kind:.60}` entry does not belong in it")));
    }
    if import.files().next().is_none_or(|file| file.name != import.name) {
        return Err(differs("it does not start with the file that the catalog names"));
    }
    let measured = |file: &ImportedFile| {
        evidence.check_blob(file.blob).map(|size| ImportedFile { size, ..file.clone() })
    };
    let files = import.files().map(measured).collect::<Result<_, _>>();
    let derived = readers
        .read(evidence, &import.format, files.map_err(|error| Problem::unreadable(Level::Score, &error))?)
        .ok_or_else(|| undone("unknown-format", format!("the format `{:.60}` is not known", import.format)))?
        .map_err(|fault| differs(format!("its file cannot be read: {fault}")))?;
    let follows = |(stated, derived): (&ImportEvent, &ImportEvent)| {
        stated.is_same(derived) || stated.is_same(&derived.clone().unquoted())
    };
    match import.events.par_iter().zip(&derived).position_first(|pair| !follows(pair)) {
        Some(seq) => {
            Err(differs(format!("entry {seq} (`{}`) is not what its files give", import.events[seq].kind())))
        }
        None if import.events.len() != derived.len() => Err(differs(format!(
            "it has {} entries, and its files give {}",
            import.events.len(),
            derived.len()
        ))),
        None => Ok(()),
    }
}
