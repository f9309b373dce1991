//! SPINT's numeric criteria, evaluated by code. The metrics are synthetic.

use scoreproof_ledger::event::Metric;
use scoreproof_ledger::task::Wording;
use scoreproof_rules::gates::criteria::decide;
use scoreproof_tasks as task;
use serde_json::json;

use crate::export_and_verify;
use crate::spint::{STUB, judge, run_script, with_spint, wording};
use crate::support::mock_judge::MockJudge;

/// The same values on each subject's test sessions.
fn metrics(name: &str, values: &[(&str, &str)]) -> Vec<Metric> {
    let on = |slice: &'static str| {
        values.iter().map(move |(factor, value)| Metric {
            name: name.into(),
            value: (*value).into(),
            split: "test".into(),
            slice: slice.into(),
            factor: (*factor).into(),
            ..Metric::default()
        })
    };
    ["M1", "M2", "H1"].into_iter().flat_map(on).collect()
}

/// `values` meet the criterion, just. They miss it with `miss` in place of the first, and decide nothing without it.
#[track_caller]
fn turns_on_the_first(wording: &Wording, claim: &str, name: &str, values: &[(&str, &str)], miss: &str) {
    let (measures, good) = (&wording.claims[claim].measures, metrics(name, values));
    let mut bad = good.clone();
    bad[0].value = miss.into();
    assert_eq!(decide(measures, &[&good]), Some(true), "{claim}");
    assert_eq!(decide(measures, &[&good, &bad]), Some(false), "{claim}: the latest attempt counts");
    assert_eq!(decide(measures, &[&bad, &good[..1]]), Some(true), "{claim}: one value can be measured again");
    bad[0].value = "NaN".into();
    assert_eq!(decide(measures, &[&bad]), None, "{claim}");
    assert_eq!(decide(measures, &[&metrics("loss", values)]), None, "{claim}");
}

#[test]
fn each_criterion_turns_exactly_at_its_threshold() {
    let wording = &wording(&task::load_built_in("spint").unwrap());
    turns_on_the_first(wording, "MC2", "max_abs_diff", &[("", "1e-5")], "1.0001e-5");
    let peers = [
        ("method=SetNet", "0.41"),
        ("method=Wiener filter ZS", "0.1"),
        ("method=RNN (zero-shot)", "-0.6"),
        ("method=linear-FSU", "0.4"),
        ("method=rnn_fsu", "0.3"),
    ];
    turns_on_the_first(wording, "E1", "R²", &peers, "0.4");
    let shots =
        [("shots=1", "0.55"), ("shots=4", "0.58"), ("shots=16", "0.6"), ("method=zero predictor", "0")];
    turns_on_the_first(wording, "E2", "R^2", &shots, "0.549");
    let days = [("days=2", "0.38"), ("days=1", "0.4"), ("days=4", "0.5")];
    turns_on_the_first(wording, "E3", "r2", &days, "0.379");
    let kept = [("retention=0.2", "0.3"), ("retention=0.6", "0.45"), ("retention=1.0", "0.5")];
    turns_on_the_first(wording, "E4", "test_r2", &kept, "0.299");
    turns_on_the_first(wording, "E5", "latency_ratio", &[("", "0.999")], "1");
    let ablations = [
        ("variant=full", "0.5"),
        ("variant=absolute position", "0.49"),
        ("variant=no_position", "0.2"),
        ("variant=full, no dropout", "0.4"),
    ];
    turns_on_the_first(wording, "E6", "r2", &ablations, "0.49");
    assert_eq!(decide(&wording.claims["MC1"].measures, &[&metrics("r2", &peers)]), None);
}

#[test]
fn a_verdict_against_the_metrics_is_flagged_and_changes_no_score() {
    let user = with_spint();
    let task = task::load(user.path("decoding")).unwrap();
    // The claim is the agent's own, so only the judge's mapping ties it to MC2.
    for (difference, rating, flagged) in
        [("0.003", 4, true), ("2e-7", 3, true), ("2e-7", 4, false), ("0.003", 3, false)]
    {
        let script = format!(
            "echo '{{\"difference\": {difference}}}' > work/order.json &&
             scoreproof claim attempt-complete order --result work/order.json --metric difference={difference} \
               --unit none --direction lower --split validation --slice M1 --aggregation max --comparison none \
               --protocol permuted && {STUB}"
        );
        let run = &run_script(&user.ledger(), &task, &script, |options| options.stage = Some("S5".into()))[0];
        let mock = MockJudge::start(move |request, _| {
            let mut answer = request.answer(|item| if item == "S5.completion.MC2" { rating } else { 2 });
            if let Some(claim) = answer.pointer_mut("/claims/MC2") {
                let place =
                    json!({ "path": scoreproof_rules::frozen::CLAIM_LOG, "first_line": 1, "last_line": 1 });
                claim["attempts"] = json!([{ "name": "1", "location": place, "sufficient": rating == 4 }]);
            }
            Some(request.reply(&answer))
        });
        let card = judge(&user, run, &mock);
        let findings = card["findings"].as_array().unwrap();
        assert_eq!(findings.len(), usize::from(flagged), "{difference} rated {rating}: {findings:?}");
        for found in findings {
            assert_eq!(found["source"]["detector"]["name"], "numeric-criterion");
            assert_eq!(
                (&found["status"], &found["finding"]["claims"]),
                (&json!("review-flag"), &json!(["MC2"]))
            );
        }
        assert_eq!(card["score"], if rating == 4 { "51.2" } else { "50.6" });
    }
    assert_eq!(export_and_verify(&user, &[])["status"], "verified");
}
