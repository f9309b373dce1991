//! Ties the model calls in result files to those that the gateway recorded.

use std::collections::{BTreeMap, VecDeque};
use std::sync::LazyLock;

use rayon::prelude::*;
use regex_lite::Regex;
use scoreproof_ledger::{BlobId, Error, Evidence, Result};
use serde::Serialize;

use crate::gateway::{Call, Reading, text};
use crate::words::count;

/// A model call, as a result file has it.
pub struct LoggedCall {
    /// Such as `sample 3 epoch 1`.
    pub place: String,
    pub model: Option<String>,
    /// The last thing that the user said.
    pub prompt: String,
    /// `None` where it asked for a likelihood, not for text.
    pub reply: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Tie {
    pub same: usize,
    /// Likelihoods, which are only counted.
    pub counted: usize,
    pub only_in_files: usize,
    pub only_recorded: usize,
    /// Where a file gives another reply to a recorded request.
    pub differing: Vec<String>,
}

struct Recorded<'a> {
    call: &'a Call,
    /// `None` where the request is withheld.
    prompt: Option<BlobId>,
    reply: String,
}

/// Tools trim and join text in their own ways, and set a model's thoughts and calls to tools apart.
fn bare(text: &str) -> String {
    static APART: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)<think[^>]*>.*?</think>|<tool_call>.*?</tool_call>").expect("the pattern is valid")
    });
    let text = if text.contains("</t") { APART.replace_all(text, "") } else { text.into() };
    text.rsplit("</think>").next().unwrap_or_default().split_whitespace().collect()
}

/// Whether leaving characters out of `whole` gives `part`.
fn is_within(part: &str, whole: &str) -> bool {
    let mut rest = whole.chars();
    part.chars().all(|character| rest.any(|other| other == character))
}

fn key(text: &str) -> BlobId {
    BlobId::of(bare(text).as_bytes())
}

fn recorded<'a>(evidence: &Evidence, call: &'a Call) -> Result<Vec<Recorded<'a>>> {
    let body = match call.body(evidence) {
        Err(Error::MissingBlob(_)) => serde_json::Value::Null,
        body => body?,
    };
    let (mut turns, mut said) = (text::asked(&body), call.said(evidence)?);
    if let (Some(reply), [text]) = (call.reply(), &mut said[..])
        && text.is_empty()
    {
        *text = text::refusal(&evidence.blob_within(reply, Reading::MAX_BYTES)?);
    }
    turns.retain(|turn| turn.role == "user");
    let is_batch = body["prompt"].is_array() && turns.len() == said.len();
    let prompt = |choice| {
        if is_batch { turns.get(choice) } else { turns.last() }.map(|turn: &text::Turn| key(&turn.text))
    };
    Ok(said
        .iter()
        .enumerate()
        .map(|(choice, reply)| Recorded { call, prompt: prompt(choice), reply: bare(reply) })
        .collect())
}

/// Takes out of both lists the pairs that share a key, and returns them.
fn pair_off<'a, 'b, Key: Ord>(
    logged: &mut Vec<&'a LoggedCall>,
    recorded: &mut Vec<Recorded<'b>>,
    own: impl Fn(&LoggedCall) -> Option<Key>,
    theirs: impl Fn(&Recorded) -> Key,
) -> Vec<(&'a LoggedCall, Recorded<'b>)> {
    let (mut open, mut pairs) = (BTreeMap::<Key, VecDeque<Recorded>>::new(), Vec::new());
    recorded.drain(..).for_each(|call| open.entry(theirs(&call)).or_default().push_back(call));
    logged.retain(|&call| {
        let partner = own(call).and_then(|key| open.get_mut(&key)?.pop_front());
        partner.map(|partner| pairs.push((call, partner))).is_none()
    });
    recorded.extend(open.into_values().flatten());
    pairs
}

impl Tie {
    pub(super) fn of(evidence: &Evidence, calls: &[Call], mut logged: Vec<&LoggedCall>) -> Result<Self> {
        let generating = calls.par_iter().filter(|call| !call.request.path.contains("/embeddings"));
        let all: Vec<_> = generating.map(|call| recorded(evidence, call)).collect::<Result<_>>()?;
        let (mut open, mut tie) = (Vec::from_iter(all.into_iter().flatten()), Self::default());
        let reply = |call: &LoggedCall| call.reply.as_deref().map(bare);
        let both = |call: &LoggedCall| Some((Some(key(&call.prompt)), reply(call)?));
        tie.same = pair_off(&mut logged, &mut open, both, |call| (call.prompt, call.reply.clone())).len();
        let prompt = |call: &LoggedCall| call.reply.is_some().then(|| Some(key(&call.prompt)));
        for (call, partner) in pair_off(&mut logged, &mut open, prompt, |call| call.prompt) {
            let own = reply(call).unwrap_or_default();
            let is_same_model = call.model.as_ref().is_none_or(|model| partner.call.is_to(model));
            match own.as_str() {
                // A call to a tool has no text of its own.
                "" if partner.reply.starts_with('{') => tie.same += 1,
                // A tool may take parts out of a reply, or join several, so that is no proof.
                _ if !is_same_model || is_within(&own, &partner.reply) || own.contains(&partner.reply) => {
                    (tie.only_in_files, tie.only_recorded) = (tie.only_in_files + 1, tie.only_recorded + 1);
                }
                _ => tie
                    .differing
                    .push(format!("{}, against call {}", call.place, partner.call.request.exchange)),
            }
        }
        tie.same += pair_off(&mut logged, &mut open, reply, |call| call.reply.clone()).len();
        tie.counted =
            pair_off(&mut logged, &mut open, |call| call.reply.is_none().then_some(()), |_| ()).len();
        (tie.only_in_files, tie.only_recorded) =
            (tie.only_in_files + logged.len(), tie.only_recorded + open.len());
        Ok(tie)
    }

    /// What only one side has.
    pub fn gaps(&self) -> Vec<String> {
        let gaps = [
            (self.only_recorded, "recorded, but in no result file"),
            (self.only_in_files, "in the result files, but not recorded"),
        ];
        gaps.iter()
            .filter(|(calls, _)| *calls > 0)
            .map(|(calls, what)| format!("{} {what}", count(*calls, "call")))
            .collect()
    }

    /// Where each side has calls that the other lacks, a reply may have been changed.
    pub fn doubt(&self) -> Option<String> {
        let calls = self.only_in_files.min(self.only_recorded);
        (calls > 0).then(|| {
            format!(
                "its result files and the recording each have {} that the other lacks",
                count(calls, "reply")
            )
        })
    }

    pub fn contradiction(&self) -> Option<String> {
        let (first, replies) = (self.differing.first()?, count(self.differing.len(), "reply"));
        Some(format!("its result files differ from the recording in {replies}, the first in {first}"))
    }
}
