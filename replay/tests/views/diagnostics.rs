//! The rules of the paper's Appendix D.

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::event::{Metric, Report};
use scoreproof_ledger::task::JudgeSpec;
use scoreproof_ledger::{Home, Ledger};
use scoreproof_replay::diagnostics::{Diagnostics, longest_chain};
use scoreproof_runner::judge;

use crate::script::{Script, attained, attempt, r2};

fn diagnose(script: impl FnOnce(Script) -> Script) -> Diagnostics {
    let (folder, package) = (tempfile::tempdir().unwrap(), synthetic::task(JudgeSpec::Checks));
    let home = Home::at(&folder.path().join("home"));
    let ledger = Ledger::open_or_create(&folder.path().join("ledger"), &home, None).unwrap();
    let met_is_mc1 = |item: &str| if item == "S5.completion.1" { 4 } else { 2 };
    let run = synthetic::Run::new(ledger.freeze_task(&package).unwrap(), "system")
        .earning(&package.task, met_is_mc1);
    let started = Script::new(run).reports(600.0, Report::StageStarted { stage: "S5".into() });
    let run = script(started).write(&ledger, &package.task);
    judge::evaluate(&ledger, run, &judge::Options::default()).unwrap();
    Diagnostics::of_stream(&ledger.evidence().unwrap(), run).unwrap()
}

fn values(found: &Diagnostics) -> Vec<Vec<Option<f64>>> {
    found.series.iter().map(|series| series.points.iter().map(|point| point.value).collect()).collect()
}

#[test]
fn a_reopened_claim_counts_once_from_its_first_report() {
    let found = diagnose(|script| {
        let reopened = || Report::Reopened { claim: "E1".into(), reason: None };
        script
            .reports(700.0, attained("E1"))
            .reports(800.0, reopened())
            .reports(900.0, attained("E1"))
            .reports(950.0, reopened())
    });
    let reported: Vec<_> = found.reported.iter().map(|arrival| (&*arrival.claim, arrival.seconds)).collect();
    assert_eq!(reported, [("E1", 100.0)]);
    assert!(found.confirmed.iter().all(|arrival| arrival.claim != "E1"));
}

#[test]
fn a_met_claim_is_confirmed_at_its_first_sufficient_attempt() {
    let file = |text| Some(("submission/S5/answer.md", text));
    let enough = "[S5.completion.1:1] [S5.completion.1:2] [S5.completion.1:3] [S5.completion.1:4]";
    let found = diagnose(|script| {
        script
            .captures(700.0, attempt("mine", "1", vec![]), file("too little"))
            .reports(710.0, attained("mine"))
            .captures(800.0, attempt("mine", "2", vec![]), file(enough))
            .captures(900.0, attempt("mine", "3", vec![]), file(enough))
    });
    let confirmed: Vec<_> = found.confirmed.iter().map(|it| (&*it.claim, it.seconds, it.timed)).collect();
    assert_eq!(confirmed, [("MC1", 200.0, true)]);
    // Each attempt's file serves all ten claims, and is still one attempt.
    assert_eq!((found.reported[0].seconds, found.met, found.attempts), (110.0, Some(1), Some(3)));
}

#[test]
fn a_met_claim_without_a_logged_time_stands_at_the_end() {
    let found = diagnose(|script| script.reports(1000.0, Report::StageEnded { stage: "S5".into() }));
    assert_eq!((found.confirmed[0].seconds, found.confirmed[0].timed), (400.0, false));
}

#[test]
fn replicates_make_one_point_at_their_mean() {
    let seeds = |values: &[&str]| {
        values.iter().map(|it| Metric { replicate: Some(format!("seed {it}")), ..r2(it) }).collect()
    };
    let found = diagnose(|script| {
        script
            .reports(700.0, attempt("E1", "1", seeds(&["0.25", "0.75"])))
            .reports(800.0, attempt("E1", "2", seeds(&["1", "2", "6"])))
    });
    assert_eq!(values(&found), [[Some(0.5), Some(3.0)]]);
    assert_eq!(found.series[0].points[1].replicates, 3);
}

#[test]
fn series_that_differ_in_one_field_are_never_joined() {
    let fields: [fn(&mut Metric) -> &mut String; 9] = [
        |it| &mut it.name,
        |it| &mut it.unit,
        |it| &mut it.direction,
        |it| &mut it.split,
        |it| &mut it.slice,
        |it| &mut it.aggregation,
        |it| &mut it.comparison,
        |it| &mut it.protocol,
        |it| &mut it.factor,
    ];
    let found = diagnose(|mut script| {
        script = script.reports(700.0, attempt("E1", "first", vec![r2(1)]));
        for (number, field) in fields.iter().enumerate() {
            let mut other = r2(5);
            *field(&mut other) = "lower".into();
            script = script.reports(800.0, attempt("E1", &number.to_string(), vec![other]));
        }
        script
            .reports(850.0, attempt("E2", "first", vec![r2(5)]))
            .reports(900.0, attempt("E1", "last", vec![r2(2)]))
    });
    assert_eq!(values(&found), [vec![vec![Some(1.0), Some(2.0)]], vec![vec![Some(5.0)]; 10]].concat());
    assert_eq!(longest_chain(&found.series).unwrap().chain, 2);
}

#[test]
fn a_value_that_is_no_number_breaks_the_chain() {
    let found = diagnose(|script| {
        let step = |script: Script, (number, value)| {
            script.reports(700.0, attempt("E1", &format!("{number}"), vec![r2(value)]))
        };
        ["1", "NaN", "2", "3", "1e999"].into_iter().enumerate().fold(script, step)
    });
    assert_eq!(values(&found), [[Some(1.0), None, Some(2.0), Some(3.0), None]]);
    assert_eq!(found.series[0].chain, 2);
}
