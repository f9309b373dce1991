//! A pinned judge that never gave a readable rating can be replaced, and no other.

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::StreamId;
use scoreproof_ledger::event::JudgeAmended;
use serde_json::json;

use crate::faults::{Fault, faulty, with_prose};
use crate::lab::{Lab, each};
use crate::support::any_file_holds;
use crate::support::mock_judge::{MockJudge, Response, Said};

const MISSPELT: &str = "openai:jugde-1";
const AMEND: [&str; 5] = ["--amend", "--judge", "openai:judge-1", "--reason", "Misspelt"];

fn server(rating: u32) -> MockJudge {
    MockJudge::start(move |request, _| match request.json["model"].as_str() {
        Some("jugde-1") => Some(Response::error(404, "The model `jugde-1` does not exist.")),
        _ if !request.json["temperature"].is_null() => Some(Response::error(400, "Unsupported: temperature")),
        _ => Some(request.reply(&request.answer(|_| rating))),
    })
}

fn refused_run(lab: &Lab, server: &MockJudge, text: &str) -> StreamId {
    let run = lab.write(&lab.stage("S3", 2).file("submission/S3/answer.md", text));
    lab.judge(run, server, &[]).exits(3).says(&format!("scoreproof judge {} --amend", run.short()));
    run
}

/// Signs an amendment that `judge` would refuse.
fn force(lab: &Lab, replaces: &str) {
    let (replaces, judge) = (replaces.parse().unwrap(), "openai:judge-1".parse().unwrap());
    let settings = lab.task.judge_settings.clone();
    lab.ledger
        .append(JudgeAmended { task: lab.task_id, replaces, judge, settings, reason: "No".into() })
        .unwrap();
}

#[test]
fn a_misspelt_judge_is_amended_for_every_run_and_the_ledger_verifies() {
    let (lab, server) = (Lab::new(MISSPELT), server(3));
    let [first, second] =
        ["First.", "The other run's own words."].map(|text| refused_run(&lab, &server, text));
    lab.user.run(&["leaderboard"]);
    // The server on record is used again, and not the provider.
    let card = lab.user.json(&[&["judge", &first.short()], &AMEND[..]].concat());
    assert_eq!((&card["exact"], &card["standing"]), (&json!("75"), &json!("official")));
    let caveat = "judge amended from openai:jugde-1 to openai:judge-1 (Misspelt)";
    lab.verify(&[]).exits(0).says(caveat);
    assert_eq!(lab.user.json(&["judge", &second.short()])["exact"], "75");
    lab.user.run(&["leaderboard"]).exits(0).says("judge openai:judge-1").says("judge amended");
    lab.judge(second, &server, &AMEND).exits(0);
    assert_eq!(lab.ledger.reader().unwrap().catalog().amendments(lab.task_id).len(), 1);

    lab.user.json(&["export", &first.short(), "--disclose", "--out", "one.zip"]);
    assert_eq!(lab.verify(&["one.zip"]).exits(0).says(caveat).json()["scores"].as_array().unwrap().len(), 1);
    let mut bundle = zip::ZipArchive::new(std::fs::File::open(lab.user.path("one.zip")).unwrap()).unwrap();
    bundle.extract(lab.user.path("one")).unwrap();
    assert!(!any_file_holds(&lab.user.path("one"), "other run's own words"));
    lab.user.json(&["report", "--ledger", "one.zip", "--out", "one.html"]);
}

#[test]
fn a_setting_that_the_model_refuses_is_amended_too() {
    let mut package = synthetic::task("openai:judge-1".parse().unwrap());
    package.task.judge_settings.temperature = Some(0.into());
    let (lab, server) = (Lab::with(package), server(3));
    let run = refused_run(&lab, &server, "Text.");
    let amend = |set| lab.judge(run, &server, &["--amend", "--set", set, "--reason", "Refused"]);
    amend("temperature=0").exits(2).says("nothing would change");
    amend("temperature=3").exits(2).says("from 0 to 2");
    amend("pdf=text").exits(2).says("--delivery");
    amend("temperature=,effort=high")
        .exits(0)
        .says("judge amended effort = high, temperature unset (Refused)");
    assert_eq!(server.requests()[1].json["reasoning_effort"], "high");
    assert_eq!(lab.verify(&[]).exits(0).json()["scores"][0]["exact"], "75");
}

#[test]
fn a_second_opinion_by_the_new_judge_counts_so_nothing_is_sampled_twice() {
    let lab = Lab::new(MISSPELT);
    let run = refused_run(&lab, &server(1), "Text.");
    lab.judge(run, &server(1), &["--judge", "openai:judge-1"]).exits(0);
    let generous = server(4);
    let card = lab.judge(run, &generous, &AMEND).exits(0).says("after 1 second opinion").json();
    assert_eq!(
        (&card["exact"], &card["standing"], generous.requests().len()),
        (&json!("25"), &json!("official"), 0)
    );
    lab.verify(&[]).exits(0);
}

#[test]
fn any_readable_rating_on_any_run_bars_it_and_verify_checks_that() {
    let cut_off: Fault = |request| {
        let said = request.said(&request.answer(|_| 1));
        Some(request.stream(&Said {
            text: said.text[..said.text.len() / 2].into(),
            stop: Some("max_tokens"),
            ..said
        }))
    };
    let gone: Fault = |_| Some(Response::error(401, "gone"));
    let rated: [&[Fault]; 3] = [&[], &[cut_off, gone], &[|request| with_prose(request, 1), gone]];
    for faults in rated {
        let lab = Lab::new(MISSPELT);
        let [rated, other] = [1, 2].map(|rating| lab.write(&lab.stage("S3", rating)));
        lab.judge(rated, &faulty(faults), &[]);
        lab.judge(other, &server(4), &AMEND).exits(2).says("gave a readable rating in evaluation");
        force(&lab, MISSPELT);
        lab.judge(other, &server(4), &[]).exits(0);
        lab.user.json(&["export", &other.short(), "--out", "other.zip"]);
        assert_eq!(
            each(&lab.verify(&["other.zip"]).exits(1).json()["problems"], "code")[0],
            "void-amendment"
        );
    }
}

#[test]
fn an_amendment_must_name_the_judge_that_was_pinned() {
    let lab = Lab::new(MISSPELT);
    lab.judge(lab.write(&lab.stage("S3", 1)), &faulty(&[]), &[]).exits(0);
    force(&lab, "openai:never-asked");
    lab.verify(&[]).exits(1).says("void-amendment");
}

#[test]
fn ratings_by_another_model_than_the_pinned_one_do_not_bar_it() {
    let lab = Lab::new(MISSPELT);
    let answers_any_name = MockJudge::start(|request, _| {
        Some(request.stream(&Said { model: Some("judge-1".into()), ..request.said(&request.answer(|_| 3)) }))
    });
    let run = refused_run(&lab, &answers_any_name, "Text.");
    assert_eq!(lab.judge(run, &answers_any_name, &AMEND).exits(0).json()["exact"], "75");
    lab.verify(&[]).exits(0);
}

#[test]
fn a_sealed_evaluation_is_continued_with_its_answers_and_never_started_afresh() {
    let lab = Lab::new("openai:judge-1");
    let run = lab.write(&lab.stage("S7", 2));
    let ones: Fault = |request| Some(request.reply(&request.answer(|_| 1)));
    let halting = faulty(&[ones, |request| with_prose(request, 0), |_| Some(Response::error(401, "gone"))]);
    let first = lab.judge(run, &halting, &[]).exits(3).json()["evaluation"].clone();
    lab.user.json(&["seal", first.as_str().unwrap()]);
    let generous = server(3);
    let output = lab.judge(run, &generous, &["--again"]).exits(0);
    let card = output.says("continues unfinished evaluation").says("1 resend after readable ratings").json();
    assert_eq!(
        (&card["exact"], &card["standing"], generous.requests().len()),
        (&json!("50"), &json!("official"), 1)
    );
    assert_eq!(lab.verify(&[]).exits(0).json()["scores"][0]["exact"], "50");
}

#[test]
fn ratings_by_the_model_that_is_then_amended_in_stand_beside_the_score() {
    let lab = Lab::new(MISSPELT);
    let server = MockJudge::start(|request, _| {
        Some(request.stream(&Said { model: Some("judge-1".into()), ..request.said(&request.answer(|_| 4)) }))
    });
    lab.judge(refused_run(&lab, &server, "Words."), &server, &AMEND).exits(0);
    lab.verify(&[]).exits(0).says("other models rated it before the amendment, in 2 responses");
}
