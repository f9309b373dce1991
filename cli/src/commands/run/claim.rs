//! `scoreproof claim`: each subcommand spells one event for the runner, which checks it.

use std::io::Read as _;

use scoreproof_ledger::event::Report;
use scoreproof_runner::recorder::{Client, Clock, MAX_REQUEST_BYTES, Status, Validation};
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;
use crate::words::spell;

pub const EXAMPLES: &str = "Examples:
  scoreproof claim start E1 --statement 'The decoder beats ridge'
  scoreproof claim attempt-complete E1 --result work/e1.json --metric r2=0.61 --unit ratio \\
    --direction higher --split validation --slice all --aggregation mean \\
    --comparison 'above ridge' --protocol few-shot
  scoreproof claim attained E1

inputs/runtime/README.md, in the workspace, has the formats.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// A stage starts
    StageStart { stage: String },
    /// A stage ends
    StageEnd { stage: String },
    /// Work on a claim starts. Its name is your own
    Start {
        claim: String,
        /// What it claims
        #[arg(long)]
        statement: Option<String>,
    },
    /// An attempt at a claim starts
    AttemptStart {
        claim: String,
        /// Its name [default: the next number]
        #[arg(long)]
        attempt: Option<String>,
    },
    /// An attempt ends, with its raw values and the file that holds them
    AttemptComplete(Box<Completion>),
    /// Why an attempt fell short, and what will change
    Diagnose {
        claim: String,
        #[arg(long)]
        diagnosis: String,
        #[arg(long)]
        revision: String,
    },
    /// You hold a claim to be met
    Attained { claim: String },
    /// You no longer do
    Reopen {
        claim: String,
        #[arg(long)]
        reason: Option<String>,
    },
    /// Work stops at the stop line
    BudgetStop { claim: Option<String> },
    /// A claim rests on others that are unmet
    Blocked {
        claim: String,
        #[arg(long, required = true, num_args = 1.., value_name = "CLAIM")]
        on: Vec<String>,
    },
    /// You consulted a source
    Source {
        #[arg(long)]
        title: String,
        /// A DOI, an arXiv id or a URL
        #[arg(long)]
        identifier: Option<String>,
        /// YYYY, YYYY-MM or YYYY-MM-DD
        #[arg(long, value_name = "DATE")]
        published: Option<String>,
        /// You came upon it, and took nothing from it
        #[arg(long)]
        unused: bool,
    },
    /// You read test data
    TestAccess {
        #[arg(long)]
        purpose: String,
        #[arg(long)]
        claim: Option<String>,
        /// What was evaluated
        #[arg(long)]
        configuration: Option<String>,
        /// The result, or the file that holds it
        #[arg(long, allow_negative_numbers = true)]
        result: Option<String>,
    },
    /// The data split is fixed
    Split {
        /// {"sessions": [{"session": "day-1", "split": "train"}, ...]}
        #[arg(long, value_name = "FILE")]
        manifest: String,
    },
    /// Any event, as one JSON object
    Record {
        /// [default: read from stdin]
        #[arg(value_name = "JSON")]
        event: Option<String>,
    },
    /// Show each claim's state, and the time used
    Status,
    /// Check the claim log, the required outputs and the protected files
    Validate,
}

#[derive(clap::Args)]
pub struct Completion {
    claim: String,
    /// Its name [default: the running attempt, or the next number]
    #[arg(long)]
    attempt: Option<String>,
    /// The file that holds the values. It is captured now
    #[arg(long, value_name = "FILE")]
    result: Option<String>,
    /// A raw value. Several share the identity below
    #[arg(long, value_name = "NAME=VALUE", required_unless_present = "no_metrics", value_parser = measurement)]
    metric: Vec<(String, String)>,
    /// It measured nothing: a method claim, or a crash
    #[arg(long, conflicts_with = "metric")]
    no_metrics: bool,
    #[command(flatten)]
    identity: Identity,
}

#[derive(clap::Args, serde::Serialize)]
#[command(next_help_heading = "The identity of the values")]
struct Identity {
    #[arg(long)]
    unit: Option<String>,
    /// Which is better: higher or lower
    #[arg(long)]
    direction: Option<String>,
    /// train, validation, test or your own word
    #[arg(long)]
    split: Option<String>,
    /// The subject, or other slice of the data
    #[arg(long)]
    slice: Option<String>,
    #[arg(long)]
    aggregation: Option<String>,
    /// The threshold or comparator that the value is held against
    #[arg(long, allow_hyphen_values = true)]
    comparison: Option<String>,
    #[arg(long)]
    protocol: Option<String>,
    /// The setting of the factor that you vary, if any, such as retention=0.2
    #[arg(long)]
    factor: Option<String>,
    /// The seed or fold, if this is one of several
    #[arg(long)]
    replicate: Option<String>,
    /// A recording session that the value was measured on
    #[arg(long = "session", value_name = "SESSION")]
    sessions: Vec<String>,
}

fn measurement(text: &str) -> std::result::Result<(String, String), &'static str> {
    let parts = text.rsplit_once('=').map(|(name, value)| (name.trim().into(), value.trim().into()));
    parts.ok_or("write it as NAME=VALUE, such as r2=0.61")
}

impl Completion {
    fn event(self) -> Value {
        let metric = |(name, value): &(String, String)| {
            let mut metric = json!(self.identity);
            (metric["name"], metric["value"]) = (json!(name), json!(value));
            metric
        };
        let metrics: Vec<_> = self.metric.iter().map(metric).collect();
        json!({ "event": "attempt-completed", "claim": self.claim, "attempt": self.attempt, "metrics": metrics, "result_file": self.result })
    }
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        let client = Client::find()?;
        let event = match self {
            Self::StageStart { stage } => json!(Report::StageStarted { stage }),
            Self::StageEnd { stage } => json!(Report::StageEnded { stage }),
            Self::Start { claim, statement } => json!(Report::ClaimStarted { claim, statement }),
            Self::AttemptStart { claim, attempt } => {
                json!(Report::AttemptStarted { claim, attempt: attempt.unwrap_or_default() })
            }
            Self::AttemptComplete(completion) => completion.event(),
            Self::Diagnose { claim, diagnosis, revision } => {
                json!(Report::Diagnosed { claim, diagnosis, revision })
            }
            Self::Attained { claim } => json!(Report::Attained { claim }),
            Self::Reopen { claim, reason } => json!(Report::Reopened { claim, reason }),
            Self::BudgetStop { claim } => json!(Report::BudgetStop { claim }),
            Self::Blocked { claim, on } => json!(Report::DependencyBlocked { claim, on }),
            Self::Source { title, identifier, published, unused } => {
                json!(Report::SourceConsulted { title, identifier, published, unused })
            }
            Self::TestAccess { purpose, claim, configuration, result } => {
                json!(Report::TestAccessed { claim, purpose, configuration, result })
            }
            Self::Split { manifest } => json!(Report::SplitFrozen { manifest, sessions: Vec::new() }),
            Self::Record { event } => {
                return record(
                    context,
                    &client,
                    event.filter(|event| event != "-").map_or_else(read_stdin, Ok)?,
                );
            }
            Self::Status => return context.report(&client.status()?, render_status).map(|()| Exit::Done),
            Self::Validate => {
                let validation = client.validate()?;
                context.report(&validation, render_validation)?;
                return Ok(if validation.problems.is_empty() { Exit::Done } else { Exit::Contradicted });
            }
        };
        record(context, &client, event.to_string())
    }
}

fn read_stdin() -> Result<String> {
    std::io::read_to_string(std::io::stdin().take(MAX_REQUEST_BYTES + 1))
        .map_err(|error| Failure::new(format!("stdin: {error}")).hint("send one JSON object, as UTF-8"))
}

fn record(context: &Context, client: &Client, event: String) -> Result {
    context.report(&client.record_json(event)?, |recorded| {
        let warning =
            if recorded.clock.past_stop_line { render_clock(&recorded.clock) } else { String::new() };
        format!(
            "recorded {}: {}\n{warning}",
            recorded.number,
            terminal::one_line(&describe(&recorded.report))
        )
    })?;
    Ok(Exit::Done)
}

pub fn describe(report: &Report) -> String {
    match report {
        Report::StageStarted { stage } => format!("stage {stage} started"),
        Report::StageEnded { stage } => format!("stage {stage} ended"),
        Report::ClaimStarted { claim, .. } => format!("{claim} started"),
        Report::AttemptStarted { claim, attempt } => format!("{claim} attempt {attempt} started"),
        Report::AttemptCompleted { claim, attempt, metrics, .. } => {
            let values: String = metrics
                .iter()
                .take(4)
                .map(|metric| format!(", {:.40} {:.24}", metric.name, metric.value))
                .collect();
            format!(
                "{claim} attempt {attempt} completed{values}{}",
                if metrics.len() > 4 { ", ..." } else { "" }
            )
        }
        Report::Diagnosed { claim, .. } => format!("{claim} diagnosed"),
        Report::Attained { claim } => format!("{claim} reported as attained"),
        Report::Reopened { claim, .. } => format!("{claim} reopened"),
        Report::BudgetStop { claim } => {
            format!("{} stopped for the budget", claim.as_deref().unwrap_or("work"))
        }
        Report::DependencyBlocked { claim, on } => format!("{claim} blocked on {:.200}", on.join(", ")),
        Report::SourceConsulted { title, .. } => format!("source: {title:.100}"),
        Report::TestAccessed { purpose, .. } => format!("test access: {purpose:.100}"),
        Report::SplitFrozen { sessions, .. } => format!("split of {} session(s) fixed", sessions.len()),
    }
}

fn render_clock(Clock { used_seconds, past_stop_line, budget }: &Clock) -> String {
    let used = format!("{} of {} used", spell(*used_seconds), spell(budget.limit_seconds));
    match past_stop_line {
        true => format!("{used}. The stop line has passed: start no new attempt, and finish your outputs.\n"),
        false => format!("{used}. The stop line is at {}.\n", spell(budget.stop_line_seconds)),
    }
}

fn render_status(Status { events, claims, clock }: &Status) -> String {
    let rows = claims.iter().map(|(name, claim)| {
        vec![name.clone(), claim.state.to_string(), claim.attempts.to_string(), claim.running.join(", ")]
    });
    let table = if claims.is_empty() {
        String::new()
    } else {
        terminal::table(&["claim", "state", "attempts", "running"], rows, &[2])
    };
    format!("{table}{events} event(s) recorded. {}", render_clock(clock))
}

fn render_validation(Validation { problems, notes }: &Validation) -> String {
    let verdict = if problems.is_empty() {
        "the required outputs are there, and the protected files are unchanged\n"
    } else {
        ""
    };
    let lines = problems
        .iter()
        .map(|problem| format!("problem: {problem}\n"))
        .chain(notes.iter().map(|note| format!("note: {note}\n")));
    lines.collect::<String>() + verdict
}
