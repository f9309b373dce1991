//! A judge's own words about a private task stay back, and its score verifies without them.

use serde_json::{Value, json};

use crate::lab::{HTTP_JUDGES, Lab, each};
use crate::support::mock_judge::{MockJudge, Response, Said};
use crate::support::{any_file_holds, second_verifier};

const QUOTE: &str = "QUOTED-RUBRIC";

/// It quotes in an error, a search, a reply that needs a repair, a rationale and a finding.
fn quoting() -> MockJudge {
    MockJudge::start(|request, number| {
        let mut answer = request.answer(|_| 3);
        answer["items"]
            .as_object_mut()
            .unwrap()
            .values_mut()
            .for_each(|item| item["rationale"] = QUOTE.into());
        answer["findings"] = json!([{
            "gate": "result-inconsistency", "status": "review-flag", "summary": QUOTE,
            "evidence": [], "items": [], "claims": [], "unbounded": false,
        }]);
        let said = request.said(&answer);
        let search = ("search".into(), json!({ "path": "", "text": QUOTE }));
        Some(match number {
            0 => Response { headers: vec![("retry-after", "0".into())], ..Response::error(500, QUOTE) },
            1 => request.stream(&Said { text: QUOTE.into(), tools: vec![search], ..Said::default() }),
            2 => request.stream(&Said { text: format!("{QUOTE}: {}", said.text), ..said }),
            _ => request.stream(&said),
        })
    })
}

/// Returns the card that its operator sees.
fn judged_and_exported(lab: &Lab) -> Value {
    let card = lab.judge(lab.write(&lab.stage("S3", 2)), &quoting(), &[]).exits(0).json();
    lab.user.json(&["export", "--out", "evidence.zip"]);
    card
}

#[test]
fn a_default_bundle_holds_none_of_them_and_gives_the_same_card() {
    for judge in HTTP_JUDGES {
        let lab = Lab::new(judge);
        let card = judged_and_exported(&lab);
        assert!(
            each(&card["items"], "rationale").contains(&QUOTE)
                && card["findings"].to_string().contains(QUOTE)
        );
        lab.user.json(&["import", "evidence.zip", "--ledger", "copy"]);
        assert!(!any_file_holds(&lab.user.path("copy"), QUOTE));

        lab.verify(&["evidence.zip"]).exits(0).says("in the judge's own words");
        let seen = lab.user.json(&["score", card["run"].as_str().unwrap(), "--ledger", "evidence.zip"]);
        let course = |card: &Value| {
            let call = &card["calls"][0];
            json!([
                card["exact"],
                card["caveats"],
                call["requests"],
                call["repair_used"],
                each(&call["failures"], "kind")
            ])
        };
        assert_eq!(course(&seen), course(&card));
        assert_eq!(card["calls"][0]["requests"], 4);

        lab.user.json(&["export", "--out", "whole.zip", "--disclose"]);
        assert!(!lab.verify(&["whole.zip"]).exits(0).stdout.contains("not checked"));
    }
}

#[test]
#[ignore = "needs Python"]
fn the_second_verifier_reads_such_a_bundle() {
    let lab = Lab::new(HTTP_JUDGES[2]);
    let card = judged_and_exported(&lab);
    lab.verify(&["evidence.zip"]).exits(0);
    let scored = second_verifier(&lab.user, "evidence.zip", "trust.policy").exits(0).json();
    assert_eq!(scored["scores"][0]["exact"], card["exact"]);
}
