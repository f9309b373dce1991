//! The `scoreproof` command: arguments in, rendering out.

#[macro_use]
mod subcommands;

mod allocator;
mod commands;
mod context;
mod failure;
mod help;
mod progress;
mod terminal;
mod words;

use std::process::ExitCode;

use clap::{CommandFactory as _, FromArgMatches as _, Parser};

use crate::context::Context;

/// Makes an AI benchmark score checkable.
#[derive(Parser)]
#[command(name = "scoreproof", version, after_help = failure::EXIT_STATUSES)]
struct Arguments {
    #[command(flatten)]
    context: Context,
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    allocator::release_freed_memory_soon();
    let matches = help::grouped(Arguments::command()).get_matches();
    let Arguments { context, command } =
        Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let exit = command.run(&context).unwrap_or_else(|failure| context.show(failure));
    ExitCode::from(exit as u8)
}
