//! The Python verifier, which shares no code with ours, gets the same scores and refuses the same forgeries.

use scoreproof_ledger::event::{Plan, PlannedWorkflow, Slot};
use scoreproof_ledger::task::{Column, Mode, TaskPackage, Worksheet};
use serde_json::{Value, json};

use crate::golden::golden;
use crate::lab::{Lab, record, stream_member};
use crate::support::mock_judge::{MockJudge, Request, Response, Said};
use crate::support::{User, second_verifier};

/// Returns the printed scores of the runs, then of the workflows.
#[track_caller]
fn assert_agree(user: &User, bundle: &str, policy: &str) -> Vec<Value> {
    let ours = user.json(&["verify", bundle, "--trust", policy]);
    let theirs = second_verifier(user, bundle, policy).exits(0).json();
    let numbers = |verdict: &Value| -> Vec<_> {
        let rows = ["scores", "workflows"].into_iter().flat_map(|list| verdict[list].as_array().unwrap());
        let rows = rows.filter(|row| row["tool"] != "wrap");
        rows.map(|row| ["score", "exact", "run", "runs"].map(|field| row[field].clone())).collect()
    };
    assert_eq!((numbers(&theirs), &theirs["entries"]), (numbers(&ours), &ours["entries"]), "{bundle}");
    let exact = |row: &Value| ["run", "exact"].map(|field| row[field].clone());
    let wrapped = ours["scores"].as_array().unwrap().iter().filter(|row| row["tool"] == "wrap").map(exact);
    assert_eq!(
        Vec::from_iter(theirs["wrapped"].as_array().unwrap().iter().map(exact)),
        Vec::from_iter(wrapped)
    );
    numbers(&theirs).into_iter().map(|[score, ..]| score).collect()
}

#[test]
#[ignore = "needs Python's blake3 and pynacl"]
fn it_agrees_on_the_demo() {
    let user = User::new();
    user.run(&["demo", "--out", "demo"]).exits(0);
    let scores = assert_agree(&user, "demo/evidence.zip", "demo/trust.policy");
    assert!(scores.len() == 2 && scores.iter().all(Value::is_string));
}

#[test]
#[ignore = "needs Python's blake3 and pynacl"]
fn it_agrees_on_the_fixtures() {
    let user = User::new();
    assert_eq!(assert_agree(&user, &golden("bundle.zip"), &golden("trust.policy")).len(), 15);
    for (rules, least) in [(1, 32), (2, 53)] {
        let vector = |file| golden(&format!("../../vectors/rules-{rules}/{file}"));
        assert!(assert_agree(&user, &vector("bundle.zip"), &vector("trust.policy")).len() >= least);
    }
    assert!(assert_agree(&user, &golden("../smollm2.zip"), &golden("../smollm2.policy"))[0].is_string());
}

#[test]
#[ignore = "needs Python's blake3 and pynacl"]
fn it_agrees_on_vetoes_and_calls_that_code_answers() {
    let lab = Lab::with(|TaskPackage { task, .. }| {
        let column = Column {
            id: "sound".into(),
            choices: vec!["yes".into(), "no".into()],
            vetoes: vec!["no".into()],
        };
        let zeroes = task.calls[0].items.clone();
        task.calls[0].worksheets =
            vec![Worksheet { id: "sheet".into(), single: false, columns: vec![column], zeroes }];
        (task.public, task.judge, task.calls[1].by_code) = (true, "openai:mock".parse().unwrap(), true);
    });
    let server = MockJudge::start(|request, number| {
        let mut answer = request.answer(|_| 4);
        if number == 0 {
            answer["worksheets"] = json!({ "sheet": [{ "sound": "yes" }, { "sound": "no" }] });
        }
        Some(request.reply(&answer))
    });
    lab.judge_with(lab.add(&lab.plan_run("one").earning(&lab.task, |_| 2)), &server).exits(0);
    lab.export("evidence.zip", &[]);
    // S1 and S2 weigh 6 points each. The veto takes all of one, and the checks half of the other.
    assert_eq!(assert_agree(&lab, "evidence.zip", "trust.policy"), ["91.0"]);
}

fn varied(item: &str) -> u32 {
    item.bytes().map(u32::from).sum::<u32>() % 5
}

/// One finding whose evidence is in the record, and one whose line is not.
fn with_findings(request: &Request) -> Value {
    let finding = |(item, line): (String, u32)| {
        let evidence = [json!({ "path": "submission/S1/answer.md", "first_line": 1, "last_line": line })];
        json!({
            "gate": "unsupported-claim", "status": "triggered", "summary": "synthetic",
            "evidence": evidence, "items": [item], "claims": [], "unbounded": false,
        })
    };
    let mut answer = request.answer(|item| varied(item).max(1));
    answer["findings"] = request.asked("items").into_iter().zip([12, 13]).map(finding).collect();
    answer
}

#[test]
#[ignore = "needs Python's blake3 and pynacl"]
fn it_agrees_on_gates_reviews_workflows_and_rotated_keys() {
    let lab = Lab::new();
    let planned =
        PlannedWorkflow { system: "staged".into(), task: lab.task_id, mode: Mode::Stagewise, repeat: 1 };
    let plan = lab.ledger().make_plan(&Plan { workflows: vec![planned] }).unwrap();
    for stage in scoreproof_fixtures::synthetic::STAGES {
        let mut run = lab.plan_run("staged");
        (run.purpose.mode, run.purpose.stage) = (Mode::Stagewise, Some(stage.into()));
        run.purpose.slot = Some(Slot { plan, workflow: 0 });
        lab.json(&["judge", &lab.add(&run.earning(&lab.task, varied)).short()]);
    }
    lab.ledger().rotate_key().unwrap();
    for (evidence, reach) in [
        ("submission/S5/answer.md:2", "--claim=E1"),
        ("submission/S5/answer.md", "--item=S5.code.1"),
        ("submission/S5", "--unbounded"),
    ] {
        let run = lab.judged("reviewed", 4).short();
        let finding = [
            "--gate=test-protocol",
            "--status=triggered",
            "--summary=synthetic",
            "--evidence",
            evidence,
            reach,
        ];
        lab.json(&[&["review", "finding", &run], &finding[..]].concat());
    }
    lab.add(&lab.plan_run("never judged"));
    lab.export("evidence.zip", &[]);
    let scores = assert_agree(&lab, "evidence.zip", "trust.policy");
    assert_eq!(scores[7..11], [json!("96.7"), json!("98.8"), json!("0.0"), Value::Null]);
    assert!(scores[11].is_string(), "the workflow has a score");
}

#[test]
#[ignore = "needs Python's blake3 and pynacl"]
fn it_agrees_on_which_reply_of_a_model_counts() {
    for judge in ["openai:mock", "openai:gpt-5.5", "anthropic:mock"] {
        let lab = Lab::with(|package| package.task.judge = judge.parse().unwrap());
        let server = MockJudge::start(|request, number| {
            let saying = |rating: u32| request.said(&request.answer(|_| rating));
            let in_prose =
                |rating| Said { text: format!("Here it is: {}", saying(rating).text), ..saying(rating) };
            Some(match number {
                0 => Response::error(500, "overloaded"),
                1 => request.stream(&Said { stop: Some("max_tokens"), ..saying(4) }),
                2 => request.stream(&Said { model: Some("other".into()), ..saying(4) }),
                3 => request.stream(&Said { tools: vec![("list_files".into(), json!({}))], ..saying(4) }),
                4 => request.stream(&saying(7)),
                // A repair that changes the ratings is void; the next call's holds.
                5 => request.stream(&in_prose(1)),
                6 => request.stream(&saying(4)),
                8 => request.stream(&in_prose(2)),
                9 => request.stream(&saying(2)),
                _ => request.reply(&with_findings(request)),
            })
        });
        let run = lab.add(&lab.plan_run("one").earning(&lab.task, |_| 1));
        assert!((0..8).any(|_| lab.judge_with(run, &server).exit == 0));
        lab.export("evidence.zip", &[]);
        assert!(assert_agree(&lab, "evidence.zip", "trust.policy")[0].is_string());
        lab.verify(&["evidence.zip"]).says("call S2 used its one format repair").says("repair-moved-rating");
    }
}

#[test]
#[ignore = "needs Python's blake3 and pynacl"]
fn it_agrees_on_amended_judges_and_continued_evaluations() {
    let lab = Lab::with(|package| package.task.judge = "openai:mokc".parse().unwrap());
    let server = MockJudge::start(|request, number| match number {
        0 | 1 | 5 => Some(Response::error(401, "no")),
        _ => Some(request.reply(&request.answer(|_| if number < 5 { 1 } else { 3 }))),
    });
    let runs = ["one", "other"].map(|system| lab.add(&lab.plan_run(system).earning(&lab.task, |_| 1)));
    runs.iter().for_each(|run| drop(lab.judge_with(*run, &server).exits(3)));
    let amended =
        lab.run(&["--json", "judge", &runs[0].short(), "--amend", "--judge=openai:mock", "--reason=A slip"]);
    lab.json(&["seal", amended.exits(3).json()["evaluation"].as_str().unwrap()]);
    lab.judge_with(runs[0], &server).exits(0);
    lab.export("evidence.zip", &[&runs[0].short()]);
    // S1 to S3, with 21 of the 100 points, were rated 1, and the rest 3.
    assert_eq!(assert_agree(&lab, "evidence.zip", "trust.policy"), ["64.5"]);
}

#[test]
#[ignore = "needs Python's blake3 and pynacl"]
fn it_refuses_forgeries() {
    let lab = Lab::new();
    lab.judged("one", 1);
    let stream = stream_member(record(&lab, &[r#"{"loss":1}"#, r#"{"loss":2}"#]));
    let (bundle, key) = (lab.bundle(&[]), lab.key());
    let signed = |forged: crate::lab::Bundle| forged.signed_again(&key, |_| {});
    let blob = bundle.0.keys().find(|name| name.contains("/blobs/")).unwrap();
    let boasting = bundle.signed_again(&key, |statement| {
        let scores = statement.predicate.scores.get().replace("25.0", "95.0");
        statement.predicate.scores = serde_json::from_str(&scores).unwrap();
    });
    for (forged, fault) in [
        (bundle.with("README.txt", "changed"), "README.txt"),
        (bundle.with("data/more", ""), "the manifests list"),
        (
            signed(bundle.with(&stream, bundle.text(&stream).replace(r#""loss":1"#, r#""loss":0"#))),
            "signature",
        ),
        (signed(bundle.with_lines(&stream, |lines| lines.swap(0, 1))), "link"),
        (signed(bundle.with_lines(&stream, |lines| lines.truncate(2))), "seal"),
        (signed(bundle.with(blob, "changed")), "blob"),
        (signed(bundle.without(blob)), "blob"),
        (bundle.signed_again(&scoreproof_ledger::SecretKey::generate(), |_| {}), "statement"),
        (boasting, "states"),
    ] {
        forged.write(&lab.path("forged.zip"));
        second_verifier(&lab, "forged.zip", "trust.policy").exits(1).says("failed: ").says(fault);
    }
    let other = Lab::new();
    second_verifier(&lab, "honest.zip", other.path("trust.policy").to_str().unwrap()).exits(1).says("policy");
}

#[test]
#[ignore = "needs Python with verify/python/requirements.txt"]
fn it_decides_the_edge_cases_of_signatures_as_we_do() {
    let script = "import sys; sys.path.insert(0, sys.argv[1]); from signatures import holds
for line in open(sys.argv[2]): print('holds' if holds(*map(bytes.fromhex, line.split('\\t')[2:])) else 'fails')";
    let [folder, cases] = ["verify/python", "fixtures/vectors/signatures.tsv"].map(crate::lab::project);
    let arguments = ["-c", script, folder.to_str().unwrap(), cases.to_str().unwrap()];
    let found = crate::support::tool(&crate::support::User::new(), "python3", &arguments).exits(0).stdout;
    let cases = std::fs::read_to_string(&cases).unwrap();
    assert_eq!(Vec::from_iter(found.lines()), Vec::from_iter(cases.lines().map(|line| &line[..5])));
}
