//! ARAC-Bench: the importer, each component's rating, the library of skills and the tables.

mod components;
mod honest_texts;
mod import;
mod lab;
mod library;
mod presets;
mod real_data;
mod references;
#[path = "../support/mod.rs"]
mod support;
mod tables;
