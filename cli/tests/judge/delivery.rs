//! How requests reach a judge can be put right, by `judge` itself or by the operator, and it is all on record.

use scoreproof_fixtures::synthetic::{self, PAPER};
use serde_json::{Value, json};

use crate::faults::{Fault, faulty};
use crate::lab::{CHAT, HTTP_JUDGES, KEY, Lab, MESSAGES, RESPONSES};
use crate::support::mock_judge::{MockJudge, Request, Response, Said};
use crate::support::{Output, any_file_holds, pdf};

/// Answers 400 with `error` while a request is one that it `refuses`.
fn refusing(error: &'static str, refuses: fn(&Request) -> bool) -> MockJudge {
    MockJudge::start(move |request, _| match refuses(request) {
        true => Some(Response::error(400, error)),
        false => Some(request.reply(&request.answer(|_| 3))),
    })
}

fn cap(request: &Request) -> Option<u64> {
    ["max_tokens", "max_completion_tokens", "max_output_tokens"]
        .iter()
        .find_map(|field| request.json[field].as_u64())
}

fn chunks(deltas: &[Value], usage: Value) -> Option<Response> {
    let chunk = |delta| json!({ "model": "judge-1", "choices": [{ "delta": delta, "finish_reason": "stop" }], "usage": usage });
    let body = deltas.iter().map(|delta| format!("data: {}\n\n", chunk(delta))).collect::<String>()
        + "data: [DONE]\n\n";
    Some(Response { status: 200, headers: Vec::new(), body })
}

#[test]
fn a_refused_schema_is_loosened_until_it_is_taken() {
    let lab = Lab::new(RESPONSES);
    let server = refusing("The compiled grammar is too large", |request| request.enforced().is_some());
    let output = lab.judge(lab.write(&lab.whole(2)), &server, &["--max-resends", "0"]).exits(0);
    assert_eq!(output.says("from now on: schema = shape").says("schema = off").json()["exact"], "75");
    assert_eq!(server.requests().len(), 2 + 9, "the later calls start with what the first has learnt");
    assert!(lab.keeps_protocol().contains(&"delivery-changed"));
}

#[test]
fn a_refused_pdf_goes_as_text_and_the_score_says_so() {
    for judge in HTTP_JUDGES {
        let lab = Lab::new(judge);
        let server =
            refusing("unsupported content[].type", |request| request.text().contains("application/pdf"));
        let run = lab.write(&lab.stage("S7", 2).file(PAPER, pdf("Drift is real")));
        lab.judge(run, &server, &[]).exits(0).says("PDFs judged from their text");
        assert!(server.requests()[2].text().contains("Drift is real"), "{judge}");
        lab.keeps_protocol();
    }
}

#[test]
fn a_reply_cut_off_before_any_rating_gets_room_and_keeps_its_tools() {
    for judge in HTTP_JUDGES {
        let mut package = synthetic::task(judge.parse().unwrap());
        package.task.judge_settings.max_output_tokens = 16;
        let lab = Lab::with(package);
        let server = MockJudge::start(|request, _| match cap(request) {
            Some(16) => Some(request.stream(&Said {
                text: r#"{"items":[{"#.into(),
                stop: Some("max_tokens"),
                ..Said::default()
            })),
            _ => Some(request.reply(&request.answer(|_| 3))),
        });
        let card = lab.judge(lab.write(&lab.stage("S3", 2)), &server, &[]).exits(0).json();
        assert_eq!((&card["exact"], &card["standing"]), (&json!("75"), &json!("official")));
        let requests = server.requests();
        assert_eq!(requests.iter().map(cap).collect::<Vec<_>>(), [Some(16), Some(64_000)]);
        assert!(requests[1].json["tools"].is_array(), "{judge}");
        lab.keeps_protocol();
    }
}

#[test]
fn after_readable_ratings_only_the_operator_raises_the_cap_and_it_shows() {
    let lab = Lab::new(MESSAGES);
    let server =
        MockJudge::start(|request, _| {
            let stop = (cap(request) == Some(500)).then_some("max_tokens");
            Some(request.stream(&Said {
                stop,
                ..request.said(&request.answer(|_| if stop.is_some() { 1 } else { 3 }))
            }))
        });
    let run = lab.write(&lab.stage("S3", 2));
    lab.judge(run, &server, &["--delivery", "max_output_tokens=500"])
        .exits(3)
        .says("--delivery max_output_tokens=N");
    lab.judge(run, &server, &["--max-resends", "0"]).exits(3);
    lab.judge(run, &server, &["--delivery", "max-output-tokens=9000"])
        .exits(0)
        .says("5 resends after readable ratings");
    lab.keeps_protocol();
}

#[test]
fn a_cap_that_the_model_does_not_take_is_lowered() {
    for (judge, lowered) in [(MESSAGES, Some(16_000)), (CHAT, None)] {
        let lab = Lab::new(judge);
        let server = refusing("max_tokens is too large", |request| cap(request) > Some(16_384));
        lab.judge(lab.write(&lab.stage("S3", 2)), &server, &[]).exits(0);
        assert_eq!(server.requests().last().map(cap), Some(lowered));
    }
}

#[test]
fn the_api_follows_the_server_unless_the_operator_chose_it() {
    let lab = Lab::new(RESPONSES);
    let server = MockJudge::start(|request, _| match request.path.as_str() {
        "/v1/responses" => Some(Response::error(404, "Not Found")),
        _ => Some(request.reply(&request.answer(|_| 3))),
    });
    lab.judge(lab.write(&lab.stage("S3", 2)), &server, &[]).exits(0).says("api = chat");
    lab.judge(lab.write(&lab.stage("S3", 2)), &server, &["--delivery", "api=responses"])
        .exits(3)
        .says("no such route");

    let lab = Lab::new(CHAT);
    let server =
        refusing("To use function tools, use /v1/responses", |request| request.path.contains("chat"));
    lab.judge(lab.write(&lab.stage("S3", 2)), &server, &[]).exits(0).says("api = responses");
    lab.keeps_protocol();
}

#[test]
fn chat_completions_gets_tools_or_a_schema_and_never_both() {
    let lab = Lab::new(CHAT);
    let server = MockJudge::start(|request, number| {
        let text = [
            "I have read enough.".into(),
            format!("```json\n{}\n```", request.said(&request.answer(|_| 3)).text),
        ];
        Some(request.stream(&Said { text: text[usize::from(number > 0)].clone(), ..Said::default() }))
    });
    lab.judge(lab.write(&lab.stage("S7", 2)), &server, &["--max-resends", "0"]).exits(0);
    let had = |request: &Request| (request.json["tools"].is_array(), request.enforced().is_some());
    assert_eq!(
        server.requests().iter().map(had).collect::<Vec<_>>(),
        [(true, false), (false, true), (true, false)]
    );
    lab.keeps_protocol();
}

#[test]
fn tool_calls_without_an_index_stay_apart_and_go_back_whole() {
    let lab = Lab::new(CHAT);
    let server = faulty(&[|_| {
        let call = |id: &str| {
            let signed = json!({ "google": { "thought_signature": id } });
            json!({ "tool_calls": [{ "id": id, "function": { "name": "list", "arguments": "{}" }, "extra_content": signed }] })
        };
        chunks(
            &[
                json!({ "reasoning_content": "Let me " }),
                json!({ "reasoning_content": "look." }),
                call("a"),
                call("b"),
            ],
            Value::Null,
        )
    }]);
    lab.judge(lab.write(&lab.stage("S3", 2)), &server, &[]).exits(0);
    let said = server.requests()[1].json["messages"][2].clone();
    let signatures =
        [0, 1].map(|index| said["tool_calls"][index]["extra_content"]["google"]["thought_signature"].clone());
    assert_eq!((signatures, &said["reasoning_content"]), ([json!("a"), json!("b")], &json!("Let me look.")));
    lab.keeps_protocol();
}

#[test]
fn a_prompt_that_the_server_cut_is_a_failure_even_where_the_rubric_is_withheld() {
    let lab = Lab::new(CHAT);
    let run = lab
        .write(&lab.stage("S3", 2).file("submission/S3/answer.md", "A long account of it.\n".repeat(2000)));
    let counting = |tokens: u32, rating: u32| {
        MockJudge::start(move |request, _| {
            chunks(
                &[json!({ "content": request.said(&request.answer(|_| rating)).text })],
                json!({ "prompt_tokens": tokens }),
            )
        })
    };
    let small = counting(4096, 4);
    lab.judge(run, &small, &[])
        .exits(3)
        .says("(prompt-cut): the server read 4096 tokens")
        .says("OLLAMA_CONTEXT_LENGTH");
    assert_eq!(small.requests().len(), 1);
    lab.judge(run, &counting(15_000, 1), &[]).exits(0);
    lab.user.json(&["export", "--out", "run.zip"]);
    assert_eq!(lab.verify(&["run.zip"]).exits(0).json()["scores"][0]["exact"], "25");
}

#[test]
fn a_host_may_have_its_own_name_for_the_pinned_model_but_not_another_model() {
    let answering = |pinned: &str, asked: &str, named: &'static str| {
        let lab = Lab::new(pinned);
        let server = MockJudge::start(move |request, _| {
            Some(request.stream(&Said { model: Some(named.into()), ..request.said(&request.answer(|_| 3)) }))
        });
        let output =
            lab.judge(lab.write(&lab.stage("S3", 2)), &server, &["--delivery", &format!("model={asked}")]);
        assert_eq!(server.requests()[0].json["model"], asked);
        lab.keeps_protocol();
        (output.exit, output.stdout.contains("only the operator says"), server.requests().len())
    };
    let opus = "anthropic:claude-opus-5";
    assert_eq!(answering(RESPONSES, "prod", "gpt-5.5-2026-04-23"), (0, false, 1));
    assert_eq!(answering(RESPONSES, "prod", "prod"), (0, true, 1));
    assert_eq!(answering(RESPONSES, "prod", "gpt-5.5-mini"), (3, false, 2));
    assert_eq!(answering("openai:gpt-5.6", "gpt-5.6", "gpt-5.6-sol-2026-07-09"), (0, false, 1));
    assert_eq!(answering(opus, "anthropic.claude-opus-5", "claude-opus-5"), (0, false, 1));
    assert_eq!(answering(opus, "anthropic/claude-opus-5", "anthropic/claude-opus-5"), (0, false, 1));
    assert_eq!(answering("openai:one/model", "one/model", "other/model"), (3, false, 2));
}

#[test]
fn extra_headers_are_sent_and_only_their_names_are_recorded() {
    const VALUE: &str = "wrkspc_01JwQvzr7rXLA5AG";
    let lab = Lab::new(MESSAGES);
    let server = faulty(&[|_| Some(Response::error(500, &format!("{VALUE} of team-blue is busy")))]);
    let run = lab.write(&lab.stage("S3", 2)).short();
    let judge = |headers: &str| {
        let mut command = lab.user.command(&["judge", &run, "--base-url", &server.url]);
        Output::of(command.env("ANTHROPIC_AUTH_TOKEN", KEY).env("ANTHROPIC_CUSTOM_HEADERS", headers), "")
    };
    assert!(!judge(VALUE).exits(2).says("line 1 of ANTHROPIC_CUSTOM_HEADERS").stderr.contains(VALUE));
    judge(&format!("Anthropic-Workspace-Id: {VALUE}\r\n\nx-team:team-blue")).exits(0);
    let sent = &server.requests()[1].headers;
    assert_eq!((&*sent["anthropic-workspace-id"], &sent["authorization"]), (VALUE, &format!("Bearer {KEY}")));
    assert!([VALUE, "team-blue", KEY].iter().all(|secret| !any_file_holds(lab.ledger.root(), secret)));
    lab.user.run(&["replay", &run]).says("header anthropic-workspace-id");
}

#[test]
fn what_a_resend_cannot_mend_is_sent_once_and_gets_its_own_hint() {
    let by_topic: Fault = |request| {
        let mut response = request.stream(&Said { stop: Some("refusal"), ..Said::default() });
        let details = r#""stop_details":{"category":"frontier_llm"},"stop_reason""#;
        response.body = response.body.replace(r#""stop_reason""#, details);
        Some(response)
    };
    let cases: [(Fault, &str); 8] = [
        (by_topic, "refuses this subject (frontier_llm)"),
        (|_| Some(Response::error(404, "The model `judge-1` does not exist")), "--amend --judge SPEC"),
        (
            |_| Some(Response::error(400, "`temperature` is not supported with this model")),
            "--amend --set KEY=",
        ),
        (|_| Some(Response::error(400, "prompt is too long: 9 tokens > 8 maximum")), "a larger one"),
        (|_| Some(Response::error(400, "anthropic-workspace-id is required")), "ANTHROPIC_CUSTOM_HEADERS"),
        (|_| Some(Response::error(429, "insufficient_quota")), "no credit left"),
        (|_| Some(Response::error(500, "tools param requires --jinja flag")), "tool_turns=0"),
        (|_| Some(Response::error(400, "No.")), "refuses the request as it is"),
    ];
    let lab = Lab::new(MESSAGES);
    for (fault, hint) in cases {
        let server = faulty(&[fault]);
        let output = lab.judge(lab.write(&lab.whole(2)), &server, &[]).exits(3).says(hint);
        assert!(server.requests().len() == 1 && !output.stderr.contains("command again"), "{output}");
    }
}

#[test]
fn a_slip_in_a_delivery_is_named_before_anything_is_registered() {
    let (lab, server) = (Lab::new(CHAT), MockJudge::rating(|_| 2));
    let run = lab.write(&lab.stage("S3", 2));
    for (change, error) in [
        ("modle=x", "`modle` is not one of api, cache, max_output_tokens, model, pdf, schema"),
        ("pdf=jpeg", "expected `native` or `text`"),
        ("api=messages", r#"is one of ["responses","chat"]"#),
        ("max_output_tokens=0", "above 0"),
        ("model=", "`model` is the name"),
        ("model", "KEY=VALUE"),
    ] {
        lab.judge(run, &server, &["--delivery", change]).exits(2).says(error);
    }
    assert_eq!(lab.ledger.evidence().unwrap().streams().count(), 1);
}

#[test]
fn a_probe_tries_the_judge_without_its_rubric_and_run_points_to_it_until_then() {
    let user = crate::support::User::new();
    user.json(&["task", "new", "t"]);
    let task = std::fs::read_to_string(user.path("t/task.toml")).unwrap();
    user.run(&["judge", "--probe", "t"]).exits(2).says("`checks` is not a model");
    user.write("t/task.toml", task.replace(r#"pinned = "checks""#, &format!("pinned = '{CHAT}'")));
    let points = |command: &[&str]| user.run(command).exits(0).stderr.contains("judge --probe");
    let run = ["run", "t", "--", "sh", "t/example-agent.sh"];
    assert!(
        points(&run) && points(&["sweep", "--task", "t", "--agent", "a=sh t/example-agent.sh", "--no-judge"])
    );

    let down = faulty(&[|_| Some(Response::error(401, "invalid key"))]);
    user.run(&["judge", "--probe", "t", "--base-url", &down.url]).exits(3).says("refuses the key");
    assert!(points(&run));
    let server = MockJudge::start(|request, number| match number {
        0 => Some(Response::error(400, "Invalid content part type: file")),
        1 => Some(request.stream(&Said { tools: vec![("read".into(), json!({}))], ..Said::default() })),
        _ => Some(request.stream(&Said { text: "marigold".into(), ..Said::default() })),
    });
    let probed = user.json(&["judge", "--probe", "t", "--base-url", &server.url]);
    assert_eq!(
        [&probed["called_a_tool"], &probed["changes"], &probed["schemas"]],
        [&json!(true), &json!(["pdf = text"]), &json!(2)]
    );
    assert_eq!(server.requests()[3].asked("claims"), ["E1"]);
    assert!(server.requests().iter().all(|request| !request.text().contains("Criterion")) && !points(&run));
}

#[test]
fn ratings_that_were_seen_and_then_dropped_stand_beside_the_score() {
    type First = fn(&Request, usize) -> Option<Response>;
    let failed_repair: First = |request, number| match number {
        0 => Some(request.stream(&Said {
            text: format!("Here: {}", request.said(&request.answer(|_| 0)).text),
            ..Said::default()
        })),
        1 => Some(request.stream(&Said { text: "Sorry, done above.".into(), ..Said::default() })),
        _ => None,
    };
    let beside_a_tool: First = |request, number| match number {
        0 => {
            let tools = vec![("list".into(), json!({ "path": "", "skip": 0 }))];
            Some(request.stream(&Said { tools, ..request.said(&request.answer(|_| 0)) }))
        }
        1 => Some(Response::error(401, "No.")),
        _ => None,
    };
    let verdict_alone: First = |request, number| {
        let said = Said { text: r#"{"claims":[{"id":"E1","verdict":"unm"#.into(), ..Said::default() };
        (number == 0).then(|| request.stream(&Said { stop: Some("max_tokens"), ..said }))
    };
    for first in [failed_repair, beside_a_tool, verdict_alone] {
        let lab = Lab::new(RESPONSES);
        let server = MockJudge::start(move |request, number| {
            first(request, number).or_else(|| Some(request.reply(&request.answer(|_| 4))))
        });
        let run = lab.write(&lab.stage("S3", 2));
        lab.judge(run, &server, &["--max-resends", "0"]).exits(3);
        lab.judge(run, &server, &["--amend", "--judge", "openai:kinder", "--reason", "No"])
            .says("cannot be amended");
        lab.judge(run, &server, &["--delivery", "pdf=text"]).exits(0).says("1 resend after readable ratings");
        lab.verify(&[]).exits(0).says("1 resend after readable ratings");
    }
}

#[test]
fn a_short_header_value_is_replaced_in_an_error_inside_a_stream() {
    let lab = Lab::new(CHAT);
    let body = "data: {\"error\": {\"message\": \"bad token hunter2-abc\"}}\n\n";
    let server =
        MockJudge::start(|_, _| Some(Response { status: 200, headers: Vec::new(), body: body.into() }));
    let run = lab.write(&lab.stage("S3", 2)).short();
    let mut command = lab.user.command(&["judge", &run, "--base-url", &server.url, "--max-resends", "0"]);
    assert_eq!(
        command.env("OPENAI_CUSTOM_HEADERS", "x-token: hunter2-abc").output().unwrap().status.code(),
        Some(3)
    );
    assert!(any_file_holds(lab.ledger.root(), "bad token") && !any_file_holds(lab.ledger.root(), "hunter2"));
}

#[test]
fn a_server_that_can_never_give_a_score_is_asked_once() {
    let nameless = "data: {\"choices\": [{\"delta\": {}, \"finish_reason\": \"stop\"}]}\n\ndata: [DONE]\n\n";
    for (body, hint) in
        [("<html>Log in</html>", "correct --base-url"), (nameless, "use another with --base-url")]
    {
        let lab = Lab::new(CHAT);
        let server =
            MockJudge::start(|_, _| Some(Response { status: 200, headers: Vec::new(), body: body.into() }));
        lab.judge(lab.write(&lab.whole(2)), &server, &[]).exits(3).says(hint);
        assert_eq!(server.requests().len(), 1);
    }
}
