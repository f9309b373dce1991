//! Scores from a judge's recorded replies.

use scoreproof_ledger::Fraction;
use scoreproof_ledger::event::RatingRule;
use scoreproof_rules::external::Rule;
use serde_json::json;

use crate::lab::{KEY, Lab, RULE, ask, id, quiz};
use crate::support::{Output, any_file_holds, second_verifier};

fn say(url: &str, replies: &[&str]) {
    replies.iter().for_each(|reply| drop(ask(url, "judge-1", &format!("say: {reply}"))));
}

#[test]
fn a_wrapped_run_is_scored_explained_exported_and_verified() {
    let lab = Lab::new();
    let wrapped = lab.wrap("model-b", &RULE, |url| quiz(url, "model-b")).exits(0);
    assert_eq!((&wrapped.json()["exact"], &wrapped.json()["basis"]), (&json!("3"), &json!("raw-replies")));
    lab.user
        .run(&["explain", &id(&wrapped), "call-2"])
        .exits(0)
        .says("Rate this answer")
        .says("Wrong. Rating: 1")
        .says("rating: 1");
    lab.user.run(&["export", "--out", "evidence.zip"]).exits(0).says("--withhold-requests keeps them back");
    let verdict = lab.verify(&[], &["--json"]).exits(0).json();
    assert_eq!((&verdict["status"], &verdict["scores"][0]["exact"]), (&json!("verified"), &json!("3")));
    assert!(!any_file_holds(&lab.user.path(".scoreproof"), KEY));

    lab.verify(&["--withhold-requests"], &[]).exits(0).says("not checked");
    let explained = lab
        .user
        .run(&["explain", &id(&wrapped), "2", "--ledger", "evidence.zip"])
        .exits(0)
        .says("the request is withheld");
    assert!(!explained.stdout.contains("Rate this answer"));
}

#[test]
fn unreadable_unanswered_and_repeated_requests_give_the_score_both_ways() {
    let lab = Lab::new();
    let wrapped = lab.wrap("a", &RULE, |url| {
        say(url, &["Rating: 2", "Rating: 4", "Rating: 4", "Rating: 4", "I cannot say", "overloaded"])
    });
    assert_eq!(wrapped.json()["exact"], "7/2");
    let beside = "1 of 5 replies unreadable and 1 request never answered (2.3333 with them as 0); 1 request judged more than once (3 by first replies alone)";
    lab.verify(&[], &[]).exits(0).says(beside);
}

#[test]
fn a_prompt_tells_the_judge_from_a_system_on_the_same_model() {
    let lab = Lab::new();
    let calls = |url: &str| {
        ["Answer. say: Rating: 9", "Judge this. say: Rating: 2"]
            .iter()
            .for_each(|prompt| drop(ask(url, "judge-1", prompt)))
    };
    lab.wrap("judge-1", &RULE, calls).says("every call to the system's model counts as the judge's");
    assert_eq!(
        lab.wrap("judge-1", &[&RULE[..], &["--judge-prompt", "Judge this"]].concat(), calls).json()["exact"],
        "2"
    );
    lab.user.run(&["export", "--out", "a.zip", "--withhold-requests"]).says("evidence is withheld");
}

#[test]
fn a_namesake_of_the_judge_and_a_split_number_show() {
    let lab = Lab::new();
    let calls = |url: &str| {
        ask(url, "me/judge-1", "say: Rating: 3");
        say(url, &["Rating: 10", "Rating: 4.5", "Rating: 4.0", "Rating: 3. Good"]);
    };
    let wrapped = lab
        .wrap("a", &RULE, calls)
        .says("only the start of a number in 2 replies")
        .says("judge-1 and me/judge-1 count alike");
    assert_eq!(wrapped.json()["exact"], "3");
    lab.user.run(&["judge", "latest"]).exits(2).says("brings its own score");
}

#[test]
fn a_burst_of_calls_is_recorded_whole() {
    let lab = Lab::new();
    let calls = |url: &str| {
        std::thread::scope(|scope| {
            for number in 0..40 {
                scope.spawn(move || {
                    say(url, &[&format!("{number}. Rating: 2"), &format!("{number}. Rating: 5")])
                });
            }
        })
    };
    lab.wrap("a", &RULE, calls).exits(0).says("80 ");
    assert_eq!(lab.verify(&[], &["--json"]).exits(0).json()["scores"][0]["exact"], "7/2");
}

#[test]
fn keys_in_the_command_and_in_an_address_are_not_recorded() {
    let lab = Lab::new();
    let keys =
        ["Zq81aa", "Zq82bb", "Zq83cc", "Zq84dd", "Zq85ee"].map(|start| format!("{start}7Hk2mPx9Lw4Rt6"));
    let [a, b, c, d, e] = &keys;
    let script = format!("true --api-key {a} -H 'Authorization: Bearer {b}' --auth {c} -k sk-{d}");
    let mut command = lab.command("a", &RULE, &["sh", "-c", &script]);
    Output::of(command.env("OPENAI_BASE_URL", format!("{}/{e}/v1", lab.provider.url)), "")
        .says("--api-key [redacted");
    assert_eq!(keys.iter().find(|key| any_file_holds(&lab.user.path(".scoreproof"), key)), None);
}

#[test]
fn the_command_gets_the_signals_that_it_would_have_got() {
    let lab = Lab::new();
    let script = "trap 'echo got-usr1' USR1; trap 'echo got-term; exit' TERM; kill -HUP $PPID $$; kill -USR1 $PPID; sleep 0.3; kill $PPID; sleep 1; sleep 9";
    let wrap = lab.command("a", &RULE, &["sh", "-c", script]);
    let mut command = std::process::Command::new("nohup");
    command.arg(wrap.get_program()).args(wrap.get_args()).current_dir(wrap.get_current_dir().unwrap());
    command.env_clear().envs(wrap.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Output::of(&mut command, "").says("got-usr1").says("got-term");
}

#[test]
fn a_rule_keeps_its_meaning() {
    let labels = [("good", 1), ("bad", 0)].map(|(label, value)| (label.to_owned(), Fraction::from(value)));
    for (rating, last, labelled, reply, expected) in [
        (r"Rating: (\d+)", false, false, "Rating: 3, or Rating: 10", Some("3")),
        (r"Rating: (\d+)", true, false, "Rating: 3, or Rating: 10", Some("10")),
        (r"\[\[([-\d.]+)\]\]", false, false, "[[-7.50]]", Some("-15/2")),
        (r"Rating: (\d)", false, false, "Rating: ٣", None),
        (r"(\S+)$", false, false, "It earns 1e3\n", None),
        (r"(\w+)$", false, true, "It is GOOD\n", Some("1")),
        (r"(\w+)$", false, true, "It is 1", None),
        (
            "/grades/1/score",
            false,
            false,
            "So:\n```json\n{\"grades\": [{}, {\"score\": 0.1}]}\n```",
            Some("1/10"),
        ),
        ("/correct", false, false, "{\"correct\": true}", Some("1")),
        ("/verdict", false, true, "{\"verdict\": \"Bad\"}", Some("0")),
        ("/score", false, false, "{\"score\": null}", None),
    ] {
        let labels = labels.iter().filter(|_| labelled).cloned().collect();
        let stated = RatingRule { rules: 2, rating: rating.into(), last, labels, ..RatingRule::default() };
        let read = Rule::new(&stated).unwrap().read(reply).0;
        assert_eq!(read.map(|value| value.to_string()).as_deref(), expected, "{rating} in {reply}");
    }
}

#[test]
fn a_rule_can_be_kept_in_a_file_and_a_bad_one_starts_nothing() {
    let lab = Lab::new();
    lab.user.write(
        "rule.toml",
        "judge-model = 'judge-1'\nrating = '/verdict'\nlabels = { yes = 1, partly = '1/3', no = 0.0 }\n",
    );
    let replies = [r#"{"verdict": "Yes"}"#, r#"{"verdict": "partly"}"#, r#"{"verdict": "no"}"#];
    assert_eq!(
        lab.wrap("a", &["--rule", "rule.toml"], |url| say(url, &replies)).exits(0).json()["exact"],
        "4/9"
    );
    for (options, message) in [
        (&["--judge-model", "j", "--rating", r"\d"][..], "exactly one group"),
        (&["--judge-model", "j", "--rating", "(["], "cannot be read"),
        (&["--rating", r"(\d)"], "needs both"),
        (&["--rule", "rule.toml", "--label", "yes"], "gives no label a number"),
    ] {
        lab.wrap("a", options, |_| panic!("it was started")).exits(2).says(message);
    }
}

#[test]
fn a_command_without_calls_or_one_that_fails_says_so() {
    let lab = Lab::new();
    let wrap = |command: &[&str]| Output::of(&mut lab.command("a", &RULE, command), "typed");
    wrap(&["sh", "-c", "cat; pwd"])
        .exits(3)
        .says("made no call through the gateway")
        .says("typed")
        .says("project");
    Output::of(&mut lab.command("a", &["--results", "logs"], &["true"]), "")
        .exits(3)
        .says("--results must name where the command writes");
    wrap(&["sh", "-c", "exit 7"]).exits(1).says("its command failed with status 7");
    wrap(&["no-such-program"]).exits(2).says("cannot start `no-such-program`");
    lab.wrap("a", &RULE, |url| drop(ask(url, "judge-2", "say: Rating: 1")))
        .exits(3)
        .says("models that it called: judge-2");
}

#[test]
fn wrapped_runs_are_ranked_compared_and_held_against_a_table() {
    let lab = Lab::new();
    let runs =
        ["model-a", "model-b"].map(|model| id(&lab.wrap(model, &RULE, |url| quiz(url, model)).exits(0)));
    let board = lab.user.json(&["leaderboard"]);
    let cell = |row: usize, column: usize| board["tables"][0]["rows"][row]["cells"][column]["text"].clone();
    assert_eq!([cell(0, 1), cell(0, 2), cell(1, 1), cell(1, 2)], ["model-a", "5.0000", "model-b", "3.0000"]);
    for names in [["model-a", "Model B"], [&*runs[0], &*runs[1]]] {
        let compared = &lab.user.json(&["compare", names[0], names[1]])["comparisons"][0];
        assert_eq!((&compared["paired"], &compared["paired_difference"]), (&json!(6), &json!(-2.0)));
        // The differences are -4 and 0, three times each: -2 ± 2.5706 × 0.8944.
        assert!((compared["interval"][1].as_f64().unwrap() - 0.2992).abs() < 1e-3, "{compared}");
        let flips = compared["flips"]
            .as_array()
            .unwrap()
            .iter()
            .map(|flip| flip["question"].as_str().unwrap().split(' ').nth(2).unwrap());
        assert_eq!(Vec::from_iter(flips), ["11", "33", "55"]);
    }
    lab.user.write("true.csv", "System,quiz\nmodel-a,5.0\nmodel-b,3.00\n");
    lab.user.write("false.md", "| System | Score |\n|---|---|\n| model-a | 5.0 |\n| model-b | 3.2 |\n");
    lab.verify(&[], &["--against", "true.csv"]).exits(0).says("verified: the table matches");
    lab.verify(&[], &["--against", "false.md"])
        .exits(1)
        .says("differs from the evidence in 1 of its 2 figures");
}

#[test]
fn the_best_of_three_runs_shows() {
    let lab = Lab::new();
    let runs = ["Rating: 1", "Rating: 5", "Rating: 3"]
        .map(|reply| id(&lab.wrap("a", &RULE, |url| say(url, &[reply]))));
    lab.user.write("table.csv", "System,quiz\na,5.0\n");
    lab.verify(&[], &["--against", "table.csv"])
        .exits(1)
        .says("the mean of 3 runs")
        .says("alone would give the printed figure");
    lab.verify(&[&runs[1]], &["--against", "table.csv"]).exits(3).says("it is left out").says("by a on quiz");
    lab.user.run(&["leaderboard", "evidence.zip"]).says("2 more runs without a score");
}

#[test]
fn two_real_models_under_a_real_judge_verify_with_the_server_gone() {
    let user = crate::support::User::new();
    let [bundle, policy] =
        ["zip", "policy"].map(|end| format!("{}/../fixtures/bundles/quiz.{end}", env!("CARGO_MANIFEST_DIR")));
    let scores = user.json(&["verify", &bundle, "--trust", &policy])["scores"].clone();
    let systems = [0, 1]
        .map(|place| (scores[place]["system"].as_str().unwrap(), scores[place]["exact"].as_str().unwrap()));
    assert_eq!(systems, [("SmolLM2-135M-Instruct", "7/10"), ("SmolLM2-360M-Instruct", "4/5")]);
    assert_eq!(user.json(&["compare", &bundle, systems[0].0, systems[1].0])["comparisons"][0]["paired"], 10);
}

#[test]
#[ignore = "needs Python with verify/python/requirements.txt"]
fn the_second_verifier_finds_the_same_scores() {
    let lab = Lab::new();
    lab.wrap("a", &[&RULE[..], &["--last", "--judge-prompt", "say"]].concat(), |url| {
        say(url, &["Rating: 1 Rating: 2", "Rating: 5", "none", "overloaded"])
    });
    lab.wrap("b", &["--judge-model", "judge-1", "--rating", "/a/0"], |url| {
        ask(url, "me/judge-1", "say: {\"a\": [9]}");
        say(url, &["So {\"a\": [0.25]}.", "{\"a\": [true]}", "{}"])
    });
    lab.verify(&[], &[]).exits(0);
    let found = second_verifier(&lab.user, "evidence.zip", "trust.policy").exits(0).says("holds: ").json();
    assert_eq!([&found["wrapped"][0]["exact"], &found["wrapped"][1]["exact"]], ["7/2", "41/12"]);
}
