//! Outside checks, on the part of the published data set that is in `../shared`.

use std::collections::BTreeSet;

use scoreproof_ledger::task::Check;
use scoreproof_rules::judge::checks::citations::{Matcher, title_key};
use scoreproof_tasks as task;
use scoreproof_tasks::arac::dataset::{self, Paper};
use serde_json::Value;

use crate::import::given;
use crate::lab::{self, hand_in, judge_with, judged, points};
use crate::references::{STYLES, citation};
use crate::support::{User, shared};

pub fn papers() -> Vec<Paper> {
    dataset::read(&shared("data/arac")).unwrap()
}

#[test]
#[ignore = "needs ../shared"]
fn every_task_imports_and_no_workspace_holds_the_evaluators_text() {
    let user = User::new();
    let report = user.json(&["task", "import", "arac", shared("data/arac").to_str().unwrap(), "tasks"]);
    assert_eq!([&report["tasks"], &report["modules"], &report["principles"]], [98, 1416, 489]);
    for (paper, imported) in papers().iter().zip(report["imported"].as_array().unwrap()) {
        let package =
            task::load(user.path("tasks").join(imported["name"].as_str().unwrap())).unwrap().package;
        assert_eq!(package.task.profile.root.find("proposal.idea.skills").unwrap().children.len(), 5);
        assert!(
            paper
                .principles
                .iter()
                .all(|it| !it.title.is_empty() && !it.definition.is_empty() && it.criteria.len() > 1),
            "{}",
            paper.member
        );
        let [proposal, experiment, synthesis] =
            ["proposal", "experiment", "synthesis"].map(|stage| given(&package, stage));
        let method = paper.method.as_deref().unwrap();
        assert!(!proposal.contains(method) && experiment.contains(method) && synthesis.contains(method));
        assert!(paper.benchmarks.iter().all(|name| experiment.contains(name) && synthesis.contains(name)));
        // The data set's own method descriptions repeat some of the paper's sentences.
        let added = [proposal, experiment.replace(method, ""), synthesis.replace(method, "")].concat();
        let prose = paper
            .text
            .iter()
            .flat_map(|text| text.lines())
            .filter(|line| line.len() > 250 && !line.starts_with("Table") && !line.starts_with("<table"));
        let hidden = paper
            .principles
            .iter()
            .map(|it| &*it.definition)
            .chain(paper.modules.iter().map(|it| &*it.description));
        for text in hidden.chain(prose).chain(["\nevaluator/", "inputs/evaluator/"]) {
            assert!(!added.contains(text), "{} is given {text}", paper.member);
        }
    }
    user.json(&["task", "check", "tasks/arac-llm-28"]);
}

#[test]
#[ignore = "needs ../shared"]
fn a_real_task_goes_through_three_stages_to_a_verified_bundle() {
    let user = User::new();
    let folder = shared("data/arac/LLM/paper_2");
    user.json(&["task", "import", "arac", folder.to_str().unwrap(), "tasks"]);
    let gold: Value =
        serde_json::from_slice(&std::fs::read(folder.join("RelatedWork.json")).unwrap()).unwrap();
    let cards = lab::three_stages(&user, "tasks/arac-llm-2", &gold["references"].to_string());
    assert_eq!([&cards[0]["score"], &cards[2]["score"]], ["37.50", "25.00"], "it loads one benchmark of two");
    assert_eq!(
        [points(&cards[0], "proposal.related"), points(&cards[1], "experiment.code")],
        ["5.00", "30.00"]
    );
    let empty =
        judged(&user, hand_in(&user, "tasks/arac-llm-2", "empty", "proposal", &[]), &judge_with(|_| {}));
    assert_eq!(points(&empty, "proposal.related"), "0.00");
    assert_eq!(lab::verified(&user)["status"], "verified");

    let (_, package) = lab::freeze(&user, "tasks/arac-llm-2");
    let wording = user.ledger().evidence().unwrap().wording(&package.task).unwrap();
    let sought = wording
        .items
        .values()
        .flat_map(|item| &item.checks)
        .filter(|check| matches!(check, Check::Cites { .. }));
    assert_eq!((sought.count(), &gold["reference_count"]), (42, &43.into()), "one title stands twice");
}

fn cited(paper: &Paper, bibliography: &str) -> BTreeSet<usize> {
    Matcher::new(paper.references.iter().map(String::as_str))
        .read(bibliography)
        .into_iter()
        .map(|(title, _)| title)
        .collect()
}

/// The styles are those in `references`, with placeholder authors.
#[test]
#[ignore = "needs ../shared"]
fn rewritten_titles_are_recalled_and_other_papers_titles_are_not() {
    let papers = papers();
    let (mut recalled, mut references, mut false_matches, mut others) = (0, 0, 0, 0);
    for (paper, number) in papers.iter().zip(0..) {
        assert_eq!(
            cited(paper, &paper.references.join("\n")).len(),
            paper.references.len(),
            "{}",
            paper.member
        );
        let rewritten: Vec<String> =
            paper.references.iter().zip(number..).map(|(title, style)| citation(title, style)).collect();
        recalled += cited(paper, &rewritten.join("\n\n")).len();
        references += paper.references.len();

        // Its neighbours share its theme, and so have the titles that are most like its own.
        let own: BTreeSet<String> = paper.references.iter().map(|title| title_key(title)).collect();
        let neighbours =
            papers.iter().cycle().skip(number + 1).take(STYLES).flat_map(|other| &other.references);
        let different: Vec<String> = neighbours
            .filter(|title| !own.contains(&title_key(title)))
            .zip(0..)
            .map(|(title, style)| citation(title, style))
            .collect();
        false_matches += cited(paper, &different.join("\n\n")).len();
        others += different.len();
    }
    println!(
        "recalled {recalled} of {references}; {false_matches} of those were matched falsely by {others} different titles"
    );
    assert!(recalled * 100 >= references * 98 && false_matches * 200 < references);
}

/// Some of the papers still end with the start of their bibliography, as their authors wrote it.
#[test]
#[ignore = "needs ../shared"]
fn the_papers_own_citations_are_recalled() {
    let (mut recalled, mut citations) = (0, 0);
    for paper in papers() {
        let text = std::fs::read_to_string(paper.folder.join("full.md")).unwrap();
        let lines = text.lines().skip_while(|line| !line.eq_ignore_ascii_case("## REFERENCES")).skip(1);
        let holds_a_title =
            |line: &&str| paper.references.iter().any(|title| title_key(line).contains(&title_key(title)));
        for line in lines.take_while(|line| !line.starts_with('#')).filter(holds_a_title) {
            (recalled, citations) = (recalled + cited(&paper, line).len(), citations + 1);
        }
    }
    println!("recalled {recalled} of {citations} citations");
    assert!(citations > 50 && recalled * 100 >= citations * 98);
}

#[test]
#[ignore = "needs ../shared"]
fn retrieval_beats_plain_bm25() {
    let measured = User::new().json(&["acs", "measure", shared("data/arac").to_str().unwrap()]);
    for tasks in ["all", "held_out"] {
        let found = |method: usize| measured["methods"][method][tasks]["found"].as_u64().unwrap();
        assert!(found(2) > found(0), "{measured:#}");
    }
}
