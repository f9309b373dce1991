//! What a reader brings to a verification.

use std::sync::Arc;

use scoreproof_ledger::files::Files;
use scoreproof_ledger::tlog::{Authorities, Policy};
use scoreproof_rules::imported::Readers;

use crate::history::Earlier;
use crate::integrity::Progress;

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
