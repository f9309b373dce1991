//! The score level for imported result files: the files give the score, and the entries must follow from them.

use rayon::prelude::*;
use scoreproof_ledger::Evidence;
use scoreproof_ledger::event::{AuditVerdict, ImportEvent, ImportedFile};
use scoreproof_rules::imported::{Detail, Import, Readers, Results, Summary, Unread};

use crate::integrity::Intact;
use crate::report::Report;
use crate::{Level, Problem};

pub(crate) const CONTRADICTED: &str = "import-contradicted";

/// Files that contradict themselves can be archived truly. They are no failure, but establish nothing.
pub(crate) fn check(intact: &Intact, readers: Option<&dyn Readers>, report: &Report) -> Vec<Summary> {
    let evidence = intact.evidence();
    let check = |id| {
        let unreadable = |error| report.add(Problem::unreadable(Level::Score, &error).in_stream(id));
        let import = Import::load(evidence, id).map_err(unreadable).ok()??;
        let results = read_again(evidence, &import, readers).map_err(|problem| report.add(problem)).ok();
        let (summary, short) = (import.summary(results.as_ref()), id.short());
        if summary.verdict == AuditVerdict::Mismatch {
            let message = format!(
                "import {short} is archived truly, but its own figures disagree: see `score {short}`"
            );
            match is_current(&import, readers) {
                true => report.add(Problem::incomplete(Level::Score, CONTRADICTED, message).in_stream(id)),
                // A bundle that verified goes on verifying, whatever later readers find.
                false => report.note(message),
            }
        }
        if let Some(change) = results.as_ref().and_then(|results| change(&import, results)) {
            report.on(id).note("import-reread", change);
        }
        Some(summary)
    };
    Import::ids(evidence).into_par_iter().filter_map(check).collect()
}

fn is_current(import: &Import, readers: Option<&dyn Readers>) -> bool {
    import.results().zip(readers).is_none_or(|(results, readers)| results.rules == readers.version())
}

/// How the readers that archived it saw it, if that was otherwise.
pub fn change(import: &Import, results: &Results) -> Option<String> {
    let outcome = |checks: Vec<&scoreproof_ledger::event::ImportedCheck>| {
        let first =
            checks.first().and_then(|check| check.recomputed.as_ref()).map(|figure| format!(" ({figure})"));
        format!("{}{}", AuditVerdict::worst(checks), first.unwrap_or_default())
    };
    let (then, now) = (outcome(import.checks().collect()), outcome(results.checks.iter().collect()));
    (then != now).then(|| format!("the release that archived it found {then}, and this one finds {now}"))
}

/// Reads an import's files again. Its entries are held against them if the same readers made those.
pub fn read_again(
    evidence: &Evidence,
    import: &Import,
    readers: Option<&dyn Readers>,
) -> Result<Results, Problem> {
    compare(evidence, import, readers).map_err(|problem| {
        let message = format!("import {}: {}", import.id.short(), problem.message);
        Problem { message, ..problem }.in_stream(import.id)
    })
}

fn differs(message: impl Into<String>) -> Problem {
    Problem::failed(Level::Score, "import-differs", message)
}

pub(crate) fn unread(unread: &Unread) -> Problem {
    let code = match unread {
        Unread::Unfinished => "import-unfinished",
        Unread::NoReaders | Unread::Fault(_) => "import-unread",
        Unread::UnknownFormat(_) => "unknown-format",
        Unread::Absent(_) => "absent-evidence",
    };
    Problem::incomplete(Level::Score, code, unread.to_string())
}

fn compare(evidence: &Evidence, import: &Import, readers: Option<&dyn Readers>) -> Result<Results, Problem> {
    let is_current = is_current(import, readers);
    if import.whole && import.files().next().is_none_or(|file| file.name != import.name) {
        return Err(differs("it does not start with the file that the catalog names"));
    }
    let results = import.read(evidence, readers, Detail::Samples).map_err(|why| match why {
        Unread::Fault(_) if is_current => differs(why.to_string()),
        _ => unread(&why),
    })?;
    let Some(readers) = readers.filter(|_| is_current) else { return Ok(results) };
    if let Some(kind) = import.strays.first() {
        return Err(differs(format!("a `{kind:.60}` entry does not belong in it")));
    }
    let measured = |file: &ImportedFile| ImportedFile {
        size: evidence.blob_size(file.blob).unwrap_or(0),
        ..file.clone()
    };
    let derived = results.events(import.files().map(measured), readers.version());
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
        None => Ok(results),
    }
}
