//! The synthetic ledgers that are timed.

use std::fmt::Write as _;
use std::io::{self, Read as _};
use std::path::PathBuf;

use scoreproof_fixtures::synthetic::{self, CLAIMS};
use scoreproof_ledger::chain::Head;
use scoreproof_ledger::event::{AgentOutput, Channel, Metric, Purpose, Recorded, RecordedBlob, Report};
use scoreproof_ledger::task::{ItemWording, JudgeSpec};
use scoreproof_ledger::{BlobId, StreamId, StreamWriter, layout};
use scoreproof_runner::judge;
use serde_json::value::RawValue;

use crate::Result;
use crate::arac_campaign::filler;
use crate::lab::{Cost, Lab};
use crate::mock_judge::MockJudge;

/// Shell commands that get a run of the starter task accepted.
pub const HAND_IN: &str =
    "echo 1 >submission/predictions.csv; echo $SCOREPROOF_RUN >submission/conclusions.md";

/// 400 bytes, so its signed line has about twice that.
pub fn event(number: u64) -> String {
    let text = log_text(number, 322).replace('\n', " ");
    format!(r#"{{"step":"{number:08}","phase":"train","metrics":{{"loss":0.25,"rate":1}},"text":"{text}"}}"#)
}

pub fn events(count: u64) -> String {
    (0..count).map(|number| event(number) + "\n").collect()
}

pub fn recording(lab: &Lab) -> Result<StreamWriter> {
    Ok(lab.ledger.open_stream(Purpose::Record { label: "synthetic".into() })?)
}

fn seal(lab: &Lab, writer: StreamWriter) -> Result<StreamId> {
    let id = writer.id();
    Ok(lab.ledger.seal(writer).map(|_| id)?)
}

/// Returns the head of the last stream, before its seal.
pub fn record(lab: &Lab, entries: u64, streams: u64) -> Result<Head> {
    let mut head = None;
    for stream in 0..streams {
        let mut writer = recording(lab)?;
        for number in (stream * entries / streams..).take((entries / streams) as usize) {
            writer.stage(Recorded(RawValue::from_string(event(number))?))?;
            if number % 10_000 == 9_999 {
                writer.commit()?;
            }
        }
        head = Some(*writer.head());
        seal(lab, writer)?;
    }
    Ok(head.ok_or("no stream")?)
}

/// Noise, as weights are: a quarter in one file, 60% in 24, and the rest in 600. Returns their paths.
pub fn artifacts(lab: &Lab, bytes: u64) -> Result<Vec<PathBuf>> {
    let sizes = [bytes / 4].into_iter().chain([bytes / 40; 24]).chain([bytes / 4000; 600]);
    let (mut writer, mut paths) = (recording(lab)?, Vec::new());
    for (size, seed) in sizes.zip(0..) {
        let mut file = writer.blobs().writer()?;
        io::copy(&mut io::BufReader::with_capacity(1 << 20, noise(seed).take(size)), &mut file)?;
        let (blob, size) = file.finish();
        writer.stage(RecordedBlob { blob, size })?;
        paths.push(lab.ledger.root().join(layout::blob(blob)));
    }
    lab.ledger.seal(writer)?;
    Ok(paths)
}

/// A public task, so that every request and detector is checked, and a mock model is its judge.
/// At scale 1, it has 10 MB of transcript, 10 MB of logs and 30 MB of arrays.
pub fn paper_sized_run(lab: &Lab, scale: u64) -> Result<StreamId> {
    // Wording of a real length, or the leak detector would have nothing to search for.
    let lengthen = |(item, seed): (&mut ItemWording, usize)| item.criterion += &filler(seed, 120);
    let mut package = synthetic::task_with("openai:mock".parse()?, |wording| {
        wording.items.values_mut().zip(0..).for_each(lengthen)
    });
    package.task.public = true;
    let task = lab.ledger.freeze_task(&package)?;
    let mut run = synthetic::Run::new(task, "synthetic").earning(&package.task, |_| 3);
    for seed in 0..100 * scale {
        let mut array = Vec::new();
        noise(seed).take(300_000).read_to_end(&mut array)?;
        run = run
            .file(&format!("work/{seed}.npy"), array)
            .file(&format!("work/{seed}.log"), log_text(seed, 100_000));
    }
    for number in 0..2000 * scale as usize {
        let (claim, attempt) = (CLAIMS[number % 10].to_owned(), format!("attempt-{number}"));
        let metric = Metric { name: "r2".into(), value: format!("0.{number}"), ..Metric::default() };
        run.reports.push(Report::AttemptStarted { claim: claim.clone(), attempt: attempt.clone() });
        run.reports.push(Report::AttemptCompleted {
            claim,
            attempt,
            metrics: vec![metric],
            result_file: None,
        });
    }
    let mut writer = run.start(&lab.ledger, &package.task)?;
    for seed in 1000 * scale..2000 * scale {
        let text = writer.blobs().put(log_text(seed, 10_000).as_bytes())?;
        writer.stage(AgentOutput { channel: Channel::Stdout, text, size: 10_000 })?;
    }
    run.finish(&mut writer, &package.task)?;
    seal(lab, writer)
}

pub fn judge(lab: &Lab, run: StreamId) -> Result<Cost> {
    lab.run(&format!("judge {run} --base-url {}", MockJudge::rating(|_| 3).url))
}

/// Judged by checks. Half of its events are transcript, and half are attempts with a metric.
pub fn long_run(lab: &Lab, events: usize) -> Result<StreamId> {
    let package = synthetic::task(JudgeSpec::Checks);
    let mut run =
        synthetic::Run::new(lab.ledger.freeze_task(&package)?, "long").earning(&package.task, |_| 2);
    let mut writer = run.start(&lab.ledger, &package.task)?;
    for number in 0..events / 2 {
        let line =
            format!("step {number}: synthetic output of about the length that a training loop prints\n");
        let text = writer.blobs().put(line.as_bytes())?;
        writer.stage(AgentOutput { channel: Channel::Stdout, text, size: line.len() as u64 })?;
        let value = format!("{:.4}", (number as f64).sin());
        let metrics = vec![Metric { name: "R2".into(), value, ..Metric::default() }];
        let (claim, attempt) = (CLAIMS[number % CLAIMS.len()].into(), number.to_string());
        run.reports.push(Report::AttemptCompleted { claim, attempt, metrics, result_file: None });
    }
    run.finish(&mut writer, &package.task)?;
    let id = seal(lab, writer)?;
    lab.run(&format!("judge {id}")).map(|_| id)
}

/// Of 40 systems, on a task of 99 items, judged by checks.
pub fn many_runs(lab: &Lab, count: usize) -> Result {
    let (ledger, package) = (&lab.ledger, synthetic::task(JudgeSpec::Checks));
    let task = ledger.freeze_task(&package)?;
    let write = |number: usize| {
        let rating = |item: &str| u32::from(BlobId::of(format!("{number} {item}").as_bytes()).0[0] % 5);
        let run = synthetic::Run::new(task, &format!("system-{}", number % 40));
        run.earning(&package.task, rating).write(ledger, &package.task)
    };
    let runs = (0..count).map(write).collect::<Result<Vec<_>, _>>()?;
    let (evidence, options) = (ledger.evidence()?, judge::Options::default());
    Ok(runs
        .into_iter()
        .try_for_each(|run| judge::evaluate_in(ledger, &evidence, run, &options, &mut |_| {}).map(drop))?)
}

fn noise(seed: u64) -> blake3::OutputReader {
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof()
}

/// Text that compresses about as well as a training log.
fn log_text(seed: u64, bytes: usize) -> String {
    let (mut text, mut noise) = (String::new(), noise(seed));
    while text.len() < bytes {
        let mut numbers = [0; 5];
        noise.fill(&mut numbers);
        let [epoch, step, a, b, c] = numbers;
        _ = writeln!(text, "epoch {epoch} step {step}: training loss 0.{a}{b}, validation accuracy 0.{c}");
    }
    text.truncate(bytes);
    text
}
