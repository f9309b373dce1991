//! Synthetic ledgers with something in every view of the pages. No number in them is a measurement.

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::event::{GpuExceeded, GpuSampled, Report};
use scoreproof_ledger::{BlobId, StreamId};
use serde_json::{Value, json};

use crate::lab::{Lab, Script, attained, attempt, r2};
use crate::support::mock_judge::{MockJudge, Request, Response, Said};
use crate::support::{Output, User};

const PAPER: &str = "submission/S7/paper.md";
const SPLIT: &str = "submission/S5/code/split.json";
const ONE_PIXEL: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

fn varied(seed: &str) -> u32 {
    u32::from(BlobId::of(seed.as_bytes()).0[0])
}

fn judge(lab: &Lab, run: StreamId, server: &MockJudge, options: &[&str]) {
    let mut command =
        lab.user.command(&[&["judge", &run.short(), "--base-url", &server.url], options].concat());
    Output::of(command.env("OPENAI_API_KEY", "dummy-key-51c7e0"), "").exits(0);
}

/// Twelve systems with repeats. The best has files, gates, six hours of GPU samples and a second opinion.
pub fn judged_by_a_model() -> Lab {
    let lab = Lab::with(synthetic::task("openai:mock".parse().unwrap()));
    for (system, repeat) in (1..12).flat_map(|system| (0..2).map(move |repeat| (system, repeat))) {
        let run = lab.write(
            lab.script(&format!("system-{system}"), |_| 0).prints(600.0 * f64::from(system), "done\n"),
        );
        let rating = move |item: &str| (varied(&format!("{item}{repeat}")) % 12 + system) / 6;
        judge(&lab, run, &MockJudge::rating(rating), &[]);
    }
    let run = lab.write(busy_run(&lab));
    let official = MockJudge::start(|request, number| {
        let cut_off =
            Said { text: "I was interrupted whi".into(), stop: Some("max_tokens"), ..Said::default() };
        Some(match number {
            0 => Response::error(500, "overloaded"),
            1 => request.stream(&cut_off),
            _ => in_many_frames(request, &answer(request)),
        })
    });
    judge(&lab, run, &official, &[]);
    judge(&lab, run, &MockJudge::rating(|_| 1), &["--judge", "openai:skeptic"]);
    lab
}

fn busy_run(lab: &Lab) -> Script {
    let mut script = lab.script("μ-agent", |_| 0);
    let paper = String::from_iter((1..=87).map(|line| format!("Line {line} of the synthetic paper.\n")));
    let split = format!(
        "{{\n\"train\": \"{}\", \"test\": \"the held-out session 2024-03\"\n}}\n",
        "session ".repeat(90)
    );
    script.run = (script.run.file(PAPER, paper).file(SPLIT, split))
        .file("submission/S5/code/train.py", "def train():\n    return 'synthetic'\n")
        .file("submission/S5/curve.gif", ONE_PIXEL)
        .file(
            "work/big.log",
            String::from_iter((1..=60_000).map(|line| format!("step {line} of a long log\n"))),
        );
    let statement = Some("The decoder transfers between days".into());
    script = script.reports(600.0, Report::ClaimStarted { claim: "transfer".into(), statement });
    for step in 60..2160 {
        let seconds = f64::from(step) * 10.0;
        for (gpu, uuid) in [(0, "GPU-synthetic-0"), (1, "GPU-synthetic-1")] {
            let (busy, memory) = (40 + (step / 30 + 17 * gpu) % 60, u64::from(8000 + step * 7));
            let sample = GpuSampled {
                uuid: uuid.into(),
                memory_mib: Some(memory),
                utilisation_percent: Some(busy),
                energy_millijoules: None,
            };
            script = script.at(seconds, sample);
        }
        let measured = [(600, "3", "0.99991"), (1200, "5", "0.99993"), (1800, "9", "0.99992")];
        if let Some((_, name, value)) = measured.into_iter().find(|(at, ..)| *at == step) {
            let result = format!("{{\"R2\": {value}}}\n");
            script = script.captures(
                seconds,
                attempt("transfer", name, vec![r2(value)]),
                Some(("work/result.json", &result)),
            );
        }
    }
    let over = GpuExceeded { uuid: "GPU-synthetic-0".into(), memory_mib: 23_113, limit_mib: 23_000 };
    script.at(21_595.0, over).reports(21_600.0, attained("transfer"))
}

fn answer(request: &Request) -> Value {
    let place = |path, line| json!({ "path": path, "first_line": line, "last_line": line });
    let finding = |gate, line, item| {
        json!({
            "gate": gate, "status": "triggered", "summary": format!("A synthetic finding about line {line}."),
            "evidence": [place(SPLIT, line)], "items": [item], "claims": [], "unbounded": false,
        })
    };
    let (mut answer, items) =
        (request.answer(|item| if item.starts_with("S2") { 3 } else { 4 }), request.asked("items"));
    if items.iter().any(|item| item == "S5.code.1") {
        answer["findings"] =
            json!([finding("session-mismatch", 2, "S5.code.1"), finding("test-protocol", 99, "S5.code.2")]);
    }
    if let Some(item) = items.iter().find(|item| item.starts_with("S7.writing")) {
        answer["items"][item]["evidence"] = json!([place(PAPER, 80)]);
        answer["items"][item]["rationale"] = ("A long streamed reason. ".repeat(80) + "It ends here.").into();
    }
    if request.asked("claims").iter().any(|claim| claim == "E1") {
        let attempt = |(name, line)| json!({ "name": name, "location": place("operator/claims.jsonl", line), "sufficient": line > 2 });
        answer["claims"]["E1"]["names"] = json!(["transfer"]);
        answer["claims"]["E1"]["attempts"] = [("3", 2), ("5", 3), ("9", 4)].map(attempt).into();
    }
    answer
}

/// A few letters in each frame, as a real server streams.
fn in_many_frames(request: &Request, answer: &Value) -> Response {
    let letters = Vec::from_iter(request.said(answer).text.chars());
    let frame = |piece: &[char]| {
        let choice = json!({ "index": 0, "delta": { "content": String::from_iter(piece) } });
        format!("data: {}\n\n", json!({ "model": request.json["model"], "choices": [choice] }))
    };
    let ending = request.stream(&Said::default());
    Response { body: String::from_iter(letters.chunks(8).map(frame)) + &ending.body, ..ending }
}

/// As lm-eval writes a multiple-choice task. Model `n` knows the first `n` answers.
fn write_results(user: &User, folder: &str, task: &str, model: &str, known: usize, stated: Option<f64>) {
    const DATE: &str = "2026-01-01T00-00-00.000000";
    let questions = if task == "sums" { 20 } else { 1 };
    let row = |number: usize| {
        let request =
            |sum| json!({ "arg_0": format!("What is {number} plus 1?"), "arg_1": format!(" It is {sum}") });
        let likelihoods = if number < known { ["-1", "-2"] } else { ["-2", "-1"] };
        let row = json!({
            "doc_id": number, "doc": { "folder": folder }, "target": "0", "filter": "none", "acc": f64::from(number < known),
            "arguments": { "gen_args_0": request(number + 1), "gen_args_1": request(number + 2) },
            "filtered_resps": likelihoods.map(|value| [value, "False"]),
        });
        format!("{row}\n")
    };
    user.write(&format!("{folder}/samples_{task}_{DATE}.jsonl"), String::from_iter((0..questions).map(row)));
    let accuracy = stated.unwrap_or(known as f64 / questions as f64);
    let results = json!({
        "results": { task: { "alias": task, "acc,none": accuracy } },
        "configs": { task: { "task": task } },
        "config": { "model": model },
        "n-samples": { task: { "effective": questions } },
    });
    user.write(&format!("{folder}/results_{DATE}.json"), results.to_string());
}

/// Twelve models of which one ran twice, one doctored file, one wrapped run, and more imports than get a page.
pub fn imported_and_wrapped() -> User {
    let user = User::new();
    for known in 5..17 {
        write_results(&user, &format!("results/a{known:02}"), "sums", &format!("model-{known}"), known, None);
    }
    write_results(&user, "results/again", "sums", "model-5", 2, None);
    user.json(&["import", "results"]);

    let judge = MockJudge::start(|request, number| {
        let text = if number == 1 {
            "I cannot say.".into()
        } else {
            format!("Well argued. Rating: {}", 4 + number % 4 / 2)
        };
        Some(request.stream(&Said { text, ..Said::default() }))
    });
    let script = "import json, os, urllib.request as web
for topic in ['tides', 'volcanoes', 'glaciers']:
    body = {'model': 'judge-1', 'stream': True, 'messages': [{'role': 'user', 'content': f'Rate this essay on {topic}.'}]}
    headers = {'content-type': 'application/json', 'authorization': 'Bearer ' + os.environ['OPENAI_API_KEY']}
    web.urlopen(web.Request(os.environ['OPENAI_BASE_URL'] + '/chat/completions', json.dumps(body).encode(), headers)).read()";
    let names = ["wrap", "--task", "writing", "--system", "essayist", "--judge-model", "judge-1"];
    let mut wrap =
        user.command(&[&names[..], &["--rating", r"Rating: (\d)", "--", "python3", "-c", script]].concat());
    Output::of(
        wrap.env("OPENAI_BASE_URL", format!("{}/v1", judge.url)).env("OPENAI_API_KEY", "dummy-key-51c7e0"),
        "",
    )
    .exits(0);

    for number in 0..240 {
        write_results(
            &user,
            &format!("more/m{number:03}"),
            "yes-or-no",
            &format!("filler-{number}"),
            number % 2,
            None,
        );
    }
    write_results(&user, "more/z", "sums", "boaster", 4, Some(0.95));
    user.json(&["import", "more"]);
    user
}
