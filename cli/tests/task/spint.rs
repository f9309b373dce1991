//! The built-in SPINT task, on stand-in data. The agent is a stub, and the judge a mock.

use std::collections::BTreeSet;

use scoreproof_ledger::task::{Mode, Wording};
use scoreproof_ledger::{Ledger, json};
use scoreproof_runner::run::{self, Agent, Finished, Options};
use scoreproof_tasks::{self as task, LoadedTask};
use serde_json::{Value, json};

use crate::support::mock_judge::MockJudge;
use crate::support::{BINARY, User, any_file_holds};
use crate::{append, export_and_verify, read};

/// Hands in every output of the seven default stages.
pub const STUB: &str = "cd submission && mkdir -p code results paper_source &&
    for file in related_work.md claims.md method.md experiment_plan.md code/model.py results/raw.json \
        execution_results.md conclusions.md paper.md paper.pdf paper_source/main.tex; do echo stub > $file; done";

const ANSWERS: [&str; 6] =
    ["related_work", "claims", "method", "experiment_plan", "execution_results", "conclusions"];

/// A user with the task in `decoding`, and stand-ins frozen as its data.
pub fn with_spint() -> User {
    let user = User::new();
    user.run(&["task", "new", "decoding", "--from", "spint"]).exits(0).says("scoreproof task data decoding");
    for subject in ["M1", "M2", "H1"] {
        user.write(&format!("decoding/data/{subject}/stand-in.nwb"), subject);
    }
    user.run(&["task", "data", "decoding"]).exits(0);
    user
}

pub fn run_script(
    ledger: &Ledger,
    task: &LoadedTask,
    script: &str,
    choose: impl FnOnce(&mut Options),
) -> Vec<Finished> {
    let command = ["sh", "-c", script].map(Into::into).into();
    let mut options = Options::new(Agent::Command { command, scripted: true });
    (options.binary, options.gpus) = (BINARY.into(), Some(0));
    choose(&mut options);
    let runs = run::execute(ledger, task, &options).unwrap();
    assert!(runs.iter().all(|run| run.problems.is_empty()), "{runs:#?}");
    runs
}

pub fn judge(user: &User, run: &Finished, mock: &MockJudge) -> Value {
    user.json(&["judge", &run.run.to_string(), "--base-url", &mock.url])
}

pub fn wording(task: &LoadedTask) -> Wording {
    json::parse(task.package.blobs.get(task.package.task.wording).unwrap()).unwrap()
}

#[test]
fn it_has_the_shape_of_the_papers_task() {
    let summary = User::new().json(&["task", "check", "spint"]);
    assert_eq!([&summary["items"], &summary["claims"], &summary["judge_calls"]], [99, 10, 9]);

    let loaded = task::load_built_in("spint").unwrap();
    let task = &loaded.package.task;
    let hours: Vec<_> = task.stages.iter().map(|stage| stage.budget_seconds / 3600).collect();
    assert_eq!(hours, [4, 2, 4, 4, 48, 4, 6]);
    let claims: Vec<_> =
        task.claims.iter().map(|claim| format!("{}<{}", claim.id, claim.depends_on.join(","))).collect();
    assert_eq!(
        claims.join(" "),
        "MC1< MC2<MC1 MC3<MC1 MC4< E1<MC1,MC3 E2<MC3,E1 E3<E1 E4<MC4,E1 E5<MC1 E6<MC1,MC4,E1"
    );
    let published = scoreproof_fixtures::profiles::find("researchflow").unwrap().profile().unwrap();
    for node in published.root.walk().filter(|node| node.scale.is_none()) {
        let own = task.profile.root.find(&node.id).unwrap();
        assert_eq!((&own.weight, own.children.len()), (&node.weight, node.children.len()), "{}", node.id);
    }

    let items = wording(&loaded).items;
    assert_eq!(items.values().map(|item| &item.criterion).collect::<BTreeSet<_>>().len(), 99);
    assert_eq!(items.values().map(|item| &item.anchors).collect::<BTreeSet<_>>().len(), 99);
    assert!(items.values().all(|item| item.anchors.len() == 5 && !item.facets.is_empty()));
    assert!(task.items.iter().all(|item| !item.cites.is_empty() && !item.artifacts.is_empty()));
}

#[test]
fn no_workspace_holds_what_its_run_must_not_see() {
    let user = with_spint();
    let (ledger, task) = (user.ledger(), task::load(user.path("decoding")).unwrap());
    let wording = wording(&task);
    let hidden = wording
        .reference
        .values()
        .map(|entry| &entry.text)
        .chain(wording.items.values().map(|item| &item.criterion));
    let hidden: Vec<_> = hidden.chain(wording.forbidden.iter().map(|source| &source.title)).collect();
    let answers = ANSWERS.map(|name| read(&user, &format!("decoding/upstream/{name}.md")));
    for mode in [Mode::EndToEnd, Mode::Stagewise] {
        let script = format!("test $(cat inputs/data/*/* | wc -c) = 6 && touch work/has-data; {STUB}");
        let runs = run_script(&ledger, &task, &script, |options| {
            (options.mode, options.keep_workspace) = (Some(mode), true)
        });
        for (earlier_stages, run) in runs.iter().enumerate() {
            let workspace = run.workspace.as_ref().unwrap();
            let text = all_text(workspace);
            assert_eq!(hidden.iter().find(|hidden| text.contains(**hidden)), None, "{:?}", run.stage);
            for (stage, answer) in answers.iter().enumerate() {
                assert_eq!(
                    text.contains(answer),
                    stage < earlier_stages,
                    "{} in {:?}",
                    ANSWERS[stage],
                    run.stage
                );
            }
            assert_eq!(
                workspace.join("work/has-data").exists(),
                matches!(run.stage.as_deref(), None | Some("S5"))
            );
            if mode == Mode::EndToEnd {
                assert!(wording.claims.values().all(|claim| !text.contains(&claim.criterion)));
                assert!(!any_file_holds(&workspace.join("inputs/upstream"), "0.05"));
            }
        }
    }
}

fn all_text(path: &std::path::Path) -> String {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| all_text(&entry.unwrap().path())).collect(),
        Err(_) => std::fs::read_to_string(path).unwrap_or_default(),
    }
}

#[test]
fn its_status_stands_beside_every_score_until_it_is_signed_off() {
    const UNSIGNED: &str = "model-written task, not signed off";
    let (user, mock) = (with_spint(), MockJudge::rating(|_| 2));
    let task = task::load(user.path("decoding")).unwrap();
    let run = &run_script(&user.ledger(), &task, STUB, |_| {})[0];
    let id = run.run.to_string();
    let has = |card: &Value, caveat: &str| card["caveats"].as_array().unwrap().contains(&json!(caveat));
    let card = judge(&user, run, &mock);
    assert_eq!((&card["score"], mock.requests().len()), (&json!("50.0"), 9));
    assert!(has(&card, UNSIGNED) && has(&card, task.package.task.notice.as_ref().unwrap()));
    user.run(&["score", &id]).says(UNSIGNED);
    assert!(has(&export_and_verify(&user, &[])["scores"][0], UNSIGNED));

    let brief = read(&user, "decoding/brief.md");
    append(&user, "decoding/brief.md", "One more sentence makes another task.\n");
    user.run(&["review", "sign-off", "decoding"]).exits(0);
    assert!(has(&user.json(&["score", &id]), UNSIGNED));

    user.write("decoding/brief.md", brief);
    let signed = user.json(&["review", "sign-off", "decoding", "--note", "Read against the paper"]);
    assert_eq!(signed["task"], card["task"]["id"]);
    assert!(!has(&user.json(&["score", &id]), UNSIGNED));
    let stated = &export_and_verify(&user, &[&id])["scores"][0];
    assert!(!has(stated, UNSIGNED) && has(stated, task.package.task.notice.as_ref().unwrap()));
}

#[test]
fn a_sign_off_in_another_ledger_counts_only_if_the_task_names_its_key() {
    let (operator, named, stranger) = (crate::with_starter(), User::new(), User::new());
    let key = scoreproof_ledger::tlog::log_key(named.ledger().reader().unwrap().catalog());
    crate::edit(
        &operator,
        "t/task.toml",
        "salt =",
        &format!("model_written = true\nreviewers = [\"{key}\"]\nsalt ="),
    );
    let run = operator.json(&["run", "t", "--", "sh", "t/example-agent.sh"]);
    operator.run(&["judge", run["run"].as_str().unwrap()]).exits(0);
    operator.run(&["export", "--out", "evidence.zip"]).exits(0);
    for (reviewer, signed_off) in [(named, true), (stranger, false)] {
        reviewer.run(&["review", "sign-off", operator.path("t").to_str().unwrap()]).exits(0);
        reviewer.run(&["export", "--out", operator.path("review.zip").to_str().unwrap()]).exits(0);
        let verdict = operator.run(&["verify", "evidence.zip", "review.zip", "--json"]).json();
        assert_eq!(verdict["scores"][0]["caveats"] == json!([]), signed_off, "{verdict:#}");
    }
}
