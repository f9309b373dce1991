//! Each further format, honest and doctored. The files are synthetic; the outside checks use real ones.

use serde_json::{Value, json};

use crate::imports::verify;
use crate::support::User;
use crate::{audit, cell};

type Files = Vec<(&'static str, String)>;

fn lines(rows: impl IntoIterator<Item = Value>) -> String {
    rows.into_iter().map(|row| format!("{row}\n")).collect()
}

fn harbor(is_new: bool) -> Files {
    let trial = |name: &str, reward: Option<f64>| {
        let mut trial = json!({ "trial_name": name, "task_name": &name[..1], "task_checksum": "", "source": "tb", "agent_info": { "name": "ours" },
            "verifier_result": reward.map(|reward| json!({ "rewards": { "reward": reward } })) });
        trial["reward_valid"] = is_new.then_some(reward.is_some()).into();
        trial.to_string()
    };
    let eval = json!({ "metrics": [{ "mean": if is_new { 0.5 } else { 1.0 / 3.0 } }], "reward_stats": { "reward": { "1.0": ["a__1"], "0.0": ["b__1"] } } });
    let job = json!({ "n_total_trials": 3, "finished_at": "then", "stats": { "n_trials": 3, "evals": { "ours__tb": eval } } });
    vec![
        ("result.json", job.to_string()),
        ("a__1/result.json", trial("a__1", Some(1.0))),
        ("b__1/result.json", trial("b__1", Some(0.0))),
        ("c__1/result.json", trial("c__1", None)),
    ]
}

fn mt_bench(model: &str, first: u32) -> String {
    let row = |(turn, judgment, score): (u32, &str, i64)| json!({ "question_id": 1 + turn / 3, "model": model, "turn": 2 - turn % 2, "judgment": judgment, "score": score });
    lines(
        [(1, &*format!("[[{first}]], not [[3]]"), first.into()), (2, "Rating: [6.0]", 6), (3, "No idea", -1)]
            .map(row),
    )
}

/// Files, their main score, and an edit of the first file that leaves it standing against its evidence.
fn cases() -> Vec<(Files, &'static str, [&'static str; 2])> {
    // The judge saw the outputs for `abc` swapped, so its `model_1` is the model's.
    let alpaca = |preference: f64, reply: Value| json!({ "instruction": "abc", "output_1": "", "generator_2": "ours", "annotator": "weighted", "preference": preference, "raw_completion": reply });
    let likely = json!({ "logprobs": { "content": [{ "top_logprobs": [{ "token": "m", "logprob": 0.25f64.ln() }, { "token": "M", "logprob": 0.75f64.ln() }] }] } });
    let game = |label: &str| json!({ "judgment": format!("My verdict: [[{label}]]"), "score": label });
    let later = |label: &str| json!({ "judgment": { "answer": format!("[[A=B]], no: [[{}]]", label.to_lowercase()) }, "score": label });
    let simulation = |task: u32, trial: u32, reward: f64, ending: &str| json!({ "task_id": task, "trial": trial, "termination_reason": ending, "reward_info": { "reward": reward, "reward_breakdown": { "DB": reward, "NL": 1.0 } } });
    let simulations = [
        simulation(1, 0, 1.0, "user_stop"),
        simulation(1, 1, 0.0, "user_stop"),
        simulation(2, 0, 1.0, "user_stop"),
        simulation(2, 1, 0.0, "infrastructure_error"),
    ];
    let item =
        |points: i32, met: bool| json!({ "points": points, "criteria_met": met, "tags": ["axis:accuracy"] });
    let stat = |sum: f64| json!({ "name": { "name": "exact_match", "split": "test" }, "count": 1, "sum": sum, "sum_squared": 0, "mean": sum });
    let report = |id: &str, failure: &[&str]| {
        json!({ id: { "patch_exists": true, "resolved": failure.is_empty(), "tests_status": { "FAIL_TO_PASS": { "success": ["t"], "failure": failure } } } }).to_string()
    };
    let trial = |task, status: &str| json!({ "task_id": task, "trial_name": task, "is_resolved": status == "passed", "parser_results": { "t": status } });
    let one = |name, file: Value| vec![(name, file.to_string())];
    vec![
        (harbor(false), "33.3", [r#""0.0":["b__1"],"1.0":["a__1"]"#, r#""0.0":["a__1"],"1.0":["b__1"]"#]),
        (harbor(true), "0.50", ["a__1", "a__2"]),
        (one("results.json", json!({ "accuracy": 0.5, "resolved_ids": ["a"], "results": [trial("a", "passed"), trial("b", "failed")] })), "50%", [r#"["a"]"#, r#"["b"]"#]),
        (one("annotations.json", json!([alpaca(1.25, likely), alpaca(2.0, "[{'model': 'model_1', 'rank': 1}]".into())])), "62.5", ["1.25", "1.75"]),
        (vec![("single.jsonl", mt_bench("ours", 9))], "7.50", [r#""score":6"#, r#""score":8"#]),
        (vec![("ours.jsonl", lines([json!({ "question_id": "q", "model": "ours", "judge": "j", "games": [game("B>>A"), game("B>A")] })]))], "75.0", [r#""score":"B>A""#, r#""score":"A>B""#]),
        (vec![("ours.jsonl", lines([json!({ "uid": "q", "category": "hard_prompt", "model": "ours", "judge": "j", "games": [later("A<B"), later("A=B")] })]))], "75", [r#""score":"A=B""#, r#""score":"A>B""#]),
        (one("run.json", json!({ "info": { "num_trials": 2, "agent_info": { "llm": "ours" } }, "simulations": simulations })), "0.75", [r#""reward":0.0"#, r#""reward":1.0"#]),
        (
            one("x_allresults.json", json!({ "score": 0.25, "metrics": { "overall_score": 0.25, "axis:accuracy": 0.25 }, "metadata": { "example_level_metadata": [
                { "prompt_id": "a", "score": 1.0, "rubric_items": [item(4, true), item(-2, false)] },
                { "prompt_id": "b", "score": -0.5, "rubric_items": [item(4, false), item(-2, true)] }] } })),
            "25.0", ["-0.5", "0.0"],
        ),
        (
            vec![
                ("stats.json", json!([stat(0.5)]).to_string()),
                ("per_instance_stats.json", json!([0, 1].map(|id| json!({ "instance_id": id, "train_trial_index": 0, "stats": [stat(id.into())] }))).to_string()),
            ],
            "0.500", ["0.5", "0.6"],
        ),
        (
            vec![
                ("ours.run.json", json!({ "total_instances": 500, "submitted_instances": 2, "resolved_instances": 1, "resolved_ids": ["a"] }).to_string()),
                ("logs/run_evaluation/run/ours/a/report.json", report("a", &[])),
                ("logs/run_evaluation/run/ours/b/report.json", report("b", &["t"])),
            ],
            "0.2", [r#"["a"]"#, r#"["b"]"#],
        ),
    ]
}

#[test]
fn each_gives_its_score_is_archived_and_shows_an_edit() {
    for (files, score, [before, after]) in cases() {
        let user = User::new();
        files.iter().for_each(|(name, text)| user.write(&format!("run/{name}"), text));
        audit(&user, &["run", "--expect", score]).exits(0);
        assert_ne!(audit(&user, &["run", "--expect", "11.1"]).exit, 0, "{files:?}");
        let id = user.json(&["import", "run", "--system", "ours"])["imports"][0]["run"].clone();
        assert!(!user.json(&["score", id.as_str().unwrap(), "--items"])["samples"][0].is_null());
        user.write("table.csv", format!("System,Result\nours,{score}\n"));
        verify(&user, &["--against", "table.csv"]).exits(0);

        assert!(files[0].1.contains(before), "{files:?}");
        user.write(&format!("run/{}", files[0].0), files[0].1.replace(before, after));
        audit(&user, &["run"]).exits(1);
    }
}

#[test]
fn failures_count_either_way_and_what_is_missing_accuses_nobody() {
    let user = User::new();
    user.write("single.jsonl", mt_bench("ours", 9));
    audit(&user, &["single.jsonl", "--expect", "5.00"]).exits(0).says("with 1 failure as 0");
    audit(&user, &["single.jsonl", "--expect", "7.6"]).exits(1);
    audit(&user, &["single.jsonl", "--expect", "high"]).exits(2).says("not a number");
    // A fork takes the root of the grade of an answer in the wrong language.
    user.write("fork.jsonl", mt_bench("ours", 9).replace(r#""score":9"#, r#""score":3"#));
    audit(&user, &["fork.jsonl"]).exits(3);
    harbor(false).iter().take(3).for_each(|(name, text)| user.write(&format!("job/{name}"), text));
    audit(&user, &["job"]).exits(3).says("only 2 of the job's 3 trials are here");
    user.write(
        "tau.json",
        json!([(1, 0, 1), (1, 1, 1), (2, 0, 1)].map(
            |(task, trial, reward)| json!({ "task_id": task, "trial": trial, "reward": reward, "info": {} })
        ))
        .to_string(),
    );
    audit(&user, &["tau.json", "--expect", "0.750"]).exits(0);
    audit(&user, &["tau.json", "--expect", "0.500"]).exits(3).says("pass^2");
}

#[test]
fn a_leaderboard_is_held_against_a_folder_and_a_copied_file_is_noticed() {
    let user = User::new();
    for (folder, model, first) in [("alpha", "alpha", 9), ("beta", "beta", 7), ("gamma", "alpha", 9)] {
        user.write(&format!("results/{folder}/single.jsonl"), mt_bench(model, first));
    }
    user.write("results/mixed.jsonl", mt_bench("delta", 8) + &mt_bench("epsilon", 4));
    user.write("board.md", "| Model | Score | Turn 1 |\n|-|-|-|\n| Alpha | 7.5 | 9 |\n| beta | 6.9 | 7 |\n| gamma | 7.5 | 9 |\n| epsilon | 5.0 | 4 |\n| zeta | 1 | 1 |\n");
    let report = audit(&user, &["results", "--against", "board.md"])
        .exits(1)
        .says("Alpha and gamma have the same file")
        .json();
    assert_eq!(crate::with_verdict(&report, "mismatch"), ["beta | Score | 6.9"]);
    assert_eq!(
        [&cell(&report, "epsilon", "Turn 1")["verdict"], &cell(&report, "zeta", "every figure")["verdict"]],
        ["match", "incomplete"]
    );
}

#[test]
fn a_table_about_something_else_accuses_nobody() {
    let user = User::new();
    (1..=6).for_each(|number| {
        user.write(&format!("one/m{number}.jsonl"), mt_bench(&format!("m{number}"), number))
    });
    user.write(
        "adjusted.csv",
        "Model,Score\n".to_owned() + &String::from_iter((1..=6).map(|number| format!("m{number},1.2\n"))),
    );
    audit(&user, &["one", "--against", "adjusted.csv"]).exits(3).says("most rows differ");
    harbor(false).iter().for_each(|(name, text)| user.write(&format!("job/{name}"), text));
    user.write("other.csv", "Model,Score\nm1,1.2\n");
    audit(&user, &["one", "job", "--against", "other.csv"]).exits(3).says("of the several tasks here");
    user.write("mt-bench.csv", "Model,Score\nm1,1.2\n");
    audit(&user, &["one", "job", "--against", "mt-bench.csv"]).exits(1);
    for (table, status) in [
        ("Model,MT-Bench,MMLU,Average\nm1,3.50,60.0,31.75\n", 3),
        ("Model,Elo\nm1,1210\n", 3),
        ("Model,Score\nm1,35.0\n", 3),
        ("Released,Score,Model\n2024-01-15,3.50,m1\n", 0),
        ("Model,Turn 1,Turn 2,Average\nm1,1.0,6.0,4.5\n", 1),
    ] {
        user.write("table.csv", table);
        audit(&user, &["one", "--against", "table.csv"]).exits(status);
    }
}

#[test]
fn a_grade_saved_as_text_is_the_same_grade() {
    let user = User::new();
    user.write("m.jsonl", mt_bench("m", 8).replace(r#""score":8"#, r#""score":"8""#));
    audit(&user, &["m.jsonl", "--expect", "7.0"]).exits(0);
}
