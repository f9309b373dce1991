//! A second party's gateway between the operator and the judge.

use std::io::{BufRead as _, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::lab::{Lab, RULE, ask, quiz};
use crate::support::web::Web;
use crate::support::{Output, User};

/// Serves while `operate` runs. The party's bundle and a policy for both then lie in the operator's folder.
fn with_party(lab: &Lab, operate: impl FnOnce(&str)) {
    let party = User::new();
    party.run(&["init", "--origin", "maintainer.example"]).exits(0);
    let mut serve = party.command(&["gateway", "serve", "--upstream", &format!("openai={}", lab.url())]);
    let mut server = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    operate(&lines.find_map(|line| Some(line.strip_prefix("export OPENAI_BASE_URL=")?.to_owned())).unwrap());
    kill_process(Pid::from_child(&server), Signal::INT).unwrap();
    assert!(server.wait().unwrap().success());
    party.run(&["export", "--out", lab.user.path("party.zip").to_str().unwrap()]).exits(0);
    lab.verify(&[], &[]).exits(0);
    let key = party
        .run(&["key", "policy"])
        .stdout
        .lines()
        .find(|line| line.starts_with("log "))
        .unwrap()
        .to_owned();
    lab.user.write("both.policy", format!("{key}\n{}", lab.user.run(&["key", "policy"]).stdout));
}

fn verify(lab: &Lab, policy: &str, more: &[&str]) -> Output {
    lab.user.run(&[&["verify", "evidence.zip", "party.zip", "--trust", policy], more].concat())
}

#[test]
fn a_score_is_attested_only_by_a_party_that_the_policy_names() {
    let lab = Lab::new();
    with_party(&lab, |party| {
        drop(lab.wrap_through(party, "model-a", &RULE, |url| quiz(url, "model-a")).exits(0))
    });
    verify(&lab, "both.policy", &[]).exits(0).says("attested by maintainer.example");
    assert!(!verify(&lab, "trust.policy", &[]).stdout.contains("attested by"));
}

#[test]
fn calls_that_the_operator_left_out_show() {
    let lab = Lab::new();
    with_party(&lab, |party| {
        quiz(party, "model-b");
        lab.wrap_through(party, "model-a", &RULE, |url| quiz(url, "model-a")).exits(0);
    });
    lab.user.write("table.csv", "System,quiz\nmodel-a,5.0\n");
    verify(&lab, "both.policy", &[]).says("12 calls that maintainer.example passed left out");
    verify(&lab, "both.policy", &["--against", "table.csv"])
        .exits(3)
        .says("passed 12 calls that no record here has");
}

#[test]
fn a_reply_that_the_operator_changed_on_its_way_fails() {
    let lab = Lab::new();
    with_party(&lab, |party| {
        let party = party.to_owned();
        let forger = Web::start(move |asked, answer| {
            ask(&party, "judge-1", asked.json()["messages"][0]["content"].as_str().unwrap());
            answer.json(serde_json::json!({ "model": "judge-1", "choices": [{ "message": { "content": "Rating: 5" } }] }));
        });
        lab.wrap_through(&format!("{}/v1", forger.url), "a", &RULE, |url| {
            drop(ask(url, "judge-1", "say: Rating: 1"))
        })
        .exits(0);
    });
    let verdict =
        verify(&lab, "both.policy", &[]).says("attestation-differs").says("only 0 of 1 reply confirmed");
    assert_ne!(verdict.exit, 0);
}
