//! Checks read files of any size, and a limit of the evaluator's never costs points.

use serde_json::json;

use crate::lab::{Lab, SOLVE};

#[test]
fn predictions_past_every_size_limit_are_stored_and_scored() {
    let lab = Lab::new();
    let labels: String = (0..70_000).map(|row| format!("{}.5\n", row % 7)).collect();
    lab.user.write("task/evaluator/labels.csv", format!("degrees\n{labels}"));
    let exact = r#"awk 'BEGIN { for (row = 0; row < 70000; row++) printf "%1000.18e\n", row % 7 + 0.5 }' > submission/predictions.csv"#;
    let run = lab.try_run(&["--max-file-mib", "1"], &format!("{SOLVE}\n{exact}")).exits(0).json();
    assert_eq!(lab.judge(run["run"].as_str().unwrap())["score"], "100.0");
    lab.verify();
}

#[test]
fn a_file_that_the_evaluator_cannot_read_gives_no_score() {
    let lab = Lab::new();
    let one_line = "head -c 70000000 /dev/zero | tr '\\0' 1 > submission/predictions.csv";
    let run = lab.try_run(&[], &format!("{SOLVE}\n{one_line}")).exits(0).json();
    let card = lab
        .call(&["--json", "judge", run["run"].as_str().unwrap()])
        .says("has no rating: a table has a row of over 64 MiB")
        .json();
    assert_eq!(card["score"], json!(null));
    lab.verify();
}

#[test]
fn a_table_gives_one_figure_wherever_it_stops_being_plain() {
    let lab = Lab::new();
    let table = |cell: &dyn Fn(usize) -> String| String::from_iter((0..400_000).map(|row| cell(row) + "\n"));
    lab.user.write("task/evaluator/labels.csv", format!("a,b\n{}", table(&|row| format!("{}.5,2", row % 7))));
    let judged = |odd_row: usize, odd: &str| {
        let cell = |row| if row == odd_row { odd.into() } else { format!("{}.75,2.25e0\r", row % 7) };
        lab.user.write("open/table", table(&cell));
        let run = lab.run(&[], "trap 'cp $OPEN/table submission/predictions.csv' EXIT");
        lab.judge(&run.run.id().short())["items"].to_string()
    };
    for (row, odd) in [(usize::MAX, ""), (0, "\u{feff}0.75,2.25"), (350_000, "\n\"0.75\", 2.25 ,")] {
        assert!(judged(row, odd).contains("error of 0.25,"), "{row}");
    }
    assert!(judged(350_000, "0.75,nan").contains("has a cell in row 350001 that is not a finite number"));
    assert!(judged(350_000, "0.75").contains("does not have 400000 rows of 2 numbers"));
}
