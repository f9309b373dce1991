//! The commands, in groups that each have a folder. Those that act on the world need the `runner` feature.

#[cfg(feature = "runner")]
mod acs;
mod archive;
mod audit;
mod completions;
#[cfg(feature = "runner")]
mod judge;
mod ledger;
#[cfg(feature = "runner")]
mod remote;
#[cfg(feature = "runner")]
mod run;
#[cfg(feature = "runner")]
mod task;
mod view;
#[cfg(feature = "runner")]
mod witness;

use crate::context::Context;
use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    #[cfg(feature = "runner")]
    #[command(flatten)]
    Task(task::Command),
    #[cfg(feature = "runner")]
    #[command(flatten)]
    Run(run::Command),
    #[cfg(feature = "runner")]
    #[command(flatten)]
    Judge(judge::Command),
    #[command(flatten)]
    View(view::Command),
    #[command(flatten)]
    Archive(archive::Command),
    #[command(flatten)]
    Audit(audit::Command),
    #[command(flatten)]
    Ledger(ledger::Command),
    #[cfg(feature = "runner")]
    #[command(flatten)]
    Remote(remote::Command),
    /// Have others vouch for what the ledger held and when, or vouch for theirs
    #[cfg(feature = "runner")]
    #[command(subcommand)]
    Witness(witness::Command),
    #[cfg(feature = "runner")]
    #[command(flatten)]
    Acs(acs::Command),
    Completions(completions::Arguments),
}

impl Command {
    pub fn run(self, context: &Context, grammar: fn() -> clap::Command) -> Result {
        match self {
            Self::View(command) => command.run(context),
            Self::Archive(command) => command.run(context),
            Self::Audit(command) => command.run(context),
            Self::Ledger(command) => command.run(context),
            Self::Completions(arguments) => arguments.run(grammar()),
            #[cfg(feature = "runner")]
            Self::Task(command) => command.run(context),
            #[cfg(feature = "runner")]
            Self::Run(command) => command.run(context),
            #[cfg(feature = "runner")]
            Self::Judge(command) => command.run(context),
            #[cfg(feature = "runner")]
            Self::Remote(command) => command.run(context),
            #[cfg(feature = "runner")]
            Self::Witness(command) => command.run(context),
            #[cfg(feature = "runner")]
            Self::Acs(command) => command.run(context),
        }
    }
}
