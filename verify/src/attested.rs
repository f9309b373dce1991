//! A second party's word on replies: the calls in an operator's record, against those that the party's gateway passed.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::{JudgeEvent, Purpose};
use scoreproof_ledger::tlog::Policy;
use scoreproof_ledger::{BlobId, Event, Evidence, Reader, Result, StreamId};
use scoreproof_rules::gateway::Call;
use scoreproof_rules::words::count;
use serde::Serialize;

use crate::integrity::Intact;
use crate::report::Report;
use crate::{Level, Problem};

/// How many calls that were left out a note names.
const NAMED: usize = 10;

/// What one party's gateway saw of one run's calls.
#[derive(Clone, Debug, Serialize)]
pub struct Attestation {
    /// The origin of the party's ledger.
    pub by: String,
    /// The replies that the run rests on.
    pub replies: usize,
    /// Those that the party passed on, in answer to the same request.
    pub matched: usize,
    /// Calls in the same recordings of the party's that no record here has.
    pub left_out: usize,
    pub upstreams: BTreeSet<String>,
}

impl Attestation {
    pub(crate) fn in_words(&self) -> Vec<String> {
        let hosts =
            Vec::from_iter(self.upstreams.iter().map(|url| url.split('/').nth(2).unwrap_or(url))).join(", ");
        let what = match self.matched == self.replies {
            true => format!("attested by {}, who called {hosts}", self.by),
            false => {
                format!("only {} of {} confirmed by {}", self.matched, count(self.replies, "reply"), self.by)
            }
        };
        let left_out = (self.left_out > 0)
            .then(|| format!("{} that {} passed left out", count(self.left_out, "call"), self.by));
        [what].into_iter().chain(left_out).collect()
    }
}

/// A reply in an operator's record.
struct Own {
    /// `None` where the request is withheld.
    request: Option<BlobId>,
    reply: BlobId,
}

/// The replies of a wrapped run, or of an evaluation's model. A wrapped run with a rule rests on its judge's.
fn replies(evidence: &Evidence, info: &StreamInfo) -> Result<Vec<(Own, bool)>> {
    let entries = evidence.entries(info.id)?;
    let judge = info.purpose.wrap().and_then(|wrap| wrap.rule.as_ref()).map(|rule| &rule.judge_model);
    let wrapped = Call::all(&entries).into_iter().filter_map(|call| {
        let request = evidence.request_body(&call.request).ok().map(|body| BlobId::of(&body));
        Some((Own { request, reply: call.reply()? }, judge.is_none_or(|judge| call.is_to(judge))))
    });
    let mut bodies = BTreeMap::new();
    let judged = entries.iter().filter_map(|entry| match &entry.event {
        Event::Judge(JudgeEvent::JudgeRequested(request)) => bodies.insert(entry.id, request.body).and(None),
        Event::Judge(JudgeEvent::JudgeResponded(response)) if response.status == 200 => {
            let reply = response.received.unwrap_or(response.reply);
            Some((Own { request: bodies.get(&response.request).copied(), reply }, true))
        }
        _ => None,
    });
    Ok(wrapped.chain(judged).collect())
}

/// By wrapped run or evaluation.
pub(crate) fn check(
    intact: &Intact,
    policy: Option<&Policy>,
    report: &Report,
) -> BTreeMap<StreamId, Vec<Attestation>> {
    let (evidence, mut all) = (intact.evidence(), BTreeMap::<_, Vec<_>>::new());
    let parties =
        evidence.ledgers().iter().filter(|ledger| policy.is_some_and(|policy| policy.trusts(ledger)));
    for party in parties.filter(|_| evidence.ledgers().len() > 1) {
        match of_party(evidence, party, report) {
            Ok(found) => found
                .into_iter()
                .for_each(|(stream, attestation)| all.entry(stream).or_default().push(attestation)),
            Err(error) => report.add(Problem::unreadable(Level::Protocol, &error)),
        }
    }
    all
}

fn of_party(evidence: &Evidence, party: &Reader, report: &Report) -> Result<Vec<(StreamId, Attestation)>> {
    let (by, mut open) = (party.catalog().origin(), BTreeMap::<_, VecDeque<_>>::new());
    let is_recording =
        |info: &&StreamInfo| matches!(info.purpose, Purpose::Record { .. }) && party.includes(info.id);
    for info in party.catalog().streams().iter().filter(is_recording) {
        let mut entries = Vec::new();
        party.visit(info, |entry, _| {
            entries.extend(matches!(entry.event, Event::Gateway(_)).then_some(entry))
        })?;
        for call in
            Call::all(&entries).into_iter().filter(|call| call.reply().is_some() || call.was_cut_off())
        {
            open.entry((call.reply(), call.hash)).or_default().push_back((info.id, call));
        }
    }
    let is_other =
        |ledger: &Reader| !ledger.catalog().keys().iter().any(|key| party.catalog().keys().contains(key));
    let calls_models =
        |info: &StreamInfo| info.purpose.wrap().is_some() || info.purpose.evaluation().is_some();
    let theirs = evidence
        .streams()
        .filter(|(ledger, info)| is_other(ledger) && ledger.includes(info.id) && calls_models(info));
    let (mut found, has_calls) = (Vec::new(), !open.is_empty());
    for (_, info) in theirs.filter(|_| has_calls) {
        let mut attestation =
            Attestation { by: by.into(), replies: 0, matched: 0, left_out: 0, upstreams: BTreeSet::new() };
        let (mut recordings, mut unmatched) = (BTreeSet::new(), Vec::new());
        for (own, counts) in replies(evidence, info)? {
            let reply = Some(own.reply);
            let mut same = open.range_mut((reply, None)..).take_while(|((theirs, _), _)| *theirs == reply);
            let partner = same.find_map(|((_, hash), calls)| {
                (own.request.is_none() || *hash == own.request).then(|| calls.pop_front())?
            });
            attestation.replies += usize::from(counts);
            match partner {
                Some((recording, call)) => {
                    attestation.matched += usize::from(counts && own.request.is_some());
                    attestation.upstreams.insert(call.upstream);
                    recordings.insert(recording);
                }
                None => unmatched.extend(own.request),
            }
        }
        found.push((info.id, attestation, recordings, unmatched));
    }
    let left_out = Vec::from_iter(open.into_values().flatten());
    let mut by_recording = BTreeMap::<_, BTreeSet<_>>::new();
    left_out.iter().for_each(|(recording, call)| {
        _ = by_recording.entry(*recording).or_default().insert(call.request.exchange)
    });
    for (recording, calls) in by_recording.iter().filter(|_| !found.is_empty()) {
        let named = Vec::from_iter(calls.iter().take(NAMED).map(u64::to_string)).join(", ");
        let (calls, id) = (count(calls.len(), "call"), recording.short());
        report.on(*recording).note(
            "calls-left-out",
            format!("{by} passed {calls} that no record here has, from {named}: see `replay {id}`"),
        );
    }
    let answered_otherwise = BTreeMap::from_iter(
        left_out.iter().filter_map(|(recording, call)| Some((call.reply().and(call.hash)?, *recording))),
    );
    let mut attested = Vec::new();
    for (stream, mut attestation, mut recordings, unmatched) in found {
        let differing =
            Vec::from_iter(unmatched.iter().filter_map(|request| answered_otherwise.get(request)));
        if !differing.is_empty() {
            let message = format!("{by} passed on another reply to {} of its requests", differing.len());
            // Somebody else may have sent the party the same request, unless this stream is known to have used it.
            let problem =
                if attestation.upstreams.is_empty() { Problem::incomplete } else { Problem::failed };
            report.add(problem(Level::Protocol, "attestation-differs", message).in_stream(stream));
        }
        recordings.extend(differing);
        attestation.left_out =
            recordings.iter().filter_map(|recording| by_recording.get(recording)).map(BTreeSet::len).sum();
        attested.extend((!recordings.is_empty()).then_some((stream, attestation)));
    }
    Ok(attested)
}
