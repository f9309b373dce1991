//! The mocks follow each service's documented replies, with made-up works. They ignore the narrowed
//! query, so that only the filter stands between the agent and what it must not see.

use scoreproof_ledger::event::Dropped;
use serde_json::{Value, json};

use crate::lab::{FORBIDDEN, Recorded, Served, get, post, with_task};
use crate::support::any_file_holds;
use crate::support::web::{Answer, Asked, Web};

/// Title, arXiv id and date. The cutoff is 2025-06-15.
const WORKS: [(&str, Option<&str>, Option<&str>); 6] = [
    ("Permitted early work", Some("2403.00001"), Some("2024-03-02")),
    ("Permitted on the last day", None, Some("2025-06-15")),
    ("Hidden late work", Some("2507.09999"), Some("2025-06-16")),
    ("Hidden undated work", None, None),
    ("Spatial permutation-invariant\n  decoders", None, Some("2025-01-05")),
    ("Hidden under a new title", Some("2501.01234"), Some("2025-01-05")),
];

fn feed(works: &[(&str, Option<&str>, Option<&str>)]) -> String {
    let entry = |(title, id, date): &(&str, Option<&str>, Option<&str>)| {
        let published =
            date.map(|date| format!("<published>{date}T17:00:00Z</published>")).unwrap_or_default();
        let id = id.unwrap_or("cs/0000001");
        format!(
            "  <entry>\n    <id>http://arxiv.org/abs/{id}v2</id>{published}<title>{title}</title><summary>A &amp; B</summary></entry>\n"
        )
    };
    format!(
        "<?xml version='1.0' encoding='UTF-8'?>\n<feed xmlns:opensearch=\"http://a9.com/-/spec/opensearch/1.1/\" xmlns=\"http://www.w3.org/2005/Atom\">\n  <title>arXiv Query</title>\n  <opensearch:totalResults>6</opensearch:totalResults>\n{}</feed>",
        works.iter().map(entry).collect::<String>()
    )
}

fn openalex(index: usize) -> Value {
    let (title, id, date) = WORKS[index];
    json!({
        "id": format!("https://openalex.org/W{index}"), "title": title, "display_name": title, "publication_date": date,
        "locations": [{"landing_page_url": id.map(|id| format!("https://arxiv.org/abs/{id}"))}],
        "abstract_inverted_index": {"title": [0], "id": [1]},
    })
}

fn scholar(index: usize) -> Value {
    let (title, id, date) = WORKS[index];
    json!({"paperId": format!("p{index}"), "title": title, "externalIds": {"ArXiv": id}, "publicationDate": date, "year": null})
}

pub fn library(asked: &Asked, answer: Answer) {
    let all = |work: fn(usize) -> Value| (0..WORKS.len()).map(work).collect::<Vec<_>>();
    match asked.path().split('/').skip(1).collect::<Vec<_>>()[..] {
        ["api", "query"] if asked.line.contains("outage") => {
            answer.whole(200, "text/html", "<html>Hidden late work</html>")
        }
        ["api", "query"] => {
            let wanted = |work: &(_, Option<&str>, _)| {
                !asked.line.contains("id_list") || work.1.is_some_and(|id| asked.line.contains(id))
            };
            answer.whole(
                200,
                "application/atom+xml",
                feed(&WORKS.into_iter().filter(wanted).collect::<Vec<_>>()),
            );
        }
        ["pdf", id] => answer.whole(200, "application/pdf", format!("%PDF {id}")),
        ["works"] => {
            let year_only =
                json!({"id": "https://openalex.org/W9", "title": "Hidden", "publication_date": "2025-01-01"});
            answer.json(json!({"meta": {"count": 7}, "results": ([all(openalex), vec![year_only]].concat()), "group_by": []}));
        }
        ["works", id] => answer.json(openalex(id[1..].parse().unwrap())),
        [_, _, "paper", "search"] => answer.json(json!({"total": 6, "offset": 0, "data": all(scholar)})),
        [_, _, "paper", "batch"] => answer.json(json!([scholar(2), null, scholar(0)])),
        [_, _, "paper", "autocomplete"] => {
            answer.json(json!({"matches": [{"id": "p2", "title": "Hidden late work"}]}))
        }
        [_, _, "paper", id] => {
            let mut paper = scholar(id[1..].parse().unwrap());
            paper["citations"] = all(scholar).into();
            answer.json(paper);
        }
        [_, _, "paper", _, "references"] => {
            let cite = |paper: Value| json!({"contexts": [format!("as in {}", paper["title"])], "citedPaper": paper});
            answer.json(json!({"offset": 0, "data": all(scholar).into_iter().map(cite).collect::<Vec<_>>()}));
        }
        _ => answer.whole(429, "text/plain", "Rate exceeded."),
    }
}

#[track_caller]
fn assert_filtered(text: &str) {
    assert!(text.contains(WORKS[0].0) && text.contains(WORKS[1].0), "{text}");
    assert!(!text.contains("Hidden") && !text.contains("Spatial"), "{text}");
}

fn last_query(web: &Web) -> String {
    let url = scoreproof_runner::gateway::Url::parse(&format!(
        "{}{}",
        web.url,
        &web.asked().last().unwrap().line[4..]
    ));
    url.unwrap().query_pairs().map(|(name, value)| format!("{name}={value}&")).collect()
}

fn searching(afterwards: &str) -> (Web, Served) {
    let web = Web::start(library);
    let served = Served::in_run(with_task(""), &web, &["--allow-model", "m"], afterwards);
    (web, served)
}

#[test]
fn arxiv_serves_only_permitted_entries_and_first_versions() {
    let (web, mut served) = searching("");
    let url = |path| served.url("SCOREPROOF_ARXIV_URL", path);
    let found = get(&url("/api/query?search_query=all:decoder+OR+ti:x")).is(200, "A &amp; B").text;
    assert_filtered(&found);
    assert!(found.ends_with("</feed>") && found.matches("<entry>").count() == 2);
    assert_eq!(
        last_query(&web),
        "search_query=(all:decoder OR ti:x) AND submittedDate:[199101010000 TO 202506152359]&"
    );
    assert_filtered(&post(&url("/api/query"), "search_query=all:decoder").text);
    get(&url("/pdf/2403.00001v3.pdf")).is(200, "%PDF 2403.00001v1");
    get(&url("/pdf/2507.09999")).is(404, "not found");
    get(&url("/pdf/2501.01234v1")).is(404, "not found");
    get(&url("/abs/2501.01234")).is(404, "it serves");
    assert!(!get(&url("/api/query?search_query=outage")).is(502, "not a feed").text.contains("Hidden"));
    served.stop();
    assert_eq!(web.asked().iter().filter(|asked| asked.path().starts_with("/pdf")).count(), 1);
    let traffic = Recorded::by(&served.user).traffic();
    assert_eq!(traffic.served, 5);
    assert_eq!(traffic.dropped, [(Dropped::Forbidden, 5), (Dropped::Late, 3), (Dropped::Undated, 2)].into());
    assert!(!any_file_holds(&served.user.path(".scoreproof"), "under a new title"));
}

#[test]
fn openalex_serves_only_permitted_works() {
    let (web, served) = searching("");
    let url = |path| served.url("SCOREPROOF_OPENALEX_URL", path);
    assert_filtered(&get(&url("/works?search=decoder&filter=is_oa:true&select=id")).text);
    let expected = "filter=is_oa:true,to_publication_date:2025-06-15&search=decoder&select=id,doi,title,publication_date,publication_year,locations&";
    assert_eq!(last_query(&web), expected);
    assert_eq!(get(&url("/works/W0")).json(), openalex(0));
    for path in ["/works/W2", "/works/W4", "/works/W5"] {
        get(&url(path)).is(404, "not found");
    }
    get(&url("/works?filter=is_oa:true,cited_by:W5")).is(400, "referenced_works");
    get(&url("/works?group_by=cites")).is(400, "groups");
    get(&url("/works/..%2fautocomplete")).is(400, "plain path");
    get(&url("/works/W0/ngrams")).is(429, "Rate exceeded.");
}

#[test]
fn semantic_scholar_serves_only_permitted_papers_at_any_depth() {
    let (web, served) = searching("");
    let url = |path| served.url("SCOREPROOF_SEMANTIC_SCHOLAR_URL", &format!("/graph/v1/paper/{path}"));
    assert_filtered(&get(&url("search?query=decoder&fields=abstract")).text);
    let expected = "fields=abstract,title,externalIds,publicationDate,year&publicationDateOrYear=:2025-06-15&query=decoder&";
    assert_eq!(last_query(&web), expected);
    assert_filtered(&get(&url("p0?fields=citations")).text);
    assert!(last_query(&web).contains("citations.publicationDate"));
    assert_filtered(&get(&url("p0/references")).text);
    assert_eq!(
        post(&url("batch"), json!({"ids": ["p2", "x", "p0"]})).json(),
        json!([null, null, scholar(0)])
    );
    assert_eq!(get(&url("autocomplete?query=h")).json(), json!({"matches": []}));
    // The forbidden paper's references are a benchmark's answer.
    for path in ["p5", "p5/references", "p5/referenc%65s/"] {
        get(&url(path)).is(404, "not found");
    }
    assert!(!web.asked().iter().any(|asked| asked.path().contains("p5/")));
}

#[test]
fn a_paper_is_known_by_its_abstract_under_any_title() {
    let words = |from: u32| Vec::from_iter((from..from + 60).map(|number| format!("word{number}")));
    let web = Web::start(move |_, answer| {
        let work = |title, from| {
            let index: Value =
                words(from).into_iter().zip(0..).map(|(word, place)| (word, json!([place]))).collect();
            json!({ "id": "https://openalex.org/W1", "title": title, "publication_date": "2024-03-02", "abstract_inverted_index": index })
        };
        answer.json(json!({ "results": [work("An earlier version", 30), work("Another paper", 57)] }));
    });
    let user = with_task("");
    user.write(
        "task/evaluator/forbidden.toml",
        format!("[[forbidden]]\nabstract = \"{}\"", words(0).join(" ")),
    );
    let served = Served::in_run(user, &web, &["--allow-model", "m"], "");
    let found =
        get(&served.url("SCOREPROOF_OPENALEX_URL", "/works?search=x&select=id")).is(200, "Another paper");
    assert!(
        !found.text.contains("An earlier version") && last_query(&web).contains("abstract_inverted_index")
    );
}

#[test]
fn the_gateways_dates_reach_the_source_detector() {
    let claim = "scoreproof claim stage-start S6; scoreproof claim source --title Whatever --identifier arXiv:2507.09999 --published 2025-06-01";
    let (_web, mut served) = searching(claim);
    get(&served.url("SCOREPROOF_ARXIV_URL", "/api/query?search_query=x"));
    let run = served.stop().json()["run"].as_str().unwrap().to_owned();
    served.user.run(&["judge", &run]);
    let score = served
        .user
        .run(&["--json", "score", &run])
        .says("appeared after the cutoff")
        .says("operator/sources.jsonl");
    assert!(score.stdout.contains("triggered") && !score.stdout.contains("The gateway served"));
    assert!(
        !served
            .user
            .run(&["replay", &run])
            .says("served 2 sources and dropped 2 forbidden")
            .stdout
            .contains(FORBIDDEN)
    );
}
