//! Writes planned runs and their evaluations straight into a ledger. No agent, judge or loader runs.

use std::path::Path;

use rayon::prelude::*;
use scoreproof_fixtures::synthetic;
use scoreproof_ledger::event::{
    Api, CheckExecuted, Delivery, DeliverySet, Enforcement, EvaluationPurpose, JudgeConfigured,
    JudgeResponded, Plan, PlannedWorkflow, Purpose, Slot,
};
use scoreproof_ledger::task::{Check, Mode, TaskPackage, Wording, Worksheet};
use scoreproof_ledger::{Event, Evidence, Ledger, StreamId, json};
use scoreproof_rules::frozen::Frozen;
use scoreproof_rules::judge::answer::Question;
use scoreproof_rules::judge::pin::Pin;
use scoreproof_rules::judge::{CallProgress, Evaluation, Requests, checks};
use scoreproof_rules::{Rules, Run};
use serde_json::{Value, json};

use crate::Result;
use crate::mock_judge::listed;

const WORKSHEET_ROWS: usize = 5;

pub fn write(ledger: &Ledger, tasks: &Path, systems: usize, rules: Rules) -> Result {
    let folders: Vec<_> =
        tasks.read_dir()?.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    let packages = folders.par_iter().map(|folder| Ok(scoreproof_tasks::load(folder)?.package));
    let packages: Vec<TaskPackage> = packages.collect::<Result<_>>()?;
    let mut workflows = Vec::new();
    for package in &packages {
        let task = ledger.freeze_task(package)?;
        let planned = |system| PlannedWorkflow {
            system: format!("system-{system}"),
            task,
            mode: Mode::Stagewise,
            repeat: 1,
        };
        workflows.extend((0..systems).map(planned));
    }
    let plan = ledger.make_plan(&Plan { workflows: workflows.clone() })?;
    let write_workflow = |(number, planned): (usize, &PlannedWorkflow)| {
        let package = &packages[number / systems];
        let wording: Wording = json::parse(package.blobs.get(package.task.wording).ok_or("no wording")?)?;
        let write_stage = |stage: &scoreproof_ledger::task::Stage| {
            let mut run =
                submission(synthetic::Run::new(planned.task, &planned.system), &wording, &stage.id, number);
            (run.purpose.mode, run.purpose.stage) = (Mode::Stagewise, Some(stage.id.clone()));
            run.purpose.slot = Some(Slot { plan, workflow: number as u32 });
            Ok(run.write(ledger, &package.task)?)
        };
        package.task.stages.iter().map(write_stage).collect::<Result<Vec<_>>>()
    };
    let runs = workflows.par_iter().enumerate().map(write_workflow).collect::<Result<Vec<_>>>()?.concat();
    let evidence = ledger.evidence()?;
    runs.par_iter().enumerate().try_for_each(|(number, run)| evaluate(ledger, &evidence, *run, number, rules))
}

/// `words` words that differ for each `seed`, twelve to a line.
pub fn filler(seed: usize, words: usize) -> String {
    let word = |index: usize| {
        format!("word{}{}", (index * index + seed) % 9973, if index % 12 == 11 { '\n' } else { ' ' })
    };
    (0..words).map(word).collect()
}

/// About 25 KB of proposal and references, 55 KB of code, or 25 KB of essay.
fn submission(run: synthetic::Run, wording: &Wording, stage: &str, seed: usize) -> synthetic::Run {
    let checks = wording.items.values().flat_map(|item| &item.checks).skip(seed % 3).step_by(2);
    let (mut references, mut settings) = (String::new(), json!({}));
    for check in checks {
        match check {
            Check::Cites { title, .. } => {
                references +=
                    &format!("- A. Author. {title}. Venue, 2024.\n- A. Author. Not {title}. 2023.\n")
            }
            Check::Setting { name, value, .. } => settings[name] = json!(value),
            _ => {}
        }
    }
    match stage {
        "proposal" => run
            .file("submission/proposal/proposal.md", filler(seed, 2000))
            .file("submission/proposal/references/list.md", references)
            .file("submission/proposal/benchmarks/one.py", filler(seed, 100)),
        "experiment" => (0..10)
            .fold(run, |run, file| {
                run.file(&format!("submission/experiment/code/part{file}.py"), filler(seed * 10 + file, 600))
            })
            .file("submission/experiment/hyperparameters.json", settings.to_string()),
        _ => run.file("submission/synthesis/essay.md", filler(seed, 2800)),
    }
}

fn evaluate(ledger: &Ledger, evidence: &Evidence, run: StreamId, seed: usize, rules: Rules) -> Result {
    let run = Run::load(evidence, run)?;
    let (frozen, judge) = (Frozen::of(evidence, &run)?, &run.task.judge);
    let purpose = EvaluationPurpose {
        run: run.citation().ok_or("unsealed")?,
        judge: judge.clone(),
        rules: rules.number(),
    };
    let mut writer = ledger.open_stream(Purpose::Evaluation(purpose))?;
    let pin = Pin { judge, settings: &run.task.judge_settings };
    let mut evaluation = Evaluation::new(&run.task, &run.purpose, rules, pin);
    // An entry is applied once its blobs are in the ledger.
    let mut append = |evaluation: &mut Evaluation, event: Event, blobs: &[&[u8]]| -> Result<_> {
        blobs.iter().try_for_each(|blob| writer.blobs().put(blob).map(drop))?;
        let entry = writer.append(event)?;
        evaluation.apply(evidence, &entry)?;
        Ok(entry.id)
    };
    let id = scoreproof_ledger::BlobId::of;
    append(
        &mut evaluation,
        JudgeConfigured { endpoint: Some("synthetic".into()), client: None }.into(),
        &[],
    )?;
    let (model, schema, pdf) = ("gpt-5.2".into(), Enforcement::Full, pin.settings.pdf);
    let delivery = Delivery { api: Api::Responses, model, max_output_tokens: None, schema, pdf, cache: true };
    if rules != Rules::V1 {
        append(&mut evaluation, DeliverySet { delivery, headers: Vec::new(), reason: None }.into(), &[])?;
    }
    for call in run.task.calls_of(run.stage()) {
        let question = Question::new(&run.task, call, run.purpose.mode, rules, pin);
        for checks::Execution { item, check, .. } in checks::pending(&frozen, &evaluation, question)? {
            let printed = b"1..2\nok 1 - synthetic\nnot ok 2 - synthetic\n";
            let (item, stdout, stderr) = (item.into(), id(printed), id(b""));
            let executed = CheckExecuted {
                item,
                check,
                code: Some(0),
                timed_out: false,
                wall_milliseconds: 0,
                enforced: Vec::new(),
                stdout,
                stderr,
            };
            append(&mut evaluation, executed.into(), &[printed, b""])?;
        }
        let requests = Requests::new(&frozen, question, pdf)?;
        let request = requests.next(&CallProgress::default(), evaluation.wire(call))?;
        let parts = requests.parts.iter().map(|part| part.bytes(evidence)).collect::<Result<Vec<_>, _>>()?;
        let blobs: Vec<&[u8]> = parts.iter().chain([&request.body]).map(Vec::as_slice).collect();
        let request = append(&mut evaluation, request.event.into(), &blobs)?;
        let (status, reply) = match call.by_code {
            true => (0, checks::reply(&frozen, &evaluation, question)?),
            false => (200, reply(question, seed)),
        };
        let read = evaluation.wire(call).map(|wire| wire.read(status, &reply, None)).unwrap_or_default();
        let response = JudgeResponded {
            received: None,
            request,
            status,
            request_id: None,
            reply: id(&reply),
            transcript: None,
            redacted: Vec::new(),
            model: read.model,
            usage: read.usage,
        };
        append(&mut evaluation, response.into(), &[&reply])?;
    }
    Ok(ledger.seal(writer).map(drop)?)
}

/// A reply in one piece, with 40 words for each rationale and 12 for each cell.
fn reply(question: Question, seed: usize) -> Vec<u8> {
    let mut answer = json!({ "findings": [] });
    for ((item, scale), number) in question.items().zip(seed..) {
        let rating = scale
            .ratings()
            .nth(number * number % scale.ratings().count())
            .map(|rating| rating.to_string().parse::<Value>().ok());
        let rationale = filler(number, 40);
        answer["items"][&item.id] =
            json!({ "evidence": [], "references": [], "rationale": rationale, "rating": rating });
    }
    for Worksheet { id, single, columns, .. } in &question.call.worksheets {
        let cell = |choices: &[String]| choices.first().cloned().unwrap_or_else(|| filler(seed, 12));
        let row: Value = columns.iter().map(|column| (column.id.clone(), cell(&column.choices))).collect();
        answer["worksheets"][id] = if *single { row } else { vec![row; WORKSHEET_ROWS].into() };
    }
    json::encode(&if question.rules == Rules::V1 {
        let message = json!({ "role": "assistant", "content": answer.to_string() });
        json!({ "model": "gpt-5.2", "choices": [{ "index": 0, "message": message, "finish_reason": "stop" }] })
    } else {
        let text = json!({ "type": "output_text", "text": listed(&answer).to_string() });
        let message = json!({ "type": "message", "content": [text] });
        json!({ "object": "response", "model": "gpt-5.2", "status": "completed", "output": [message] })
    })
}
