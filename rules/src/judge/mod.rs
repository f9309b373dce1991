//! The judge protocol. The runner follows this code to judge, and the verifier follows it again.
//!
//! A change to a request's bytes, to how a reply is read or to a tool's result needs a new
//! [version](crate::Rules), so that old bundles keep their answers.

pub mod answer;
pub mod checks;
mod evaluation;
mod facts;
pub mod gist;
mod listed;
pub mod ordered;
pub mod pin;
mod progress;
mod prominence;
mod prompt;
pub mod readable;
mod request;
pub mod schema;
pub(crate) mod tools;
pub mod wire;
pub mod worksheet;

pub use evaluation::{Evaluation, Terms, Violation};
pub use facts::Agreement;
pub use listed::unfenced;
pub use progress::{CallProgress, Counted, Failure, Step};
pub use request::{Draft, Request, Requests};
pub use wire::FailureKind;
