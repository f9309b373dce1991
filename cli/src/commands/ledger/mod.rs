//! Keys and entries.

mod checkout;
mod entry;
mod init;
mod key;
mod log;
mod record;
mod seal;
mod show;

use crate::context::Context;
use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Init(init::Arguments),
    /// Print the policy that readers should pin, or change the ledger's key
    #[command(subcommand)]
    Key(key::Command),
    Record(record::Arguments),
    Log(log::Arguments),
    Show(show::Arguments),
    Checkout(checkout::Arguments),
    Seal(seal::Arguments),
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Init(arguments) => init::run(arguments, context),
            Self::Key(command) => command.run(context),
            Self::Record(arguments) => record::run(arguments, context),
            Self::Log(arguments) => log::run(arguments, context),
            Self::Show(arguments) => show::run(arguments, context),
            Self::Checkout(arguments) => checkout::run(arguments, context),
            Self::Seal(arguments) => seal::run(arguments, context),
        }
    }
}
