//! Conversations with models: those of a run's judges, and those of a wrapped run.

use std::collections::BTreeSet;

use rayon::prelude::*;
use scoreproof_ledger::{Evidence, Result};
use scoreproof_replay::conversation::{Conversation, Turn};
use scoreproof_replay::external::Reply;
use scoreproof_replay::words::shortened;
use scoreproof_rules::Scorecard;
use scoreproof_rules::external::{Assessment, Wrapped};
use scoreproof_rules::score::citing;
use serde_json::json;

use crate::Chunk;
use crate::contents::Content;
use crate::stream::Limits;

/// Of one turn. Its bytes hold the rest.
const TURN_BYTES: usize = 256 << 10;
const CALLS_AT_ONCE: usize = 64;

pub(crate) struct Calls {
    pub chunk: Chunk,
    /// What was asked, in words.
    pub words: Vec<Content>,
    /// What was sent and received.
    pub bytes: Vec<Content>,
}

/// The evaluation that gives the score comes first.
pub(crate) fn of_judges(evidence: &Evidence, card: &Scorecard, limits: Limits) -> Result<Calls> {
    let mut streams = citing(evidence, card.run)?;
    streams.retain(|(ledger, info)| ledger.includes(info.id));
    streams.sort_by_key(|(_, info)| Some(info.id) != card.evaluation);
    let (mut evaluations, mut words, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
    let mut room = limits.text_bytes as usize;
    for (ledger, info) in streams {
        let Some(purpose) = info.purpose.evaluation() else { continue };
        let (mut calls, problem) = match Conversation::all(evidence, info.id) {
            Ok(calls) => (calls, None),
            Err(error) => (Vec::new(), Some(error.to_string())),
        };
        for turn in calls.iter_mut().flat_map(|call| &mut call.turns) {
            words.extend(turn.words());
            if let Turn::Reply(reply) = turn {
                reply.text = shortened(std::mem::take(&mut reply.text), TURN_BYTES.min(room));
                room = room.saturating_sub(reply.text.len());
            }
            // A request's bytes repeat its words, so they are the first to be left out.
            bytes.extend(turn.bytes().map(|blob| (matches!(turn, Turn::Request { .. }), blob)));
        }
        let standing = match card.other_evaluations.contains(&info.id) {
            true => "second opinion",
            false if Some(info.id) == card.evaluation => "official",
            false => "continued",
        };
        evaluations.push(json!({
            "id": info.id.short(),
            "judge": purpose.judge.to_string(),
            "signer": ledger.catalog().origin(),
            "standing": standing,
            "calls": calls,
            "problem": problem,
        }));
    }
    bytes.sort_by_key(|(is_request, _)| *is_request);
    let mut withheld = BTreeSet::new();
    let [words, bytes] = [words, bytes.into_iter().map(|(_, blob)| blob).collect()].map(|blobs| {
        let held = |blob| Content::blob(evidence, blob).or_else(|| withheld.replace(blob).and(None));
        Vec::from_iter(blobs.into_iter().filter_map(held))
    });
    let data = json!({ "evaluations": evaluations, "withheld": withheld });
    Ok(Calls { chunk: Chunk::of(format!("calls-{}", card.run.short()), &data), words, bytes })
}

/// Where not all fit, the judge's calls are kept first.
pub(crate) fn of_wrapped(
    evidence: &Evidence,
    wrapped: &Wrapped,
    assessment: &Assessment,
    limits: Limits,
) -> Calls {
    let rated =
        assessment.ratings.iter().flatten().flat_map(|ratings| &ratings.each).map(|rating| rating.call);
    let (rated, mut places) = (BTreeSet::from_iter(rated), Vec::from_iter(0..wrapped.calls.len()));
    places.sort_by_key(|place| !rated.contains(place));
    places.truncate(limits.calls);
    let (mut replies, mut room) = (Vec::new(), limits.text_bytes as usize);
    for batch in places.chunks(CALLS_AT_ONCE) {
        let read = |&place| Reply::all(evidence, wrapped, assessment, place).unwrap_or_default();
        for mut reply in batch.par_iter().flat_map_iter(read).collect::<Vec<_>>() {
            for text in reply.asked.iter_mut().flatten().map(|turn| &mut turn.text).chain([&mut reply.said]) {
                *text = shortened(std::mem::take(text), TURN_BYTES);
                room = room.saturating_sub(text.len());
            }
            replies.extend((room > 0).then_some(reply));
        }
        if room == 0 {
            break;
        }
    }
    replies.sort_by_key(|reply| reply.call);
    let data = json!({
        "omitted": wrapped.calls.len().saturating_sub(replies.chunk_by(|a, b| a.call == b.call).count()),
        "verdicts": Vec::from_iter(replies.iter().map(Reply::verdict)),
        "replies": replies,
    });
    Calls {
        chunk: Chunk::of(format!("calls-{}", wrapped.info.id.short()), &data),
        words: Vec::new(),
        bytes: replies.iter().filter_map(|reply| Content::blob(evidence, reply.bytes?)).collect(),
    }
}
