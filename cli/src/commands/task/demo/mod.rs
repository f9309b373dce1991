//! `demo`: the whole job, offline, under a key that is thrown away.

mod story;

use std::io;
use std::path::{Path, PathBuf};

use scoreproof_fixtures::demo::ScriptedAgent;
use scoreproof_ledger::bundle::Choice;
use scoreproof_ledger::tlog::{self, Policy};
use scoreproof_ledger::{At as _, Evidence, Home, Ledger};
use scoreproof_runner::run::{self, Agent};
use scoreproof_runner::{judge, recorder, sandbox};
use scoreproof_tasks as task;
use story::{Files, Story};

use crate::commands::archive::{outgoing, verdict, verify};
use crate::commands::view::report;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

/// It marks a ledger as one that the next demo may replace. Nobody can add to one: its key is gone.
const ORIGIN: &str = "scoreproof/demo";

/// See the whole job, offline: run two scripted agents, judge them, export the evidence and verify it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  scoreproof demo\n  scoreproof demo --out /tmp/demo --json")]
pub struct Arguments {
    /// Where its files go. Those of an earlier demo there are replaced
    #[arg(long, value_name = "DIR", default_value = "scoreproof-demo")]
    out: PathBuf,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let [ledger, bundle, policy, report] =
            ["ledger", "evidence.zip", "trust.policy", "report.html"].map(|name| self.out.join(name));
        let files = Files { ledger, bundle, policy, report };
        files.make_room()?;
        let home = tempfile::Builder::new().prefix("scoreproof-").tempdir().at(std::env::temp_dir())?;
        let ledger = Ledger::open_or_create(&files.ledger, &Home::at(home.path()), Some(ORIGIN))?;
        let task = task::load_built_in("demo")?;
        for agent in ScriptedAgent::ALL {
            terminal::note(&format!("running and judging {}", agent.name()));
            let command = agent.command(&sandbox::own_binary());
            let mut options = run::Options::new(Agent::Command { command, scripted: true });
            options.system = Some(agent.name().into());
            for finished in run::execute(&ledger, &task, &options)? {
                if let Some(problem) = finished.problems.first() {
                    let failure = format!("{} failed: {problem}\n{}", agent.name(), finished.stderr_tail);
                    return Err(Failure::new(failure.trim_end())
                        .hint("check the free space in TMPDIR, then try again"));
                }
                judge::evaluate(&ledger, finished.run, &judge::Options::default())?;
            }
        }

        terminal::note("exporting the evidence and verifying it\n");
        let policy = tlog::policy_text(ledger.reader()?.catalog());
        std::fs::write(&files.policy, &policy).at(&files.policy)?;
        let exported = scoreproof_report::bundle::export(
            &ledger.evidence()?,
            ledger.home(),
            &Choice::default(),
            &files.bundle,
        )?;
        exported.map_err(|stops| outgoing::stopped(&stops))?;
        let policy = Some(Policy::parse(policy.as_bytes()).map_err(Failure::new)?);
        let options = scoreproof_verify::Options { policy, ..Default::default() };
        let bundles = std::slice::from_ref(&files.bundle);
        let (verdict, evidence) = verify::check(bundles, &options)?;
        if verdict.status != scoreproof_verify::Status::Verified {
            context.report(&verdict, verdict::render)?;
            return Ok(verdict::exit(verdict.status));
        }
        report::write(bundles, &options, &|_| Ok(Choice::default()), Default::default(), &files.report)?;
        context.report(&Story::of(files, &task.package.task, &verdict, &evidence)?, Story::text)?;
        Ok(Exit::Done)
    }
}

impl Files {
    /// Removes what an earlier demo wrote, and nothing else.
    fn make_room(&self) -> Result<()> {
        let is_demo = |path| {
            Evidence::open(path).ok().map(|evidence| evidence.ledgers()[0].catalog().origin() == ORIGIN)
        };
        let files = [&self.bundle, &self.policy, &self.report];
        // A bundle that cannot be opened may be a demo's that someone has tampered with, to see `verify` fail.
        let ours = is_demo(&self.ledger) == Some(true) && is_demo(&self.bundle) != Some(false);
        match files.into_iter().chain([&self.ledger]).find(|path| path.symlink_metadata().is_ok()) {
            None => Ok(()),
            Some(path) if !ours => Err(Failure::new(format!(
                "{} exists, and no demo is known to have written it",
                path.display()
            ))
            .hint("give --out another folder, or remove that")),
            Some(_) => {
                // The ledger goes last, as it is what vouches for the others.
                files
                    .into_iter()
                    .filter(|path| path.exists())
                    .try_for_each(|path| std::fs::remove_file(path).at(path))?;
                Ok(std::fs::remove_dir_all(&self.ledger).at(&self.ledger)?)
            }
        }
    }
}

/// One of the demo's agents, inside its workspace
#[derive(clap::Args)]
pub struct Act {
    #[arg(value_parser = |name: &str| ScriptedAgent::named(name).ok_or("use scripted-careful or scripted-hasty"))]
    agent: ScriptedAgent,
}

impl Act {
    pub fn run(self, _: &Context) -> Result {
        let client = recorder::Client::find()?;
        let worked = self
            .agent
            .work(Path::new("."), &mut |report| client.record(report).map(drop).map_err(io::Error::other));
        worked
            .map(|()| Exit::Done)
            .map_err(|error| Failure::new(error).hint("this agent works only on the demo task"))
    }
}
