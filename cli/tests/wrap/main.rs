//! `wrap`, against scripted models on loopback.

mod attesting;
mod lab;
mod outside;
mod results;
mod scoring;
#[path = "../support/mod.rs"]
mod support;
