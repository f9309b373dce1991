//! Makes a bundle: a selection of a ledger, with its scores stated and its page drawn.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use scoreproof_ledger::bundle::{self, Choice, Exported, Extras, Revealed, Selection, Stop, Withheld};
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::{Evidence, Home, Result, StreamId, tlog};
use scoreproof_rules::score::{Unreadable, stated_scores};
use scoreproof_verify::{Problem, preview_protocol};
use serde::Serialize;

use crate::{Checked, render};

#[derive(Serialize)]
pub struct Bundle {
    #[serde(flatten)]
    pub exported: Exported,
    #[serde(flatten)]
    pub contents: Contents,
    /// What it states no score for, and why.
    #[serde(skip)]
    pub unscored: Unreadable,
}

/// Writes the bundle of `choice` to `out`, or returns what stops it.
pub fn export(
    evidence: &Evidence,
    home: &Home,
    choice: &Choice,
    out: &Path,
) -> Result<Result<Bundle, Vec<Stop>>> {
    let selection = Selection::new(evidence, choice)?;
    let mut made = None;
    let extras = || {
        let whole = selection.with_withheld();
        let (scores, unscored) = stated_scores(&whole, &whole.ledgers()[0]);
        let scores = serde_json::value::to_raw_value(&scores).expect("scores are plain data");
        let (contents, _) = made.insert((Contents::of(&selection, choice, |_| true), unscored));
        let checked = Checked::of_export(selection.evidence(), &contents.problems);
        Ok(Extras { scores, report: render(&selection, &checked, Default::default())?.html.into_bytes() })
    };
    Ok(bundle::export(&selection, extras, home, out)?.map(|exported| {
        let (contents, unscored) = made.expect("a bundle has its extras");
        Bundle { exported, contents, unscored }
    }))
}

/// What goes out of a ledger.
#[derive(Serialize)]
pub struct Contents {
    pub checkpoint: u64,
    /// What readers should pin.
    pub key: String,
    /// Those of the ledgers that it has imported.
    #[serde(skip)]
    pub other_keys: Vec<String>,
    pub included: BTreeMap<&'static str, Vec<StreamId>>,
    pub left_out: BTreeMap<&'static str, Vec<StreamId>>,
    /// By the kind of entry that names them.
    pub revealed: BTreeMap<String, Revealed>,
    pub withheld: Vec<Withheld>,
    /// More is withheld than a task's evaluator-only text.
    pub lacks_evidence: bool,
    #[serde(skip)]
    pub has_wrapped_runs: bool,
    #[serde(skip)]
    pub withholds_requests: bool,
    /// What the protocol level will tell a reader.
    pub problems: Vec<Problem>,
    pub unsealed: Vec<StreamId>,
}

impl Contents {
    /// It gives the problems of runs with a stream that `is_new` at the destination.
    pub fn of(selection: &Selection, choice: &Choice, is_new: impl Fn(StreamId) -> bool) -> Self {
        let new = selection.included().filter(|stream| is_new(stream.id));
        let runs = HashSet::<_>::from_iter(
            new.map(|stream| stream.purpose.cites().map_or(stream.id, |run| run.stream)),
        );
        let catalog = selection.evidence().ledgers()[0].catalog();
        let by_kind = |streams: &mut dyn Iterator<Item = &StreamInfo>| {
            let mut kinds = BTreeMap::<_, Vec<_>>::new();
            streams.for_each(|stream| kinds.entry(stream.purpose.noun()).or_default().push(stream.id));
            kinds
        };
        let needs_requests = |stream: &StreamInfo| {
            stream
                .purpose
                .wrap()
                .and_then(|wrap| wrap.rule.as_ref())
                .is_some_and(|rule| rule.judge_prompt.is_some())
        };
        Self {
            checkpoint: catalog.head().length,
            key: tlog::log_key(catalog).to_string(),
            other_keys: selection.evidence().ledgers()[1..]
                .iter()
                .map(|it| tlog::log_key(it.catalog()).to_string())
                .collect(),
            included: by_kind(&mut selection.included()),
            left_out: by_kind(&mut selection.left_out()),
            revealed: selection.revealed().clone(),
            withheld: selection.withheld().into(),
            lacks_evidence: selection.lacks_evidence()
                || choice.withhold_requests && selection.included().any(needs_requests),
            has_wrapped_runs: selection.included().any(|stream| stream.purpose.wrap().is_some()),
            withholds_requests: choice.withhold_requests,
            problems: preview_protocol(selection.evidence(), |run| runs.contains(&run)).0,
            unsealed: selection
                .included()
                .filter(|stream| stream.seal.is_none())
                .map(|stream| stream.id)
                .collect(),
        }
    }
}
