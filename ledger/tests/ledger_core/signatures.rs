//! One rule decides a signature, alone and in any batch.

use scoreproof_ledger::{PublicKey, SecretKey, Signature, Verifier};

#[test]
fn the_published_edge_cases_are_decided_alike_alone_and_at_any_place_in_a_batch() {
    let honest = SecretKey::from_seed([7; 32]);
    let (own, signatures) = (
        honest.public().verifier().unwrap(),
        [0, 1, 2, 3, 4, 5, 6, 7].map(|byte| ([byte], honest.sign(&[byte]))),
    );
    for line in include_str!("../../../fixtures/vectors/signatures.tsv").lines() {
        let [verdict, case, key, message, signature] = Vec::from_iter(line.split('\t'))[..] else {
            panic!("{line}")
        };
        let (message, signature) =
            (hex::decode(message).unwrap(), Signature(hex::decode_to_array(signature).unwrap()));
        let key = key.parse::<PublicKey>().unwrap().verifier();
        assert_eq!(
            key.as_ref().is_some_and(|key| key.accepts(&message, &signature)),
            verdict == "holds",
            "{case}"
        );
        for (key, others) in
            key.iter().flat_map(|key| (0..=signatures.len()).map(move |others| (key, others)))
        {
            let mut batch = Vec::from_iter(
                signatures[..others].iter().map(|(message, signature)| (&own, &message[..], signature)),
            );
            batch.insert(others / 2, (key, &message, &signature));
            let expected =
                Vec::from_iter((0..=others).map(|place| place != others / 2 || verdict == "holds"));
            assert_eq!(Verifier::accepts_each(&batch), expected, "{case}");
        }
    }
}

#[test]
fn two_faults_that_cancel_in_a_plain_sum_are_both_found() {
    let key = SecretKey::from_seed([7; 32]);
    let (verifier, mut signatures) =
        (key.public().verifier().unwrap(), [b"a", b"b"].map(|message| key.sign(message)));
    let place = (32..63).find(|place| signatures[0].0[*place] < 255 && signatures[1].0[*place] > 0).unwrap();
    (signatures[0].0[place], signatures[1].0[place]) =
        (signatures[0].0[place] + 1, signatures[1].0[place] - 1);
    assert_eq!(
        Verifier::accepts_each(&[(&verifier, b"a", &signatures[0]), (&verifier, b"b", &signatures[1])]),
        [false; 2]
    );
}
