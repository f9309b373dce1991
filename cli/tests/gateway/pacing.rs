//! Searches keep to each service's limit, and a repeated one is answered from the earlier reply.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use scoreproof_ledger::event::GatewayEvent;

use crate::lab::{Recorded, Served, get, run_command, with_task};
use crate::search::library;
use crate::support::Output;
use crate::support::web::Web;

fn gaps(web: &Web) -> Vec<Duration> {
    web.asked().windows(2).map(|pair| pair[1].time - pair[0].time).collect()
}

#[test]
fn two_users_gateways_share_arxivs_three_seconds() {
    let web = Web::start(library);
    let [one, other] = [(); 2].map(|()| Served::alone(&web, &[]));
    std::thread::scope(|scope| {
        for (served, words) in [(&one, "a"), (&one, "b"), (&other, "c"), (&other, "c")] {
            let url = served.url("SCOREPROOF_ARXIV_URL", &format!("/api/query?search_query={words}"));
            scope.spawn(move || get(&url).is(200, "Permitted early work"));
        }
    });
    let gaps = gaps(&web);
    assert!(gaps.len() == 2 && gaps.iter().all(|gap| *gap >= Duration::from_secs(3)), "{gaps:?}");
}

#[test]
fn a_later_run_gets_the_earlier_reply_filtered_by_its_own_task() {
    let (web, user) = (Web::start(library), with_task(""));
    let search =
        |served: &Served| get(&served.url("SCOREPROOF_OPENALEX_URL", "/works?search=x")).is(200, "last day");
    let mut first = Served::in_run(user, &web, &[], "");
    assert!(search(&first).text.contains("Permitted early work"));
    first.stop();

    let user = with_task("");
    user.write("task/evaluator/forbidden.toml", "[[forbidden]]\ntitle = \"Permitted early work\"\n");
    std::fs::rename(first.user.home(), user.home()).unwrap();
    let mut second = Served::in_run(user, &web, &[], "");
    let found = search(&second).text;
    assert!(!found.contains("Permitted early work") && found.contains("under a new title"), "{found}");
    second.stop();
    assert_eq!(web.asked().len(), 1);
    let says_so = |event: &GatewayEvent| {
        matches!(event, GatewayEvent::GatewayRequested(request)
            if request.changes.iter().any(|change| change.starts_with("answered from the service's reply of 2")))
    };
    assert!(Recorded::by(&second.user).events().any(says_so));
    second.user.write("policy", second.user.run(&["key", "policy"]).stdout);
    second.user.run(&["verify", "--trust", "policy"]).exits(0);
}

#[test]
fn a_busy_service_is_waited_for_and_no_failure_is_kept() {
    let count = AtomicUsize::new(0);
    let web = Web::start(move |asked, answer| match count.fetch_add(1, Relaxed) {
        0 => answer.bare(429, "retry-after: 2"),
        1 => answer.whole(200, "text/html", "<html>"),
        2 => answer.bare(429, "retry-after: 86400"),
        _ => library(asked, answer),
    });
    let served = Served::alone(&web, &[]);
    let url = served.url("SCOREPROOF_SEMANTIC_SCHOLAR_URL", "/graph/v1/paper/p0");
    get(&url).is(502, "not JSON");
    get(&url).is(429, "");
    get(&url).is(200, "Permitted early work");
    assert!(gaps(&web)[0] >= Duration::from_secs(2) && gaps(&web)[1] >= Duration::from_secs(1));
}

#[test]
fn a_merged_work_is_followed_and_filtered() {
    let web = Web::start(|asked, answer| match asked.path().strip_prefix("/works/W7") {
        Some(new) => {
            answer.bare(301, &format!("location: https://api.openalex.invalid/works/W{new}?api_key=x"))
        }
        None => library(asked, answer),
    });
    let served = Served::alone(&web, &["--cutoff", "2025-06-15"]);
    get(&served.url("SCOREPROOF_OPENALEX_URL", "/works/W70?mailto=a")).is(200, "Permitted early work");
    assert_eq!(web.asked()[1].line, "GET /works/W0?mailto=a");
    get(&served.url("SCOREPROOF_OPENALEX_URL", "/works/W72")).is(404, "not found");
}

#[test]
fn an_open_run_needs_no_pinned_model() {
    let (web, user) = (Web::start(library), with_task(""));
    let mut run = run_command(&user, &web, &["--gateway", "--pass-env", "OPENAI_API_KEY", "--", "true"]);
    Output::of(&mut run, "").exits(1).says("rejected");
    assert!(Recorded::by(&user).traffic().rules.unwrap().models.is_empty());
}
