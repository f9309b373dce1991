use scoreproof_fixtures::synthetic;
use scoreproof_ledger::event::{Plan, PlannedWorkflow, Slot};
use scoreproof_ledger::task::{JudgeSpec, Mode};

use crate::lab::{HOSTILE, Lab, Script};

#[test]
fn repeats_get_a_mean_and_an_interval_and_ties_share_a_rank() {
    let lab = Lab::new();
    for (system, lifted) in [("often", 0), ("often", 1), ("often", 2), ("once", 1), ("never", 0)] {
        lab.judged(lab.script(system, |item| if item.starts_with("S3") { 1 + lifted } else { 2 }));
    }
    let scores = &lab.tables("scores", &[])[0];
    assert_eq!(scores.column("System"), ["often", "once", "never", "Mean"]);
    assert_eq!(scores.column("Rank"), ["1", "1", "3", ""]);
    // 47.75, 50 and 52.25: the half width is 4.303 × 2.25 / √3.
    assert_eq!(scores.column("Overview"), ["50.0", "50.0", "47.8", "49.2"]);
    assert_eq!(scores.column("95% interval")[..2], ["[44.4, 55.6]", "–"]);
    let compared = lab.user.run(&["compare", "never", "OFTEN"]).exits(0).says("+2.2").says("+25.0");
    compared.says("3 of 3 scored; 95% interval [44.4, 55.6]");
    lab.user.run(&["compare", "never", "nobody"]).exits(2).says("no run has the system `nobody`");
}

#[test]
fn unlike_runs_are_never_ranked_together() {
    let mut lab = Lab::new();
    let usual = lab.judged(lab.script("usual", |_| 1));
    lab.task.stages[0].budget_seconds += 3600;
    let longer = lab.judged(lab.script("longer", |_| 3));
    let mut other = synthetic::task(JudgeSpec::Checks);
    other.task.title += ", revised";
    (lab.task_id, lab.task) = (lab.ledger.freeze_task(&other).unwrap(), other.task);
    lab.judged(lab.script("revised", |_| 2));

    let boards = lab.tables("scores", &[]);
    assert_eq!(boards.len(), 3);
    for board in &boards {
        let system = board.column("System")[0];
        assert_eq!(board.column("Rank"), ["1"]);
        assert!(
            board.title.contains(if system == "longer" { "budget 8h" } else { "budget 7h" }),
            "{board:?}"
        );
        assert_eq!(board.title.contains(&lab.task_id.short()), system == "revised");
        assert!(board.notes.contains("ranked apart"));
    }
    lab.user.run(&["compare", "usual", "longer"]).exits(3).says("under the same conditions");
    lab.user
        .run(&["compare", &usual, &longer])
        .exits(0)
        .says("Not like for like: A is budget 7h, and B is budget 8h");
}

#[test]
fn runs_without_a_score_stay_visible() {
    let lab = Lab::new();
    let planned = |(system, mode, repeat): (&str, _, _)| PlannedWorkflow {
        system: system.into(),
        task: lab.task_id,
        mode,
        repeat,
    };
    let workflows =
        [("a", Mode::EndToEnd, 1), ("a", Mode::EndToEnd, 2), ("b", Mode::Stagewise, 1)].map(planned).into();
    let plan = lab.ledger.make_plan(&Plan { workflows }).unwrap();
    let in_slot = |rating| {
        let mut script = lab.script("a", |_| rating);
        script.run.purpose.slot = Some(Slot { plan, workflow: 0 });
        lab.judged(script)
    };
    let (first, _) = (in_slot(1), in_slot(3));
    let mut stage = synthetic::Run::new(lab.task_id, "b");
    (stage.purpose.mode, stage.purpose.stage) = (Mode::Stagewise, Some("S1".into()));
    stage.purpose.slot = Some(Slot { plan, workflow: 2 });
    lab.judged(Script::new(stage.earning(&lab.task, |_| 2)));
    lab.write(lab.script("unjudged", |_| 4));
    lab.script("abandoned", |_| 4).run.start(&lab.ledger, &lab.task).unwrap().commit().unwrap();

    let scores = lab.tables("scores", &[]);
    assert_eq!(scores[0].column("System"), ["a", "abandoned", "unjudged"]);
    assert_eq!(scores[0].column("Overview"), ["25.0", "–", "–"]);
    assert_eq!(scores[0].column("Scored")[0], "1 of 2");
    assert_eq!(scores[1].column("Literature review"), ["50.0"]);
    let unranked = &lab.tables("unranked", &[])[0];
    assert_eq!(
        unranked.column("State"),
        ["never started", "no score", "does not count", "no score", "unfinished"]
    );
    assert!(unranked.column("Why")[1].contains("no run began for stage S2"));
    lab.user.run(&["leaderboard", "--table", "scores", "--format", "csv"]).exits(0).says("not ranked: 5");

    lab.user.json(&["export", "--out", "one.zip", &first]);
    let states = lab.tables("unranked", &["one.zip"]).remove(0);
    assert_eq!(states.column("State").iter().filter(|state| **state == "left out").count(), 4);
}

#[test]
fn a_warm_index_misses_no_change() {
    let lab = Lab::new();
    let run = lab.write(lab.script("system", |_| 2)).short();
    let score = || lab.user.json(&["leaderboard"])["workflows"][0]["score"].as_str().map(str::to_owned);
    assert_eq!(score(), None);
    lab.user.json(&["judge", &run]);
    assert_eq!([score(), score()], [Some("50.0".into()), Some("50.0".into())]);
    let finding = "--gate fabricated-execution --status triggered --unbounded --summary Invented --evidence submission/S5/answer.md";
    lab.user.json(&["review", "finding", &run].into_iter().chain(finding.split(' ')).collect::<Vec<_>>());
    assert_eq!(score().unwrap(), "0.0");

    let id = lab.ledger.evidence().unwrap().find_stream(&run).unwrap();
    let path = lab.ledger.root().join(scoreproof_ledger::layout::stream(id));
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace("25200", "25201")).unwrap();
    lab.user.run(&["leaderboard"]).exits(3).says("unreadable");
}

#[test]
fn names_stay_text_in_every_format() {
    let lab = Lab::new();
    lab.judged(lab.script(HOSTILE, |_| 2));
    lab.judged(lab.script("plain", |_| 1));
    let written = |format, tables| {
        lab.user.run(&["leaderboard", "--format", format, "--table", tables]).exits(0).stdout
    };
    let csv = written("CSV", "scores");
    assert!(
        csv.starts_with("Rank,System,Run,Literature review,") && csv.contains("\n1,'=1+1 </script>"),
        "{csv}"
    );
    let several = written("csv", "scores,claims,systems");
    assert!(several.starts_with("Table,Rank,") && several.lines().count() == 8, "{several}");
    let markdown = written("markdown", "scores");
    assert!(
        markdown.contains(r"\</script\>\<img")
            && markdown.contains(r"\\input{x} \| \$\& |")
            && markdown.contains("**50.0**")
    );
    let latex = written("latex", "all");
    assert!(
        latex.contains(r"\textbackslash{}input\{x\} \textbar{} \$\&") && !latex.contains(r"\input"),
        "{latex}"
    );
    assert!(![csv, markdown, latex].concat().contains(['\u{1b}', '\u{202e}']));
    assert!(written("json", "scores").contains(r#""exact": "50""#));
}

#[test]
fn an_empty_ledger_says_what_to_do() {
    Lab::new().user.run(&["leaderboard"]).exits(0).says("There are no runs here");
}
