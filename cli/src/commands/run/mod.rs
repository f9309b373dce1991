//! Running agents, and the recorder that they call.

pub mod claim;
mod failure;
mod options;
pub mod start;
pub mod sweep;

pub use options::stop_on_signals;
use scoreproof_runner::sandbox;

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};

/// The runner's own helper, which watches over one command
#[derive(clap::Args)]
pub struct Supervise;

impl Supervise {
    pub fn run(self, _: &Context) -> Result {
        sandbox::supervise().map(|()| Exit::Done).map_err(Failure::new)
    }
}
