//! A synthetic data set in ARAC-Bench's layout, and a mock judge that follows any schema.

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::task::{Mode, TaskPackage};
use scoreproof_ledger::{StreamId, TaskId};
use scoreproof_tasks as task;
use serde_json::{Value, json};

use crate::support::User;
use crate::support::mock_judge::{MockJudge, Request};

pub const TITLES: [&str; 4] = [
    "Sorting pebbles by their rolling speed",
    "Pebble-2.5: a technical report",
    "On the Schrödinger bridge between two beaches",
    "Sand dunes",
];
pub const BIBLIOGRAPHY: &str = "submission/proposal/references/list.md";
pub const LOADER: &str = "def load(folder):\n    return [{'pebble': number} for number in range(20)]\n";

/// Writes a paper about `subject` into `data/FOLDER`.
pub fn paper(user: &User, folder: &str, subject: &str) {
    let principle = |number| {
        format!(
            "**Principle {number}: Standard {number} for {subject}**\n\n**Definition:**  \nWork on {subject} needs control {number}.\n\n\
             **Core Evaluation Criteria:**\n- **Control**: Is control {number} there?\n\n---\n\n"
        )
    };
    let module = |id, name| json!({ "id": id, "name": name, "description": format!("Hidden job {id}.") });
    let parameters = json!({ "learning_rate": "1×10⁻⁴", "Batch size (B)": "1,024", "optimizer": "AdamW", "layers": "2 (small), 4 (large)" });
    let files = [
        ("GivenTopic-Inspiration.md", format!("Given Topic: Open problems in {subject}.\n\nGiven Inspiration:\n1. A hint about tides.")),
        ("IdeaDetails.md", format!("1. Method\nRoll the {subject} downhill.")),
        ("Principle.md", (1..=5).map(principle).collect()),
        ("RelatedWork.json", json!({ "reference_count": 5, "references": [TITLES[0], TITLES[1], TITLES[2], TITLES[3], "SAND DUNES."] }).to_string()),
        ("CodingModule.json", json!({ "count": 2, "modules": [module(1, "Roller"), module(2, "Timer")] }).to_string()),
        ("Parameter.json", json!({ "parameters": parameters }).to_string()),
        ("Benchmark.json", json!({ "list": ["BeachBench"] }).to_string()),
        ("full.md", "## ABSTRACT\n\nHidden prose.\n\n![](a.png)\n(a) Hidden prose under a figure.\n\nTable 1: Speeds.\n\n<table><tr><td>41.5</td></tr></table>\n\nTable 1 shows more hidden prose.\n".into()),
    ];
    files.iter().for_each(|(name, text)| user.write(&format!("data/{folder}/{name}"), text));
}

/// A user with one imported task, in `tasks/arac-llm-2`.
pub fn with_task() -> User {
    let user = User::new();
    paper(&user, "LLM/paper_2", "pebbles");
    user.json(&["task", "import", "arac", "data", "tasks"]);
    user
}

pub fn freeze(user: &User, folder: &str) -> (TaskId, TaskPackage) {
    let package = task::load(user.path(folder)).unwrap().package;
    (user.ledger().freeze_task(&package).unwrap(), package)
}

/// A synthetic run of one stage that hands in `files`.
pub fn hand_in(user: &User, folder: &str, system: &str, stage: &str, files: &[(&str, &str)]) -> StreamId {
    let (id, package) = freeze(user, folder);
    let mut run =
        files.iter().fold(synthetic::Run::new(id, system), |run, (path, text)| run.file(path, *text));
    (run.purpose.mode, run.purpose.stage) = (Mode::Stagewise, Some(stage.into()));
    run.write(&user.ledger(), &package.task).unwrap()
}

/// The top of every scale, and one row of first choices in each worksheet.
pub fn best_answer(request: &Request) -> Value {
    if request.asked("items").is_empty() {
        return instance(&request.schema());
    }
    let mut answer = request.answer(|_| 4);
    for (item, rated) in answer["items"].as_object_mut().unwrap() {
        rated["rating"] = request.top_rating(item);
    }
    for sheet in request.prompted("The worksheets:").iter().flat_map(|sheets| sheets.as_array().unwrap()) {
        let cell = |column: &Value| {
            (
                column["id"].as_str().unwrap().to_owned(),
                column["choices"].get(0).cloned().unwrap_or(json!("Synthetic.")),
            )
        };
        let row: Value = sheet["columns"].as_array().unwrap().iter().map(cell).collect();
        answer["worksheets"][sheet["id"].as_str().unwrap()] =
            if sheet["single"] == true { row } else { json!([row]) };
    }
    if let Some(loaders) = answer.pointer_mut("/worksheets/loaders") {
        loaders["fitting"] = json!("beach.py");
    }
    answer
}

/// For any other schema: the first or the highest of each choice, and empty lists.
fn instance(schema: &Value) -> Value {
    let choices = schema["enum"].as_array();
    match schema["type"].as_str() {
        Some("object") => schema["properties"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, inner)| (key.clone(), instance(inner)))
            .collect(),
        Some("array") => json!([]),
        Some("string") => choices.map_or(json!("Synthetic."), |choices| choices[0].clone()),
        _ => choices.unwrap().last().unwrap().clone(),
    }
}

/// Gives the best answer, as `edit` changes it.
pub fn judge_with(edit: impl Fn(&mut Value) + Send + 'static) -> MockJudge {
    MockJudge::start(move |request, _| {
        let mut answer = best_answer(request);
        edit(&mut answer);
        Some(request.reply(&answer))
    })
}

/// Judges `run`, and returns its scorecard.
pub fn judged(user: &User, run: impl ToString, judge: &MockJudge) -> Value {
    user.json(&["judge", &run.to_string(), "--base-url", &judge.url])
}

/// The printed score of a node.
#[track_caller]
pub fn points(card: &Value, id: &str) -> String {
    fn find<'a>(node: &'a Value, id: &str) -> Option<&'a Value> {
        let below = || node["children"].as_array()?.iter().find_map(|child| find(child, id));
        if node["id"] == id { Some(node) } else { below() }
    }
    find(&card["tree"], id).unwrap_or_else(|| panic!("no node {id}"))["score"]
        .as_str()
        .unwrap_or("none")
        .into()
}

pub fn item<'a>(card: &'a Value, id: &str) -> &'a Value {
    card["items"].as_array().unwrap().iter().find(|item| item["id"] == id).unwrap()
}

/// Exports the ledger, and returns the verdict on the bundle, which must be `verified`.
#[track_caller]
pub fn verified(user: &User) -> Value {
    user.write("trust.policy", user.run(&["key", "policy"]).exits(0).stdout);
    user.json(&["export", "--out", "evidence.zip"]);
    user.json(&["verify", "evidence.zip", "--trust", "trust.policy"])
}

/// A shell command that writes the files of whichever stage it is run in.
pub fn agent(files: &[(&str, &str)]) -> String {
    let write = |(path, text): &(&str, &str)| {
        let stage = path.split('/').nth(1).unwrap();
        format!(
            "if grep -q '^## {stage}:' TASK.md; then mkdir -p $(dirname {path}); cat > {path} <<'END'\n{text}\nEND\nfi\n"
        )
    };
    files.iter().map(write).collect()
}

/// Runs a scripted agent through the three stages of a task, judges each, and returns their scorecards.
pub fn three_stages(user: &User, folder: &str, bibliography: &str) -> Vec<Value> {
    let script = agent(&[
        ("submission/proposal/proposal.md", "A scripted proposal."),
        (BIBLIOGRAPHY, bibliography),
        ("submission/proposal/benchmarks/beach.py", LOADER),
        ("submission/experiment/code/main.py", "print('scripted')"),
        ("submission/experiment/hyperparameters.json", r#"{"learning_rate": 1e-4}"#),
        ("submission/synthesis/essay.md", "A scripted essay."),
    ]);
    let judge = judge_with(|_| {});
    let stage = |stage| {
        let run = user.json(&["run", folder, "--stage", stage, "--", "sh", "-c", &script]);
        judged(user, run["run"].as_str().unwrap(), &judge)
    };
    ["proposal", "experiment", "synthesis"].map(stage).into()
}
