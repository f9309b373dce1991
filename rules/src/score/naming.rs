//! The run that a person means.

use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::{Error, Evidence, Result, StreamId};

use crate::words::name_key;

/// `name` is the start of any stream's id. Or it is `latest`, or a system's name, for the newest run that `fits`.
pub fn find_run(evidence: &Evidence, name: &str, fits: fn(&Purpose) -> bool) -> Result<StreamId> {
    find(evidence, name, fits, |info| info.retraction.is_none())
}

/// As [`find_run`], but retracted runs are not passed over, so a name means the same run after a retraction.
pub fn find_any_run(evidence: &Evidence, name: &str) -> Result<StreamId> {
    find(evidence, name, Purpose::is_a_run, |_| true)
}

fn find(
    evidence: &Evidence,
    name: &str,
    fits: fn(&Purpose) -> bool,
    is_preferred: fn(&StreamInfo) -> bool,
) -> Result<StreamId> {
    let (name, key) = (name.trim(), name_key(name));
    let newest = |is_meant: &dyn Fn(&StreamInfo) -> bool| {
        let runs =
            evidence.streams().map(|(_, info)| info).filter(|info| fits(&info.purpose) && is_meant(info));
        runs.max_by_key(|info| (is_preferred(info), info.opened)).map(|info| info.id)
    };
    let of_system = newest(&|info| info.purpose.system().is_some_and(|system| name_key(system) == key));
    match of_system
        .or_else(|| newest(&|_| name.eq_ignore_ascii_case("latest")))
        .map_or_else(|| evidence.find_stream(name), Ok)
    {
        Err(Error::UnknownId { prefix, .. }) => Err(match other_kind(evidence, &prefix) {
            Some(is) => Error::WrongKind { id: prefix, is, wanted: "run" },
            None => Error::UnknownRun(name.into()),
        }),
        found => found,
    }
}

fn other_kind(evidence: &Evidence, prefix: &str) -> Option<String> {
    let starts = |id: &dyn ToString| prefix.len() >= 4 && id.to_string().starts_with(prefix);
    let catalogs = || evidence.ledgers().iter().map(|ledger| ledger.catalog());
    let task = catalogs()
        .flat_map(|catalog| catalog.tasks())
        .find(|(id, _)| starts(id))
        .map(|(_, name)| format!("the task `{name}`"));
    let entry = || {
        catalogs()
            .flat_map(|catalog| catalog.entries())
            .find(|entry| starts(&entry.id))
            .map(|entry| format!("a `{}` entry", entry.event.kind()))
    };
    task.or_else(entry).or_else(|| {
        catalogs().flat_map(|catalog| catalog.keys()).any(|key| starts(key)).then(|| "a key".into())
    })
}
