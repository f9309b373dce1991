//! The page of one stream, and the limits on its size.

use scoreproof_ledger::catalog::StreamInfo;
use serde_json::json;

use crate::board::Glance;
use crate::contents::Content;
use crate::{Chunk, Views, annex, run};

#[derive(Default)]
pub(crate) struct StreamPage {
    pub chunks: Vec<Chunk>,
    /// The files and replies that it can open, those that matter most first.
    pub contents: Vec<Content>,
    pub glance: Glance,
}

/// For one page.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// Of its transcript, of its samples, and of its conversations.
    pub text_bytes: u64,
    /// Of the files and replies that are stored with it.
    pub content_bytes: u64,
    /// Listed files.
    pub files: usize,
    /// A wrapped run's calls.
    pub calls: usize,
}

impl Limits {
    /// Where a page is computed when it is opened, and reads each file from the evidence.
    pub const ON_DEMAND: Self =
        Self { text_bytes: 64 << 20, content_bytes: 0, files: 500_000, calls: 50_000 };

    /// Where that many pages share one file.
    pub fn saved(pages: usize) -> Self {
        let share = |each: u64, all: u64| each.min(all / pages.max(1) as u64);
        Self {
            text_bytes: share(24 << 20, 128 << 20),
            content_bytes: share(4 << 20, 32 << 20),
            files: 10_000,
            calls: 2000,
        }
    }
}

impl StreamPage {
    /// A stream that cannot be read gets a page that says why.
    pub fn of(views: &Views, info: &StreamInfo, limits: Limits) -> Self {
        let page = match info.purpose.run() {
            Some(_) => run::page(&views.evidence, info.id, limits),
            None => annex::page(views, info, limits),
        };
        page.unwrap_or_else(|error| {
            let problem =
                Chunk::of(format!("page-{}", info.id.short()), &json!({ "problem": error.to_string() }));
            Self { chunks: vec![problem], ..Self::default() }
        })
    }
}
