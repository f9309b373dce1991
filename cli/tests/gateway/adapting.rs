//! Systems that were written for other models than the pinned one.

use scoreproof_ledger::event::GatewayEvent;
use serde_json::{Value, json};

use crate::lab::{Recorded, Served, post, with_task};
use crate::providers::{INPUT, events, provider, send};
use crate::support::web::Web;

fn changes(served: &Served) -> Vec<String> {
    let of = |event: &GatewayEvent| match event {
        GatewayEvent::GatewayRequested(request) => Some(request.changes.join("; ")),
        _ => None,
    };
    Recorded::by(&served.user).events().filter_map(of).collect()
}

#[test]
fn a_dated_name_goes_to_its_pinned_model() {
    let web = provider();
    let mut served = Served::alone(&web, &["--model", "small", "--model", "large-20250805"]);
    let url = served.url("OPENAI_BASE_URL", "/responses");
    for model in ["small-2024-08-06", "large"] {
        post(&url, json!({ "model": model, "stream": true })).is(200, "response.completed");
    }
    for model in ["small-mini", "small-mini-2024-07-18", "small-2024-13-45", "large-20240101"] {
        post(&url, json!({ "model": model })).is(400, "is not pinned");
    }
    served.stop();
    let sent = Vec::from_iter(web.asked().iter().map(|asked| asked.json()["model"].clone()));
    assert_eq!(sent, ["small", "large-20250805"]);
    assert_eq!(changes(&served)[0], "asked `small` in place of `small-2024-08-06`");
}

/// Refuses as OpenAI's reasoning models do.
fn newer_model() -> Web {
    Web::start(|asked, answer| {
        let body = asked.json();
        let message = if body.get("max_tokens").is_some() {
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        } else if body.get("temperature").is_some_and(|given| given != 1) {
            "Unsupported value: 'temperature' does not support 0 with this model."
        } else if body.get("stop").is_some() {
            "Unsupported parameter: 'stop' is not supported with this model."
        } else {
            return send(answer, &events(asked, None)).end();
        };
        answer.whole(400, "application/json", json!({ "error": { "message": message } }).to_string());
    })
}

fn old_request(more: Value) -> Value {
    let mut request = json!({
        "model": "old-2024-05-13", "max_tokens": 50, "temperature": 0, "stream": true, "stream_options": { "include_usage": true },
    });
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    request
}

#[test]
fn a_presets_old_model_and_refused_settings_are_replaced_on_the_record() {
    let (web, user) = (newer_model(), with_task(""));
    let keys = "model = 'new'\nmodel_aliases = ['old']\ncredentials = ['OPENAI_API_KEY']";
    let mut served = Served::in_preset(user, &web, keys);
    let url = served.url("OPENAI_BASE_URL", "/chat/completions");
    for more in [json!({}), json!({}), json!({ "temperature": 1 })] {
        post(&url, old_request(more)).is(200, "[DONE]");
    }
    post(&url, old_request(json!({ "stop": "." }))).is(400, "'stop' is not supported");
    assert_eq!(served.stop().json()["tokens"]["input"], 3 * INPUT);

    let sent = Vec::from_iter(web.asked().iter().map(|asked| {
        json!(
            ["model", "max_tokens", "max_completion_tokens", "temperature"]
                .map(|name| asked.json()[name].clone())
        )
    }));
    let adapted = json!(["new", null, 50, null]);
    let refused = [json!(["new", 50, null, 0]), json!(["new", null, 50, 0])];
    assert_eq!(
        sent,
        [&refused[..], &[adapted.clone(), adapted.clone(), json!(["new", null, 50, 1]), adapted]].concat()
    );
    assert_eq!(
        changes(&served)[2],
        "asked `new` in place of `old-2024-05-13`; sent `max_tokens` as `max_completion_tokens`, as the model asks; \
         removed `temperature` 0, which the model refuses"
    );
    served.user.write("policy", served.user.run(&["key", "policy"]).stdout);
    served.user.run(&["verify", "--trust", "policy"]).exits(0);
}

#[test]
fn another_harnesss_settings_are_left_alone() {
    let web = newer_model();
    let served = Served::alone(&web, &[]);
    post(&served.url("OPENAI_BASE_URL", "/chat/completions"), old_request(json!({}))).is(400, "max_tokens");
    assert_eq!(web.asked().len(), 1);
}
