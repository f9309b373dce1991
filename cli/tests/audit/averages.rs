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
fn the_only_whole_row_of_a_sparse_table_is_not_accused() {
    // Three averages are the means of what is printed, and six come from elsewhere.
    let dense = table(
        |system, scores| if system < 3 { scores.iter().sum::<f64>() / 4.0 } else { 20.0 + system as f64 },
    );
    let extra = |line| match line {
        0 => "Chat",
        9 => "44.4",
        _ => "",
    };
    let lines = dense.lines().enumerate();
    let sparse =
        String::from_iter(lines.map(|(at, line)| line.replacen(',', &format!(",{},", extra(at)), 1) + "\n"));
    assert_eq!(audit_of(&sparse)["verdict"], "incomplete", "{sparse}");
}

#[test]
fn a_column_with_a_summary_of_its_own_is_not_accused() {
    let splits = |title: &str, [train, dev, test, total]: [u32; 4]| {
        format!(
            "Split,Docs,Questions,{title}\nTrain,1200,8312,{train}\nDev,310,2011,{dev}\nTest,305,1987,{test}\nTotal,1815,12310,{total}\n"
        )
    };
    for table in [
        "Subject,Questions,Correct,Accuracy\nMaths,100,51,51.0\nCode,20,18,90.0\nProse,380,190,50.0\nTotal,500,259,51.8\n",
        &splits("Longest", [512, 480, 498, 512]),
        &splits("Vocabulary", [21512, 9480, 9498, 25012]),
        "Bench,Base,Ours,Other,Speedup\na,120.5,30.1,60.2,4.00\nb,10.2,9.1,9.9,1.12\nc,55.0,27.5,41.3,2.00\nAverage,61.9,22.2,37.1,2.78\n",
        "Class,Precision,Recall,F1\na,90.12,40.33,55.72\nb,35.51,88.20,50.63\nc,70.04,71.15,70.59\nMacro avg,65.22,66.56,65.88\n",
        // One of its 160 judgments is missing.
        "Model,Turn 1,Turn 2,Average\na,8.95625,9.02500,8.990625\nb,8.07500,7.81250,7.943750\nc,6.81250,5.96250,6.387500\nd,6.41250,6.126582,6.270440\n",
    ] {
        assert_eq!(audit_of(table)["verdict"], "incomplete", "{table}");
    }
    let scores = "Task,base,other,NAME\nA,50.1,40.7,61.3\nB,70.4,80.2,33.9\nC,20.9,10.3,75.2\nAverage,47.1,43.7,58.8\n";
    for name in ["ours", "DiffuLLaMA", "Ours-N"] {
        let report = audit_of(&scores.replace("NAME", name));
        assert_eq!(with_verdict(&report, "mismatch"), [format!("Average | {name} | 58.8")]);
    }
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
