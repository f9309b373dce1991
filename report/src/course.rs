//! What grows with the length of a run, apart from its timeline: claims, metrics, stages and GPUs.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{Report, RunEvent};
use scoreproof_replay::diagnostics::{
    ClaimState, Diagnostics, OwnClaim, Series, clock_zero, seconds_between,
};
use scoreproof_replay::timeline::metrics_in_words;
use scoreproof_replay::words::shortened;
use scoreproof_rules::Run;
use serde::Serialize;
use serde_json::{Value, json};

use crate::Chunk;

const METRICS_BYTES: usize = 400;

#[derive(Serialize)]
struct Course<'a> {
    lanes: Vec<Lane<'a>>,
    series: &'a [Series],
    /// Each stage with its reported start and end.
    stages: Vec<(&'a str, f64, Option<f64>)>,
    /// By GPU: seconds, utilisation and memory.
    gpus: BTreeMap<&'a str, Vec<Sample>>,
    /// When a GPU used more memory than the task allows: seconds, the GPU and its memory.
    warnings: Vec<(f64, &'a str, u64)>,
    #[serde(flatten)]
    rest: Value,
}

type Sample = (f64, Option<u32>, Option<u64>);

#[derive(Serialize)]
struct Lane<'a> {
    name: &'a str,
    statement: &'a Option<String>,
    required: &'a [String],
    /// Seconds of execution, state and attempts so far.
    steps: Vec<(f64, ClaimState, u32)>,
    /// Seconds of execution, and the values that were logged then.
    metrics: Vec<(f64, String)>,
}

pub(crate) fn chunk(run: &Run, diagnostics: &Diagnostics) -> Chunk {
    Chunk::of(format!("course-{}", run.id().short()), &course(run, diagnostics))
}

fn course<'a>(run: &'a Run, diagnostics: &'a Diagnostics) -> Course<'a> {
    let zero = clock_zero(run.info.opened, run.entries.first().map(|entry| entry.time));
    let (mut stages, mut gpus) = (Vec::<(&str, f64, Option<f64>)>::new(), BTreeMap::<_, Vec<_>>::new());
    let (mut started, mut exited, mut last, mut reports) = (None, None, 0.0, Vec::new());
    let mut warnings = Vec::new();
    for (time, event) in run.events() {
        last = seconds_between(zero, time);
        match event {
            RunEvent::AgentStarted(_) => started = Some(last),
            RunEvent::AgentExited(_) => exited = Some(last),
            RunEvent::GpuSampled(it) => {
                gpus.entry(&*it.uuid).or_default().push((last, it.utilisation_percent, it.memory_mib))
            }
            RunEvent::GpuExceeded(over) => warnings.push((last, &*over.uuid, over.memory_mib)),
            RunEvent::ClaimRecorded(recorded) => {
                reports.push(&recorded.report);
                match &recorded.report {
                    Report::StageStarted { stage } => stages.push((stage, last, None)),
                    Report::StageEnded { stage } => {
                        let open = stages
                            .iter_mut()
                            .rev()
                            .take(run.task.stages.len())
                            .find(|(name, ..)| name == stage);
                        open.into_iter().for_each(|(.., end)| *end = Some(last));
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
    let lane = |claim: &'a OwnClaim| {
        let measured = claim.steps.iter().filter(|step| step.metrics_line == Some(step.line));
        let metrics = measured.filter_map(|step| match reports[step.line as usize - 1] {
            Report::AttemptCompleted { metrics, .. } => {
                Some((step.seconds, shortened(metrics_in_words(metrics), METRICS_BYTES)))
            }
            _ => None,
        });
        Lane {
            name: &claim.name,
            statement: &claim.statement,
            required: &claim.required,
            steps: claim.steps.iter().map(|step| (step.seconds, step.state, step.attempts)).collect(),
            metrics: metrics.collect(),
        }
    };
    let rest = json!({
        "started": started,
        "exited": exited,
        "end": last,
        "offset": diagnostics.offset_seconds,
        "progress": {
            "reported": diagnostics.reported,
            "confirmed": diagnostics.confirmed,
            "end_seconds": diagnostics.end_seconds,
            "met": diagnostics.met,
        },
    });
    Course {
        lanes: diagnostics.own.iter().map(lane).collect(),
        series: &diagnostics.series,
        stages,
        gpus,
        warnings,
        rest,
    }
}
