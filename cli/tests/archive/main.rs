//! `export`, `import` and `verify`, as operators and reviewers use them, and against a dishonest operator.

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod bundles;
mod completeness;
mod credentials;
mod everyday;
mod format;
mod golden;
mod history;
mod imports;
mod independent;
mod lab;
mod outside;
mod tampering;
mod withholding;
mod witnessed;
