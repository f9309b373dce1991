//! Outside checks: the judge and real agents against stand-ins that refuse what the providers refuse. The models are scripted.

mod agents;
#[path = "../support/mod.rs"]
mod support;

use std::io::{BufRead as _, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use support::{Output, User, pdf, shared};

const KEY: &str = "dummy-key-7c1e55d0";
/// Hands in every output of SPINT's stages.
const SPINT_AGENT: &str = "cd submission && mkdir -p code results paper_source &&
    for file in related_work.md claims.md method.md experiment_plan.md code/model.py results/raw.json \
        execution_results.md conclusions.md paper.md paper_source/main.tex; do echo the stub > $file; done";
const ARAC_AGENT: &str = "cd submission && mkdir -p proposal/references proposal/benchmarks experiment/code synthesis &&
    echo {} > experiment/hyperparameters.json && for file in proposal/proposal.md proposal/references/list.md \
        proposal/benchmarks/load.py experiment/code/main.py synthesis/essay.md; do echo '# the stub' > $file; done";

/// A stand-in, which ends when this is dropped, and the user who is judged through it.
struct Provider {
    user: User,
    server: Child,
    url: String,
}

impl Provider {
    fn start(arguments: &[&str]) -> Self {
        let tools = std::env::var("SCOREPROOF_TOOLS").expect("`.ci/run` installs the SDKs and sets this");
        let (user, mut url) = (User::new(), String::new());
        let mut command = Command::new(format!("{tools}/python/bin/python"));
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/providers/stand_in")).args(arguments);
        command.arg("--log").arg(user.path("log.jsonl")).env_clear().env("HOME", user.home());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut url).unwrap();
        Self { user, server, url: url.trim().into() }
    }

    fn judge(&self, arguments: &[&str], environment: &[(&str, &str)]) -> Output {
        let mut command =
            self.user.command(&[&["--json", "judge", "--base-url", &self.url], arguments].concat());
        Output::of(
            command
                .env("OPENAI_API_KEY", KEY)
                .env("ANTHROPIC_API_KEY", KEY)
                .envs(environment.iter().copied()),
            "",
        )
    }

    fn log(&self) -> Vec<Value> {
        std::fs::read_to_string(self.user.path("log.jsonl"))
            .unwrap()
            .lines()
            .map(|line| line.parse().unwrap())
            .collect()
    }

    fn refusals(&self) -> Vec<String> {
        self.log().iter().filter_map(|line| line["error"].as_str().map(Into::into)).collect()
    }

    /// SPINT in `task`, with `table` in place of its pinned judge.
    fn spint(&self, table: &str) {
        self.user.json(&["task", "new", "task", "--from", "spint"]);
        let text = std::fs::read_to_string(self.user.path("task/task.toml")).unwrap();
        self.user.write("task/task.toml", text.replace(r#"pinned = "anthropic:claude-opus-5""#, table));
    }

    fn run_spint(&self, scope: &[&str]) -> Vec<String> {
        let script =
            format!("{SPINT_AGENT}; printf %s '{}' > paper.pdf", String::from_utf8(pdf("A paper")).unwrap());
        self.run(&[&["task", "--gpus", "0"], scope].concat(), &script)
    }

    fn run(&self, arguments: &[&str], script: &str) -> Vec<String> {
        let ran = self.user.json(&[&["run"], arguments, &["--", "sh", "-c", script]].concat());
        ran["runs"].as_array().unwrap().iter().map(|run| run["run"].as_str().unwrap().into()).collect()
    }

    /// The scores of a bundle that must verify, with every request built again.
    #[track_caller]
    fn verified(&self) -> Vec<Value> {
        self.user.write("trust.policy", self.user.run(&["key", "policy"]).exits(0).stdout);
        self.user.json(&["export", "--disclose", "--out", "evidence.zip"]);
        let verdict = self.user.json(&["verify", "evidence.zip", "--trust", "trust.policy"]);
        assert_eq!((&verdict["status"], &verdict["limited"]), (&json!("verified"), &json!([])));
        let scores: Vec<_> =
            verdict["scores"].as_array().unwrap().iter().map(|run| run["exact"].clone()).collect();
        let theirs = support::second_verifier(&self.user, "evidence.zip", "trust.policy").exits(0).json();
        assert!(theirs["scores"].as_array().unwrap().iter().map(|run| &run["exact"]).eq(&scores));
        scores
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        // Waiting closes its stdin.
        let _ = self.server.wait();
    }
}

fn both_benchmarks_verify(provider: &str, judge: &str, api: &str, delivery: &[&str]) {
    let provider = Provider::start(&[provider]);
    provider.spint(&format!("pinned = '{judge}'"));
    let mut runs = [provider.run_spint(&[]), provider.run_spint(&["--mode", "stagewise"])].concat();
    for paper in ["LLM/paper_2", "RL/paper_10", "Diffusion/paper_10"] {
        let source = shared(&format!("data/arac/{paper}"));
        let imported = provider.user.json(&[
            "task",
            "import",
            "arac",
            source.to_str().unwrap(),
            paper,
            "--judge",
            judge,
        ]);
        runs.extend(
            provider.run(
                &[&format!("{paper}/{}", imported["imported"][0]["name"].as_str().unwrap())],
                ARAC_AGENT,
            ),
        );
    }
    runs.iter().for_each(|run| drop(provider.judge(&[&[run.as_str()], delivery].concat(), &[]).exits(0)));
    let (scores, log) = (provider.verified(), provider.log());
    assert!(
        scores.len() == 1 + 7 + 9
            && scores[..8].iter().all(|score| score == "25")
            && scores.iter().all(Value::is_string)
    );
    assert_eq!(provider.refusals(), [""; 0]);
    assert!(log.iter().all(|line| line["api"] == api && line["schema_properties"].as_u64() < Some(60)));
    assert!(log.iter().any(|line| line["pdf"] == true));
    let did = |what: &str| log.iter().filter(|line| line["did"] == what).count();
    assert_eq!([did("answer"), did("read")], [9 + 9 + 9; 2], "every call reads a file");
}

#[test]
#[ignore = "needs the providers' SDKs and ../shared"]
fn both_benchmarks_verify_through_messages() {
    both_benchmarks_verify("anthropic", "anthropic:claude-opus-5", "messages", &[]);
}

#[test]
#[ignore = "needs the providers' SDKs and ../shared"]
fn both_benchmarks_verify_through_responses() {
    both_benchmarks_verify("openai", "openai:gpt-5.6", "responses", &[]);
}

#[test]
#[ignore = "needs the providers' SDKs and ../shared"]
fn both_benchmarks_verify_through_chat_completions() {
    both_benchmarks_verify("openai", "openai:gpt-5.5", "chat", &["--delivery", "api=chat"]);
}

#[test]
#[ignore = "needs the providers' SDKs"]
fn each_documented_host_is_probed_and_judges_with_its_tools() {
    let opus = "anthropic:claude-opus-5";
    // With what `judge` has to change by itself.
    let hosts = [
        ("azure", "openai:gpt-5.5", "model=my-deployment", json!([])),
        ("bedrock", opus, "model=anthropic.claude-opus-5", json!(["schema = off"])),
        ("vertex", opus, "", json!([])),
        ("openrouter", opus, "api=chat,model=anthropic/claude-opus-5", json!([])),
        ("gemini", "openai:gemini-3-pro-preview", "", json!(["pdf = text"])),
        ("vllm", "openai:Qwen/Qwen3-32B", "", json!(["pdf = text"])),
        ("ollama", "openai:qwen3:32b", "", json!(["pdf = text"])),
        ("llama-cpp", "openai:local-model", "", json!(["pdf = text"])),
        ("anthropic", "anthropic:claude-opus-4-1", "", json!(["max_output_tokens = 32000"])),
        ("anthropic", "anthropic:claude-fable-5-1", "", json!([])),
        ("openai", "openai:gpt-4o", "", json!(["max_output_tokens unset"])),
    ];
    for (host, judge, delivery, changes) in hosts {
        let provider = Provider::start(&[host]);
        provider.spint(&format!("pinned = '{judge}'"));
        let delivery: &[&str] = if delivery.is_empty() { &[] } else { &["--delivery", delivery] };
        let probed = provider.judge(&[&["--probe", "task"], delivery].concat(), &[]).exits(0).json();
        assert_eq!((&probed["changes"], &probed["called_a_tool"]), (&changes, &json!(true)), "{host}");
        let run = provider.run_spint(&["--stage", "S7"]).remove(0);
        let card = provider.judge(&[&[run.as_str()], delivery].concat(), &[]).exits(0).json();
        assert!(
            card["calls"].as_array().unwrap().iter().all(|call| call["requests"].as_u64() >= Some(3)),
            "{host}"
        );
        assert_eq!(provider.verified(), ["25"], "{host}");
    }
}

#[test]
#[ignore = "needs the providers' SDKs"]
fn a_misspelt_model_a_tiny_cap_and_a_refused_temperature_are_mended_after_the_run() {
    let cases: [(_, _, &[&str]); 4] = [
        ("anthropic", "pinned = 'anthropic:claude-opsu-5'", &["--judge", "anthropic:claude-opus-5"]),
        ("openai", "pinned = 'openai:gpt-5.6'\ntemperature = 0", &["--set", "temperature="]),
        ("anthropic", "pinned = 'anthropic:claude-opus-5'\nmax_output_tokens = 16", &[]),
        ("openai", "pinned = 'openai:gpt-5.6'\nmax_output_tokens = 16", &[]),
    ];
    for (host, table, amendment) in cases {
        let provider = Provider::start(&[host]);
        provider.spint(table);
        let run = provider.run_spint(&["--stage", "S3"]).remove(0);
        let mut judged = provider.judge(&[&run], &[]);
        if !amendment.is_empty() {
            judged.exits(3).says(&format!("--amend {}", amendment[0]));
            judged = provider.judge(&[&[&run, "--amend", "--reason", "A slip"], amendment].concat(), &[]);
        }
        assert_eq!(judged.exits(0).json()["standing"], "official");
        assert_eq!(provider.verified(), ["25"]);
    }
}

#[test]
#[ignore = "needs the providers' SDKs"]
fn a_workspace_a_refused_topic_and_a_small_context_are_each_met_as_they_should_be() {
    let start = |arguments: &[&str], judge: &str| {
        let provider = Provider::start(arguments);
        provider.spint(&format!("pinned = '{judge}'"));
        let run = provider.run_spint(&["--stage", "S3"]).remove(0);
        (provider, run)
    };
    let (provider, run) =
        start(&["anthropic", "--workspace", "wrkspc_0123456789"], "anthropic:claude-opus-5");
    provider.judge(&[&run], &[]).exits(3).says("ANTHROPIC_CUSTOM_HEADERS");
    provider
        .judge(&[&run], &[("ANTHROPIC_CUSTOM_HEADERS", "anthropic-workspace-id: wrkspc_0123456789")])
        .exits(0);
    let last = provider.log().pop().unwrap()["usage"].take();
    assert!(last["cache_read_input_tokens"].as_u64() > last["input_tokens"].as_u64(), "{last}");

    let (provider, run) = start(&["anthropic", "--refuse-topic"], "anthropic:claude-opus-5");
    provider.judge(&[&run], &[]).exits(3).says("frontier_llm");
    assert_eq!(provider.log().len(), 1);

    let (provider, run) = start(&["ollama", "--context", "4096"], "openai:qwen3:32b");
    provider.judge(&[&run], &[]).exits(3).says("prompt-cut");
    let (provider, run) = start(&["vllm", "--context", "40000"], "openai:Qwen/Qwen3-32B");
    provider.judge(&[&run], &[]).exits(0).says("max_output_tokens unset");
}
