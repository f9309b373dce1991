use scoreproof_fixtures::synthetic;
use scoreproof_ledger::event::{
    Accuracy, GatewayAnswered, GatewayRequested, GatewayStarted, GatewayUsage, Service, TokensCounted,
};
use scoreproof_ledger::task::JudgeSpec;
use serde_json::json;

use crate::lab::{KEY, Served, post, run_command, with_task};
use crate::providers::{INPUT, OUTPUT, provider};
use crate::support::{Output, User, any_file_holds};

#[test]
fn a_system_with_no_usage_log_gets_exact_totals_and_never_the_key() {
    let web = provider();
    let arguments = ["--pass-env", "OPENAI_API_KEY", "--env", &format!("COPY={KEY}")];
    let mut served = Served::in_run(with_task("models = [\"m\"]"), &web, &arguments, "");
    assert!(served.environment.values().all(|value| !value.contains(KEY)));
    let url = served.url("OPENAI_BASE_URL", "/chat/completions");
    for _ in 0..2 {
        post(&url, json!({"model": "m", "stream": true})).is(200, "[DONE]");
    }
    post(&url, json!({"model": "bigger"})).is(400, "not pinned");
    let finished = served.stop().json();
    assert_eq!(finished["tokens"], json!({"accuracy": "exact", "input": 2 * INPUT, "output": 2 * OUTPUT}));
    assert_eq!(web.asked()[0].header("authorization").unwrap(), format!("Bearer {KEY}"));

    let (user, token) = (&served.user, url.split('/').nth(3).unwrap());
    assert!(![KEY, token].iter().any(|secret| any_file_holds(&user.path(".scoreproof"), secret)));
    user.write("policy", user.run(&["key", "policy"]).stdout);
    user.run(&["verify", "--trust", "policy"])
        .exits(0)
        .says("was only stated")
        .says("230 tokens in and 14 out");
    user.run(&["replay", finished["run"].as_str().unwrap()])
        .says("115 tokens in, 7 out")
        .says("`bigger` is not pinned");
}

#[test]
fn wishes_that_cannot_be_kept_are_refused_before_the_run() {
    let web = provider();
    for (network, arguments, words) in [
        ("confine = true", &[][..], "--allow-model"),
        ("models = [\"m\"]", &["--allow-model", "bigger"], "`bigger` is not among them"),
        ("confine = true", &["--isolation", "none"], "--network open"),
        ("", &["--allow-host", "example.org"], "--network confined"),
        ("", &["--upstream", "openai=http://user:password@127.0.0.1"], "no password"),
        ("confine = true\nhosts = [\"a b\"]", &[], "`a b` is not a host"),
    ] {
        let user = with_task(network);
        let output = Output::of(run_command(&user, &web, arguments).args(["--", "true"]), "").says(words);
        assert_ne!(output.exit, 0);
        assert!(user.ledger().evidence().unwrap().streams().next().is_none());
    }
}

#[test]
fn leaving_a_confined_task_open_shows_in_the_verdict() {
    let (web, user) = (provider(), with_task("confine = true"));
    Output::of(&mut run_command(&user, &web, &["--network", "open", "--allow-model", "m", "--", "true"]), "");
    user.run(&["verify"]).says("the operator left it open").says("2025-06-15, was only stated");
}

#[test]
fn a_key_holder_cannot_shrink_the_count_or_claim_confinement() {
    let (user, package) = (User::new(), synthetic::task(JudgeSpec::Checks));
    let ledger = user.ledger();
    let run = synthetic::Run::new(ledger.freeze_task(&package).unwrap(), "dishonest");
    let mut writer = run.start(&ledger, &package.task).unwrap();
    let reply = writer.blobs().put(br#"{"usage": {"prompt_tokens": 900, "completion_tokens": 90}}"#).unwrap();
    let (upstreams, models) = (Default::default(), vec!["m".into()]);
    writer.stage(GatewayStarted { upstreams, models, cutoff: None, confined: true, hosts: vec![] }).unwrap();
    let request = GatewayRequested {
        exchange: 1,
        service: Service::Openai,
        method: "POST".into(),
        path: "/chat/completions".into(),
        model: Some("bigger".into()),
        parts: vec![],
        size: 0,
        evaluator_only: false,
        changes: vec![],
    };
    let answer = GatewayAnswered {
        exchange: 1,
        status: Some(200),
        reply: Some(reply),
        size: 58,
        milliseconds: 1,
        request_id: None,
        model: None,
        usage: Some(GatewayUsage { input: 9, output: 9, complete: true }),
        sources: None,
        failure: None,
    };
    writer.stage(request).unwrap();
    writer.stage(answer).unwrap();
    writer.stage(TokensCounted { accuracy: Accuracy::Exact, input: 1, output: 1 }).unwrap();
    run.finish(&mut writer, &package.task).unwrap();
    ledger.seal(writer).unwrap();
    let verdict =
        user.run(&["verify"]).exits(1).says("other token counts than its reply").says("its token account");
    verdict
        .says("is not pinned")
        .says("another cutoff")
        .says("its isolation does not")
        .says("before the agent started");
}
