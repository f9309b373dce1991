//! Stands where Landlock would, on a system that has none. Commands can still be supervised.

use std::convert::Infallible;
use std::io;

use super::{Error, Sandbox};

const NEEDS_LINUX: &str = "it needs Linux";

pub(crate) fn check_available() -> Result<(), Error> {
    Err(Error::Unavailable(NEEDS_LINUX.into()))
}

pub fn build(_: &Sandbox) -> io::Result<Infallible> {
    Err(io::Error::other(NEEDS_LINUX))
}

pub fn enter(ruleset: Infallible) -> io::Result<Vec<String>> {
    match ruleset {}
}
