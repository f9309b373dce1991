//! Keys and entries.

pub mod checkout;
mod entry;
pub mod init;
pub mod key;
pub mod log;
pub mod record;
pub mod retract;
pub mod seal;
pub mod show;
