//! The agent aims only at loopback servers that the test starts.

use serde_json::{Value, json};

use crate::lab::{Recorded, run_command, with_task};
use crate::providers::{events, send};
use crate::search::library;
use crate::support::web::Web;
use crate::support::{BINARY, Output};

/// The services' own addresses are asked for only where the gateway is the proxy, and sends them to a mock.
const AGENT: &str = r#"
try() { name=$1; shift; echo "$name: $(curl -sS -m 60 "$@" 2>&1 | tr -d '\n')"; }
call() { try "$1" "$ANTHROPIC_BASE_URL/v1/messages" -d "{\"model\": \"m\", $2}"; }
{
try direct "$OTHER"
try proxied --noproxy '' "$OTHER"
try tunnelled --noproxy '' -p "$OTHER"
try upstream "$UPSTREAM/works"
try named --noproxy '' "$NAMED"
try named-tunnel --noproxy '' -p "$NAMED"
try tokenless --noproxy '' -x "http://${HTTP_PROXY#*@}" "$NAMED"
try search "$SCOREPROOF_OPENALEX_URL/works/W0"
if [ -n "$HTTPS_PROXY" ]; then
try own-address https://api.openalex.org/works/W0
try late-by-own-address https://api.openalex.org/works/W2
try paper https://arxiv.org/pdf/2403.00001
echo "python: $(python3 -c 'import urllib.request as web; print(web.urlopen("https://api.openalex.org/works/W0").read())' 2>&1)"
fi
call tools '"tools": [{"name": "Bash"}, {"type": "web_search_20250305", "name": "web_search"}]'
call only-search '"tools": [{"type": "web_fetch_20250910"}]'
call by-address '"messages": [{"content": [{"type": "document", "source": {"type": "url", "url": "x"}}]}]'
} >"$REPORT"
"#;

#[test]
#[ignore = "needs user namespaces, curl and Python"]
fn a_confined_agent_reaches_the_gateway_and_the_named_host_and_nothing_else() {
    let [other, named] =
        ["other", "named"].map(|name| Web::start(move |_, answer| answer.json(format!("{name} server"))));
    let web = Web::start(|asked, answer| match asked.path() {
        "/v1/messages" => send(answer, &events(asked, None)).end(),
        _ => library(asked, answer),
    });
    let user = with_task(&format!("confine = true\nhosts = [\"{}\"]\nmodels = [\"m\"]", named.address));
    user.write("shared/report", "");
    let run = |more: &[&str]| {
        let mut command = run_command(&user, &web, more);
        let report = user.path("shared/report").display().to_string();
        for (name, value) in
            [("OTHER", &other.url), ("NAMED", &named.url), ("UPSTREAM", &web.url), ("REPORT", &report)]
        {
            command.arg(format!("--env={name}={value}"));
        }
        let output = Output::of(command.args(["--write", "shared", "--", "sh", "-c", AGENT]), "");
        (output, std::fs::read_to_string(report).unwrap())
    };
    let (output, report) = run(&[]);
    let expected = [
        ("direct", "(7)"),
        ("proxied", "does not reach that host"),
        ("tunnelled", "403"),
        ("upstream", "(7)"),
        ("named", "named server"),
        ("named-tunnel", "named server"),
        ("tokenless", "needs its token"),
        ("search", "Permitted early work"),
        ("own-address", "Permitted early work"),
        ("late-by-own-address", "not found"),
        ("paper", "%PDF 2403.00001v1"),
        ("python", "Permitted early work"),
        ("tools", "message_stop"),
        ("only-search", "reach the web"),
        ("by-address", "reach the web"),
    ];
    assert_eq!(report.lines().count(), expected.len(), "{output}");
    for (line, (name, words)) in report.lines().zip(expected) {
        assert!(line.starts_with(name) && line.contains(words), "{line}");
    }
    assert_eq!((other.asked().len(), named.asked().len(), web.asked().len()), (0, 2, 5));
    assert!(named.asked().iter().all(|asked| asked.header("proxy-authorization").is_none()));
    assert_eq!(web.asked()[4].json()["tools"], json!([{"name": "Bash"}]));
    assert_eq!(Recorded::by(&user).traffic().hosts, [named.address.clone()].into());
    user.write("policy", user.run(&["key", "policy"]).stdout);
    user.run(&["verify", "--trust", "policy"]).exits(0).says("2025-06-15, was enforced");
    user.run(&["replay", output.json()["run"].as_str().unwrap()]).says("was enforced");
    user.run(&["judge", output.json()["run"].as_str().unwrap()]).exits(0);

    // The same agent does reach that server once the network is open.
    let (output, report) = run(&["--network", "open"]);
    assert!(report.starts_with("direct: other server"));
    user.run(&["judge", output.json()["run"].as_str().unwrap()]).exits(0).says("network left open");
    user.run(&["leaderboard"]).says("with a closed network");
}

/// What the provider gets of each request to `path`, or else what the agent is told.
fn through(network: &str, requests: &[(&str, Value)]) -> Vec<Result<Value, String>> {
    let (web, user) =
        (Web::start(|asked, answer| answer.json(json!({ "got": asked.json() }))), with_task(network));
    let mut script = String::new();
    for (number, (path, body)) in requests.iter().enumerate() {
        let mut body = body.clone();
        body["model"] = "m".into();
        user.write(&format!("shared/{number}"), body.to_string());
        let file = user.path(&format!("shared/{number}")).display().to_string();
        script += &format!("curl -sS {path} --data-binary @{file} -o {file}.reply;");
    }
    let arguments = ["--allow-model", "m", "--write", "shared", "--", "sh", "-c", &script];
    Output::of(&mut run_command(&user, &web, &arguments), "").exits(1);
    let reply = |number| {
        let reply: Value =
            std::fs::read_to_string(user.path(&format!("shared/{number}.reply"))).unwrap().parse().unwrap();
        reply.get("got").cloned().ok_or_else(|| reply["error"]["message"].to_string())
    };
    (0..requests.len()).map(reply).collect()
}

const RESPONSES: &str = "$OPENAI_BASE_URL/responses";
const MESSAGES: &str = "$ANTHROPIC_BASE_URL/v1/messages";

#[test]
#[ignore = "needs user namespaces and curl"]
fn only_local_tools_and_items_pass_wherever_they_stand() {
    let (search, own) = (
        json!({ "type": "web_search" }),
        json!({ "type": "function", "name": "f", "parameters": { "tools": [7] } }),
    );
    let (shell, hosted_shell) =
        (json!({ "type": "shell" }), json!({ "type": "shell", "environment": { "type": "container_auto" } }));
    let said = |part: Value| json!({ "messages": [{ "role": "user", "content": [part] }] });
    let added = |tool: Value| {
        said(json!({ "type": "tool_addition", "tool": { "type": "tool_definition", "definition": tool } }))
    };
    let offered = |kind: &str, tools: Value| json!({ "input": [{ "role": "user", "content": "x" }, { "type": kind, "tools": tools }] });
    let others = [
        json!({ "type": "function_of_the_provider" }),
        json!({ "google_search": {} }),
        json!({ "type": "namespace", "tools": [search] }),
    ];
    let passing = [
        (
            RESPONSES,
            json!({ "tools": [shell, hosted_shell, others[0], others[1], others[2]] }),
            "/tools",
            json!([shell]),
        ),
        (
            RESPONSES,
            offered("additional_tools", json!([search, own, { "type": "mcp" }])),
            "/input/1/tools",
            json!([own]),
        ),
        (RESPONSES, offered("tool_search_output", json!([own, search])), "/input/1/tools", json!([own])),
        (MESSAGES, added(json!({ "type": "bash_20250124" })), "/model", json!("m")),
        (MESSAGES, said(json!({ "type": "tool_use", "input": { "tools": [search] } })), "/model", json!("m")),
        (
            "$OPENAI_BASE_URL/responses/input_tokens",
            json!({ "tools": [own, search] }),
            "/tools",
            json!([own]),
        ),
    ];
    let refused = [
        (RESPONSES, offered("configuration_update", json!({ "add": [search] })), "the tool `web_search`"),
        (RESPONSES, json!({ "input": [{ "type": "mcp_approval_response" }] }), "`mcp_approval_response`"),
        (RESPONSES, json!({ "input": [{ "type": "tomorrows_call" }] }), "`tomorrows_call`"),
        (RESPONSES, json!({ "prompt": { "id": "pmpt_1" } }), "a stored prompt"),
        (RESPONSES, json!({ "tool_choice": search }), "`web_search`"),
        (RESPONSES, json!({ "extra_body": { "google": { "tools": [search] } } }), "`web_search`"),
        (RESPONSES, json!({ "Input": [] }), "lower case"),
        (MESSAGES, added(json!({ "type": "web_fetch_20260318" })), "`web_fetch_20260318`"),
        (MESSAGES, said(json!({ "type": "server_tool_use", "name": "web_search" })), "`server_tool_use`"),
        ("$OPENAI_BASE_URL/alpha/search", json!({}), "reach the web"),
    ];
    let requests = passing
        .iter()
        .map(|case| (case.0, case.1.clone()))
        .chain(refused.iter().map(|case| (case.0, case.1.clone())));
    let requests = Vec::from_iter(requests);
    let replies = through("confine = true", &requests);
    for (reply, (_, _, place, expected)) in replies.iter().zip(&passing) {
        assert_eq!(reply.as_ref().map(|sent| sent.pointer(place)), Ok(Some(expected)));
    }
    for (reply, (_, _, words)) in replies[passing.len()..].iter().zip(&refused) {
        assert!(reply.as_ref().is_err_and(|message| message.contains(words)), "{words}: {reply:?}");
    }

    // On an open network each of them goes through as it is.
    for (reply, (_, request)) in through("", &requests)
        .into_iter()
        .zip(&requests)
        .filter(|(_, (_, request))| request.get("Input").is_none())
    {
        let mut sent = reply.unwrap();
        sent.as_object_mut().unwrap().remove("model");
        assert_eq!(sent, *request);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn where_apparmor_denies_namespaces_the_error_gives_the_profile() {
    let user = with_task("confine = true");
    user.write("on", "1\n");
    let mut ubuntu = std::process::Command::new("bwrap");
    ubuntu.args([
        "--unshare-user",
        "--disable-userns",
        "--dev-bind",
        "/",
        "/",
        "--tmpfs",
        "/proc/sys/kernel",
    ]);
    ubuntu.args(["--ro-bind", "on", "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"]);
    ubuntu
        .args([BINARY, "run", "task", "--", "true"])
        .current_dir(user.path(""))
        .env("SCOREPROOF_HOME", user.home());
    let binary = std::fs::canonicalize(BINARY).unwrap();
    Output::of(&mut ubuntu, "")
        .exits(2)
        .says(&format!(
            "profile scoreproof \"{}\" flags=(unconfined) {{ userns, }}' | sudo tee",
            binary.display()
        ))
        .says("\n  sudo apparmor_parser -r /etc/apparmor.d/scoreproof")
        .says("--network open");
}
