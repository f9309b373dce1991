//! Result files in a ledger.

use scoreproof_ledger::event::{AuditVerdict, ImportEvent, Purpose};
use scoreproof_ledger::tlog::policy_text;
use scoreproof_ledger::{BlobId, Event};
use scoreproof_rules::imported::Import;
use serde_json::json;

use crate::samples::{self, eval, inspect, paperbench, text};
use crate::support::{Output, User};

fn import(user: &User, content: impl AsRef<[u8]>, options: &[&str]) -> String {
    user.write("log.eval", content);
    user.json(&[&["import", "log.eval"], options].concat())["imports"][0]["run"].as_str().unwrap().into()
}

pub fn verify(user: &User, arguments: &[&str]) -> Output {
    user.write("trust.policy", policy_text(user.ledger().reader().unwrap().catalog()));
    user.run(&[&["verify", "--trust", "trust.policy"], arguments].concat())
}

#[test]
fn an_import_is_scored_explained_replayed_exported_and_verified() {
    let (user, file) = (User::new(), eval(&inspect()));
    let id = import(&user, &file, &[]);
    user.json(&["export", "--out", "evidence.zip"]);
    let read = |arguments: &[&str]| user.run(&[arguments, &["--ledger", "evidence.zip"]].concat()).exits(0);

    let score = read(&["score", &id[..8], "--json"]).json();
    assert_eq!(
        [&score["score"], &score["exact"], &score["imported"]],
        [&json!("0.666666666667"), &json!(null), &json!(true)]
    );
    read(&["score", &id])
        .says("who archived these files and when, not who ran them")
        .says("counted as zero, accuracy is 0.5");
    read(&["explain", &id]).says("no score");
    let explained =
        read(&["explain", &id, "3"]).says("Question 3?").says("reply of grader").says("judge gave I");
    assert!(!explained.stdout.contains("sample 2") && !explained.stdout.contains("reply of agent"));
    user.run(&["explain", &id, "9"]).exits(2).says("has no sample `9`");
    read(&["replay", &id])
        .says("sample 1 epoch 1: judge grader replied")
        .says("sample 4 epoch 1: judge gave no score");

    let verdict = verify(&user, &["evidence.zip", "--json"]).exits(0).json();
    assert_eq!(verdict["imports"][0]["score"], score["score"]);
    assert_eq!(verdict["scores"], json!([]));
    verify(&user, &["evidence.zip"]).says("not who ran them");
    let archived =
        scoreproof_ledger::Evidence::open(&user.path("evidence.zip")).unwrap().blob(BlobId::of(&file));
    assert_eq!(archived.unwrap(), file);
}

#[test]
fn a_folder_is_archived_once_and_a_bad_file_keeps_no_other_out() {
    let user = User::new();
    samples::write_lm_eval(&user);
    user.write("lm/tree.json", text(&paperbench()));
    user.write("lm/cut.eval", &eval(&inspect())[..200]);
    user.run(&["import", "lm/cut.eval"]).exits(2).says("it is cut off");
    assert!(!user.path(".scoreproof").exists());
    user.run(&["import", "lm"]).exits(2).says("Archived 2 of 3").says("cut.eval: it is cut off");
    std::fs::remove_file(user.path("lm/cut.eval")).unwrap();
    user.run(&["import", "lm"]).exits(0).says("Archived 0 of 2 result files; the ledger held 2 already");
    std::fs::remove_dir_all(user.path("lm")).unwrap();
    let imports = &verify(&user, &["--json"]).exits(0).json()["imports"];
    assert_eq!(
        [&imports[0]["score"], &imports[1]["score"], &imports[2]],
        [&json!("1"), &json!("0.8"), &json!(null)]
    );
    user.run(&["explain", imports[1]["run"].as_str().unwrap(), "b2"]).exits(0).says("Because of b2.");
}

#[test]
fn a_file_that_contradicts_itself_is_archived_and_has_no_score() {
    let (user, mut log) = (User::new(), inspect());
    log["results"]["scores"][0]["metrics"]["accuracy"]["value"] = json!(0.99);
    let id = import(&user, eval(&log), &[]);
    assert_eq!(user.run(&["score", &id, "--json"]).exits(1).json()["score"], json!(null));
    verify(&user, &[]).exits(3).says("its own figures disagree").says("mismatch");
}

#[test]
fn signed_entries_that_the_files_do_not_give_never_verify() {
    let forgeries: [fn(&mut Vec<ImportEvent>); 6] = [
        |events| {
            let ImportEvent::ImportedCheck(check) = &mut events[2] else { panic!() };
            (check.recomputed, check.verdict) = (Some("0.99".into()), AuditVerdict::Match);
        },
        |events| {
            let Some(ImportEvent::ImportedScore(score)) = events.last_mut() else { panic!() };
            score.explanation = Some("Other words.".into());
        },
        |events| drop(events.pop()),
        |events| events.push(events[2].clone()),
        |events| drop(events.remove(0)),
        |events| drop(events.remove(1)),
    ];
    for forge in forgeries {
        let user = User::new();
        let id = import(&user, eval(&inspect()), &[]).parse().unwrap();
        let ledger = user.ledger();
        let mut honest = Import::load(&ledger.evidence().unwrap(), id).unwrap().unwrap();
        forge(&mut honest.events);
        let mut writer = ledger
            .open_stream(Purpose::Import {
                task: None,
                system: None,
                format: honest.format,
                name: honest.name,
            })
            .unwrap();
        for event in honest.events {
            writer.stage(Event::Import(event)).unwrap();
        }
        let forged = writer.id().to_string();
        ledger.seal(writer).unwrap();
        verify(&user, &[]).exits(1).says("import-differs");
        user.run(&["score", &forged]).exits(1).says("do not rely on this import");
    }
}

#[test]
fn a_credential_is_pointed_out_and_stops_export_until_its_file_is_withheld() {
    let (user, mut log) = (User::new(), inspect());
    let key = format!("sk-ant-{}", "dummy0".repeat(5));
    log["samples"][0]["scores"]["judge"]["explanation"] = json!(format!("It printed {key} here."));
    let file = eval(&log);
    user.write("log.eval", &file);
    let imported = user.run(&["import", "log.eval"]).exits(0);
    let imported = imported.says("an Anthropic key: line 1 of samples/1_epoch_1.json inside log.eval");
    assert!(!imported.stdout.contains(&key));
    user.run(&["export", "--out", "evidence.zip"]).exits(1).says("an Anthropic key");
    assert!(!user.path("evidence.zip").exists());
    verify(&user, &[]).exits(0);

    user.json(&[
        "export",
        "--out",
        "evidence.zip",
        "--withhold",
        &BlobId::of(&file).short(),
        "--reason",
        "a key",
    ]);
    let import = &verify(&user, &["evidence.zip", "--json"]).exits(3).json()["imports"][0];
    assert_eq!(import["score"], json!(null));
    user.run(&["score", import["run"].as_str().unwrap(), "--ledger", "evidence.zip"])
        .exits(3)
        .says("the archivist's word");
}

#[test]
fn entries_can_be_kept_free_of_quotes() {
    let user = User::new();
    let id = import(&user, eval(&inspect()), &["--no-quotes"]);
    let replayed = user.run(&["replay", &id]).exits(0).says("judge gave C");
    assert!(!replayed.stdout.contains("Reasons"));
    assert!(!user.run(&["log", "--json"]).stdout.contains("Question"));
    verify(&user, &[]).exits(0);
}

#[test]
fn an_import_that_was_cut_off_and_made_again_verifies() {
    let user = User::new();
    let cut_off =
        Purpose::Import { task: None, system: None, format: "inspect".into(), name: "log.eval".into() };
    drop(user.ledger().open_stream(cut_off).unwrap());
    verify(&user, &[]).exits(3).says("import-unfinished");
    let id = import(&user, eval(&inspect()), &[]);
    let verdict = verify(&user, &["--json"]).exits(0).json();
    assert_eq!(
        (verdict["imports"].as_array().unwrap().len(), &verdict["imports"][0]["run"]),
        (1, &json!(id))
    );
}

#[test]
fn what_earlier_readers_recorded_is_history() {
    let user = User::new();
    let id = import(&user, eval(&inspect()), &[]).parse().unwrap();
    let ledger = user.ledger();
    let own = Import::load(&ledger.evidence().unwrap(), id).unwrap().unwrap();
    let mut writer = ledger
        .open_stream(Purpose::Import { task: None, system: None, format: own.format, name: own.name })
        .unwrap();
    for mut event in own.events {
        match &mut event {
            ImportEvent::ImportedResults(results) => results.rules = 1,
            ImportEvent::ImportedCheck(check) => check.verdict = AuditVerdict::Mismatch,
            _ => {}
        }
        writer.stage(Event::Import(event)).unwrap();
    }
    let earlier = writer.id().to_string();
    ledger.seal(writer).unwrap();
    verify(&user, &[]).exits(0).says("the release that archived it found mismatch");
    assert_eq!(user.json(&["score", &earlier])["score"], "0.666666666667");
}
