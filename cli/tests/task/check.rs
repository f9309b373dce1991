//! `task new`, `task check` and `task schema`.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use scoreproof_tasks::{self as task, TaskError};
use serde_json::json;

use crate::support::User;
use crate::{append, edit, export_and_verify, read, with_starter};

const RUBRIC: &str = "t/evaluator/rubric.toml";

#[test]
fn a_new_task_runs_and_is_judged_as_it_stands() {
    let user = User::new();
    let written = user.run(&["task", "new", "étude 1"]).exits(0).stdout;
    let suggested = shlex::split(written.lines().last().unwrap()).unwrap();
    let run = user.json(&suggested[1..].iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(user.json(&["judge", run["run"].as_str().unwrap()])["score"], "100.0");
    assert_eq!(export_and_verify(&user, &["--disclose"])["scores"][0]["score"], "100.0");

    let summary = user.json(&["task", "check", "étude 1"]);
    assert_eq!([&summary["items"], &summary["claims"], &summary["judge_calls"]], [2, 1, 2]);
    user.run(&["task", "new", "étude 1"]).exits(2).says("is not empty");
    user.run(&["task", "check", "nowhere"]).exits(2).says("the built-in tasks are demo and spint");
}

#[test]
fn one_pass_finds_every_problem() {
    let user = with_starter();
    edit(&user, "t/task.toml", "budget = \"10m\"", "budgte = \"10m\"");
    edit(
        &user,
        "t/task.toml",
        "\"inputs/test.csv\"]",
        "\"evaluator/labels.csv\", \"copy.csv\", \"upstream/results.md\"]",
    );
    user.write("t/copy.csv", read(&user, "t/evaluator/labels.csv"));
    append(&user, "t/brief.md", "As in Thermo-Net, and in Figure 3.\nSee arxiv.org/abs/2401.01234.\n");
    append(&user, "t/brief.md", "The mean absolute error on the test rows is at most 0.5 degrees.\n");
    edit(&user, RUBRIC, "kind = \"empirical\"", "kind = \"empirical\"\ndepends_on = [\"E2\"]");
    edit(&user, RUBRIC, "cites = [\"linear\"]", "cites = [\"linaer\"]");
    edit(&user, RUBRIC, "    \"No conclusion.\",\n", "");
    edit(&user, RUBRIC, "id = \"S6.outcomes\"", "id = \"S6.outcomes\"\nweight = \"60%\"");
    user.write(
        "t/evaluator/more.toml",
        "[[forbidden]]\ntitle = \"Sensors at last\"\nidentifiers = [\"arXiv:2401.01234\"]\nnames = [\"thermo net\"]\n\n\
         [[claim]]\nid = \"E2\"\nkind = \"empirical\"\nstatement = \"s\"\ncriterion = \"c\"\ndepends_on = [\"E1\"]\n",
    );
    insta::assert_snapshot!(user.run(&["task", "check", "t"]));
    assert_eq!(user.run(&["task", "check", "t", "--json"]).exits(1).json()["valid"], false);
    user.run(&["run", "t", "--", "true"]).exits(2).says("task.toml:15: unknown key `budgte`");
}

#[test]
fn files_saved_on_windows_give_the_same_task() {
    let user = with_starter();
    user.write("t/inputs/données.csv", "température\n1\n");
    edit(&user, "t/task.toml", "\"inputs/test.csv\"]", "\"inputs/test.csv\", \"inputs/données.csv\"]");
    let clean = user.json(&["task", "check", "t"]);

    edit(&user, "t/task.toml", "\"inputs/données.csv\"", "'.\\inputs\\données.csv'");
    edit(&user, RUBRIC, "\"empirical\"", "\"Empirical\"");
    for path in ["t/task.toml", "t/brief.md", RUBRIC, "t/evaluator/labels.csv", "t/inputs/données.csv"] {
        user.write(path, format!("\u{feff}{}", read(&user, path).replace('\n', "\r\n")));
    }
    user.write("t/evaluator/Thumbs.db", [0, 1, 2]);
    assert_eq!(user.json(&["task", "check", "t/task.toml"])["task"], clean["task"]);

    user.write("t/brief.md", b"Temp\xe9rature");
    user.run(&["task", "check", "t"]).exits(1).says("`brief.md` is not UTF-8 text: save it as UTF-8");
}

#[test]
fn slips_from_other_systems_are_named() {
    let user = with_starter();
    std::fs::rename(user.path("t/brief.md"), user.path("t/Brief.md")).unwrap();
    user.run(&["task", "check", "t"])
        .exits(1)
        .says("`brief.md` is not in the package; its folder has `Brief.md`");
    edit(&user, "t/task.toml", "\"10m\"", "“10m”");
    user.run(&["task", "check", "t"]).exits(1).says("task.toml:15: not valid TOML").says("a curly quote");
}

#[test]
fn labels_that_would_fail_every_submission_are_refused() {
    let user = with_starter();
    let check = |labels: &str| {
        user.write("t/evaluator/labels.csv", labels);
        user.run(&["task", "check", "t"])
    };
    for labels in
        ["1.5\n2\n", "degrees,\n1.5,\n,\n2,\n", ",degrees\n41,1.5\n7,2\n", "\"degrees\"\n\n 1.5 \n2e0"]
    {
        check(labels).exits(0).says("evaluator/labels.csv: 2 rows of 1 column");
    }
    check("Test set\ndegrees\n1.5\n").exits(1).says("`evaluator/labels.csv` has `degrees` in row 2");
    check("degrees\n1,5\n2,5\n").exits(1).says("has 2 cells in row 2, but 1 in row 1");
    check("a;b\n1,5;2,5\n").exits(1).says("has `1,5` in row 2");
    check("degrees\n1.5\nNaN\n").exits(1).says("has `NaN` in row 3");
    check("degrees\n").exits(1).says("has only a header");
    check("day,degrees\n0,1.5\n1,7\n2,3\n").exits(1).says("numbers its rows in its first column");
    check("day,degrees\n41,1.5\n7,7\n90,3\n").exits(1).says("may have an index in its first column");
    check("degrees\n1.5\n\"\"\n2\n").exits(1).says("is empty in line 3");
    edit(&user, RUBRIC, "mean-absolute-error", "r2");
    check("1\n1\n").exits(1).says("do not vary");
    edit(&user, RUBRIC, "\"r2\"", "\"accuracy\"");
    check("animal\ncat\ndog\ncat\n").exits(0).says("3 rows of 1 column");
}

#[test]
fn anchors_must_fall_on_their_scale_which_may_start_at_one() {
    let user = with_starter();
    let agent = ["run", "t", "--", "sh", "-c", "echo > submission/conclusions.md"];
    edit(&user, RUBRIC, "id = \"conclusion\"", "id = \"conclusion\"\nscale = { max = 5 }");
    user.run(&["task", "check", "t"]).exits(1).says("5 anchors, which do not fall on its 6 ratings");
    user.run(&agent).exits(2);
    edit(&user, "t/task.toml", "format = 2", "");
    user.run(&agent).exits(1).says("do not fall on").says("rejected");

    edit(&user, RUBRIC, "{ max = 5 }", "{ min = 1, max = 5 }");
    user.run(&["task", "check", "t"]).exits(0);
    let run = user.run(&[&["--json"], &agent[..]].concat()).json()["run"].take();
    let card = user.json(&["judge", run.as_str().unwrap()]);
    assert_eq!(card["items"][1]["rating"], "1", "no check passes");
}

#[test]
fn what_may_be_a_slip_is_noted() {
    let user = with_starter();
    assert_eq!(user.json(&["task", "check", "t"])["notes"], json!([]));
    edit(&user, "t/task.toml", "answer =", "# answer =");
    edit(&user, "t/task.toml", "salt =", "# salt =");
    user.run(&["task", "check", "t"]).exits(1).says("needs a `salt`");
    edit(&user, "t/task.toml", "format = 2", "");
    user.run(&["task", "check", "t"])
        .exits(0)
        .says("stagewise, S6 gets nothing of S5")
        .says("without a `salt`");
}

#[test]
fn a_package_reads_nothing_outside_its_folder() {
    let user = with_starter();
    user.write("private.txt", "not the task's");
    std::os::unix::fs::symlink(user.path("private.txt"), user.path("t/inputs/link.txt")).unwrap();
    edit(&user, "t/task.toml", "\"inputs/test.csv\"]", "\"inputs/link.txt\", \"../private.txt\"]");
    user.run(&["task", "check", "t"]).exits(1).says("a link that leaves the package").says("without `..`");
}

#[test]
fn editors_get_the_schemas_that_the_files_point_to() {
    let user = with_starter();
    for (file, arguments) in
        [("task", &["task", "schema"][..]), ("evaluator", &["task", "schema", "--evaluator"])]
    {
        let printed = user.run(arguments).exits(0).json();
        assert_eq!(printed["additionalProperties"], json!(false));
        assert_eq!(
            printed,
            read(&user, &format!("t/.schema/{file}.json")).parse::<serde_json::Value>().unwrap()
        );
    }
}

#[test]
fn any_slip_in_a_line_gives_a_task_or_problems_with_places() {
    let user = with_starter();
    let values =
        ["", "0", "-1", "1e999", "\"\"", "\"1/0\"", "[]", "[[]]", "{}", "true", "\"S5\"", "\"é\\u0000\""];
    let slip = (any::<bool>(), any::<prop::sample::Index>(), prop::sample::select(values.to_vec()));
    let config =
        Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    proptest!(config, |((in_rubric, line, value) in slip)| {
        let path = if in_rubric { RUBRIC } else { "t/task.toml" };
        let original = read(&user, path);
        let line = *line.get(&original.lines().filter(|line| line.contains('=')).collect::<Vec<_>>());
        let changed = if value.is_empty() { String::new() } else { format!("{}= {value}", line.split('=').next().unwrap()) };
        edit(&user, path, line, &changed);
        let loaded = task::load(user.path("t"));
        user.write(path, original);
        match loaded {
            Ok(loaded) => prop_assert_eq!(loaded.package.task.check_structure(), Ok(())),
            Err(TaskError::Invalid(problems)) => {
                prop_assert!(!problems.is_empty());
                prop_assert!(problems.iter().all(|problem| problem.line > 0 && user.path("t").join(&problem.file).is_file()));
            }
            Err(other) => prop_assert!(false, "{other}"),
        }
    });
}
