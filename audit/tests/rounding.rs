//! Rounding never raises an alarm, and a figure that its inputs rule out always does.

use std::collections::BTreeMap;
use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use scoreproof_audit::{self as audit, Check, NamedProfile, Options, Verdict};
use scoreproof_fixtures::profiles;
use scoreproof_ledger::Fraction;
use scoreproof_rules::scoring;

/// Table 2's columns, each with its number of items.
const DIMENSIONS: [(&str, i64); 10] = [
    ("S1", 12),
    ("S2", 10),
    ("S3", 8),
    ("S4", 12),
    ("S5.module", 7),
    ("S5.code", 10),
    ("S5.quality", 10),
    ("S5.completion", 10),
    ("S6", 10),
    ("S7", 10),
];
const ARAC: [(&str, f64); 7] = [
    ("Related.", 5.0),
    ("Idea", 25.0),
    ("Bench.", 10.0),
    ("Coding", 30.0),
    ("Hyperpara.", 5.0),
    ("Basic.", 10.0),
    ("Method.", 15.0),
];

fn checks(profile: &str, table: &str) -> Vec<Check> {
    let profile = NamedProfile::new(&profiles::find(profile).unwrap(), profile).unwrap();
    let options = Options { profile: Some(profile), ..Options::default() };
    audit::audit_table(Path::new("table"), table.as_bytes(), &options).unwrap().checks().cloned().collect()
}

/// The true values of `columns`, for each set of ratings and then for their mean.
fn truth(ratings: &[Vec<i64>], columns: &[&str]) -> Vec<Vec<Fraction>> {
    let profile = profiles::find("researchflow").unwrap().profile().unwrap();
    let row = |ratings: &Vec<i64>| {
        let given: BTreeMap<_, _> = profile.root.leaves().map(|(leaf, _)| &leaf.id).zip(ratings).collect();
        let tree =
            scoring::fold(&profile, &|node| given.get(&node.id).map(|rating| Fraction::from(**rating)));
        columns.iter().map(|id| tree.find(id).unwrap().exact.clone().unwrap()).collect()
    };
    let mut rows: Vec<Vec<Fraction>> = ratings.iter().map(row).collect();
    let mean =
        |column: usize| scoreproof_ledger::Fraction::mean(rows.iter().map(|row| &row[column])).unwrap();
    rows.push((0..columns.len()).map(mean).collect());
    rows
}

fn table(
    columns: &[&str],
    rows: &[Vec<Fraction>],
    print: impl Fn(usize, usize, &Fraction) -> String,
) -> String {
    let line = |(row, values): (usize, &Vec<Fraction>)| {
        let name = if row + 1 == rows.len() { "Mean".into() } else { format!("System {row}") };
        let cells: Vec<_> =
            values.iter().enumerate().map(|(column, value)| print(row, column, value)).collect();
        format!("{name},{}\n", cells.join(","))
    };
    format!("System,{}\n{}", columns.join(","), rows.iter().enumerate().map(line).collect::<String>())
}

fn ratings() -> impl Strategy<Value = Vec<Vec<i64>>> {
    vec(vec(0..=4i64, 99), 1..4)
}

fn distance(first: &Fraction, second: &Fraction) -> f64 {
    Fraction(&first.0 - &second.0).approximate().abs()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn true_ratings_never_mismatch(
        ratings in ratings(),
        columns in proptest::sample::subsequence(
            [&DIMENSIONS.map(|(id, _)| id)[..], &["design", "S5", "S2.method", "overview"]].concat(), 3..=14),
        decimals in 0..=3u32,
        ties in -1..=1i64,
        drop_zeros: bool,
    ) {
        let print = |_, _, value: &Fraction| {
            let text = Fraction(&value.0 + Fraction::new(ties, 1 << 40).0).rounded(decimals);
            if drop_zeros && decimals > 0 { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
        };
        let table = table(&columns, &truth(&ratings, &columns), print);
        for check in checks("researchflow", &table) {
            prop_assert_ne!(check.verdict, Verdict::Mismatch, "{:?} in\n{}", check, table);
        }
    }

    #[test]
    fn a_moved_cell_mismatches_exactly_if_its_inputs_rule_it_out(
        ratings in ratings(),
        row: prop::sample::Index,
        column in prop_oneof![0..10usize, Just(10)],
        tenths in prop_oneof![-2..=2i64, -300..300i64],
    ) {
        let columns = [&DIMENSIONS.map(|(id, _)| id)[..], &["overview"]].concat();
        let rows = truth(&ratings, &columns);
        let row = row.index(rows.len());
        let moved = Fraction(rows[row][column].rounded(1).parse::<Fraction>().unwrap().0 + Fraction::new(tenths, 10).0);
        let allowed = match DIMENSIONS.get(column).filter(|_| row < ratings.len()) {
            Some((_, items)) => (0..=4 * items).map(|sum| Fraction::new(25 * sum, *items)).collect(),
            None => vec![rows[row][column].clone()],
        };
        let holds = allowed.iter().any(|value| distance(value, &moved) <= 0.05);
        let table = table(&columns, &rows, |at, under, value| if (at, under) == (row, column) { &moved } else { value }.rounded(1));
        let check = &checks("researchflow", &table)[row * columns.len() + column];
        prop_assert_eq!(check.verdict, if holds { Verdict::Match } else { Verdict::Mismatch }, "{:?} in\n{}", check, table);
    }

    #[test]
    fn a_total_of_means_has_the_room_of_its_roundings_and_no_more(shares in vec(0.1..0.9f64, 7), hundredths in -9..=9i64) {
        let values: Vec<f64> = shares.iter().zip(ARAC).map(|(share, (_, most))| share * most).collect();
        let cells: Vec<String> = values.iter().map(|value| format!("{value:.2}")).collect();
        let verdict = |total: f64| {
            let table = format!("System,{},Total\nA,{},{total:.2}", ARAC.map(|(name, _)| name).join(","), cells.join(","));
            checks("arac", &table).pop().unwrap().verdict
        };
        prop_assert_eq!(verdict(values.iter().sum()), Verdict::Match);
        let moved = cells.iter().map(|cell| cell.parse::<f64>().unwrap()).sum::<f64>() + hundredths as f64 / 100.0;
        prop_assert_eq!(verdict(moved), if hundredths.abs() <= 4 { Verdict::Match } else { Verdict::Mismatch });
    }

    #[test]
    fn true_relations_never_mismatch(pairs in vec((1.0..9.0f64, 1.0..9.0f64), 3..9)) {
        use scoreproof_replay::statistics::{pearson, spearman};
        let (x, y): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
        let line = |(row, (a, b)): (usize, &(f64, f64))| {
            let rank = 1 + x.iter().filter(|other| *other > a).count();
            format!("s{row},{a:.1},{b:.1},{:.2},{rank}\n", 100.0 * (b / a - 1.0))
        };
        let table = format!("System,x,y,gain,rank\n{}", pairs.iter().enumerate().map(line).collect::<String>());
        let figure = |name, value: Option<f64>| {
            format!("{{ source = 's', what = 'w', printed = '{:.3}', equals = '{name}(t[x], t[y])' }}", value.unwrap())
        };
        let file = format!(
            "tables.t.file = 't'
            check = [{{ cells = 't[gain]', equals = 'change(t[x], t[y])' }}, {{ cells = 't[rank]', equals = 'rank(t[x])' }}]
            figure = [{}, {}]",
            figure("pearson", pearson(&x, &y)),
            figure("spearman", spearman(&x, &y))
        );
        let found = audit::audit_relations(Path::new("a"), &file, &|_| Ok(table.clone().into()), &Options::default()).unwrap();
        prop_assert_eq!(found.checks().count(), 2 * pairs.len() + 2);
        for check in found.checks() {
            prop_assert_ne!(check.verdict, Verdict::Mismatch, "{:?} in\n{}", check, table);
        }
    }
}
