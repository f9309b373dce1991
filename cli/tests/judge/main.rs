//! The judge protocol and the gates, through the binary. Runs and ratings here are synthetic.

#[path = "../support/mod.rs"]
mod support;

mod amendments;
mod checks;
mod claude_code;
mod delivery;
mod detectors;
mod dishonest;
mod faults;
mod gates;
mod lab;
mod local_model;
mod prose;
mod requests;
mod scoring;
mod versions;
