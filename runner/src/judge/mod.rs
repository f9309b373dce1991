//! Judges a frozen run: sends what `replay` builds, and records everything that comes back.
//!
//! A request is durable before it is sent, and a reply before it is used. So an evaluation that is
//! interrupted anywhere resumes from its stream, and never pays twice for a finished call.

mod claude_code;
mod client;
mod execute;
mod http;
pub mod pdf;
pub mod review;
mod session;

use std::path::PathBuf;

pub use client::{Client, Received};
use scoreproof_ledger::event::{EvaluationPurpose, Purpose, TextExtracted};
use scoreproof_ledger::task::{Call, JudgeSpec};
use scoreproof_ledger::{Evidence, Ledger, StreamId};
use scoreproof_rules::Run;
use scoreproof_rules::frozen::Frozen;
use scoreproof_rules::judge::answer::Question;
use scoreproof_rules::judge::{CallProgress, Evaluation, Failure, RULES_VERSION, Requests, checks};
use serde::Serialize;

use crate::sandbox;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Ledger(#[from] scoreproof_ledger::Error),
    #[error(transparent)]
    Sandbox(#[from] sandbox::Error),
    #[error("run {} is not sealed", .0.short())]
    Unsealed(StreamId),
    #[error("run {} was interrupted before anything was frozen", .0.short())]
    NothingFrozen(StreamId),
    #[error("{0} is not set")]
    NoKey(&'static str),
    #[error("{0} holds characters that no key has")]
    BadKey(&'static str),
    #[error("the base URL {0}")]
    BadEndpoint(&'static str),
    #[error("cannot set up an HTTP client: {0}")]
    Http(String),
    #[error("`claude` is not on PATH")]
    NoClaudeCode,
    #[error("evaluation {} follows rules version {rules}, which this release does not know", evaluation.short())]
    UnknownRules { evaluation: StreamId, rules: u32 },
    #[error("{0}")]
    Review(String),
}

#[derive(Clone, Debug)]
pub struct Options {
    /// The task's pinned judge if `None`.
    pub judge: Option<JudgeSpec>,
    /// If `None`: the one on record when resuming, else the provider's variable, else the provider.
    pub base_url: Option<String>,
    /// For each call, each time that it is taken up.
    pub max_resends: u32,
    /// Start another evaluation even though this judge has finished one.
    pub again: bool,
    /// Run a judge's command-line client, and checks that execute the submission, under file isolation.
    pub isolate: bool,
    /// The `scoreproof` binary, which supervises clients and reads PDFs.
    pub binary: PathBuf,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            judge: None,
            base_url: None,
            max_resends: 3,
            again: false,
            isolate: true,
            binary: sandbox::own_binary(),
        }
    }
}

/// What is happening, for whoever watches.
pub enum Progress<'a> {
    Sending { call: &'a Call, progress: &'a CallProgress },
    Failed { call: &'a Call, failure: &'a Failure },
    Waiting(std::time::Duration),
}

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
    let judge = options.judge.clone().unwrap_or_else(|| run.task.judge.clone());
    let by_this_judge =
        |purpose: &Purpose| purpose.evaluation().is_some_and(|purpose| purpose.judge == judge);
    let earlier: Vec<_> = evidence.ledgers()[0]
        .catalog()
        .citing(run.id())
        .filter(|info| by_this_judge(&info.purpose))
        .collect();
    let open = earlier.iter().find(|info| info.seal.is_none());
    if let Some(finished) = earlier.first().filter(|_| open.is_none() && !options.again) {
        return Ok(finished.id);
    }

    let mut frozen = Frozen::of(evidence, &run)?;
    let (writer, mut evaluation) = match open {
        Some(info) => {
            let rules = info.purpose.evaluation().map_or(RULES_VERSION, |purpose| purpose.rules);
            if rules != RULES_VERSION {
                return Err(Error::UnknownRules { evaluation: info.id, rules });
            }
            (Some(ledger.resume_stream(info.id)?), Evaluation::load(evidence, &run, info.id)?)
        }
        None => (None, Evaluation::new(&run, judge.clone())),
    };
    // Everything that can be known to fail does so here, before an evaluation is registered.
    let recorded = evaluation.configurations.last().and_then(|configured| configured.endpoint.clone());
    let client = Client::new(
        &judge,
        &Options { base_url: options.base_url.clone().or(recorded), ..options.clone() },
        ledger,
    )?;
    evaluation.extracted.iter().for_each(|extracted| frozen.add_extracted(extracted));
    let texts = extract_pdfs(&mut frozen, &judge, options)?;
    frozen.wording()?;

    let mut writer = match writer {
        Some(writer) => writer,
        None => {
            let purpose = EvaluationPurpose { run: citation, judge: judge.clone(), rules: RULES_VERSION };
            // Of two processes that race, one opens the evaluation, and the other is told that it is busy.
            let first = |catalog: &scoreproof_ledger::catalog::Catalog| {
                let rival =
                    catalog.citing(run.id()).filter(|info| by_this_judge(&info.purpose)).nth(earlier.len());
                rival.map_or(Ok(Some(Purpose::Evaluation(purpose))), |rival| {
                    Err(scoreproof_ledger::Error::StreamBusy(rival.id))
                })
            };
            ledger.open_stream_if(first)?.expect("the check above never declines")
        }
    };
    let id = writer.id();
    // Each result is durable before the next program starts, so none is run twice.
    for call in run.task.calls_of(run.stage()) {
        for execution in checks::pending(&frozen, &evaluation, question(&run, call, &judge))? {
            let executed = execute::run(&frozen, &execution, ledger, options)?;
            executed.blobs.iter().try_for_each(|blob| writer.blobs().put(blob).map(drop))?;
            evaluation.apply(evidence, &writer.append(executed.event)?)?;
        }
    }
    let session = session::Session {
        frozen: &frozen,
        judge: &judge,
        client: &client,
        writer,
        evaluation,
        options,
        watch,
    };
    if let Some(finished) = session.run(texts)? {
        ledger.seal(finished)?;
    }
    Ok(id)
}

fn question<'a>(run: &'a Run, call: &'a Call, judge: &'a JudgeSpec) -> Question<'a> {
    Question::new(&run.task, call, run.purpose.mode, judge)
}

/// Reads each PDF that a call expects and that has no text yet. Returns what is to be recorded.
fn extract_pdfs(
    frozen: &mut Frozen,
    judge: &JudgeSpec,
    options: &Options,
) -> Result<Vec<(TextExtracted, String)>, Error> {
    let run = frozen.run;
    let wanted =
        run.task.calls_of(run.stage()).flat_map(|call| Requests::pdfs(frozen, question(run, call, judge)));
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
    let judge = options.judge.clone().unwrap_or_else(|| run.task.judge.clone());
    let mut frozen = Frozen::of(evidence, &run)?;
    for (_, text) in extract_pdfs(&mut frozen, &judge, options)? {
        frozen.hold_text(text);
    }
    let plan = |call: &Call| {
        let request = Requests::new(&frozen, question(&run, call, &judge))?.next(&CallProgress::default())?;
        let parts = request.event.parts.into_iter().map(|part| part.name).collect();
        Ok(PlannedCall { call: call.id.clone(), items: call.items.len(), parts, bytes: request.body.len() })
    };
    let calls = run.task.calls_of(run.stage()).map(plan).collect::<Result<_, Error>>()?;
    Ok((judge, calls))
}
