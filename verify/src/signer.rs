//! The signer level: whose word each ledger is, and who else has seen it.

use std::collections::{BTreeMap, BTreeSet};

use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::tlog::{self, Policy, StreamAttestation};
use scoreproof_ledger::{PublicKey, Reader, StreamId};

use crate::input::Inputs;
use crate::report::Report;
use crate::{LedgerVerdict, Level, Options, Problem, Status, Trust};

pub(crate) fn check(
    inputs: &Inputs,
    options: &Options,
    report: &Report,
) -> (Vec<LedgerVerdict>, BTreeMap<StreamId, StreamAttestation>) {
    let (evidence, given) =
        (&inputs.evidence, BTreeSet::from_iter(inputs.given().map(|ledger| ledger.catalog().id())));
    let in_policy = |ledger: &Reader| options.policy.as_ref().is_some_and(|policy| policy.trusts(ledger));
    let tasks = evidence.ledgers().iter().filter(|ledger| in_policy(ledger));
    let tasks =
        tasks.flat_map(|ledger| ledger.catalog().tasks().keys()).filter_map(|&id| evidence.task(id).ok());
    let reviewers: BTreeSet<PublicKey> = tasks.flat_map(|task| task.reviewers.clone()).collect();
    let untrusted = |code, message| {
        report.add(Problem { status: Status::Untrusted, level: Level::Signer, code, message, stream: None });
    };

    let (mut ledgers, mut streams) = (Vec::new(), BTreeMap::new());
    for ledger in evidence.ledgers() {
        let (catalog, imported) = (ledger.catalog(), !given.contains(&ledger.catalog().id()));
        let (origin, key) = (catalog.origin(), tlog::log_key(catalog).to_string());
        let size = ledger.checkpoint().map_or(0, |signed| signed.checkpoint.size);
        let mut included = catalog.streams().iter().filter(|stream| ledger.includes(stream.id)).peekable();
        let shows_streams = included.peek().is_some();
        let only_opinions = included.all(|stream| is_opinion(&stream.purpose));
        let trust = if in_policy(ledger) {
            Trust::Policy
        } else if only_opinions && catalog.keys_within(size).iter().any(|key| reviewers.contains(key)) {
            Trust::NamedReviewer
        } else if only_opinions && imported {
            Trust::NotNeeded
        } else {
            match options.policy {
                Some(_) => untrusted("unknown-signer", format!("the policy does not name the key {key}")),
                None => untrusted("no-policy", format!("no trust policy was given for the key {key}")),
            }
            Trust::Unknown
        };

        let attested = tlog::attested(ledger, options.policy.as_ref(), &options.authorities);
        let mut attested = attested.inspect_err(|error| report.damage(error)).unwrap_or_default();
        attested
            .problems
            .iter()
            .for_each(|problem| report.fail("bad-attestation", format!("{origin}: {problem}")));
        let past_checkpoint = catalog.head().length.saturating_sub(size);
        if trust == Trust::Policy && !(shows_streams && only_opinions) {
            let wanted = "the witnesses that the policy requires";
            if !attested.quorum_met {
                untrusted("no-quorum", format!("checkpoint {size} of {origin} lacks {wanted}"));
            } else if past_checkpoint > 0 && options.policy.as_ref().is_some_and(Policy::requires_witnesses) {
                // A folder or an import can pair an old, cosigned checkpoint with a longer catalog.
                untrusted(
                    "no-quorum",
                    format!("the entries of {origin} past checkpoint {size} lack {wanted}"),
                );
            }
        }
        if past_checkpoint > 0 {
            report.note(format!("{origin} has signed entries past checkpoint {size}, and they are read too"));
        }
        ledgers.push(LedgerVerdict {
            origin: origin.into(),
            id: catalog.id(),
            key,
            trust,
            imported,
            checkpoint: size,
            time: catalog.head().time,
            attested: attested.latest().into_iter().cloned().collect(),
            unchecked_attestations: attested.unchecked,
            grew_from: Vec::new(),
        });
        streams.append(&mut attested.streams);
    }
    (ledgers, streams)
}

/// A word on another's work, as against work whose score would be shown.
fn is_opinion(purpose: &Purpose) -> bool {
    purpose.cites().is_some() || matches!(purpose, Purpose::SignOff { .. })
}
