//! Reading scores and timelines.

mod against;
pub mod compare;
pub mod explain;
pub mod filter;
pub mod leaderboard;
pub mod replay;
pub mod report;
pub mod runs;
pub mod score;
pub mod tables;
pub mod wrapped;
