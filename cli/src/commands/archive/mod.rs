//! Making, taking in and verifying bundles.

pub mod export;
pub mod import;
pub mod outgoing;
pub mod verdict;
pub mod verify;
