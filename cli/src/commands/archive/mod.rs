//! Making, taking in and verifying bundles.

mod export;
mod import;
pub mod outgoing;
pub mod verdict;
pub mod verify;

use crate::context::Context;
use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Verify(verify::Arguments),
    Export(export::Arguments),
    Import(import::Arguments),
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Verify(arguments) => arguments.run(context),
            Self::Export(arguments) => arguments.run(context),
            Self::Import(arguments) => arguments.run(context),
        }
    }
}
