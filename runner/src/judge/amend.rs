//! Replaces a task's pinned judge that never gave a readable rating.

use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::JudgeAmended;
use scoreproof_ledger::task::JudgeSpec;
use scoreproof_ledger::{EntryId, Evidence, Ledger, StreamId};
use scoreproof_rules::Run;
use scoreproof_rules::judge::Evaluation;
use scoreproof_rules::judge::pin::{Pin, Pins};

use super::{Change, Client, Error, Options, settings};

const MAX_REASON_BYTES: usize = 2000;

pub struct Amendment {
    /// The pinned one if `None`.
    pub judge: Option<JudgeSpec>,
    pub settings: Vec<Change>,
    pub reason: String,
}

/// Amends the task of `run`, for all its runs in this ledger. `None` if it stands amended so already.
pub fn amend(
    ledger: &Ledger,
    run: StreamId,
    amendment: &Amendment,
    options: &Options,
) -> Result<Option<EntryId>, Error> {
    let evidence = ledger.evidence()?;
    let (run, catalog) = (Run::load(&evidence, run)?, evidence.ledgers()[0].catalog());
    catalog
        .stream(run.id())
        .ok_or(Error::Amendment("only the ledger that holds a run can amend its judge"))?;
    let (pins, reason) = (Pins::of(catalog, &run), amendment.reason.trim());
    if !(1..=MAX_REASON_BYTES).contains(&reason.len()) {
        return Err(Error::Amendment("an amendment's reason is 1 to 2,000 bytes"));
    }
    let old = pins.current();
    let settings = settings::changed_settings(old.settings, &amendment.settings)?;
    let new = Pin { judge: amendment.judge.as_ref().unwrap_or(old.judge), settings: &settings };
    if new == old {
        let amended = !catalog.amendments(pins.id).is_empty();
        return amended
            .then_some(None)
            .ok_or(Error::Amendment("that is the pinned judge, so nothing would change"));
    }
    check_never_rated(&evidence, pins)?;
    // An amendment is for good, so a slip in the options that go with it is caught first.
    if options.base_url.is_some() {
        Client::new(new.judge, options, ledger)?;
    }
    settings::delivery(new, None, "", options)?;
    for info in by_pinned_judge(pins).filter(|info| info.seal.is_none()) {
        ledger.seal_abandoned(info.id)?;
    }
    // One of them may have been judging until it was sealed.
    check_never_rated(&evidence, pins)?;
    let (replaces, judge) = (old.judge.clone(), new.judge.clone());
    let amended = JudgeAmended { task: pins.id, replaces, judge, settings, reason: reason.into() };
    let entry = ledger.append_if(|now| {
        let state = |catalog: &scoreproof_ledger::catalog::Catalog| {
            (catalog.evaluations(pins.id).count(), catalog.amendments(pins.id).len())
        };
        Ok((state(now) == state(catalog)).then(|| amended.into()))
    })?;
    entry.map(|entry| Some(entry.id)).ok_or(Error::Amendment("another process is judging this task"))
}

fn by_pinned_judge(pins: Pins<'_>) -> impl Iterator<Item = &StreamInfo> {
    let is_pinned = move |info: &&StreamInfo| {
        info.purpose.evaluation().is_some_and(|it| it.judge == *pins.current().judge)
    };
    pins.catalog.evaluations(pins.id).filter(is_pinned)
}

/// Fails if the pinned judge has given a readable rating on any run of the task.
pub fn check_never_rated(evidence: &Evidence, pins: Pins) -> Result<(), Error> {
    for info in by_pinned_judge(pins) {
        if Evaluation::load(evidence, info.id)?.ok_or(Error::UnknownRules(info.id))?.has_rated() {
            return Err(Error::HasRated { judge: pins.current().judge.clone(), evaluation: info.id });
        }
    }
    Ok(())
}
