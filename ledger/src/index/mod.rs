//! A cache of look-ups and views, in the user's cache folder. It only ever saves time.
//!
//! Every answer can be computed without it, and is: on a miss, while another process holds it, or
//! after it was damaged. Nothing on the path of verification reads it.

#[cfg(feature = "index")]
mod database;
mod key;
#[cfg(feature = "index")]
mod lookup;
#[cfg(feature = "index")]
mod outline;

pub use key::Key;
#[cfg(feature = "index")]
pub use lookup::{Filter, Found, Listing, find};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// One ledger's index. Dropping it saves it. The default remembers nothing.
#[derive(Default)]
pub struct Index(#[cfg(feature = "index")] Option<database::Database>);

impl Index {
    /// Never fails: an index that cannot be had remembers nothing.
    #[cfg(feature = "index")]
    pub fn open(home: Option<&crate::Home>, ledger: &crate::Reader) -> Self {
        let folder = home.map(|home| home.cache.join("index").join(ledger.catalog().id().to_string()));
        Self(folder.and_then(database::Database::open))
    }

    /// What `compute` gave for `key` before, or else what it gives now. Errors are not remembered.
    ///
    /// `T` must survive bincode, which rules out tagged enums, flattened or skipped fields and JSON values.
    #[cfg_attr(not(feature = "index"), expect(unused_variables))]
    pub fn memo<T: Serialize + DeserializeOwned, E>(
        &self,
        key: Key,
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        #[cfg(feature = "index")]
        if let (Some(database), Some(stamp)) = (&self.0, key.stamp) {
            return database.memo(key.slot.finalize(), stamp.finalize(), compute);
        }
        compute()
    }
}
