//! What a ledger's attestations establish for a reader who trusts certain witnesses and authorities.
//!
//! A witness cosigns one history only, so it can show that a run was registered before its result.
//! An authority stamps whatever it is sent: it gives times, and rules out no second history.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use super::{Attestation, Authorities, Policy, TimestampError};
use crate::catalog::{Catalog, StreamInfo};
use crate::{Reader, Result, StreamId, layout};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Attester {
    Witness,
    Authority,
}

/// `by` saw the catalog's first `size` entries at `time`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct AttestedTime {
    pub by: String,
    pub kind: Attester,
    pub size: u64,
    pub time: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct StreamAttestation {
    /// The quorum has cosigned its seal.
    pub witnessed: bool,
    /// The quorum has cosigned checkpoints that hold its opening, but not its seal.
    pub preregistered: bool,
    /// The earliest time at which the quorum, or an authority, saw its opening.
    pub opened_by: Option<Timestamp>,
    pub sealed_by: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Attested {
    /// By size, then time.
    pub times: Vec<AttestedTime>,
    /// The ledger's latest checkpoint has the cosignatures that the policy requires, if any.
    pub quorum_met: bool,
    /// Attestations by nobody whom the reader has named.
    pub unchecked: usize,
    /// Attestations that contradict the catalog, or whose signatures fail.
    pub problems: Vec<String>,
    pub streams: BTreeMap<StreamId, StreamAttestation>,
}

impl Attested {
    /// Each attester's word on the largest checkpoint that it saw.
    pub fn latest(&self) -> Vec<&AttestedTime> {
        let last: BTreeMap<_, _> = self.times.iter().map(|time| ((time.kind, &time.by), time)).collect();
        last.into_values().collect()
    }
}

pub fn attested(ledger: &Reader, policy: Option<&Policy>, authorities: &Authorities) -> Result<Attested> {
    let (catalog, nobody) = (ledger.catalog(), Policy::default());
    let policy = policy.unwrap_or(&nobody);
    let checked: Vec<_> =
        ledger.attestations()?.par_iter().map(|line| check(line, catalog, policy, authorities)).collect();
    let mut attested = Attested::default();
    for (index, times) in checked.into_iter().enumerate() {
        match times {
            Ok(times) if times.is_empty() => attested.unchecked += 1,
            Ok(times) => attested.times.extend(times),
            Err(reason) => {
                attested.problems.push(format!("line {} of {}: {reason}", index + 1, layout::ATTESTATIONS))
            }
        }
    }
    attested.times.sort_by_key(|time| (time.size, time.time));

    let sightings =
        |of: &dyn Fn(&AttestedTime) -> bool| Sightings::new(attested.times.iter().filter(|time| of(time)));
    let by_witness = |name: &str| sightings(&|time| time.kind == Attester::Witness && time.by == name);
    let witnesses: Vec<_> = policy.witnesses().iter().map(|witness| by_witness(&witness.name)).collect();
    let stamps = sightings(&|time| time.kind == Attester::Authority);
    let cosigned = |seq| policy.quorum_time(|witness| witnesses[witness].earliest_with(seq));
    let existed = |seq| cosigned(seq).into_iter().chain(stamps.earliest_with(seq)).min();
    let of_stream = |stream: &StreamInfo| {
        let (opening, seal) = (stream.opened_seq, stream.seal.as_ref().map(|seal| seal.seq));
        StreamAttestation {
            witnessed: seal.and_then(cosigned).is_some(),
            preregistered: policy.quorum_time(|witness| witnesses[witness].between(opening, seal)).is_some(),
            opened_by: existed(opening),
            sealed_by: seal.and_then(existed),
        }
    };
    attested.streams = catalog.streams().iter().map(|stream| (stream.id, of_stream(stream))).collect();
    attested.quorum_met = !policy.requires_witnesses()
        || ledger.checkpoint().is_some_and(|signed| cosigned(signed.checkpoint.size - 1).is_some());
    Ok(attested)
}

fn check(
    Attestation { checkpoint: signed, timestamp }: &Attestation,
    catalog: &Catalog,
    policy: &Policy,
    authorities: &Authorities,
) -> Result<Vec<AttestedTime>, String> {
    signed.check_against(catalog).map_err(|fault| fault.to_string())?;
    let (size, mut times) = (signed.checkpoint.size, Vec::new());
    for witness in policy.witnesses() {
        if let Some(time) =
            witness.key.verify(&signed.note).unwrap_or(Ok(None)).map_err(|error| error.to_string())?
        {
            times.push(AttestedTime { by: witness.name.clone(), kind: Attester::Witness, size, time });
        }
    }
    match timestamp.as_ref().map(|reply| authorities.verify(&reply.0, signed.to_string().as_bytes())) {
        Some(Ok((by, time))) => times.push(AttestedTime { by, kind: Attester::Authority, size, time }),
        None | Some(Err(TimestampError::Untrusted(_) | TimestampError::Unsupported)) => {}
        Some(Err(error)) => return Err(error.to_string()),
    }
    Ok(times)
}

/// Checkpoint sizes in rising order, each with the earliest time at which it or a larger one was seen.
struct Sightings(Vec<(u64, Timestamp)>);

impl Sightings {
    fn new<'a>(by_size: impl Iterator<Item = &'a AttestedTime>) -> Self {
        let mut sightings: Vec<_> = by_size.map(|seen| (seen.size, seen.time)).collect();
        let mut earliest = Timestamp::MAX;
        for (_, time) in sightings.iter_mut().rev() {
            earliest = earliest.min(*time);
            *time = earliest;
        }
        Self(sightings)
    }

    fn earliest_with(&self, seq: u64) -> Option<Timestamp> {
        self.between(seq, None)
    }

    /// Of a checkpoint that holds the entry `with`, but not the entry `without`.
    fn between(&self, with: u64, without: Option<u64>) -> Option<Timestamp> {
        let &(size, time) = self.0.get(self.0.partition_point(|&(size, _)| size <= with))?;
        without.is_none_or(|without| size <= without).then_some(time)
    }
}
