//! `task draft`, against a mock model whose drafts are synthetic.

use serde_json::{Value, json};

use crate::spint::STUB;
use crate::support::mock_drafter::{reply_to, step_of};
use crate::support::mock_judge::{MockJudge, Response};
use crate::support::{Output, User, any_file_holds, pdf, shared};
use crate::{edit, export_and_verify, read};

const SENTENCE: &str = "Our filter halves the error on every benchmark.";

/// `change` may spoil the reply to a step, which it gets with whether that is being mended.
fn model(change: impl Fn((&str, bool), &mut Value) + Send + 'static) -> MockJudge {
    MockJudge::start(move |request, _| {
        let ((step, mending), mut reply) = (step_of(request), reply_to(request, SENTENCE));
        change((&step, mending), &mut reply);
        Some(request.reply(&reply))
    })
}

fn with_paper() -> User {
    let user = User::new();
    user.write(
        "paper.md",
        "\u{feff}# Zorblat\r\n\r\nOur *ﬁlter* halves the er-\r\nror on every benchmark.\r\n",
    );
    user
}

fn draft(user: &User, mock: &MockJudge, arguments: &[&str]) -> Output {
    user.run(&[&["task", "draft", "--json", "--base-url", &mock.url], arguments].concat())
}

#[test]
fn a_paper_becomes_a_task_that_is_run_judged_and_signed_off() {
    let user = with_paper();
    user.write("code/filter.py", "GAIN = 0.5\n");
    user.write("code/.env", "TOKEN=private-words");
    user.write("code/patients.csv", "private-words");
    let mock = model(|(step, _), reply| match step {
        "S3" => {
            reply["reference"][0]["evidence"][0] =
                json!({ "source": "filter.py", "location": "1", "quote": "GAIN = 0.5" })
        }
        "S4" => reply["reference"][0]["evidence"][0]["quote"] = json!("Our filter ... on every benchmark"),
        "S5" => reply["reference"][0]["evidence"][0]["quote"] = json!("Our filter doubles the error"),
        _ => {}
    });
    let report = draft(&user, &mock, &["paper.md", "--code", "code"]).exits(0).json();
    assert_eq!([&report["calls"], &report["quotes"], &report["judge_calls"]], [9, 8, 9]);
    assert_eq!(
        report["quotes_not_found"],
        json!([{ "entry": "S5", "source": "paper", "quote": "Our filter doubles the error" }])
    );
    assert!(
        mock.requests()
            .iter()
            .all(|request| request.text().contains("GAIN") && !request.text().contains("private-words"))
    );

    let entries = user
        .ledger()
        .evidence()
        .unwrap()
        .entries(report["draft"].as_str().unwrap().parse().unwrap())
        .unwrap();
    let kinds: Vec<_> = entries.iter().map(|entry| entry.event.kind()).collect();
    assert_eq!(
        kinds,
        [&["draft.requested", "draft.responded"].repeat(9)[..], &["draft.finished", "seal"]].concat()
    );

    user.run(&["task", "check", "paper-task"])
        .exits(0)
        .says("model-written")
        .says("a quote for `S5` is not in its source");
    edit(
        &user,
        "paper-task/evaluator/S5.toml",
        "QUOTE NOT FOUND in paper, 1: \"Our filter doubles",
        "paper, 1: \"Our filter halves",
    );
    user.write("paper-task/data/signal.csv", "1\n");
    user.run(&["task", "data", "paper-task"]).exits(0);
    assert_eq!(user.json(&["task", "check", "paper-task"])["warnings"], json!([]));

    let run = user.json(&["run", "paper-task", "--", "sh", "-c", STUB]);
    let (run, judge) = (run["run"].as_str().unwrap(), MockJudge::rating(|_| 3));
    user.run(&["judge", run, "--base-url", &judge.url]).exits(0).says("75.0").says("not signed off");
    user.run(&["review", "sign-off", "paper-task"]).exits(0);
    let verdict = export_and_verify(&user, &[]);
    assert!(!verdict["scores"][0]["caveats"].to_string().contains("signed off"));
    assert_eq!(verdict["left_out"][0]["stream"], report["draft"]);
}

#[test]
fn a_step_with_problems_is_asked_to_mend_them() {
    let user = with_paper();
    let mock = model(|step, reply| match step {
        ("S3", false) => reply["answer"] = json!("As Zorblat does in Table 2."),
        ("S6", false) => drop(reply["dimensions"][0]["items"].as_array_mut().unwrap().pop()),
        _ => {}
    });
    draft(&user, &mock, &["paper.md", "--model", "openai:m"]).exits(0).says("mending 2 problems in S3");
    let mended: Vec<_> =
        mock.requests().iter().map(step_of).filter(|(_, mending)| *mending).map(|(step, _)| step).collect();
    assert_eq!(mended, ["S3", "S6"]);
    assert!(!any_file_holds(&user.path("paper-task/upstream"), "Zorblat"));

    let stubborn = model(|(step, _), reply| {
        if step == "S1" {
            reply["dimensions"][0]["items"][0]["cites"] = json!(["nothing"]);
        }
    });
    let report = draft(&user, &stubborn, &["paper.md", "--out", "by-hand"]).exits(1).json();
    assert_eq!(report["problems"][0]["file"], "evaluator/S1.toml");
    assert!(read(&user, "by-hand/evaluator/S1.toml").contains("nothing"));
}

#[test]
fn a_failed_draft_resumes_without_paying_twice_or_recording_the_key() {
    const KEY: &str = "sk-ant-dummy-0123456789";
    let user = with_paper();
    let mock = MockJudge::start(|request, number| match number {
        2 => Some(request.reply(&json!({ "reference": "not a list" }))),
        4 => Some(Response::error(401, &format!("{KEY} has expired"))),
        _ => Some(request.reply(&reply_to(request, SENTENCE))),
    });
    let attempt = || {
        let mut command = user.command(&["task", "draft", "paper.md", "--json", "--base-url", &mock.url]);
        Output::of(command.env("ANTHROPIC_API_KEY", KEY), "")
    };
    let failed = attempt().exits(3).says("step S3 got no usable reply: the server answered 401");
    assert!(!user.path("paper-task").exists() && !failed.to_string().contains(KEY));
    assert_eq!(mock.requests()[2].body, mock.requests()[3].body);
    let report = attempt().exits(0).json();
    assert_eq!([&report["calls"], &report["reused_calls"]], [6, 3]);
    assert!(!any_file_holds(&user.path(""), KEY));

    std::fs::remove_dir_all(user.path("paper-task")).unwrap();
    assert_eq!(attempt().exits(0).json()["reused_calls"], 0, "a finished draft is not served again");
}

#[test]
fn a_pdf_is_read_and_what_is_unreadable_costs_no_call() {
    let (user, mock) = (with_paper(), model(|_, _| {}));
    user.write("broken.pdf", "%PDF-1.4 and no more");
    user.write("scan.pdf", pdf(""));
    draft(&user, &mock, &["broken.pdf"]).exits(2).says("neither a readable PDF nor UTF-8 text");
    draft(&user, &mock, &["scan.pdf"]).exits(2).says("it holds no text");
    draft(&user, &mock, &["missing.md"]).exits(2).says("missing.md");
    draft(&user, &mock, &["paper.md", "--code", "missing"]).exits(2).says("missing");
    draft(&user, &mock, &["paper.md", "--out", "."]).exits(2).says("is not empty");
    draft(&user, &mock, &["paper.md", "--model", "checks"]).exits(2).says("is not a model");
    assert!(mock.requests().is_empty());

    user.write("paper.pdf", pdf(SENTENCE));
    assert_eq!(draft(&user, &mock, &["paper.pdf"]).exits(0).json()["quotes_not_found"], json!([]));
}

#[test]
#[ignore = "needs the ARAC-Bench papers in ../shared"]
fn a_real_paper_gives_a_package_that_passes_the_check() {
    let (user, paper) = (User::new(), shared("data/arac/DL/paper_2/full.md"));
    let text = std::fs::read_to_string(&paper).unwrap();
    let quote = text.lines().max_by_key(|line| line.len()).unwrap().to_owned();
    let mock = MockJudge::start(move |request, _| Some(request.reply(&reply_to(request, &quote))));
    let report = draft(&user, &mock, &[paper.to_str().unwrap(), "--out", "t"]).exits(0).json();
    assert_eq!((&report["quotes"], &report["quotes_not_found"]), (&json!(8), &json!([])));
    assert_eq!(user.json(&["task", "check", "t"])["task"], report["task"]);
}
