//! Judges a frozen run: sends what `rules` builds, and records everything that comes back.
//!
//! A request is durable before it is sent, and a reply before it is used. So an evaluation that is
//! interrupted anywhere resumes from its stream, and never pays twice for a finished call.

pub mod amend;
mod caller;
mod claude_code;
mod client;
mod credentials;
mod drafter;
pub mod embeddings;
mod evaluate;
mod execute;
mod http;
pub mod pdf;
pub mod probe;
mod remedy;
pub mod review;
mod session;
mod settings;

use std::path::PathBuf;

use caller::Caller;
pub(crate) use client::{Client, Received};
pub use drafter::Drafter;
pub use evaluate::{PlannedCall, dry_run, evaluate, evaluate_in};
pub use remedy::Obstacle;
use scoreproof_ledger::StreamId;
use scoreproof_ledger::event::Delivery;
use scoreproof_ledger::task::{Call, JudgeSpec};
use scoreproof_rules::judge::{CallProgress, Failure};
pub use settings::Change;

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
    #[error("line {line} of {variable} is not `Name: value`")]
    BadHeader { variable: &'static str, line: usize },
    #[error("{0}")]
    Setting(String),
    #[error("evaluation {} follows rules that this release does not know", .0.short())]
    UnknownRules(StreamId),
    #[error("this release does not know the judge {0:.200}")]
    UnknownJudge(JudgeSpec),
    #[error("`checks` is not a model, so there is none to ask")]
    NoModel,
    #[error("step {step} got no usable reply: {reason}")]
    NoReply { step: String, reason: String, obstacle: Obstacle },
    #[error("{judge} gave a readable rating in evaluation {}, so it cannot be amended", evaluation.short())]
    HasRated { judge: JudgeSpec, evaluation: StreamId },
    #[error("{0}")]
    Amendment(&'static str),
    #[error("{0}")]
    Review(String),
}

#[derive(Clone, Debug)]
pub struct Options {
    /// The task's pinned judge if `None`.
    pub judge: Option<JudgeSpec>,
    /// If `None`: the one on record when resuming, else the provider's variable, else the provider.
    pub base_url: Option<String>,
    /// Changes to the delivery on record, or else to the usual one. They are never overruled.
    pub delivery: Vec<Change>,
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
            delivery: Vec::new(),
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
    Redelivering { before: &'a Delivery, after: &'a Delivery, reason: &'a str },
    GaveUp { call: &'a Call, progress: &'a CallProgress, obstacle: Obstacle },
}
