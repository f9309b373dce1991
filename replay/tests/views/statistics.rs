//! Intervals and agreement, against their definitions.

use scoreproof_replay::statistics::{interval, weighted_kappa};

#[test]
fn kappa_follows_its_definition() {
    // Disagreements of 1 and 2 in five items, against those of all 25 pairings.
    let pairs = [(0.0, 0.0), (1.0, 1.0), (2.0, 2.0), (1.0, 2.0), (2.0, 0.0)];
    let by_chance =
        |power| pairs.iter().flat_map(|a| pairs.map(|b| f64::abs(a.0 - b.1).powi(power))).sum::<f64>();
    assert_eq!(weighted_kappa(&pairs, 1), Some(1.0 - 15.0 / by_chance(1)));
    assert_eq!(weighted_kappa(&pairs, 2), Some(1.0 - 25.0 / by_chance(2)));
    assert_eq!(weighted_kappa(&[(0.0, 1.0), (1.0, 0.0)], 2), Some(-1.0));
    assert_eq!(weighted_kappa(&[(3.0, 3.0), (3.0, 3.0)], 2), None);
}

#[test]
fn intervals_use_students_t() {
    for (count, t) in [(2, 12.706), (3, 4.303), (6, 2.571), (11, 2.228), (31, 2.042), (1001, 1.962)] {
        // One value of `count` among zeros has a mean of 1 and a standard error of 1.
        let values = [vec![f64::from(count)], vec![0.0; count as usize - 1]].concat();
        assert!((interval(&values).unwrap()[1] - 1.0 - t).abs() < 5e-4, "{count}");
    }
    assert_eq!((interval(&[]), interval(&[1.0])), (None, None));
}
