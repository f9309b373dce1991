//! What to do about a failed request: send it again, deliver it otherwise, or stop and say why.
//!
//! Providers share no error codes, so their words are read. No score rests on that: a wrong guess
//! costs a refused request, and every change is on record.

use std::time::Duration;

use scoreproof_ledger::event::{Api, Delivery, Enforcement};
use scoreproof_ledger::task::{Backend, PdfHandling};
use scoreproof_rules::judge::FailureKind;
use scoreproof_rules::judge::wire::Reply;
use serde::Serialize;

use super::settings::{USUAL_OUTPUT_TOKENS, changed_delivery};
use super::{Options, Received};

const MOST_OUTPUT_TOKENS: u32 = 128_000;
const LEAST_OUTPUT_TOKENS: u32 = 2_000;

/// Why a call was given up. Only [`Self::may_pass`] ones can be cured by sending it again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case", tag = "kind", content = "name")]
pub enum Obstacle {
    /// A server's fault, or a bad sample.
    Chance,
    /// Every resend's answer was in another form than the one asked for.
    Form,
    RateLimit,
    Unreachable,
    /// The server has no such route.
    Address,
    Key,
    Workspace,
    Credit,
    UnknownModel,
    OtherModel(String),
    /// Its replies do not say which model answered.
    NamelessModel,
    /// The effort or the temperature.
    Setting,
    Tools,
    Context,
    OutputCap,
    Topic(String),
    /// The server refuses the request, for a reason that is not known here.
    Refused,
}

impl Obstacle {
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Chance | Self::Form | Self::RateLimit | Self::Unreachable)
    }

    /// Whether a call with another rubric and other files could fare better.
    pub(crate) fn is_of_one_call(&self) -> bool {
        matches!(
            self,
            Self::Chance | Self::Form | Self::Context | Self::OutputCap | Self::Topic(_) | Self::Refused
        )
    }
}

pub(super) enum Remedy {
    Resend(Duration),
    /// With the reason, for the record.
    Deliver(Delivery, &'static str),
    Stop(Obstacle),
}

/// A request that failed.
pub(super) struct Failed<'a> {
    pub kind: FailureKind,
    pub delivery: &'a Delivery,
    /// `None` if nothing came back.
    pub answer: Option<&'a (Received, Reply)>,
    pub has_pdf: bool,
    pub has_ratings: bool,
    /// The next request has the schema in place of the tools, so it is no resend.
    pub schema_is_next: bool,
}

/// One call's tries in one sitting.
pub(super) struct Attempts<'a> {
    backend: Backend,
    options: &'a Options,
    resends: u32,
    refusals: u32,
    tried: Vec<Delivery>,
    other_model: Option<String>,
}

impl<'a> Attempts<'a> {
    pub fn new(backend: Backend, options: &'a Options) -> Self {
        Self { backend, options, resends: 0, refusals: 0, tried: Vec::new(), other_model: None }
    }

    pub fn after(&mut self, failed: &Failed) -> Remedy {
        let (obstacle, mended) = diagnose(failed);
        self.refusals += u32::from(failed.kind == FailureKind::Refusal);
        self.tried.push(failed.delivery.clone());
        // What the operator chose stands. Only a lower cap may be gone back to, so this never circles.
        let mended = mended.and_then(|(delivery, reason)| {
            let delivery = changed_delivery(self.backend, delivery, &self.options.delivery).ok()?;
            let lowers = obstacle == Obstacle::OutputCap && failed.kind == FailureKind::ProviderError;
            let is_new = delivery != *failed.delivery && (lowers || !self.tried.contains(&delivery));
            is_new.then_some(Remedy::Deliver(delivery, reason))
        });
        if let Some(remedy) = mended {
            return remedy;
        }
        if failed.schema_is_next {
            return Remedy::Resend(Duration::ZERO);
        }
        let may_pass = match &obstacle {
            // Once may be a provider's fallback. Twice, it is what this server calls its model.
            Obstacle::OtherModel(name) => self.other_model.replace(name.clone()).as_ref() != Some(name),
            // The next sample may be shorter.
            Obstacle::OutputCap | Obstacle::Context => failed.kind == FailureKind::CutOff,
            other => other.may_pass(),
        };
        let received = failed.answer.map(|(received, _)| received);
        match Received::pause(received, failed.kind, self.resends) {
            Some(pause) if may_pass && self.resends < self.options.max_resends => {
                self.resends += 1;
                Remedy::Resend(pause)
            }
            None if may_pass && received.is_some_and(|it| it.retry_after.is_some()) => {
                Remedy::Stop(Obstacle::RateLimit)
            }
            _ if obstacle == Obstacle::Chance && self.refusals > 1 => {
                Remedy::Stop(Obstacle::Topic("no reason given".into()))
            }
            _ if failed.kind == FailureKind::Malformed => Remedy::Stop(Obstacle::Form),
            _ => Remedy::Stop(obstacle),
        }
    }
}

type Diagnosis = (Obstacle, Option<(Delivery, &'static str)>);

fn diagnose(failed: &Failed) -> Diagnosis {
    let Some((received, reply)) = failed.answer else { return (Obstacle::Unreachable, None) };
    let obstacle = match (failed.kind, &reply.refused_topic, &reply.model) {
        (FailureKind::ProviderError, ..) => return of_error(failed, received, reply),
        // A web page, such as a proxy's login.
        (FailureKind::CutOff, ..) if received.reply.trim_ascii_start().starts_with(b"<") => Obstacle::Address,
        (FailureKind::CutOff, ..) if reply.out_of_tokens => return of_cut_off(failed, reply),
        (FailureKind::PromptCut, ..) => Obstacle::Context,
        (FailureKind::Refusal, Some(topic), _) => Obstacle::Topic(topic.clone()),
        (FailureKind::OtherModel, _, Some(model)) => Obstacle::OtherModel(model.clone()),
        (FailureKind::OtherModel, _, None) => Obstacle::NamelessModel,
        _ => Obstacle::Chance,
    };
    (obstacle, None)
}

fn of_cut_off(failed: &Failed, reply: &Reply) -> Diagnosis {
    let written = reply.usage.map_or(u64::MAX, |usage| usage.output_tokens);
    let at_cap = |cap: &u32| *cap < USUAL_OUTPUT_TOKENS || written >= u64::from(*cap) / 10 * 9;
    let Some(cap) = failed.delivery.max_output_tokens.filter(at_cap) else {
        return (Obstacle::Context, None);
    };
    let raised = cap.saturating_mul(2).clamp(USUAL_OUTPUT_TOKENS, MOST_OUTPUT_TOKENS).max(cap);
    let delivery = Delivery { max_output_tokens: Some(raised), ..failed.delivery.clone() };
    // Once ratings can be read, whether to ask again in another way is for the operator to say.
    (
        Obstacle::OutputCap,
        (!failed.has_ratings).then_some((delivery, "the reply was cut off before any rating")),
    )
}

fn of_error(failed: &Failed, received: &Received, reply: &Reply) -> Diagnosis {
    let (old, status) = (failed.delivery, received.status);
    let error = reply.error.as_deref().unwrap_or_default().to_ascii_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| error.contains(word));
    let mend = |obstacle, reason, change: &dyn Fn(&mut Delivery)| {
        let mut delivery = old.clone();
        change(&mut delivery);
        (obstacle, Some((delivery, reason)))
    };
    // A refusal can also come inside a stream, from a client, or as llama.cpp's 500.
    let is_refusal = received.is_hopeless()
        || says(&["invalid_request", "api error: 400", "unsupported", "not supported", "requires --"]);
    let obstacle = match status {
        _ if status == 402 || says(&["insufficient_quota", "credit balance", "spend_limit"]) => {
            Obstacle::Credit
        }
        _ if is_refusal && says(&["anthropic-workspace-id"]) => Obstacle::Workspace,
        _ if matches!(status, 401 | 403) || says(&["api key not valid", "api error: 401"]) => Obstacle::Key,
        429 => Obstacle::RateLimit,
        _ if !is_refusal || received.should_retry == Some(true) => Obstacle::Chance,
        _ if old.api == Api::Chat && says(&["/v1/responses"]) => {
            return mend(Obstacle::Tools, "the model takes tools only there", &|new| {
                new.api = Api::Responses
            });
        }
        _ if says(&["model", "deployment"])
            && says(&["not found", "not_found", "not exist", "not a valid"]) =>
        {
            Obstacle::UnknownModel
        }
        404 | 405 | 501 if old.api == Api::Responses => {
            return mend(Obstacle::Address, "the server has no Responses API", &|new| new.api = Api::Chat);
        }
        300..=399 | 404 | 405 if !says(&["tool"]) => Obstacle::Address,
        _ if says(&["schema", "grammar", "response_format", "output_config.format", "structured output"]) => {
            let looser = if old.schema == Enforcement::Full { Enforcement::Shape } else { Enforcement::Off };
            return mend(Obstacle::Refused, "the server refused the schema", &|new| new.schema = looser);
        }
        _ if says(&["cache_control"]) => {
            return mend(Obstacle::Refused, "the server refused the cache marks", &|new| new.cache = false);
        }
        _ if says(&[
            "max_tokens",
            "_output_tokens",
            "_completion_tokens",
            "output tokens",
            "in the output",
            "in the completion",
        ]) && let Some(cap) = old.max_output_tokens =>
        {
            let optional = matches!(old.api, Api::Chat | Api::Responses);
            let lower = (!optional).then_some((cap / 2).max(LEAST_OUTPUT_TOKENS).min(cap));
            return mend(Obstacle::OutputCap, "the server refused the output cap", &|new| {
                new.max_output_tokens = lower
            });
        }
        _ if failed.has_pdf
            && (status == 413
                || says(&["pdf", "document", "file", "content", "part type", "message format", "media"])) =>
        {
            return mend(Obstacle::Refused, "the server refused the PDF", &|new| new.pdf = PdfHandling::Text);
        }
        _ if status == 413 || says(&["context", "too long", "token count", "tokens exceed"]) => {
            Obstacle::Context
        }
        _ if says(&["temperature", "effort"]) => Obstacle::Setting,
        _ if says(&["tool"]) => Obstacle::Tools,
        _ => Obstacle::Refused,
    };
    (obstacle, None)
}
