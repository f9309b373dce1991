//! `task import arac`, on tidy and untidy data.

use scoreproof_ledger::task::{Mode, TaskPackage};
use scoreproof_ledger::tree::{Node, Tree};
use scoreproof_tasks as task;
use serde_json::Value;

use crate::lab;
use crate::support::User;

/// All the text in the workspace of a stage.
pub fn given(package: &TaskPackage, stage: &str) -> String {
    let tree = package.task.workspace(Mode::Stagewise, Some(stage)).unwrap().tree;
    let tree = Tree::decode(package.blobs.get(tree.blob()).unwrap()).unwrap();
    let text = |(path, node): (&String, &Node)| match node {
        Node::File { blob, .. } => {
            format!("{path}\n{}\n", String::from_utf8_lossy(package.blobs.get(*blob).unwrap()))
        }
        _ => panic!("{path} is not a file"),
    };
    tree.0.iter().map(text).collect()
}

fn import(user: &User, destination: &str, options: &[&str]) -> Value {
    user.json(&[&["task", "import", "arac", "data", destination], options].concat())
}

#[test]
fn each_stage_is_given_its_own_inputs_and_nothing_of_the_evaluator() {
    let user = lab::with_task();
    let package = task::load(user.path("tasks/arac-llm-2")).unwrap().package;
    let texts = ["Open problems", "hint about tides", "downhill", "41.5"];
    let expected = [
        ("proposal", [true, true, false, false]),
        ("experiment", [false, false, true, false]),
        ("synthesis", [false, false, true, true]),
    ];
    for (stage, present) in expected {
        let given = given(&package, stage);
        assert_eq!(texts.map(|text| given.contains(text)), present, "{stage}");
        assert_eq!(
            ["rolling speed", "BeachBench"].map(|text| given.contains(text)),
            [stage != "proposal"; 2]
        );
        for hidden in ["idden prose", "Hidden job", "Standard 1", "1,024", "Batch size (B)"] {
            assert!(!given.contains(hidden), "{stage} is given {hidden}");
        }
    }
    let task = package.task;
    assert!(task.public && task.resources.network.confine);
    assert_eq!((task.judge.to_string(), task.stages[0].budget_seconds), ("openai:gpt-5.2".into(), 7200));
    assert_eq!(task.suite.unwrap().theme.unwrap(), "LLM");

    import(&user, "ablation", &["--no-inspiration"]);
    let ablated =
        given(&task::load(user.path("ablation/arac-llm-2-no-inspiration")).unwrap().package, "proposal");
    assert!(
        ablated.contains("Open problems") && !ablated.contains("tides") && !ablated.contains("inspiration")
    );
}

#[test]
fn untidy_files_give_the_same_task() {
    let user = User::new();
    lab::paper(&user, "LLM/paper_2", "pebbles");
    let tidy = import(&user, "tidy", &[]);
    assert_eq!([&tidy["tasks"], &tidy["modules"], &tidy["principles"], &tidy["references"]], [1, 2, 5, 4]);

    std::fs::rename(user.path("data/LLM"), user.path("data/large_language_models")).unwrap();
    let folder = "data/large_language_models/paper_2";
    let rewrite = |old: &str, new: &str, edit: &dyn Fn(String) -> Vec<u8>| {
        let path = user.path(&format!("{folder}/{old}"));
        let text = std::fs::read_to_string(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        user.write(&format!("{folder}/{new}"), edit(text));
    };
    rewrite("RelatedWork.json", "related_works.JSON", &|text| {
        format!("```json\n{}\n```", text.replace("\",\"", "\"\n\"").replace("\"]", "\",]")).into()
    });
    rewrite("CodingModule.json", "CodingModule.json", &|text| {
        format!("\u{feff}{}", text.replace("\"modules\"", "\"Modules\"")).into()
    });
    rewrite("IdeaDetails.md", "IdeaDetails.md", &|text| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
    });
    rewrite("GivenTopic-Inspiration.md", "Given Topic & Inspiration.txt", &|text| {
        text.replace("Given Topic:", "## Given Topic\n")
            .replace("Given Inspiration:", "**given inspirations：**")
            .into()
    });
    for (number, label) in [
        (1, "### Principle 1 - "),
        (2, "Principle 2. "),
        (3, "**Principle 3**\n\n**"),
        (4, "## 4. "),
        (5, "**Principle Five:** "),
    ] {
        rewrite("Principle.md", "Principle.md", &|text| {
            text.replace(&format!("**Principle {number}: "), label).into()
        });
    }
    rewrite("Principle.md", "Principle.md", &|text| {
        format!("Here are five principles:\n\n{text}In sum, be careful.").into()
    });
    let untidy = import(&user, "untidy", &[]);
    assert_eq!(untidy["imported"][0]["remarks"], serde_json::json!([]));
    assert_eq!(untidy["imported"][0]["task"], tidy["imported"][0]["task"]);
}

#[test]
fn a_task_that_lacks_something_is_imported_and_reported() {
    let user = User::new();
    let files = [
        "RelatedWork.json",
        "CodingModule.json",
        "Parameter.json",
        "Benchmark.json",
        "Principle.md",
        "full.md",
        "IdeaDetails.md",
        "GivenTopic-Inspiration.md",
    ];
    for (file, number) in files.iter().zip(1..) {
        lab::paper(&user, &format!("RL/paper_{number}"), &format!("subject{number}"));
        std::fs::remove_file(user.path(&format!("data/RL/paper_{number}/{file}"))).unwrap();
    }
    let report = import(&user, "tasks", &[]);
    assert_eq!(report["tasks"], files.len());
    for (file, imported) in files.iter().zip(report["imported"].as_array().unwrap()) {
        assert!(
            imported["remarks"][0]["message"].as_str().unwrap().starts_with(&format!("{file} is missing"))
        );
        let task =
            task::load(user.path("tasks").join(imported["name"].as_str().unwrap())).unwrap().package.task;
        assert!(task.notice.unwrap().contains(file));
        for stage in &task.profile.root.children {
            let points = stage.children.iter().map(|component| component.weight.approximate()).sum::<f64>();
            assert_eq!(points, stage.out_of.approximate(), "without {file}, {} keeps its points", stage.id);
        }
    }
    let retrieved = std::fs::read_to_string(user.path("tasks/arac-rl-5/evaluator/reference.toml")).unwrap();
    let version = report["library_version"].as_str().unwrap();
    assert_eq!(retrieved.matches(&format!("Retrieved from ACS library {version}")).count(), 5);
}

#[test]
fn a_damaged_file_is_a_fault_that_stops_no_other_task() {
    let user = User::new();
    lab::paper(&user, "DL/paper_1", "pebbles");
    lab::paper(&user, "DL/paper_2", "shells");
    user.write("data/DL/paper_1/Parameter.json", "[".repeat(100_000));
    user.write("data/DL/paper_1/RelatedWork.json", "{\n\"references\": [\"cut off");
    user.write("data/DL/paper_3/notes.txt", "");
    user.run(&["task", "import", "arac", "data", "tasks"])
        .exits(3)
        .says("fault: arac-dl-1: RelatedWork.json is not JSON (EOF while parsing a string at line 2")
        .says("fault: arac-dl-3: IdeaDetails.md is missing")
        .says("Imported 2 tasks")
        .says("1 other folder cannot be run");
    user.run(&["task", "import", "arac", "data", "tasks"]).exits(2).says("tasks is not empty");
    user.run(&["task", "import", "arac", "tasks/arac-dl-2/upstream", "other"])
        .exits(2)
        .says("holds no ARAC-Bench task");
    user.run(&["task", "import", "arac", "data", "other", "--budget", "soon"]).exits(2).says("not a budget");
    assert!(!user.path("other").exists());
}

#[test]
fn the_codebase_profile_rates_the_code_as_a_whole() {
    let user = lab::with_task();
    import(
        &user,
        "whole",
        &["--codebase", "--judge", "anthropic:other", "--budget", "30m", "--base-model", "kimi-k2.6"],
    );
    let task = task::load(user.path("whole/arac-llm-2-codebase")).unwrap().package.task;
    assert_eq!(
        (&*task.profile.name, task.profile.root.find("experiment.code").unwrap().children.len()),
        ("arac-codebase", 3)
    );
    assert_eq!(
        (task.stages[1].budget_seconds, task.resources.network.models),
        (1800, vec!["kimi-k2.6".into()])
    );
}
