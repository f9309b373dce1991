//! The views, through the library.

mod diagnostics;
mod script;
mod statistics;
