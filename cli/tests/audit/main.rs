//! Audits, imports of result files, and tables held against evidence.

#[path = "../support/mod.rs"]
mod support;

mod against;
mod averages;
mod formats;
mod imports;
mod outside;
mod published;
mod relations;
mod results;
mod samples;
mod tables;
mod versions;

use serde_json::Value;
use support::{Output, User};

fn audit(user: &User, arguments: &[&str]) -> Output {
    user.run(&[&["audit", "--json"], arguments].concat())
}

fn checks(report: &Value) -> &[Value] {
    report["checks"].as_array().unwrap()
}

#[track_caller]
fn cell<'a>(report: &'a Value, row: &str, column: &str) -> &'a Value {
    let found = checks(report).iter().find(|check| check["row"] == row && check["column"] == column);
    found.unwrap_or_else(|| panic!("no check of {row}, {column} in {report:#}"))
}

/// `row | column | printed`, for each check with this verdict.
fn with_verdict(report: &Value, verdict: &str) -> Vec<String> {
    let line =
        |check: &Value| ["row", "column", "printed"].map(|key| check[key].as_str().unwrap()).join(" | ");
    checks(report).iter().filter(|check| check["verdict"] == verdict).map(line).collect()
}

fn published(name: &str) -> &'static str {
    std::str::from_utf8(scoreproof_fixtures::audits::table(name.as_ref()).unwrap()).unwrap()
}
