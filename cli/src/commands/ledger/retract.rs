//! `scoreproof retract`.

use scoreproof_ledger::event::RunRetracted;
use scoreproof_rules::score::{find_any_run, run_of};

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal::one_line;

/// Take a run out of the tables. It stays listed, with your reason
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  scoreproof retract latest --reason 'wrong API key, so every call failed'"
)]
pub struct Arguments {
    /// The run: its id, its system's name for the newest, or `latest`
    run: String,
    /// Why, in words that are signed and that every reader will see. It cannot be undone
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let (ledger, reason) = (context.existing_ledger()?, self.reason.trim().to_owned());
        let evidence = ledger.evidence()?;
        let run = run_of(&evidence, find_any_run(&evidence, &self.run)?)?;
        let (id, own) = (run.short(), evidence.ledgers()[0].catalog().stream(run));
        let refusal: Option<(String, String)> = match own {
            _ if !(1..=1000).contains(&reason.len()) => Some((
                "a reason has 1 to 1,000 bytes".into(),
                "say briefly why the run should not count".into(),
            )),
            None => Some((
                format!("run {id} is another ledger's"),
                "only its owner can retract it; `leaderboard --without` leaves a system out".into(),
            )),
            Some(info) if !info.purpose.is_a_run() => {
                return Err(scoreproof_ledger::Error::wrong_kind(info, "run").into());
            }
            Some(info) if info.seal.is_none() => Some((
                format!("run {id} has not finished"),
                format!("wait for it, or end it with `scoreproof seal {id}`"),
            )),
            Some(info) => info
                .retraction
                .as_ref()
                .map(|why| (format!("run {id} was already {why}"), "`scoreproof runs` lists it".into())),
        };
        if let Some((message, hint)) = refusal {
            return Err(Failure::new(one_line(&message)).hint(hint));
        }
        let entry = ledger.append(RunRetracted { run, reason })?.id;
        let system = one_line(own.and_then(|info| info.purpose.system()).unwrap_or("its system"));
        context.report(&serde_json::json!({ "run": run, "entry": entry }), |_| {
            format!("Retracted run {id} of {system}. It is in no mean now, and readers will see it with your reason.")
        })?;
        Ok(Exit::Done)
    }
}
