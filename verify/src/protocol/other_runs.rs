//! Shows the runs that an operator could have chosen among.

use std::collections::BTreeMap;

use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::{Reader, StreamId};
use scoreproof_rules::words::name_key;

use crate::report::Report;

const NAMED_RUNS: usize = 5;

/// Notes each included run that has other runs of the same system, task, mode and stage beside it.
pub(super) fn note(ledger: &Reader, report: &Report) {
    let mut groups = BTreeMap::<_, Vec<&StreamInfo>>::new();
    for info in ledger.catalog().streams() {
        if let Some(run) = info.purpose.run() {
            groups.entry((name_key(&run.system), run.task, run.mode, &run.stage)).or_default().push(info);
        }
    }
    for group in groups.values().filter(|group| group.len() > 1) {
        let included: Vec<StreamId> =
            group.iter().map(|info| info.id).filter(|id| ledger.includes(*id)).collect();
        let Some(&stream) = included.first() else { continue };
        let mut ids: Vec<_> = group.iter().take(NAMED_RUNS).map(|info| info.id.short()).collect();
        ids.extend((group.len() > NAMED_RUNS).then(|| "...".into()));
        let mut message = format!("this system ran this task {} times ({})", group.len(), ids.join(", "));
        if included.len() < group.len() {
            message += &format!(", and {} of those runs are not here", group.len() - included.len());
        }
        report.on(stream).note("other-runs", message);
    }
}
