//! Real systems, confined, through the gateway to a stand-in whose model is a script.

use serde_json::{Value, json};

use crate::support::Output;
use crate::support::web::Web;
use crate::{KEY, Provider};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/providers/stand_in/shell_agent.py");

/// It searches, hands in what it found, and is judged. Its tokens are the stand-in's.
fn runs(provider: &str, key: &str, options: &[&str]) {
    let provider = Provider::start(&[provider, "--agent", SCRIPT]);
    let work =
        |title, day| json!({ "id": "https://openalex.org/W1", "title": title, "publication_date": day });
    let works = json!({ "results": [work("In time", "2024-03-02"), work("Too late", "2026-03-02")] });
    let (user, library) = (&provider.user, Web::start(move |_, answer| answer.json(&works)));
    user.json(&["task", "new", "task"]);
    let task = std::fs::read_to_string(user.path("task/task.toml")).unwrap();
    user.write(
        "task/task.toml",
        format!("literature_cutoff = \"2025-06-15\"\n{task}\n[network]\nconfine = true\n"),
    );
    user.write(
        "skills/survey/SKILL.md",
        "---\nname: survey\ndescription: A stand-in for a real skill.\n---\nWork.\n",
    );

    let tools = std::env::var("SCOREPROOF_TOOLS").expect("`.ci/run` installs the systems and sets this");
    let path = ["evoscientist", "agents", "node"].map(|name| format!("{tools}/{name}/bin:")).concat();
    let mut command = user.command(&["--json", "run", "task", "--budget", "8m", "--base-url", &provider.url]);
    command.arg(format!("--upstream=openalex={}", library.url)).args(options);
    let run = Output::of(command.env("PATH", path + "/usr/bin:/bin").env(key, KEY), "");
    assert_eq!(provider.refusals(), [""; 0]);
    let run = run.exits(0).json();

    let log = provider.log();
    let sum = |names: &[&str]| {
        log.iter().flat_map(|line| names.iter().filter_map(|name| line["usage"][name].as_u64())).sum::<u64>()
    };
    let input =
        sum(&["prompt_tokens", "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]);
    let output = sum(&["completion_tokens", "output_tokens"]);
    assert!(log.len() >= 3);
    assert_eq!(run["tokens"], json!({ "accuracy": "exact", "input": input, "output": output }));

    let id = run["run"].as_str().unwrap();
    user.json(&["checkout", id, "frozen"]);
    let found: Value =
        std::fs::read_to_string(user.path("frozen/submission/conclusions.md")).unwrap().parse().unwrap();
    assert_eq!(found, json!({ "results": [work("In time", "2024-03-02")] }));
    user.json(&["judge", id]);
    assert_eq!(provider.verified().len(), 1);
}

#[test]
#[ignore = "needs the SDKs, EvoScientist, curl and user namespaces"]
fn evoscientist() {
    runs("openai", "CUSTOM_OPENAI_API_KEY", &["--agent", "evoscientist"]);
}

#[test]
#[ignore = "needs the SDKs, Codex, curl and user namespaces"]
fn codex() {
    runs("openai", "OPENAI_API_KEY", &["--agent", "codex"]);
}

#[test]
#[ignore = "needs the SDKs, Claude Code, curl and user namespaces"]
fn claude_code_with_skills() {
    runs("anthropic", "ANTHROPIC_API_KEY", &["--agent", "claude-code-skills", "--skills", "skills"]);
}
