//! Finds the evaluation to go on with, or opens one, and sets up a sitting of it.

use scoreproof_ledger::catalog::{Catalog, StreamInfo};
use scoreproof_ledger::event::{
    CatalogEvent, Citation, Ending, EvaluationPurpose, JudgeEvent, Purpose, TextExtracted,
};
use scoreproof_ledger::task::{Call, JudgeSpec};
use scoreproof_ledger::{Event, Evidence, Ledger, StreamId, StreamWriter};
use scoreproof_rules::frozen::Frozen;
use scoreproof_rules::judge::pin::{Pin, Pins};
use scoreproof_rules::judge::{CallProgress, Evaluation, Requests, Terms, checks};
use scoreproof_rules::{Rules, Run};
use serde::Serialize;

use super::session::Session;
use super::{Client, Error, Options, Progress, execute, pdf, settings};

/// Judges `run` and returns the evaluation. It stays open, to be resumed, while any call lacks a valid reply.
pub fn evaluate(ledger: &Ledger, run: StreamId, options: &Options) -> Result<StreamId, Error> {
    evaluate_in(ledger, &ledger.evidence()?, run, options, &mut |_| {})
}

/// As [`evaluate`], with `evidence` already open. It must include `ledger`, and the run's seal.
pub fn evaluate_in(
    ledger: &Ledger,
    evidence: &Evidence,
    run: StreamId,
    options: &Options,
    watch: &mut dyn FnMut(Progress),
) -> Result<StreamId, Error> {
    let run = Run::load(evidence, run)?;
    let citation = run.citation().ok_or(Error::Unsealed(run.id()))?;
    run.frozen().ok_or(Error::NothingFrozen(run.id()))?;
    let pins = Pins::of(evidence.ledgers()[0].catalog(), &run);
    let pin = chosen_pin(evidence, &run, options)?;
    let latest: Vec<_> =
        pins.series(run.id(), pin).into_iter().filter_map(|mut series| series.pop()).collect();
    let is_open = latest.iter().any(|info| info.seal.is_none());
    if let Some(finished) = latest.first().filter(|info| info.is_complete() && !is_open && !options.again) {
        return Ok(finished.id);
    }
    let load = |id| Evaluation::load(evidence, id)?.ok_or(Error::UnknownRules(id));
    let fresh = Evaluation::new(&run.task, &run.purpose, Rules::LATEST, pin);
    let (writer, mut evaluation) = match latest.iter().find(|info| !info.is_complete()) {
        None => (None, fresh),
        Some(info) if info.seal.is_some() => (None, fresh.continuing(info.id, load(info.id)?)),
        Some(info) => match Evaluation::known_rules(info).ok_or(Error::UnknownRules(info.id))? {
            Rules::LATEST => (Some(ledger.resume_stream(info.id)?), load(info.id)?),
            // Its requests cannot be mended under its own rules, so a new evaluation takes over its answers.
            _ => match ledger.seal_abandoned(info.id)?.event {
                Event::Catalog(CatalogEvent::StreamSealed(it)) if it.ending == Ending::Complete => {
                    return Ok(info.id);
                }
                _ => (None, fresh.continuing(info.id, load(info.id)?)),
            },
        },
    };

    // Everything that can be known to fail does so here, before an evaluation is registered.
    let recorded = recorded_endpoint(evidence, pins, &run, pin, &evaluation)?;
    let base_url = options.base_url.clone().or(recorded.clone());
    let client = Client::new(pin.judge, &Options { base_url, ..options.clone() }, ledger)?;
    // What was learnt of one server says nothing of another.
    let learnt = evaluation.delivery.as_ref().filter(|_| client.configuration().endpoint == recorded);
    let delivery = client.delivery(pin, learnt, options)?;
    let (terms, mut frozen) = (evaluation.terms.clone(), Frozen::of(evidence, &run)?);
    evaluation.extracted.iter().for_each(|extracted| frozen.add_extracted(extracted));
    let texts = extract_pdfs(&mut frozen, &terms, options)?;
    frozen.wording()?;

    let mut writer = writer.map_or_else(|| open(ledger, pins, citation, pin), Ok)?;
    let id = writer.id();
    // Each result is durable before the next program starts, so none is run twice.
    for call in run.task.calls_of(run.stage()) {
        for execution in checks::pending(&frozen, &evaluation, terms.question(call))? {
            let executed = execute::run(&frozen, &execution, ledger, options)?;
            executed.blobs.iter().try_for_each(|blob| writer.blobs().put(blob).map(drop))?;
            evaluation.apply(evidence, &writer.append(executed.event)?)?;
        }
    }
    let session =
        Session { frozen: &frozen, terms: &terms, client: &client, writer, evaluation, options, watch };
    if let Some(finished) = session.run(delivery, texts)? {
        ledger.seal(finished)?;
    }
    Ok(id)
}

/// The judge that `options` name, or else the one that is pinned in the run's own ledger.
fn chosen_pin<'a>(evidence: &'a Evidence, run: &'a Run, options: &'a Options) -> Result<Pin<'a>, Error> {
    let pinned = Pins::of(evidence.stream(run.id())?.0.catalog(), run).current().judge;
    Ok(Pins::of(evidence.ledgers()[0].catalog(), run)
        .asking(options.judge.as_ref().unwrap_or(pinned), u64::MAX))
}

/// Where the evaluation sent its requests, or else the one that it takes over from.
/// A rubric that was meant for a local server must not go to the provider for want of an option.
fn recorded_endpoint(
    evidence: &Evidence,
    pins: Pins,
    run: &Run,
    pin: Pin,
    evaluation: &Evaluation,
) -> Result<Option<String>, Error> {
    if let Some(configured) = evaluation.configurations.last() {
        return Ok(configured.endpoint.clone());
    }
    let backend =
        |judge: &JudgeSpec| if let JudgeSpec::Model(backend, _) = judge { Some(*backend) } else { None };
    let is_amended = |info: &StreamInfo| {
        let amended = pins.catalog.superseded_by(info).map(|amendment| &amendment.body);
        amended.is_some_and(|it| it.judge == *pin.judge && backend(&it.replaces) == backend(pin.judge))
    };
    let earlier = pins
        .catalog
        .citing(run.id())
        .filter(|info| evaluation.continues.contains(&info.id) || is_amended(info));
    let mut endpoint = None;
    for info in earlier {
        for entry in evidence.entries(info.id)? {
            if let Event::Judge(JudgeEvent::JudgeConfigured(configured)) = entry.event {
                endpoint = configured.endpoint;
            }
        }
    }
    Ok(endpoint)
}

/// Of two processes that race, one opens the evaluation, and the other is told that it is busy.
fn open(ledger: &Ledger, seen: Pins, run: Citation, pin: Pin) -> Result<StreamWriter, Error> {
    let purpose = EvaluationPurpose { run, judge: pin.judge.clone(), rules: Rules::LATEST.number() };
    let unless_overtaken = |catalog: &Catalog| {
        let is_new = |info: &&StreamInfo| seen.catalog.stream(info.id).is_none();
        let by_this_judge =
            |info: &&StreamInfo| info.purpose.evaluation().is_some_and(|it| it.judge == *pin.judge);
        if let Some(rival) = catalog.citing(run.stream).filter(is_new).find(by_this_judge) {
            return Err(scoreproof_ledger::Error::StreamBusy(rival.id));
        }
        let unchanged = catalog.amendments(seen.id).len() == seen.catalog.amendments(seen.id).len();
        Ok(unchanged.then_some(Purpose::Evaluation(purpose)))
    };
    ledger.open_stream_if(unless_overtaken)?.ok_or(Error::Amendment("the task's judge was amended just now"))
}

/// Reads each PDF that a call expects and that has no text yet. Returns what is to be recorded.
fn extract_pdfs(
    frozen: &mut Frozen,
    terms: &Terms,
    options: &Options,
) -> Result<Vec<(TextExtracted, String)>, Error> {
    let run = frozen.run;
    let wanted = run.task.calls_of(run.stage()).flat_map(|call| Requests::pdfs(frozen, terms.question(call)));
    let wanted: std::collections::BTreeSet<&str> = wanted.map(|(path, _)| path).collect();
    let mut texts = Vec::new();
    for (path, file) in wanted
        .into_iter()
        .filter_map(|path| Some((path, frozen.file(path).filter(|file| file.extracted.is_none())?)))
    {
        let pages =
            frozen.bytes(file)?.ok().map(|bytes| pdf::pages(&options.binary, bytes)).transpose()?.flatten();
        texts.push(pdf::record(path, pages));
    }
    texts.iter().for_each(|(extracted, _)| frozen.add_extracted(extracted));
    Ok(texts)
}

#[derive(Debug, Serialize)]
pub struct PlannedCall {
    pub call: String,
    pub items: usize,
    pub parts: Vec<String>,
    /// The size of its first request.
    pub bytes: usize,
}

/// The calls that judging `run` would make. Nothing is sent or recorded.
pub fn dry_run(
    evidence: &Evidence,
    run: StreamId,
    options: &Options,
) -> Result<(JudgeSpec, Vec<PlannedCall>), Error> {
    let run = Run::load(evidence, run)?;
    run.citation().ok_or(Error::Unsealed(run.id()))?;
    let pin = chosen_pin(evidence, &run, options)?;
    let mut evaluation = Evaluation::new(&run.task, &run.purpose, Rules::LATEST, pin);
    evaluation.delivery =
        settings::delivery(pin, None, options.base_url.as_deref().unwrap_or_default(), options)?;
    let mut frozen = Frozen::of(evidence, &run)?;
    for (_, text) in extract_pdfs(&mut frozen, &evaluation.terms, options)? {
        frozen.hold_text(text);
    }
    let plan = |call: &Call| {
        let request = Requests::new(&frozen, evaluation.terms.question(call), evaluation.pdf())?;
        let request = request.next(&CallProgress::default(), evaluation.wire(call))?;
        let parts = request.event.parts.into_iter().map(|part| part.name).collect();
        Ok(PlannedCall { call: call.id.clone(), items: call.items.len(), parts, bytes: request.body.len() })
    };
    let calls = run.task.calls_of(run.stage()).map(plan).collect::<Result<_, Error>>()?;
    Ok((pin.judge.clone(), calls))
}
