//! One HTML file that shows a ledger, and works from disk with no network.
//!
//! It is a view, never proof, and nothing that a verdict rests on uses this crate. It shows whatever
//! evidence it is given, so callers give it a selection's, which withholds what an export withholds.
//!
//! ```
//! use scoreproof_ledger::bundle::{Choice, Selection};
//! use scoreproof_report::{Checked, render};
//!
//! let bundle = std::path::Path::new("../fixtures/bundles/smollm2.zip");
//! let selection = Selection::new(&scoreproof_ledger::Evidence::open(bundle)?, &Choice::default())?;
//! let verdict = scoreproof_verify::verify(&[bundle], &Default::default())?;
//! let checked = Checked::of_verdict(&selection, &verdict, "scoreproof verify".into());
//! assert_eq!(render(&selection, &checked, Default::default())?.runs, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annex;
mod board;
#[cfg(feature = "bundle")]
pub mod bundle;
mod checked;
mod events;
mod page;
mod run;

use std::collections::{BTreeMap, HashSet};

pub use checked::Checked;
use page::Chunk;
use rayon::prelude::*;
use scoreproof_audit::Readers;
use scoreproof_ledger::bundle::Selection;
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::index::Index;
use scoreproof_ledger::{Evidence, Result, StreamId};
use scoreproof_replay::compare::Opinions;
use scoreproof_replay::leaderboard::{Against, Filter, Leaderboard, View};
use scoreproof_replay::table::{self, Table};
use scoreproof_replay::words::scope;
use serde::Serialize;
use serde_json::json;

/// Streams past this many are in the tables, but have no pages of their own.
pub(crate) const MAX_PAGES: usize = 250;
/// What the transcripts of all pages share.
const TRANSCRIPT_BYTES: u64 = 128 << 20;
const TRANSCRIPT_BYTES_EACH: u64 = 24 << 20;

pub struct Report {
    pub html: String,
    pub runs: usize,
    /// How many runs are in the tables only.
    pub without_page: usize,
    /// What its tables were made from.
    pub leaderboard: Leaderboard,
}

/// A table, with the files that the page offers of it.
#[derive(Serialize)]
struct Offered {
    #[serde(flatten)]
    table: Table,
    csv: String,
    markdown: String,
    latex: String,
}

fn offer(tables: impl IntoIterator<Item = Table>) -> Vec<Offered> {
    let offered = |table| {
        let one = [table];
        let (csv, markdown, latex) = (table::csv(&one), table::markdown(&one), table::latex(&one));
        let [table] = one;
        Offered { table, csv, markdown, latex }
    };
    tables.into_iter().map(offered).collect()
}

/// The same selection and checks give the same bytes.
pub fn render(selection: &Selection, checked: &Checked, against: Against) -> Result<Report> {
    let evidence = selection.evidence();
    // The index may remember what was read from blobs that this selection withholds.
    let index = Index::default();
    let leaderboard =
        Leaderboard { against, ..Leaderboard::of(evidence, &index, &Filter::default(), Some(&Readers))? };
    let (runs, annexes) = subjects(selection, &leaderboard);
    let paged = &runs[..runs.len().min(MAX_PAGES)];
    let annexes = &annexes[..annexes.len().min(MAX_PAGES)];
    let transcript_bytes = TRANSCRIPT_BYTES_EACH.min(TRANSCRIPT_BYTES / paged.len().max(1) as u64);
    let pages: BTreeMap<StreamId, run::Page> =
        paged.par_iter().map(|info| (info.id, run::page(evidence, info.id, transcript_bytes))).collect();

    let shown = View::ALL.iter().flat_map(|(view, ..)| view.tables(&leaderboard));
    let mut tables = BTreeMap::<Option<usize>, Vec<Table>>::new();
    shown.for_each(|table| tables.entry(table.board).or_default().push(table));
    let mut general = tables.remove(&None).unwrap_or_default();
    // A run that cannot be read says so on its own page and in the tables.
    general
        .extend(Opinions::of(evidence, None).map(|all| all.overview()).ok().filter(|it| !it.rows.is_empty()));
    let plain =
        tables.values().flatten().filter(|table| table.id == "scores").take(5).cloned().collect::<Vec<_>>();
    let by_board: Vec<_> =
        (0..leaderboard.boards.len()).map(|place| tables.remove(&Some(place)).unwrap_or_default()).collect();
    let boards = by_board.into_par_iter().enumerate();
    let mut chunks: Vec<Chunk> =
        boards.map(|(place, tables)| board::chunk(&leaderboard, place, tables, &pages)).collect();
    chunks.par_extend(annexes.par_iter().flat_map_iter(|info| annex::chunks(evidence, info)));

    let catalog = evidence.ledgers()[0].catalog();
    let index = json!({
        "origin": catalog.origin(),
        "checkpoint": catalog.head().length,
        "time": catalog.head().time,
        "version": env!("CARGO_PKG_VERSION"),
        "checked": checked,
        "withheld": selection.withheld().len(),
        "leftOut": selection.left_out().count(),
        "boards": leaderboard.boards.iter().map(board::entry).collect::<Vec<_>>(),
        "runs": run_entries(evidence, &leaderboard, &runs),
        "annexes": annexes.iter().map(|info| annex::entry(info)).collect::<Vec<_>>(),
        "tables": offer(general),
    });
    chunks.push(Chunk::of("index".into(), &index));
    chunks.extend(pages.into_values().flat_map(|page| page.chunks));
    let html = page::assemble(catalog.origin(), &table::markdown(&plain), &chunks);
    Ok(Report { html, runs: runs.len(), without_page: runs.len() - paged.len(), leaderboard })
}

/// The runs that are here, in the order of the boards, and the streams that stand on their own.
fn subjects<'a>(
    selection: &'a Selection,
    leaderboard: &Leaderboard,
) -> (Vec<&'a StreamInfo>, Vec<&'a StreamInfo>) {
    let (runs, others): (Vec<_>, Vec<_>) =
        selection.included().partition(|info| info.purpose.run().is_some());
    let by_id: BTreeMap<_, _> = runs.iter().map(|info| (info.id, *info)).collect();
    let ranked =
        leaderboard.boards.iter().flat_map(|board| board.workflows()).flat_map(|workflow| &workflow.runs);
    let mut seen = HashSet::new();
    let ordered =
        ranked.filter_map(|(run, _)| by_id.get(run).copied()).chain(runs).filter(|info| seen.insert(info.id));
    (ordered.collect(), others.into_iter().filter(|info| info.purpose.cites().is_none()).collect())
}

fn run_entries(
    evidence: &Evidence,
    leaderboard: &Leaderboard,
    runs: &[&StreamInfo],
) -> Vec<serde_json::Value> {
    let mut places = BTreeMap::new();
    for (place, board) in leaderboard.boards.iter().enumerate() {
        places.extend(board.workflows().flat_map(|workflow| &workflow.runs).map(|(run, _)| (*run, place)));
    }
    let workflows = leaderboard.workflows.iter().enumerate();
    let workflows: BTreeMap<_, _> = workflows
        .flat_map(|(number, workflow)| workflow.runs.iter().map(move |(run, _)| (*run, (number, workflow))))
        .collect();
    let entry = |info: &&StreamInfo| {
        let (purpose, (number, workflow)) = (info.purpose.run()?, workflows.get(&info.id)?);
        let citing = evidence.ledgers().iter().flat_map(|ledger| ledger.catalog().citing(info.id));
        Some(json!({
            "id": info.id.short(),
            "system": workflow.system,
            "task": workflow.task_name,
            "stage": purpose.stage,
            "scope": scope(purpose.mode, purpose.stage.as_deref()),
            "workflow": number,
            "board": places.get(&info.id),
            "reason": workflow.reason,
            "citing": citing.map(|info| info.id.short()).collect::<Vec<_>>(),
        }))
    };
    runs.iter().filter_map(entry).collect()
}
