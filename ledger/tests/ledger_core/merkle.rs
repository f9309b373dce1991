use proptest::prelude::*;
use scoreproof_ledger::Sha256;
use scoreproof_ledger::tlog::merkle::{Tree, proves_consistency};

use crate::support::seeded;

fn tree(size: u64) -> Tree {
    let mut tree = Tree::default();
    (0..size).for_each(|leaf| tree.push(&leaf.to_be_bytes()));
    tree
}

/// Pairs hashes level by level, which is another way to the same root.
fn root_by_levels(size: u64) -> Sha256 {
    let mut level: Vec<_> =
        (0..size).map(|leaf| Sha256::of(&[&[0], &leaf.to_be_bytes()[..]].concat())).collect();
    while level.len() > 1 {
        let join = |pair: &[Sha256]| match pair {
            [left, right] => Sha256::of(&[&[1], &left.0[..], &right.0[..]].concat()),
            odd => odd[0],
        };
        level = level.chunks(2).map(join).collect();
    }
    level[0]
}

/// With each hash changed, with one more, and with one fewer.
fn damaged(proof: &[Sha256]) -> Vec<Vec<Sha256>> {
    let changed = (0..proof.len()).map(|index| {
        let mut proof = proof.to_vec();
        proof[index].0[0] ^= 1;
        proof
    });
    let shorter = proof.split_last().map(|(_, rest)| rest.to_vec());
    changed.chain([[proof, &[Sha256([0; 32])]].concat()]).chain(shorter).collect()
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn proofs_hold_and_no_damaged_one_does((old, new) in (1..70_u64).prop_flat_map(|new| (1..=new, Just(new)))) {
        let tree = tree(70);
        let (before, after) = ((old, root_by_levels(old)), (new, root_by_levels(new)));
        prop_assert_eq!(tree.root(new), Some(after.1));

        let proof = tree.consistency_proof(old, new).unwrap();
        prop_assert!(proves_consistency(&proof, before, after));
        prop_assert!(!proves_consistency(&proof, (old, Sha256([0; 32])), after));
        prop_assert!(damaged(&proof).iter().all(|proof| !proves_consistency(proof, before, after)));
    }

    #[test]
    fn absurd_sizes_prove_nothing(old: u64, new: u64, hashes in 0..70_usize) {
        let (proof, hash) = (vec![Sha256([1; 32]); hashes], Sha256([2; 32]));
        prop_assert!(!proves_consistency(&proof, (old, hash), (new, hash)));
    }
}

#[test]
fn nothing_is_said_past_the_tree() {
    let tree = tree(3);
    assert_eq!(tree.root(0), Some(Sha256::of(b"")));
    assert_eq!((tree.root(4), tree.consistency_proof(2, 4)), (None, None));
}
