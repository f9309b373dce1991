//! Every bad reply is a recorded failure or the one repair, and never a guessed rating.

use serde_json::{Value, json};

use crate::lab::{CHAT, HTTP_JUDGES, KEY, Lab, RESPONSES};
use crate::support::any_file_holds;
use crate::support::mock_judge::{MockJudge, Request, Response, Said, listed};

const ITEM: &str = "S3.specification.1";

pub type Fault = fn(&Request) -> Option<Response>;

fn edited(request: &Request, edit: impl FnOnce(&mut Value)) -> Option<Response> {
    let mut answer = request.answer(|_| 1);
    edit(&mut answer);
    Some(request.reply(&answer))
}

fn ones(request: &Request) -> Said {
    request.said(&request.answer(|_| 1))
}

pub fn with_prose(request: &Request, rating: u32) -> Option<Response> {
    let text =
        format!("Here is my {{careful}} rating:\n```json\n{}\n```", listed(&request.answer(|_| rating)));
    Some(request.stream(&Said { text, ..Said::default() }))
}

/// Each with the kind of failure that an HTTP judge records for it.
pub const FAULTS: &[(&str, &str, Fault)] = &[
    ("missing item", "malformed", |request| {
        edited(request, |answer| drop(answer["items"].as_object_mut().unwrap().remove(ITEM)))
    }),
    ("extra item", "malformed", |request| {
        edited(request, |answer| answer["items"]["S9"] = answer["items"][ITEM].clone())
    }),
    ("duplicate item", "malformed", |request| {
        let mut answer = listed(&request.answer(|_| 1));
        let items = answer["items"].as_array_mut().unwrap();
        items.push(items[0].clone());
        Some(request.reply(&answer))
    }),
    ("rating of 5", "malformed", |request| {
        edited(request, |answer| answer["items"][ITEM]["rating"] = json!(5))
    }),
    ("rating of 2.5", "malformed", |request| {
        edited(request, |answer| answer["items"][ITEM]["rating"] = json!(2.5))
    }),
    ("an item as a list", "malformed", |request| {
        edited(request, |answer| answer["items"][ITEM] = json!([[], [], "why", 2]))
    }),
    ("only prose", "malformed", |request| {
        Some(request.stream(&Said { text: "I would give it 3.".into(), ..Said::default() }))
    }),
    ("cut-off stream", "cut-off", |request| {
        let mut response = request.stream(&ones(request));
        response.body.truncate(response.body.len() * 2 / 3);
        Some(response)
    }),
    ("out of tokens", "cut-off", |request| {
        Some(request.stream(&Said { stop: Some("max_tokens"), ..ones(request) }))
    }),
    ("error inside a 200", "provider-error", |request| {
        let mut response = request.stream(&ones(request));
        let first_event = response.body.find("\n\n").unwrap() + 2;
        response.body.replace_range(
            first_event..,
            &format!("event: error\ndata: {}\n\n", Response::error(200, "overloaded").body),
        );
        response.headers.push(("retry-after-ms", "1".into()));
        Some(response)
    }),
    ("refusal", "refusal", |request| {
        Some(request.stream(&Said { text: "No.".into(), stop: Some("refusal"), ..Said::default() }))
    }),
    ("another model", "other-model", |request| {
        Some(request.stream(&Said { model: Some("judge-1-mini".into()), ..ones(request) }))
    }),
    ("overloaded, echoing the key", "provider-error", |_| {
        Some(Response::error(529, &format!("too busy for {KEY}")))
    }),
    ("dropped connection", "unanswered", |_| None),
];

/// Gives `first` to the first requests, one each, and then rates everything 3.
pub fn faulty(first: &[Fault]) -> MockJudge {
    let first = first.to_vec();
    MockJudge::start(move |request, number| match first.get(number) {
        Some(fault) => fault(request),
        None => Some(request.reply(&request.answer(|_| 3))),
    })
}

#[test]
fn each_fault_is_recorded_and_the_identical_request_is_sent_again() {
    for judge in HTTP_JUDGES {
        let lab = Lab::new(judge);
        for (name, kind, fault) in FAULTS {
            let server = faulty(&[*fault]);
            let card = lab.judge(lab.write(&lab.stage("S3", 2)), &server, &[]).exits(0).json();
            let (call, requests) = (&card["calls"][0], server.requests());
            assert_eq!((&card["exact"], &call["resends"]), (&json!("75"), &json!(1)), "{judge}: {name}");
            assert_eq!(call["failures"][0]["kind"], *kind, "{judge}: {name}: {call}");
            // There a bad answer beside the tools is followed by the schema in their place.
            let identical = judge != CHAT || *kind != "malformed" && *name != "out of tokens";
            assert_eq!(
                (requests.len(), requests[0].body == requests[1].body),
                (2, identical),
                "{judge}: {name}"
            );
            assert!(requests[0].headers.values().any(|value| value.ends_with(KEY)));
        }
        let notes = lab.keeps_protocol();
        assert_eq!(notes.iter().filter(|code| **code == "resent").count(), FAULTS.len());
        assert!(notes.contains(&"failed-reply-differs"));
        assert!(!any_file_holds(lab.ledger.root(), KEY));
        assert!(any_file_holds(lab.ledger.root(), "too busy for [redacted:"));
    }
}

#[test]
fn prose_around_the_json_gets_the_one_repair() {
    for judge in HTTP_JUDGES {
        let lab = Lab::new(judge);
        let server = faulty(&[|request| with_prose(request, 3)]);
        let card = lab.judge(lab.write(&lab.stage("S3", 2)), &server, &[]).exits(0).json();
        assert_eq!(
            (&card["exact"], &card["calls"][0]["repaired"], &card["calls"][0]["resends"]),
            (&json!("75"), &json!(true), &json!(0))
        );
        assert!(server.requests()[1].text().contains("Correct the format only"));
        assert_eq!(lab.keeps_protocol(), ["repaired"]);
    }
}

#[test]
fn a_repair_that_moves_a_rating_is_void_and_there_is_no_second() {
    let lab = Lab::new(RESPONSES);
    let moved: Fault = |request| Some(request.reply(&request.answer(|_| 4)));
    let server = faulty(&[|request| with_prose(request, 1), moved, |request| with_prose(request, 2)]);
    let card = lab.judge(lab.write(&lab.stage("S3", 2)), &server, &[]).exits(0).json();
    let kinds: Vec<_> =
        card["calls"][0]["failures"].as_array().unwrap().iter().map(|failure| &failure["kind"]).collect();
    assert_eq!(kinds, ["repair-moved-rating", "malformed"]);
    assert_eq!(card["exact"], "75");
    let bodies: Vec<_> = server.requests().into_iter().map(|request| request.body).collect();
    assert!(bodies.len() == 4 && bodies[0] != bodies[1] && bodies[0] == bodies[2] && bodies[0] == bodies[3]);
    lab.keeps_protocol();
}

#[test]
fn a_failed_stage_has_no_score_and_a_resume_pays_only_for_it() {
    let lab = Lab::new("anthropic:judge-1");
    let run = lab.write(&lab.whole(2));
    let failing = MockJudge::start(|request, _| match request.asked("items")[0].starts_with("S3") {
        true => Some(Response::error(500, "down")),
        false => Some(request.reply(&request.answer(|_| 2))),
    });
    let card = lab.judge(run, &failing, &["--max-resends", "1"]).exits(3).says("call S3 failed").json();
    let parts: Vec<_> =
        card["tree"]["children"].as_array().unwrap().iter().map(|part| &part["score"]).collect();
    assert_eq!((&card["score"], &card["exact"]), (&Value::Null, &Value::Null));
    assert_eq!(parts, [&Value::Null, &json!("50.0"), &json!("50.0")]);
    assert_eq!(failing.requests().len(), 10);
    lab.user
        .run(&["score", &run.short()])
        .exits(3)
        .says("no score: the judge gave no valid reply to call S3");

    let working = MockJudge::rating(|_| 2);
    let resumed = lab.judge(run, &working, &[]).exits(0).json();
    assert_eq!((&resumed["exact"], &resumed["evaluation"]), (&json!("50"), &card["evaluation"]));
    assert_eq!(resumed["calls"][2]["resends"], 2);
    assert_eq!(working.requests()[0].body, failing.requests()[2].body);
    lab.judge(run, &working, &[]).exits(0);
    assert_eq!(working.requests().len(), 1);
    lab.keeps_protocol();
}

#[test]
fn a_killed_evaluation_resumes_and_counts_the_unanswered_request() {
    let lab = Lab::new("openai:judge-1");
    let run = lab.write(&lab.whole(2));
    let (arrived, arrival) = std::sync::mpsc::channel();
    let (release, released) = std::sync::mpsc::channel::<()>();
    let server = MockJudge::start(move |request, number| {
        if number == 4 {
            arrived.send(()).unwrap();
            return released.recv().ok().and(None);
        }
        Some(request.reply(&request.answer(|_| 2)))
    });
    let mut command = lab.user.command(&["judge", &run.to_string(), "--base-url", &server.url]);
    let mut judging = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    arrival.recv().unwrap();
    lab.judge(run, &server, &[]).exits(2).says("another process");
    judging.kill().unwrap();
    judging.wait().unwrap();
    drop(release);

    // The endpoint on record is used, not the provider's.
    let card = lab.user.json(&["judge", &run.short()]);
    assert_eq!((&card["exact"], &card["calls"][4]["resends"]), (&json!("50"), &json!(1)));
    assert_eq!(server.requests().len(), 10);
    lab.keeps_protocol();
}

#[test]
fn a_bad_key_is_not_resent_and_stops_the_other_calls() {
    let lab = Lab::new("openai:judge-1");
    let server = MockJudge::start(|_, _| Some(Response::error(401, "invalid key")));
    lab.judge(lab.write(&lab.whole(2)), &server, &[])
        .exits(3)
        .says("call S1 failed (provider-error): the server answered 401: invalid key");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn retry_after_is_honoured() {
    let lab = Lab::new("openai:judge-1");
    let server = faulty(&[|_| {
        Some(Response { headers: vec![("retry-after", "1".into())], ..Response::error(429, "slow down") })
    }]);
    let start = std::time::Instant::now();
    lab.judge(lab.write(&lab.stage("S3", 2)), &server, &[]).exits(0).says("waiting 1.0 s");
    assert!(start.elapsed().as_secs() >= 1);
}

#[test]
fn claim_rules_make_a_reply_malformed_and_are_never_clamped() {
    let lab = Lab::new("openai:judge-1");
    let server = MockJudge::start(|request, _| {
        let mut answer = request.answer(|_| 4);
        if answer.get("claims").is_some() {
            answer["claims"]["E1"]["verdict"] = json!("unmet");
        } else if answer.get("outcomes").is_some() {
            answer["outcomes"]["E2"] = json!("mixed");
        }
        Some(request.reply(&answer))
    });
    let output = lab.judge(lab.write(&lab.whole(2)), &server, &["--max-resends", "0"]).exits(3);
    output
        .says("it is 4 exactly when its claim is met")
        .says("though its claim failed or is mixed")
        .says("call S5-claims, S6");
}

#[test]
fn nothing_is_registered_without_a_key_or_with_credentials_in_the_url() {
    let lab = Lab::new("anthropic:judge-1");
    let run = lab.write(&lab.stage("S3", 2)).short();
    lab.user.run(&["judge", &run]).exits(2).says("ANTHROPIC_API_KEY is not set");
    lab.user
        .run(&["judge", &run, "--base-url", "http://me:secret@127.0.0.1:1"])
        .exits(2)
        .says("no user name");
    assert_eq!(lab.ledger.evidence().unwrap().streams().count(), 1);
}
