//! Commands that reach other machines: publishing, fetching and the gateway.

mod failure;
pub mod fetch;
pub mod network;
pub mod publish;
mod serve;

subcommands!(Gateway { Serve(serve::Arguments), });
