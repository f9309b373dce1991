//! The judge protocol. The runner follows this code to judge, and the verifier follows it again.
//!
//! Everything here belongs to [`RULES_VERSION`]: a change to a request's bytes, to how a reply is
//! read or to a tool's result needs a new version, so that old bundles keep their answers.

pub mod answer;
pub mod checks;
mod evaluation;
pub mod ordered;
mod progress;
mod prompt;
pub mod readable;
mod request;
pub mod schema;
mod tools;
pub mod wire;
pub mod worksheet;

pub use evaluation::{Evaluation, Violation};
pub use progress::{CallProgress, Counted, Failure, FailureKind, Step};
pub use request::{Draft, Request, Requests};
pub use tools::ToolCall;

pub const RULES_VERSION: u32 = 1;
