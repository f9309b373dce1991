//! The SHA-256 Merkle tree of RFC 6962, with its consistency proofs. Checking a proof needs no tree.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use sha2::Digest as _;

use crate::Sha256;

fn leaf_hash(data: &[u8]) -> Sha256 {
    Sha256(sha2::Sha256::new().chain_update([0]).chain_update(data).finalize().into())
}

fn node_hash(left: Sha256, right: Sha256) -> Sha256 {
    Sha256(sha2::Sha256::new().chain_update([1]).chain_update(left.0).chain_update(right.0).finalize().into())
}

/// A hash as checkpoints and proofs spell it.
pub fn encode_hash(hash: Sha256) -> String {
    BASE64_STANDARD.encode(hash.0)
}

pub fn decode_hash(text: &str) -> Option<Sha256> {
    BASE64_STANDARD.decode(text).ok()?.try_into().ok().map(Sha256)
}

/// Divides two or more leaves where the RFC does: after the largest power of two that leaves a rest.
fn split(leaves: &Range<u64>) -> (Range<u64>, Range<u64>) {
    let middle = leaves.start + (1 << (leaves.end - leaves.start - 1).ilog2());
    (leaves.start..middle, middle..leaves.end)
}

/// The last subtree of the old tree that the new one shares, and the siblings on the way from it to the new root.
fn consistency_path(old: u64, new: u64) -> Option<(Range<u64>, Vec<Range<u64>>)> {
    let (mut subtree, mut siblings) = ((0 < old && old <= new).then_some(0..new)?, Vec::new());
    while subtree.end != old {
        let (left, right) = split(&subtree);
        let (next, sibling) = if old <= left.end { (left, right) } else { (right, left) };
        subtree = next;
        siblings.insert(0, sibling);
    }
    Some((subtree, siblings))
}

/// Keeps every complete subtree's hash, so that a root or proof at any earlier size is cheap.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    levels: Vec<Vec<Sha256>>,
}

impl Tree {
    pub fn push(&mut self, data: &[u8]) {
        let mut hash = leaf_hash(data);
        for level in &mut self.levels {
            level.push(hash);
            if level.len() % 2 == 1 {
                return;
            }
            hash = node_hash(level[level.len() - 2], hash);
        }
        self.levels.push(vec![hash]);
    }

    pub fn size(&self) -> u64 {
        self.levels.first().map_or(0, |leaves| leaves.len() as u64)
    }

    /// The root over the first `size` leaves, if there are so many.
    pub fn root(&self, size: u64) -> Option<Sha256> {
        (size <= self.size()).then(|| self.hash(0..size))
    }

    /// `None` unless `0 < old <= new <= self.size()`.
    pub fn consistency_proof(&self, old: u64, new: u64) -> Option<Vec<Sha256>> {
        let (shared, siblings) = consistency_path(old, new).filter(|_| new <= self.size())?;
        // A shared subtree that starts at 0 is the old root, which the checker has.
        let shared = Some(shared).filter(|shared| shared.start > 0);
        Some(shared.into_iter().chain(siblings).map(|subtree| self.hash(subtree)).collect())
    }

    fn hash(&self, leaves: Range<u64>) -> Sha256 {
        match leaves.end - leaves.start {
            0 => Sha256::of(b""),
            count if count.is_power_of_two() => {
                self.levels[count.ilog2() as usize][(leaves.start / count) as usize]
            }
            _ => {
                let (left, right) = split(&leaves);
                node_hash(self.hash(left), self.hash(right))
            }
        }
    }
}

/// Each tree is a size and a root. Nothing is proved about an empty old tree.
#[must_use]
pub fn proves_consistency(proof: &[Sha256], old: (u64, Sha256), new: (u64, Sha256)) -> bool {
    let Some((shared, siblings)) = consistency_path(old.0, new.0) else { return false };
    let start = if shared.start == 0 { Some((&old.1, proof)) } else { proof.split_first() };
    start.is_some_and(|(&start, proof)| {
        let climb = |(before, after), (sibling, &other): (&Range<u64>, &Sha256)| match sibling.start >= old.0
        {
            true => (before, node_hash(after, other)),
            false => (node_hash(other, before), node_hash(other, after)),
        };
        siblings.len() == proof.len()
            && siblings.iter().zip(proof).fold((start, start), climb) == (old.1, new.1)
    })
}
