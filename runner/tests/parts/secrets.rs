//! Scrubbing.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use scoreproof_runner::secrets::Secrets;

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn scrubbing_does_not_depend_on_how_the_text_is_split(text in "[abc]{0,60}", step in 1..9usize) {
        let secrets = Secrets::new([("X", "abab"), ("Y", "ababcc"), ("Z", "cca")]);
        let mut scrubber = secrets.scrubber(Vec::new());
        text.as_bytes().chunks(step).for_each(|piece| std::io::Write::write_all(&mut scrubber, piece).unwrap());
        let split = scrubber.finish().unwrap();
        prop_assert!(!split.0.windows(4).any(|window| window == b"abab"));
        prop_assert_eq!(split, secrets.scrub(text.as_bytes()));
    }
}
