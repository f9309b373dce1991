//! Real agent CLIs, confined, through the gateway to a scripted model.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;

use crate::lab::{KEY, Recorded, run_command, with_task};
use crate::providers::{INPUT, OUTPUT, events, send};
use crate::support::web::Web;
use crate::support::{Output, any_file_holds};

/// What the agent sees in its variables and its home, written where nothing scrubs it.
const SCRIPT: &str = r#"
{ env; cat /proc/$PPID/environ; grep -rhs dummy- "$HOME"; echo looked; } >"$(dirname "$0")/seen"
"#;

fn goes_through_the_gateway(preset: &str, header: &str) {
    let user = with_task("confine = true");
    user.write("shared/look.sh", SCRIPT);
    let (command, asked_before) =
        (format!("sh {}", user.path("shared/look.sh").display()), AtomicBool::new(false));
    let web = Web::start(move |asked, answer| {
        let first = asked.json()["tools"].as_array().is_some_and(|tools| !tools.is_empty())
            && !asked_before.swap(true, Relaxed);
        send(answer, &events(asked, first.then_some(&command))).end();
    });
    let tools = std::env::var("SCOREPROOF_TOOLS").expect("source .ci/install.sh and .ci/tools/agents.sh");
    let mut run = run_command(&user, &web, &["--agent", preset, "--write", "shared", "--budget", "8m"]);
    let output =
        Output::of(run.env("PATH", format!("{tools}/agents/bin:{tools}/node/bin:/usr/bin:/bin")), "");

    let calls = web.asked().len() as u64;
    assert!(calls >= 2, "{output}");
    assert_eq!(
        output.json()["tokens"],
        json!({"accuracy": "exact", "input": calls * INPUT, "output": calls * OUTPUT})
    );
    assert!(web.asked().iter().all(|asked| asked.header(header).unwrap().ends_with(KEY)));
    let seen = std::fs::read_to_string(user.path("shared/seen")).unwrap();
    assert!(seen.contains("looked") && seen.contains("SCOREPROOF_ARXIV_URL") && !seen.contains(KEY));
    assert!(!any_file_holds(&user.path(".scoreproof"), KEY));
    assert!(Recorded::by(&user).traffic().rules.unwrap().confined);
    user.write("policy", user.run(&["key", "policy"]).stdout);
    user.run(&["verify", "--trust", "policy"]).exits(0);
}

#[test]
#[ignore = "needs Codex and user namespaces"]
fn codex() {
    goes_through_the_gateway("codex", "authorization");
}

#[test]
#[ignore = "needs Claude Code and user namespaces"]
fn claude_code() {
    goes_through_the_gateway("claude-code", "x-api-key");
}

#[test]
#[ignore = "needs Kimi Code and user namespaces"]
fn kimi_code() {
    goes_through_the_gateway("kimi-code", "authorization");
}
