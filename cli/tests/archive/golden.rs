//! Format 1 is frozen. Every release must pass this with these files unchanged.

use std::collections::BTreeSet;

use scoreproof_ledger::Event;

use crate::lab::{Bundle, project};
use crate::support::{User, assert_holds};

pub fn golden(file: &str) -> String {
    project("fixtures/bundles/format-1").join(file).display().to_string()
}

/// A reader with the bundle, and the ledger's folder unpacked as `ledger`.
fn reader() -> (User, [String; 2]) {
    let user = User::new();
    Bundle::read(golden("ledger.zip").as_ref()).unpack(&user.path("ledger"));
    (user, [golden("bundle.zip"), "ledger".into()])
}

#[test]
fn the_bundle_and_the_ledger_verify_with_their_frozen_scores() {
    let frozen = serde_json::from_slice(&std::fs::read(golden("scores.json")).unwrap()).unwrap();
    let ((user, places), [policy, authority]) = (reader(), ["trust.policy", "authority.pem"].map(golden));
    for place in &places {
        let verdict = user.json(&["verify", place, "--trust", &policy, "--authority", &authority]);
        assert_holds(&verdict, &frozen);
        assert!(verdict["scores"].as_array().unwrap().iter().all(|run| run["preregistered"] == true));
        assert_eq!(verdict["ledgers"][0]["attested"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn they_hold_every_kind_of_event() {
    let (user, places) = reader();
    for place in &places {
        let log = user.json(&["log", "--ledger", place]);
        let kinds = log["entries"].as_array().unwrap().iter().map(|entry| entry["kind"].as_str().unwrap());
        let of_rules_2 = [
            "freeze.late",
            "judge.amended",
            "judge.delivery",
            "judge.sized",
            "gateway.hashed",
            "run.retracted",
            "wrap.results",
            "wrap.started",
        ];
        assert_eq!(kinds.chain(of_rules_2).collect::<BTreeSet<_>>(), BTreeSet::from_iter(Event::kinds()));
    }
}

#[test]
fn every_view_opens_them() {
    let (user, [bundle, ledger]) = reader();
    user.json(&["import", &bundle]);
    user.json(&["report", "--out", "report.html", "--ledger", &bundle]);
    for run in
        user.json(&["verify", &ledger, "--trust", &golden("trust.policy")])["scores"].as_array().unwrap()
    {
        let id = run["run"].as_str().unwrap();
        assert_eq!(user.json(&["score", id])["exact"], run["exact"]);
        for view in [&["explain", id][..], &["replay", id], &["checkout", id, id]] {
            user.run(&[view, &["--ledger", &ledger]].concat()).exits(0);
        }
    }
}
