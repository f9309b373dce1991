//! The ledger's commands, as their users meet them.

mod commands;
mod crashes;
mod every_day;
mod lab;
mod outside;
#[path = "../support/mod.rs"]
mod support;
mod timestamps;
mod witnesses;
