//! `replay`, `explain`, `leaderboard`, `compare` and `report`.

mod browser;
mod campaign;
mod compare;
mod explain;
mod lab;
mod leaderboard;
mod paper;
mod replay;
mod report;
#[path = "../../../replay/tests/views/script.rs"]
mod script;
#[path = "../support/mod.rs"]
mod support;
