//! `run` and `claim`. Every agent here is a script, or a real CLI that talks to a mock on loopback.

mod agents;
mod ending;
mod freezing;
mod gpus;
mod isolation;
mod keeping;
mod lab;
mod leaks;
mod own_view;
mod prepared_home;
mod recorder;
mod recovery;
mod scale;
mod secrets;
#[path = "../support/mod.rs"]
mod support;
mod workspace;
