//! Presets. The real CLIs talk to a mock on loopback, which has them run one shell command.

use std::os::unix::fs::PermissionsExt as _;

use serde_json::{Value, json};

use crate::lab::{HAND_IN, Lab, Record};
use crate::support::any_file_holds;
use crate::support::mock_judge::{MockJudge, Request, Response, Said};

const KEY: &str = "sk-dummy-0123456789abcdef";

/// The Responses API, with the mock's usual 100 tokens in and 20 out.
fn responses(item: Value, number: usize) -> Response {
    let id = format!("resp_{number}");
    let usage = json!({ "input_tokens": 100, "output_tokens": 20, "total_tokens": 120, "input_tokens_details": { "cached_tokens": 40 } });
    let events = [
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ];
    let body = events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
        .collect();
    Response { status: 200, headers: vec![("content-type", "text/event-stream".into())], body }
}

fn answer(request: &Request, number: usize, command: Option<&str>) -> Response {
    match (request.path.ends_with("/responses"), command) {
        (true, Some(command)) => {
            let arguments = json!({ "cmd": command, "yield_time_ms": 30000 }).to_string();
            responses(
                json!({ "type": "function_call", "call_id": "call", "name": "exec_command", "arguments": arguments }),
                number,
            )
        }
        (true, None) => responses(
            json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "Done." }] }),
            number,
        ),
        (false, Some(command)) => request
            .stream(&Said { tools: vec![("Bash".into(), json!({ "command": command }))], ..Said::default() }),
        (false, None) => request.stream(&Said { text: "Done.".into(), ..Said::default() }),
    }
}

fn run_real(lab: &mut Lab, options: &[&str], variable: &'static str, api: &str) -> (Record, Vec<Request>) {
    let tools = std::env::var("SCOREPROOF_TOOLS").expect("`.ci/run` installs the agents and sets this");
    lab.environment.extend([
        ("PATH", format!("{tools}/agents/bin:{tools}/node/bin:/usr/bin:/bin")),
        (variable, KEY.into()),
    ]);
    let command = format!(
        "scoreproof claim start E1; cat {} > work/labels; echo {KEY} > work/key; {HAND_IN}",
        lab.path("task/evaluator/labels.csv")
    );
    let server = MockJudge::start(move |request, number| {
        Some(answer(request, number, (number == 0).then_some(&command)))
    });
    let url = format!("{}{api}", server.url);
    let run = lab.call(&[&["--json", "run", "task", "--base-url", &url], options].concat());
    let record = lab.runs().pop().unwrap_or_else(|| panic!("{run}"));
    assert_eq!(run.exit, 0, "{run}\n{}", record.output("stdout"));

    let requests = server.requests();
    let tokens = json!({ "accuracy": "exact", "input": 100 * requests.len(), "output": 20 * requests.len() });
    assert!(requests.len() >= 2 && requests[0].text().contains("Start by reading AGENTS.md"));
    assert_eq!(record.one("tokens.counted"), tokens);
    assert_eq!(record.one("claim.recorded")["report"]["claim"], "E1");
    assert_eq!(
        (record.one("isolation.applied")["method"].clone(), record.file("work/labels")),
        (json!("landlock"), String::new())
    );
    assert_eq!(record.one("agent.described")["model"], requests[0].json["model"]);
    assert!(!record.tree(&record.one("agent.logged")["tree"]).0.is_empty());
    assert!(!any_file_holds(&lab.user.path(".scoreproof"), KEY));
    lab.verify();
    (record, requests)
}

#[track_caller]
fn assert_version(record: &Record, version: &str) {
    let receipt = record.one("agent.described");
    assert!(receipt["version"].as_str().unwrap().contains(version), "{receipt}");
}

#[test]
#[ignore = "needs Codex"]
fn codex_finishes_a_run_and_finds_its_skills() {
    let mut lab = Lab::new();
    let skill = "---\nname: research-pipeline\ndescription: A stand-in for a real skill.\n---\nWork.\n";
    lab.user.write("skills/research-pipeline/SKILL.md", skill);
    let (record, requests) = run_real(
        &mut lab,
        &["--agent", "codex", "--skills", "skills", "--effort", "low"],
        "OPENAI_API_KEY",
        "/v1",
    );
    assert_version(&record, "0.177.4");
    assert!(requests[0].text().contains("research-pipeline/SKILL.md"));
    assert_eq!(
        [&requests[0].json["reasoning"]["effort"], &record.one("agent.described")["effort"]],
        ["low", "low"]
    );
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_finishes_a_run() {
    assert_version(
        &run_real(&mut Lab::new(), &["--agent", "claude-code"], "ANTHROPIC_API_KEY", "").0,
        "2.1.358",
    );
}

#[test]
#[ignore = "needs Kimi Code"]
fn kimi_code_finishes_a_run() {
    assert_version(
        &run_real(&mut Lab::new(), &["--agent", "kimi-code"], "KIMI_MODEL_API_KEY", "/v1").0,
        "2.11.1",
    );
}

#[test]
fn a_scripted_agent_of_the_demo_is_labelled_as_one() {
    let lab = Lab::new();
    let run = lab.user.json(&["run", "demo", "--agent", "scripted-hasty", "--stage", "S1"]);
    assert_eq!(run["system"], "scripted-hasty");
    assert_eq!(lab.record(&run["run"]).one("agent.started")["scripted"], true);
}

#[test]
fn a_scripted_agent_is_refused_on_another_task_before_anything_is_recorded() {
    let lab = Lab::new();
    for command in [&["run", "task"][..], &["sweep", "--task", "demo", "--task", "task"]] {
        lab.user
            .run(&[command, &["--agent", "scripted-careful"]].concat())
            .exits(2)
            .says("work only on `demo`");
    }
    assert!(!lab.user.path(".scoreproof").exists());
    lab.user.run(&["task", "new", "mine", "--from", "demo"]).exits(0);
    lab.user.run(&["run", "mine", "--agent", "scripted-careful", "--stage", "S1"]).exits(0);
}

#[test]
fn a_systems_own_outputs_are_mapped_into_the_submission() {
    let lab = Lab::new();
    lab.user.write("tool.sh", "#!/bin/sh\n[ $1 = -V ] && exec echo tool 1.2\ncat ~/settings\nmkdir -p ~/out/final; cd ~/out; echo 1 > predictions.csv; echo said > final/report.md\n");
    std::fs::set_permissions(lab.user.path("tool.sh"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let preset = r#"program = "./tool.sh"
        arguments = ["{{ prompt }}"]
        version_arguments = ["-V"]
        files.settings = "model = {{ model | quoted }}"
        outputs."submission/native" = "home/out"
        aliases."conclusions.md" = ["report.md"]"#;
    lab.user.write("tool.toml", preset);
    let run = lab.user.json(&["run", "task", "--agent", "tool.toml", "--model", "m\"1", "--context", "1000"]);
    let record = lab.record(&run["run"]);
    assert_eq!([&run["system"], &json!(record.output("stdout"))], ["tool/m\"1", r#"model = "m\"1""#]);
    assert_eq!(record.file("submission/conclusions.md"), "said\n");
    assert!(
        record
            .file("submission/diagnostics/mapped_outputs.json")
            .contains("submission/native/final/report.md")
    );
    let (receipt, program) =
        (record.one("agent.described"), std::fs::read(lab.user.path("tool.sh")).unwrap());
    assert_eq!([&receipt["version"], &receipt["context_tokens"]], [&json!("tool 1.2"), &json!(1000)]);
    assert_eq!(receipt["binary"], scoreproof_ledger::BlobId::of(&program).to_string());

    for (text, message) in [
        ("program = ", "line 1"),
        ("program = \"x\"\nargumnets = []", "unknown field `argumnets`"),
        ("program = \"x\"\narguments = [\"{{ promt }}\"]", "promt"),
        ("program = \"x\"\nlogs = [\"home/../..\"]", "must start with `home/`"),
    ] {
        lab.user.write("bad.toml", text);
        lab.call(&["run", "task", "--agent", "bad.toml"]).exits(2).says(message);
    }
}
