//! The search services' earlier replies, so that a query has one answer in all the runs of a sweep.
//!
//! They are kept unfiltered, in the user's cache, which no agent can read. Each run filters them by its own task.

use std::fs;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use reqwest::Url;
use scoreproof_ledger::{BlobId, json};

use crate::gateway::exchange::Call;

/// Longer than a sweep, and short enough for a search without a cutoff to find new work.
const LIFETIME: Duration = Duration::from_hours(30 * 24);

pub struct Reply {
    pub content_type: Vec<u8>,
    pub body: Vec<u8>,
}

/// The place of one query's reply.
pub struct Kept(PathBuf);

impl Kept {
    pub fn of(folder: &Path, upstream: &Url, call: &Call) -> Self {
        let query = (upstream.as_str(), call.method.as_str(), &call.path, BlobId::of(&call.body));
        Self(folder.join(BlobId::of(&json::encode(&query)).to_string()))
    }

    /// The reply, and when it came.
    pub fn find(&self) -> Option<(Reply, Timestamp)> {
        let time = time_if_fresh(&self.0)?.try_into().ok()?;
        let mut content_type = fs::read(&self.0).ok()?;
        let body = content_type.split_off(memchr::memchr(b'\n', &content_type)? + 1);
        content_type.pop();
        Some((Reply { content_type, body }, time))
    }

    /// One that cannot be kept is only asked for again.
    pub fn keep(&self, reply: &Reply) {
        let write = |folder: &Path| {
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            [&reply.content_type[..], b"\n", &reply.body].iter().try_for_each(|part| file.write_all(part))?;
            file.as_file().sync_data()?;
            file.persist(&self.0).map_err(|error| error.error)
        };
        let _ = self.0.parent().map(write);
    }
}

fn time_if_fresh(path: &Path) -> Option<SystemTime> {
    let time = path.metadata().and_then(|file| file.modified()).ok()?;
    (time.elapsed().unwrap_or_default() < LIFETIME).then_some(time)
}

pub fn remove_expired(folder: &Path) {
    let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|path| time_if_fresh(path).is_none()).for_each(|path| drop(fs::remove_file(path)));
}
