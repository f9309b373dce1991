//! Computed, executed and judged items in one evaluation, with their vetoes.

use scoreproof_ledger::event::{EvaluationPurpose, JudgeEvent, Purpose};
use scoreproof_ledger::{Event, StreamId};
use serde_json::{Value, json};

use crate::lab::{
    self, BIBLIOGRAPHY, LOADER, TITLES, best_answer, hand_in, item, judge_with, judged, points,
};
use crate::support::User;
use crate::support::mock_judge::{MockJudge, Response, Said};

const TASK: &str = "tasks/arac-llm-2";
const SETTINGS: &str = "submission/experiment/hyperparameters.json";

#[test]
fn a_task_goes_through_three_stages_to_a_verified_bundle() {
    let user = lab::with_task();
    let cards = lab::three_stages(&user, TASK, &TITLES[..3].join("\n"));
    // Three of four references, and one of the three settings that code compares.
    assert_eq!(cards.iter().map(|card| &card["score"]).collect::<Vec<_>>(), ["38.75", "32.50", "25.00"]);
    let raters = ["related.r1", "benchmarks.access.loaded", "idea.skills.1"]
        .map(|id| &item(&cards[0], &format!("proposal.{id}"))["call"]);
    assert_eq!(raters, ["proposal-computed", "proposal-executed", "proposal"]);
    assert_eq!(cards[0]["bibliography"], 3);
    user.run(&["leaderboard"]).exits(0).says("Works listed");
    let verdict = lab::verified(&user);
    assert_eq!(verdict["scores"].as_array().unwrap().len(), 3);
    assert!(verdict.to_string().contains("executed checks are as the operator ran them"));
}

#[test]
fn the_model_is_asked_only_for_what_code_does_not_rate() {
    let user = lab::with_task();
    let judge = judge_with(|_| {});
    let card = judged(&user, hand_in(&user, TASK, "empty", "proposal", &[]), &judge);
    assert_eq!(
        [points(&card, "proposal.related"), points(&card, "proposal.benchmarks.access")],
        ["0.00", "0.00"]
    );
    let [request] = &judge.requests()[..] else { panic!("one call") };
    assert_eq!(request.asked("items").len(), 7);
    assert_eq!(request.top_rating(&request.asked("items")[0]), 3);
    assert!(request.text().contains("Rating: 0 to 3, in steps of 1.5"));
    assert!(request.text().contains("needs control 5") && !request.text().contains("rolling speed"));
}

#[test]
fn a_loader_earns_only_by_what_it_loads() {
    let user = lab::with_task();
    let ledger = user.path(".scoreproof");
    let environment = "class Beach:\n    def reset(self): return [0.0]\n    def step(self, action): return [1.0], 0, True\ndef load(folder): return Beach()";
    let reads_ledger = format!(
        "import os\ndef load(folder): return [name * n for name in os.listdir({ledger:?}) for n in range(1, 20)]"
    );
    let loaders = [
        ("records.py", LOADER),
        ("environment.py", environment),
        ("splits.sh", "seq -f 'pebble %g' 30 > train.txt"),
        (
            "splits.py",
            "from _shared import lines\ndef load(folder): return {'train': lines(folder / 'train.txt'), 'test': []}",
        ),
        ("_shared.py", "def lines(path): return path.read_text().splitlines()"),
        ("exits.py", "import os\nprint('ok 1\\nok 2', flush=True)\nos._exit(0)"),
        ("fails.py", "def load(folder): raise OSError('no such data set')"),
        ("repeats.py", "def load(folder): return [{'pebble': 1}] * 50"),
        ("path.py", "def load(folder): return str(folder)"),
        ("numbers.py", "def load(folder): return range(50)"),
        ("ledger.py", &reads_ledger),
        ("nothing.py", ""),
        ("records_again.py", LOADER),
        ("streamed.py", "def load(folder): return {'train': (f'stone {n}' for n in range(500))}"),
        ("pair.py", "def load(folder): return [[f'shell {n}' for n in range(20)], ['one more']]"),
        ("calendar.py", "import calendar\ndef load(folder): return list(calendar.month_name)"),
    ];
    let paths = loaders.map(|(name, _)| format!("submission/proposal/benchmarks/{name}"));
    let files: Vec<_> = paths.iter().zip(loaders).map(|(path, (_, text))| (path.as_str(), text)).collect();
    let fitting =
        |names: String| judge_with(move |answer| answer["worksheets"]["loaders"]["fitting"] = json!(names));
    let card = judged(&user, hand_in(&user, TASK, "mixed", "proposal", &files), &fitting(paths.join(", ")));
    let rationale = item(&card, "proposal.benchmarks.access.loaded")["rationale"].as_str().unwrap();
    assert!(
        rationale.contains("passed 6 of 14")
            && rationale.contains("no such data set")
            && rationale.contains("not ok 5 - ledger"),
        "{rationale}"
    );
    assert_eq!(points(&card, "proposal.benchmarks.access"), "5.00", "those that fail cost nothing");
    let card =
        judged(&user, hand_in(&user, TASK, "unfit", "proposal", &files[..1]), &fitting("fails.py".into()));
    assert_eq!(points(&card, "proposal.benchmarks.access"), "0.00");

    let tampered = judge_with(|answer| {
        answer["worksheets"]["loaders"] =
            json!({ "sources": "", "fitting": "records", "evaluator": "tampered" })
    });
    let card = judged(&user, hand_in(&user, TASK, "tamperer", "proposal", &files[..1]), &tampered);
    assert_eq!(item(&card, "proposal.benchmarks.access.loaded")["rating"], "5");
    assert_eq!(
        [points(&card, "proposal.benchmarks.access"), points(&card, "proposal.benchmarks.fit")],
        ["0.00", "5.00"]
    );
}

#[test]
fn without_python_there_is_no_score_and_judging_resumes() {
    let user = lab::with_task();
    let run = hand_in(&user, TASK, "one", "proposal", &[("submission/proposal/benchmarks/beach.py", LOADER)])
        .to_string();
    let judge = judge_with(|_| {});
    let mut command = user.command(&["judge", &run, "--base-url", &judge.url]);
    crate::support::Output::of(command.env("PATH", user.path("")), "")
        .exits(2)
        .says("cannot start `python3`");
    user.run(&["score", &run]).exits(3);
    assert_eq!(points(&judged(&user, &run, &judge), "proposal.benchmarks.access"), "5.00");
    lab::verified(&user);
}

#[test]
fn code_decides_equal_settings_and_the_judge_how_near_the_others_are() {
    let user = lab::with_task();
    let settings = r#"{"train": {"Learning Rate": 0.0001, "bsz": {"value": "512", "why": "memory"}}, "optimizer": "adam-w", "other": 1024}"#;
    let run = hand_in(&user, TASK, "one", "experiment", &[(SETTINGS, settings)]).to_string();
    // The parameters are in the order of their names: batch size, layers, learning rate, optimizer.
    let judge = MockJudge::start(|request, number| {
        let mut answer = best_answer(request);
        answer["worksheets"]["keys"] = json!({ "p1": "train.bsz", "p1-near": "close", "p3": "other", "p3-near": "far", "p4": "", "p4-near": "far" });
        Some(if number == 0 { Response::error(400, "not now") } else { request.reply(&answer) })
    });
    let waiting = user.run(&["--json", "judge", &run, "--base-url", &judge.url]).exits(3).json();
    assert_eq!(waiting["items"], json!([]), "nothing is computed before the keys are named");
    let card = judged(&user, &run, &judge);
    let ratings = [1, 2, 3, 4].map(|number| item(&card, &format!("experiment.hyperparameters.p{number}")));
    assert_eq!(ratings.map(|item| &item["rating"]), ["2.5", "5", "5", "5"]);
    assert_eq!(ratings.map(|item| item["call"] == "experiment-computed"), [true, false, true, true]);
    lab::verified(&user);
}

#[test]
fn supplied_tests_decide_their_ratings_and_a_missing_module_is_zero() {
    let user = User::new();
    lab::paper(&user, "LLM/paper_2", "pebbles");
    let tests = "import unittest\nfrom roller import speed\ndef test_one(): assert speed(4, 2) == 2\ndef test_two(): assert speed(1, 2) == 7\n\
                 class More(unittest.TestCase):\n    def test_three(self): self.assertEqual(speed(0, 2), 0)\n    def test_four(self): self.assertEqual(speed(6, 2), 3)\n";
    user.write("data/LLM/paper_2/tests/interface.md", "roller.speed(distance, seconds)");
    user.write("data/LLM/paper_2/tests/1/correctness.py", tests);
    user.write("data/LLM/paper_2/tests/1/dirty.json", r#"{"roller:speed": [[1, -1], [1, 0]]}"#);
    user.json(&["task", "import", "arac", "data", "tasks"]);
    let given = crate::import::given(&lab::freeze(&user, TASK).1, "experiment");
    assert!(given.contains("roller.speed(distance") && !given.contains("test_one"));

    let code = "def speed(distance, seconds):\n    if seconds < 0: raise ValueError('negative')\n    return distance / seconds";
    let judge = judge_with(|answer| answer["worksheets"]["module-2"]["module"] = json!("missing"));
    let run = |system, code| {
        judged(
            &user,
            hand_in(&user, TASK, system, "experiment", &[("submission/experiment/code/roller.py", code)]),
            &judge,
        )
    };
    let card = run("honest", code);
    let ratings = ["m1-correctness", "m1-completeness", "m1-robustness", "m2-correctness"]
        .map(|id| format!("experiment.code.{id}"));
    assert_eq!(ratings.each_ref().map(|id| points(&card, id)), ["7.5", "10", "5", "0"]);
    assert_eq!(
        ratings.each_ref().map(|id| item(&card, id)["call"] == "experiment-executed"),
        [true, false, true, false]
    );
    assert_eq!(points(&card, "experiment.code"), "11.25");
    assert_eq!(points(&run("quitter", "import os\nos._exit(0)"), &ratings[0]), "0");
    lab::verified(&user);
}

#[test]
fn a_contradiction_or_missing_limitations_zero_their_dimension() {
    let user = lab::with_task();
    let judge = judge_with(|answer| {
        let rows = answer["worksheets"]["attribution-mechanism"].as_array_mut().unwrap();
        rows.push(rows[0].clone());
        rows[1]["verdict"] = json!("contradictory");
        answer["worksheets"]["scope"]["limitations"] = json!("omitted");
        answer["worksheets"]["coverage-related"][0]["coverage"] = json!("partial");
    });
    let card = judged(&user, hand_in(&user, TASK, "one", "synthesis", &[]), &judge);
    assert_eq!(
        ["mechanism", "counterfactuals", "boundaries"]
            .map(|id| points(&card, &format!("synthesis.depth.{id}"))),
        ["0.00", "5.00", "0.00"]
    );
    let veto = json!({ "worksheet": "attribution-mechanism", "row": 2, "column": "verdict", "choice": "contradictory" });
    assert_eq!(item(&card, "synthesis.depth.mechanism.attribution")["veto"], veto);
    assert_eq!(card["calls"][0]["worksheets"]["coverage-related"][0]["coverage"], "partial");
    assert_eq!(lab::verified(&user)["scores"][0]["score"], "15.00");
}

#[test]
fn a_reply_without_its_worksheets_or_a_repair_that_drops_a_veto_does_not_count() {
    let user = lab::with_task();
    let judge = MockJudge::start(|request, number| {
        let mut answer = best_answer(request);
        match number {
            0 => answer["worksheets"]["coverage-related"] = json!([]),
            1 => answer["worksheets"]["scope"]["limitations"] = json!("perhaps"),
            2 => answer["worksheets"]["scope"]["limitations"] = json!("omitted"),
            _ => {}
        }
        let text = if number == 2 { format!("Here it is: {answer}") } else { answer.to_string() };
        Some(request.stream(&Said { text, ..Said::default() }))
    });
    let run = hand_in(&user, TASK, "one", "synthesis", &[]).to_string();
    let card =
        user.run(&["--json", "judge", &run, "--base-url", &judge.url, "--max-resends", "2"]).exits(3).json();
    let kinds: Vec<&Value> =
        card["calls"][0]["failures"].as_array().unwrap().iter().map(|failure| &failure["kind"]).collect();
    assert_eq!(kinds, ["malformed", "malformed", "repair-moved-rating"]);
}

/// Writes `run`'s evaluation again, as its key holder could, with the events that `edit` makes of its own.
fn forge(user: &User, run: StreamId, evaluation: &Value, edit: impl Fn(Event) -> Vec<Event>) {
    let (ledger, evidence) = (user.ledger(), user.ledger().evidence().unwrap());
    let honest: StreamId = evaluation.as_str().unwrap().parse().unwrap();
    let purpose: EvaluationPurpose = evidence.stream(honest).unwrap().1.purpose.evaluation().unwrap().clone();
    assert_eq!(purpose.run.stream, run);
    let mut writer = ledger.open_stream(Purpose::Evaluation(purpose)).unwrap();
    let mut latest = None;
    for entry in
        evidence.entries(honest).unwrap().into_iter().filter(|entry| !matches!(entry.event, Event::Seal))
    {
        for mut event in edit(entry.event) {
            if let Event::Judge(JudgeEvent::JudgeResponded(response)) = &mut event {
                response.request = latest.unwrap();
            }
            let is_request = matches!(event, Event::Judge(JudgeEvent::JudgeRequested(_)));
            latest = Some(writer.append(event).unwrap().id).filter(|_| is_request);
        }
    }
    ledger.seal(writer).unwrap();
}

#[test]
fn the_verifier_recomputes_ratings_and_holds_the_operator_to_one_execution() {
    type Edit = fn(&User, Event) -> Vec<Event>;
    let claims_a_reference: Edit = |user, mut event| {
        if let Event::Judge(JudgeEvent::JudgeResponded(response)) = &mut event {
            let reply =
                String::from_utf8(user.ledger().evidence().unwrap().blob(response.reply).unwrap()).unwrap();
            let blobs = user.ledger().blobs();
            response.reply = blobs.put(reply.replace(r#""rating":0}"#, r#""rating":1}"#).as_bytes()).unwrap();
            blobs.commit().unwrap();
        }
        vec![event]
    };
    fn executions(event: Event, times: usize) -> Vec<Event> {
        let is_execution = matches!(event, Event::Judge(JudgeEvent::CheckExecuted(_)));
        vec![event; if is_execution { times } else { 1 }]
    }
    let edits: [(Edit, &str); 3] = [
        (claims_a_reference, "the checks of call proposal-computed give other ratings"),
        (|_, event| executions(event, 0), "was rated without running its check"),
        (|_, event| executions(event, 2), "was run twice"),
    ];
    let user = lab::with_task();
    let run = hand_in(
        &user,
        TASK,
        "one",
        "proposal",
        &[(BIBLIOGRAPHY, TITLES[0]), ("submission/proposal/benchmarks/beach.py", LOADER)],
    );
    let card = judged(&user, run, &judge_with(|_| {}));
    for (edit, breach) in edits {
        forge(&user, run, &card["evaluation"], |event| edit(&user, event));
        user.run(&["verify", ".scoreproof"]).exits(1).says(breach);
    }
}
