//! What the runner recorded about a workflow's runs: their conditions, resources and configuration.

use std::collections::BTreeMap;

use scoreproof_ledger::event::{Accuracy, RunEvent};
use scoreproof_ledger::task::JudgeSpec;
use scoreproof_rules::{Run, first_event, gateway};
use serde::{Deserialize, Serialize};

use super::measures::distinct;
use crate::words::{count, duration};

/// Runs that differ in any of these are never ranked together.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Conditions {
    pub judge: String,
    pub budget_seconds: u64,
    pub gpus: usize,
    pub isolation: String,
}

impl Conditions {
    pub fn of(runs: &[&Run], judge: &JudgeSpec) -> Self {
        let budgets = runs.iter().filter_map(|run| first_event!(run, BudgetAssigned));
        let assigned = runs.iter().filter_map(|run| first_event!(run, GpuAssigned));
        Self {
            judge: judge.to_string(),
            budget_seconds: budgets.fold(0, |sum, budget| sum.saturating_add(budget.limit_seconds)),
            gpus: assigned.map(|assigned| assigned.gpus.len()).max().unwrap_or(0),
            isolation: distinct(runs.iter().map(|run| isolation(run))).join(" and "),
        }
    }

    pub fn in_words(&self) -> [String; 4] {
        [
            format!("judge {}", self.judge),
            format!("budget {}", duration(self.budget_seconds as f64)),
            if self.gpus == 0 { "no GPU".into() } else { count(self.gpus, "GPU") },
            format!("isolation {}", self.isolation),
        ]
    }

    /// Each condition that differs, as this and as `other` have it.
    pub fn differences(&self, other: &Self) -> impl Iterator<Item = (String, String)> + use<> {
        self.in_words().into_iter().zip(other.in_words()).filter(|(own, other)| own != other)
    }
}

/// The method, and how far the network was closed.
fn isolation(run: &Run) -> String {
    let method = first_event!(run, IsolationApplied).map_or("unknown", |it| &it.method);
    match gateway::confinement(run).map(|rules| gateway::added_hosts(run, rules)) {
        None => method.into(),
        Some(added) if added.is_empty() => format!("{method} with a closed network"),
        Some(added) => format!("{method} with a network closed but for {}", added.join(" ")),
    }
}

/// `None` is not known, which is never zero.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// The agent's time, summed over the runs. Queueing is no part of it.
    pub seconds: Option<f64>,
    /// Cached input included.
    pub tokens: Option<u64>,
    /// Some of the work went uncounted.
    pub tokens_at_least: bool,
    /// The agent's time on each assigned GPU.
    pub gpu_seconds: Option<f64>,
    /// The mean of the samples.
    pub gpu_busy_percent: Option<f64>,
    pub gpu_peak_mib: Option<u64>,
    pub gpu_joules: Option<f64>,
}

impl Usage {
    pub fn of(runs: &[Run]) -> Self {
        let seconds =
            |run: &Run| first_event!(run, AgentExited).map(|exit| exit.wall_milliseconds as f64 / 1000.0);
        let gpus =
            |run: &Run| first_event!(run, GpuAssigned).map_or(0.0, |assigned| assigned.gpus.len() as f64);
        let mut usage = Self {
            seconds: runs.iter().map(seconds).sum(),
            gpu_seconds: runs
                .iter()
                .map(|run| Some(seconds(run)? * gpus(run)))
                .sum::<Option<f64>>()
                .filter(|sum| *sum > 0.0),
            ..Self::default()
        };
        let (mut busy, mut energy) = (Vec::new(), BTreeMap::new());
        for run in runs {
            let mut counted = None;
            for (_, event) in run.events() {
                match event {
                    RunEvent::TokensCounted(tokens) => counted = Some(tokens),
                    RunEvent::GpuSampled(sample) => {
                        busy.extend(sample.utilisation_percent.map(f64::from));
                        usage.gpu_peak_mib = usage.gpu_peak_mib.max(sample.memory_mib);
                        energy.extend(sample.energy_millijoules.map(|used| ((run.id(), &sample.uuid), used)));
                    }
                    _ => {}
                }
            }
            usage.tokens_at_least |= counted.is_none_or(|tokens| tokens.accuracy != Accuracy::Exact);
            if let Some(tokens) = counted.filter(|tokens| tokens.accuracy != Accuracy::Unknown) {
                usage.tokens = Some(
                    usage.tokens.unwrap_or(0).saturating_add(tokens.input).saturating_add(tokens.output),
                );
            }
        }
        usage.gpu_busy_percent = (!busy.is_empty()).then(|| busy.iter().sum::<f64>() / busy.len() as f64);
        usage.gpu_joules =
            energy.into_values().map(|used| used as f64 / 1000.0).reduce(|sum, used| sum + used);
        usage
    }
}

/// How a system was configured, from its capability receipt.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Setup {
    /// A preset with its version, or else the program's name.
    pub harness: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub context_tokens: Option<u64>,
    /// The short id of their tree.
    pub skills: Option<String>,
    /// The models that its logs name as having answered.
    pub answered: Vec<String>,
    pub scripted: bool,
}

impl Setup {
    pub fn of(run: &Run) -> Self {
        let (started, receipt) = (first_event!(run, AgentStarted), first_event!(run, AgentDescribed));
        let program = started.and_then(|agent| agent.command.first()?.rsplit('/').next());
        let preset = receipt.map(|it| format!("{} {}", it.preset, it.version.as_deref().unwrap_or_default()));
        Self {
            harness: preset.as_deref().or(program).map(|harness| harness.trim().into()),
            model: receipt.and_then(|it| it.model.clone()),
            effort: receipt.and_then(|it| it.effort.clone()),
            context_tokens: receipt.and_then(|it| it.context_tokens),
            skills: receipt.and_then(|it| Some(it.skills?.short())),
            answered: first_event!(run, AgentLogged).map(|logged| logged.models.clone()).unwrap_or_default(),
            scripted: started.is_some_and(|agent| agent.scripted),
        }
    }
}
