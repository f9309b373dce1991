//! The gateway, alone and in runs. Every upstream is a loopback mock.

mod adapting;
mod agents;
mod confinement;
mod lab;
mod models;
mod pacing;
mod providers;
mod runs;
mod search;
#[path = "../support/mod.rs"]
mod support;
