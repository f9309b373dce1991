//! The parts of the runner that need no agent.

mod presets;
mod secrets;
mod tokens;
