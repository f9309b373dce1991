//! What a reader brings to a verification.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use scoreproof_ledger::files::Files;
use scoreproof_ledger::tlog::{Authorities, Policy};

use crate::Earlier;
use crate::imported::Readers;

#[derive(Clone, Default)]
pub struct Options {
    /// Without one, no verdict is better than [`crate::Status::Untrusted`].
    pub policy: Option<Policy>,
    pub authorities: Authorities,
    /// States that the ledgers must have grown from.
    pub since: Vec<Earlier>,
    /// Withheld blobs, from [`scoreproof_ledger::bundle::supplied`].
    pub supplied: Vec<Arc<dyn Files>>,
    /// `scoreproof_audit::Readers`. Without them, imported result files leave the verdict incomplete.
    pub readers: Option<Arc<dyn Readers>>,
    pub progress: Arc<Progress>,
}

/// For another thread to watch. The total grows as entries lead to blobs.
#[derive(Debug, Default)]
pub struct Progress {
    pub done_bytes: AtomicU64,
    pub total_bytes: AtomicU64,
}
