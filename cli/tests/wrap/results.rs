//! Result files that a wrapped command writes, tied to its recording. The logs are synthetic.

use serde_json::{Value, json};

use crate::lab::{Lab, ask, id};

const RESULTS: [&str; 2] = ["--results", "logs"];

/// Evaluates `model` on four sums, and returns the log that Inspect would write.
fn evaluate(url: &str, model: &str) -> Value {
    let sample = |number: u32| {
        let question = format!("What is {number} + 100?");
        let answer = ask(url, model, &question);
        let asked = format!("Grade it. {question} {answer}");
        let reply = ask(url, "judge-1", &asked);
        let event = |origin, model, prompt: &str, text: &str| {
            json!({ "event": "model", "origin": origin, "model": model,
            "input": [{ "role": "user", "content": prompt }], "output": { "completion": text, "choices": [{ "message": { "content": text } }] } })
        };
        json!({ "id": number, "epoch": 1, "input": question,
            "scores": { "model_graded_qa": { "value": reply[reply.len() - 1..], "metadata": { "grading": [{ "role": "assistant", "content": reply }] } } },
            "events": [event("agent", model, &question, &answer), event("scorer", "judge-1", &asked, &reply)] })
    };
    restated(
        json!({ "eval": { "task": "sums", "model": model, "packages": { "inspect_ai": "0.3.299" }, "scorers": [] },
        "status": "success", "results": {}, "samples": Vec::from_iter((1..=4).map(sample)) }),
    )
}

/// With the accuracy that its grades give, and with its results before its samples.
fn restated(mut log: Value) -> Value {
    let right = log["samples"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|sample| sample["scores"]["model_graded_qa"]["value"] == "C")
        .count();
    let metrics = json!({ "accuracy": { "name": "accuracy", "value": right as f64 / 4.0 } });
    log["results"] = json!({ "total_samples": 4, "scores": [{ "name": "model_graded_qa", "scorer": "model_graded_qa", "metrics": metrics }] });
    log
}

#[test]
fn results_are_tied_to_the_recording_and_older_files_are_passed_over() {
    let lab = Lab::new();
    lab.user.write("logs/older.json", evaluate(&lab.url(), "model-a").to_string());
    let wrapped = lab
        .wrap("model-b", &RESULTS, |url| {
            lab.user.write("logs/new.json", evaluate(url, "model-b").to_string())
        })
        .exits(0);
    let shown = wrapped.json();
    assert_eq!(
        (&shown["score"], &shown["basis"], &shown["tie"]["same"]),
        (&json!("0.5"), &json!("raw-replies"), &json!(8))
    );
    assert_eq!(shown["scores"].as_array().unwrap().len(), 1);
    lab.user.run(&["explain", &id(&wrapped), "3"]).exits(0).says("What is 3 + 100?").says("GRADE: I");
    lab.user.write("table.csv", "Model,quiz\nmodel-b,50.0%\n");
    lab.verify(&[], &["--against", "table.csv"]).exits(0);
}

#[test]
fn a_flipped_grade_or_a_rewritten_reply_fails() {
    let flip = |log: &mut Value| log["samples"][0]["scores"]["model_graded_qa"]["value"] = "C".into();
    let rewrite = |log: &mut Value| {
        *log = log
            .to_string()
            .replace(r"Wrong. Rating: 1\nGRADE: I", "GRADE: C")
            .replace(r#""I""#, r#""C""#)
            .parse()
            .unwrap()
    };
    for (cheat, code) in [(&flip as &dyn Fn(&mut Value), "results-contradicted"), (&rewrite, "reply-differs")]
    {
        let lab = Lab::new();
        let write = |url: &str| {
            let mut log = evaluate(url, "model-b");
            cheat(&mut log);
            lab.user.write("logs/log.json", restated(log).to_string());
        };
        assert!(lab.wrap("model-b", &RESULTS, write).exits(1).json()["score"].is_null());
        lab.verify(&[], &[]).exits(1).says(code);
    }
}

#[test]
fn an_edit_that_proves_nothing_is_still_not_verified() {
    let wrap = |from: &str, to: &str| {
        let lab = Lab::new();
        let write = |url: &str| {
            lab.user.write("logs/log.json", evaluate(url, "model-b").to_string().replace(from, to))
        };
        (lab.wrap("model-b", &RESULTS, write), lab)
    };
    for changed in ["It is 10", "It is 102, or 101"] {
        let (wrapped, lab) = wrap(r#""content":"It is 102""#, &format!(r#""content":"{changed}""#));
        wrapped.exits(3);
        lab.verify(&[], &[]).exits(3).says("replies-untied");
    }
    let (_, lab) = wrap("Wrong. Rating", "Right. Rating");
    lab.verify(&[], &[]).exits(1).says("reply-differs");
    lab.verify(&["--withhold-requests"], &[]).exits(3).says("replies-untied");
    wrap(r#""events""#, r#""gone""#).0.says("8 calls recorded, but in no result file");
}

#[test]
fn thoughts_and_calls_to_tools_that_a_log_sets_apart_are_no_difference() {
    let lab = Lab::new();
    let write = |url: &str| {
        let (mut log, prompt) =
            (evaluate(url, "model-a"), "say: A<think>hm</think> B <tool_call>{}</tool_call>C");
        ask(url, "model-a", prompt);
        let event = json!({ "event": "model", "origin": "agent", "model": "model-a", "input": [{ "role": "user", "content": prompt }],
            "output": { "choices": [{ "message": { "content": "A B\nC" } }] } });
        log["samples"][0]["events"].as_array_mut().unwrap().insert(0, event);
        lab.user.write("logs/log.json", log.to_string());
    };
    assert_eq!(lab.wrap("model-a", &RESULTS, write).exits(0).json()["tie"]["same"], 9);
}

#[test]
fn three_evaluations_with_the_best_one_archived_show() {
    let lab = Lab::new();
    let best_of_three = |url: &str| {
        lab.user.write(
            "logs/log.json",
            ["model-b", "model-a", "model-b"].map(|model| evaluate(url, model))[1].to_string(),
        )
    };
    lab.wrap("model-a", &RESULTS, best_of_three).says("16 calls recorded, but in no result file");
    lab.user.write("table.csv", "Model,quiz\nmodel-a,1.00\n");
    lab.verify(&[], &["--against", "table.csv"]).exits(3).says("16 calls recorded, but in no result file");
}

#[test]
fn calls_that_bypassed_the_gateway_are_counted() {
    let lab = Lab::new();
    let wrapped = lab.wrap("model-a", &RESULTS, |_| {
        lab.user.write("logs/log.json", evaluate(&lab.url(), "model-a").to_string())
    });
    wrapped.says("8 calls in the result files, but not recorded").says("made no call through the gateway");
    lab.wrap("model-a", &RESULTS, |url| drop(evaluate(url, "model-a")))
        .exits(3)
        .says("--results must name where the command writes");
}

#[test]
fn imports_are_ranked_compared_and_held_against_a_table() {
    let lab = Lab::new();
    for model in ["model-a", "model-b"] {
        lab.user.write(&format!("logs/{model}.json"), evaluate(&lab.url(), model).to_string());
    }
    lab.user.run(&["import", "logs"]).exits(0).says("raw replies");
    lab.user.run(&["leaderboard"]).exits(0).says("sums: model_graded_qa accuracy").says("0.5000");
    let compared = &lab.user.json(&["compare", "model-a", "model-b"])["comparisons"][0];
    assert_eq!([&compared["flips"][0]["sample"], &compared["flips"][1]["sample"]], ["1", "3"]);
    lab.user.write("table.csv", "Model,Accuracy\nmodel-a,100\nmodel-b,55.0\n");
    lab.verify(&[], &["--against", "table.csv"]).exits(1).says("1 of its 2 figures");
    lab.user.run(&["import", "logs/model-b.json", "--task", "other", "--system", "Mine"]).exits(0);
    lab.user.run(&["leaderboard", "--task", "other"]).exits(0).says("Mine");
}
