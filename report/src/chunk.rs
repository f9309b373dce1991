//! The pieces in which a page gets its data.

use scoreproof_replay::table::{self, Table};
use serde::Serialize;

/// JSON, or a recorded file's own bytes.
pub struct Chunk {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Chunk {
    pub fn of(name: impl Into<String>, value: &impl Serialize) -> Self {
        Self { name: name.into(), bytes: scoreproof_ledger::json::encode(value) }
    }
}

/// A table, with the files that the page offers of it.
#[derive(Serialize)]
pub(crate) struct Offered {
    #[serde(flatten)]
    table: Table,
    csv: String,
    markdown: String,
    latex: String,
}

pub(crate) fn offer(tables: impl IntoIterator<Item = Table>) -> Vec<Offered> {
    let offered = |table| {
        let one = [table];
        let (csv, markdown, latex) = (table::csv(&one), table::markdown(&one), table::latex(&one));
        let [table] = one;
        Offered { table, csv, markdown, latex }
    };
    tables.into_iter().map(offered).collect()
}
