//! Averages and totals in tables that no profile describes. All figures are made up.

use serde_json::Value;

use crate::support::User;
use crate::{audit, cell, checks, with_verdict};

fn audit_of(table: &str) -> Value {
    let user = User::new();
    user.write("table", table);
    audit(&user, &["table"]).json()
}

/// Nine systems on four benchmarks, with the average that `summary` gives of each.
fn table(summary: impl Fn(usize, [f64; 4]) -> f64) -> String {
    let row = |system: usize| {
        let scores = [1, 2, 3, 4]
            .map(|column| ((system + 3) * (system + column * 7) * column * 37 % 701) as f64 / 10.0 + 20.0);
        format!(
            "system-{system},{},{:.1}\n",
            scores.map(|score| format!("{score:.1}")).join(","),
            summary(system, scores)
        )
    };
    "Model,Maths,Code,Prose,Law,Avg.\n".to_owned() + &String::from_iter((0..9).map(row))
}

#[test]
fn the_definition_that_explains_most_rows_is_named_and_one_row_alone_is_accused() {
    type Summary = fn([f64; 4]) -> f64;
    let definitions: [(Summary, &str); 3] = [
        (|scores| scores.iter().sum::<f64>() / 4.0, "the mean of Maths, Code, Prose, Law"),
        (|scores| (scores[0] + scores[1] + scores[3]) / 3.0, "the mean of Maths, Code, Law"),
        (
            |scores| 0.4 * scores[0] + 0.3 * scores[1] + 0.2 * scores[2] + 0.1 * scores[3],
            "the weighted mean of 0.",
        ),
    ];
    for (summary, words) in definitions {
        let report = audit_of(&table(|_, scores| summary(scores)));
        assert_eq!(with_verdict(&report, "match").len(), 9, "{words}");
        assert!(checks(&report)[0]["how"].as_str().unwrap().starts_with(words), "{report}");
        let raised = |rows: &[usize]| {
            audit_of(&table(|row, scores| summary(scores) + 2.0 * f64::from(rows.contains(&row))))
        };
        assert!(
            matches!(&with_verdict(&raised(&[4]), "mismatch")[..], [only] if only.starts_with("system-4")),
            "{words}"
        );
        assert_eq!(raised(&[2, 4])["verdict"], "incomplete", "{words}");
    }
    assert_eq!(with_verdict(&audit_of(&table(|row, _| 50.0 + row as f64)), "incomplete").len(), 9);
}

#[test]
fn rows_of_totals_and_of_means_weighted_by_a_count_hold() {
    let report = audit_of(
        "Part;Questions;ours;theirs;base\nA;100;50,0;40,0;11,5\nB;300;70,0;80,0;31,5\nC;600;20,0;10,0;61,5\nAverage;;38,0;34,0;47,5\n",
    );
    assert_eq!(with_verdict(&report, "match").len(), 3, "{report}");
    let report = audit_of("Split,Easy,Hard,Other\ntrain,1200,340,77\ntest,300,60,15\nTotal,1500,400,99\n");
    assert_eq!(with_verdict(&report, "mismatch"), ["Total | Other | 99"]);
}

#[test]
fn a_row_of_differences_is_not_accused() {
    let report =
        audit_of("Model,A,B,C,Avg\nbase,50.0,60.0,70.0,60.0\nours,53.0,57.0,76.0,62.0\nΔ,3.0,3.0,6.0,2.0\n");
    assert_eq!(cell(&report, "Δ", "Avg")["verdict"], "incomplete");
}

#[test]
fn every_table_of_a_readme_is_read_and_an_unreadable_one_hides_none() {
    let report = audit_of(
        "# Results\n\n| Model | A | B | Mean |\n|---|---|---|\n| one | 10.0 | 30.0 | 20.0 | 7\n\n\
         | Model | A | B | Mean |\n|---|---|---|---|\n| x | 1 | 2 | 3 |\n| two 1.0 2.0 3.0 |\n\n\
         <table><tr><th rowspan=2>Model<th colspan=2>Scores<th rowspan=2>Total</tr><tr><th>A<th>B\n\
         <tr><td><b>three</b></td><td>11.5<td>20.0<td>31.5</table>\n",
    );
    assert_eq!(with_verdict(&report, "match"), ["one | Mean | 20.0", "three | Total | 31.5"]);
    assert_eq!(with_verdict(&report, "incomplete"), ["the table | every figure | -"]);
}
