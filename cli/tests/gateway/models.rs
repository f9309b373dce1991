use std::collections::BTreeSet;
use std::io::{BufRead as _, BufReader};
use std::sync::{Arc, Barrier};

use scoreproof_ledger::event::GatewayEvent;
use serde_json::json;

use crate::lab::{KEY, Recorded, Served, get, open, post, wait_for};
use crate::providers::{INPUT, OUTPUT, events, provider, send};
use crate::support::any_file_holds;
use crate::support::web::Web;

const STREAM: &str = r#"{"model": "m", "stream": true}"#;
const HELD: &str = "--hold-key=OPENAI_API_KEY,ANTHROPIC_API_KEY";

#[test]
fn each_api_is_relayed_with_the_real_key_and_counted() {
    let web = provider();
    let mut served = Served::alone(&web, &[HELD, "--model", "m"]);
    let messages = post(&served.url("ANTHROPIC_BASE_URL", "/v1/messages?beta=true"), STREAM);
    let responses = post(&served.url("OPENAI_BASE_URL", "/responses"), STREAM);
    let chat = post(&served.url("OPENAI_BASE_URL", "/chat/completions"), STREAM).is(200, "[DONE]");
    served.stop().exits(0).says("3 model calls (m): 345 tokens in and 21 out");

    let asked = web.asked();
    assert_eq!((&*asked[0].line, &*asked[0].body), ("POST /v1/messages?beta=true", STREAM.as_bytes()));
    assert_eq!((asked[0].header("x-api-key"), asked[0].header("authorization")), (Some(KEY), None));
    assert_eq!(asked[1].header("authorization").unwrap(), format!("Bearer {KEY}"));
    assert_eq!(messages.text, events(&asked[0], None).concat());
    assert_eq!(responses.text, events(&asked[1], None).concat());
    assert!(!chat.text.contains("usage"), "the caller did not ask for it");

    let traffic = Recorded::by(&served.user).traffic();
    assert_eq!(
        (traffic.input_tokens, traffic.output_tokens, traffic.uncounted_calls),
        (3 * INPUT, 3 * OUTPUT, 0)
    );
    served.user.write("policy", served.user.run(&["key", "policy"]).stdout);
    served.user.run(&["verify", "--trust", "policy"]).exits(0);
    assert_eq!(served.user.json(&["export", "--out", "calls.zip"])["withheld"].as_array().unwrap().len(), 2);
}

#[test]
fn a_harness_needs_only_the_base_address_and_no_key_is_recorded() {
    let web = Web::start(|asked, answer| match asked.json()["model"] == "judge" {
        true => {
            answer.json(json!({"model": "judge-1", "usage": {"prompt_tokens": 9, "completion_tokens": 2}}))
        }
        false => {
            answer.whole(401, "application/json", format!("{:?} is wrong", asked.header("authorization")))
        }
    });
    for (arguments, key) in [(&[][..], "the-callers-own-key"), (&[HELD], KEY)] {
        let mut served = Served::alone(&web, arguments);
        let url = served.url("OPENAI_BASE_URL", "/chat/completions");
        post(&url, json!({"model": "judge", "messages": [key]})).is(200, "judge-1");
        assert!(!post(&url, json!({"model": "other"})).is(401, "[redacted:").text.contains(key));
        served.stop().exits(0).says("2 model calls (judge-1): 9 tokens in and 2 out\n");
        assert_eq!(web.asked().last().unwrap().header("authorization").unwrap(), format!("Bearer {key}"));
        assert!(!any_file_holds(&served.user.path(""), key));
    }
}

#[test]
fn nothing_is_forwarded_without_the_token_a_known_path_and_a_pinned_model() {
    let web = provider();
    let mut served = Served::alone(&web, &[HELD, "--model", "m"]);
    let url = served.url("OPENAI_BASE_URL", "/chat/completions");
    let token = url.split('/').nth(3).unwrap();
    post(&url.replace(token, &"0".repeat(32)), STREAM).is(401, "token");
    post(&url.replace("openai", "elsewhere"), STREAM).is(404, "no upstream");
    post(&served.url("OPENAI_BASE_URL", "/batches"), STREAM).is(404, "forwards only");
    get(&served.url("OPENAI_BASE_URL", "/models/..%2ffiles")).is(404, "forwards only");
    for (body, words) in [
        (r#"{"model": "bigger"}"#, "`bigger` is not pinned; use m"),
        (r#"{"model": "bigger"}"#, "is not pinned"),
        ("{}", "is not pinned"),
        (r#"{"model": "m", "model": "bigger"}"#, "not a JSON object"),
        (r#"{"model": "m", "MODEL": "bigger"}"#, "lower case"),
        (r#"{"model": "m", "fallbacks": ["bigger"]}"#, "another model"),
        ("[", "not a JSON object"),
    ] {
        post(&url, body).is(400, words);
    }
    served.stop().exits(0).says("refused 9 distinct requests");
    assert!(web.asked().is_empty());
    served.user.run(&["gateway", "serve", "--listen", "0.0.0.0:0"]).exits(2).says("loopback");
}

#[test]
fn a_reply_streams_and_its_request_is_on_record_first() {
    let seen = Arc::new(Barrier::new(2));
    let upstream_waits = seen.clone();
    let web = Web::start(move |asked, answer| {
        let events = events(asked, None);
        let answer = send(answer, &events[..1]);
        upstream_waits.wait();
        answer.chunk(events[1..].concat()).end();
    });
    let served = Served::alone(&web, &[]);
    let (_, response) = open(&served.url("ANTHROPIC_BASE_URL", "/v1/messages"), Some(STREAM.into()));
    let mut lines = BufReader::new(response).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "event: message_start");
    assert_eq!(Recorded::by(&served.user).traffic().uncounted_calls, 1);
    seen.wait();
    assert!(lines.filter(|line| line == "event: message_stop").count() == 1);
    assert_eq!(Recorded::by(&served.user).traffic().uncounted_calls, 0);
}

#[test]
fn an_upstream_that_drops_gives_an_error_and_a_lower_bound_and_the_next_call_works() {
    let web = Web::start(|asked, answer| match asked.json()["model"].as_str().unwrap() {
        "mid-stream" => drop(send(answer, &events(asked, None)[..2]).chunk("data: {\"half")),
        "mid-body" => drop(answer.stream("application/json").chunk("{\"half")),
        "silent" => drop(answer),
        _ => send(answer, &events(asked, None)).end(),
    });
    let mut served = Served::alone(&web, &[]);
    let call = |model: &str| post(&served.url("ANTHROPIC_BASE_URL", "/v1/messages"), json!({"model": model}));
    let cut = call("mid-stream").is(200, "event: error").is(200, "broke off");
    assert!(cut.broken && !cut.text.contains("half"));
    call("mid-body").is(502, "broke off");
    call("silent").is(502, "did not answer");
    assert!(!call("m").is(200, "message_stop").broken);
    served.stop().exits(0).says("230 tokens in and 8 out at least, as 3 gave no final count");
    assert!(any_file_holds(&served.user.path(".scoreproof"), "data: {\"half"));
}

#[test]
fn a_caller_that_leaves_or_a_stop_still_leaves_a_record() {
    let web = Web::start(|asked, answer| {
        let _open = send(answer, &events(asked, None)[..1]);
        loop {
            std::thread::park();
        }
    });
    let mut served = Served::alone(&web, &[]);
    let url = served.url("ANTHROPIC_BASE_URL", "/v1/messages");
    let failures = |served: &Served| -> Vec<_> {
        let failure = |event: &_| {
            if let GatewayEvent::GatewayAnswered(answer) = event { answer.failure.clone() } else { None }
        };
        Recorded::by(&served.user).events().filter_map(failure).collect()
    };
    let _staying = open(&url, Some(STREAM.into()));
    drop(open(&url, Some(STREAM.into())));
    assert!(wait_for(|| failures(&served).pop()).contains("the caller left"));
    served.stop().exits(0);
    assert!(failures(&served)[1].contains("the gateway stopped"));
}

#[test]
fn a_conversation_is_stored_exactly_and_its_history_once() {
    let web = provider();
    let mut served = Served::alone(&web, &[]);
    let turn = |number: usize| json!({"role": "user", "content": format!("turn {number} ").repeat(400)});
    for length in (10..=200).step_by(10) {
        let messages: Vec<_> = (0..length).map(turn).collect();
        post(&served.url("ANTHROPIC_BASE_URL", "/v1/messages"), json!({"model": "m", "messages": messages}))
            .is(200, "");
    }
    served.stop().exits(0);
    let (recorded, mut stored) = (Recorded::by(&served.user), BTreeSet::new());
    let requests = recorded.events().filter_map(|event| match event {
        GatewayEvent::GatewayRequested(request) => Some(request),
        _ => None,
    });
    for (request, asked) in requests.zip(web.asked()) {
        let parts: Vec<_> = request.parts.iter().map(|part| recorded.evidence.blob(*part).unwrap()).collect();
        assert!(recorded.evidence.request_body(request).unwrap() == asked.body);
        assert!(parts.iter().all(|part| part.starts_with(b"#scoreproof-salt ")), "no guess can be confirmed");
        stored.extend(parts);
    }
    let sent: usize = web.asked().iter().map(|asked| asked.body.len()).sum();
    assert!((sent / 20..sent / 5).contains(&stored.iter().map(Vec::len).sum()));
}
