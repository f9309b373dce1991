//! Outside checks: real SDKs and harnesses, unchanged, against the scripted models.

use serde_json::{Value, json};

use crate::lab::{Lab, RULE};
use crate::support::Output;

const EVALUATIONS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/wrap/evaluations");

/// Wraps a program among the tools, exports and verifies. It returns what `wrap` printed.
fn verified(lab: &Lab, options: &[&str], program: &str, arguments: &[&str]) -> Value {
    let program = format!("{}/{program}", std::env::var("SCOREPROOF_TOOLS").expect("`.ci/run` sets this"));
    for entry in std::fs::read_dir(EVALUATIONS).unwrap().flatten().filter(|entry| entry.path().is_file()) {
        std::fs::copy(entry.path(), lab.user.path("").join(entry.file_name())).unwrap();
    }
    let mut wrap = lab.command("model-b", options, &[&[&*program], arguments].concat());
    let wrapped =
        Output::of(wrap.envs(["HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE"].map(|name| (name, "1"))), "")
            .exits(0)
            .json();
    let verdict = lab.verify(&[], &["--json"]).exits(0).json();
    assert_eq!((&verdict["status"], &verdict["scores"][0]["score"]), (&json!("verified"), &wrapped["score"]));
    assert!(wrapped["packages"].is_string(), "{wrapped}");
    wrapped
}

#[test]
#[ignore = "needs the openai and anthropic SDKs"]
fn scripts_on_the_official_sdks() {
    for script in ["on_openai.py", "on_anthropic.py"] {
        assert_eq!(verified(&Lab::new(), &RULE, "python/bin/python", &[script])["exact"], "3");
    }
}

#[test]
#[ignore = "needs Inspect"]
fn inspect() {
    let wrapped = verified(
        &Lab::new(),
        &["--results", "logs"],
        "python/bin/inspect",
        &["eval", "on_inspect.py", "--model", "openai/model-b", "--display", "none"],
    );
    let tie = json!({ "same": 8, "counted": 0, "only_in_files": 0, "only_recorded": 0, "differing": [] });
    assert_eq!(
        (&wrapped["score"], &wrapped["basis"], &wrapped["tie"]),
        (&json!("0.5"), &json!("raw-replies"), &tie)
    );
}

#[test]
#[ignore = "needs lm-eval"]
fn lm_eval() {
    let lab = Lab::new();
    let model = format!("model=model-b,base_url={}/chat/completions", lab.url());
    let arguments = [
        "--model",
        "local-chat-completions",
        "--model_args",
        &model,
        "--apply_chat_template",
        "--tasks",
        "sums.yaml",
        "--output_path",
        "out",
        "--log_samples",
    ];
    let wrapped = verified(&lab, &["--results", "out"], "lm-eval/bin/lm_eval", &arguments);
    assert_eq!(
        (&wrapped["score"], &wrapped["tie"]["same"], &wrapped["tie"]["only_recorded"]),
        (&json!("0.5"), &json!(4), &json!(0))
    );
}
