//! All that a page can show of some evidence, in chunks that are computed one by one.

use std::collections::{BTreeMap, HashSet};

use scoreproof_audit::Readers;
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::index::Index;
use scoreproof_ledger::{Evidence, Result, StreamId};
use scoreproof_replay::compare::Opinions;
use scoreproof_replay::external::{self, Ranking};
use scoreproof_replay::leaderboard::{Against, Filter, Leaderboard, View};
use scoreproof_replay::table::{self, Table};
use scoreproof_replay::words::scope;
use scoreproof_rules::external::External;
use serde_json::{Value, json};

use crate::board::Glance;
use crate::chunk::offer;
use crate::stream::{Limits, StreamPage};
use crate::{Checked, Chunk, annex, board, contents, contest};

pub struct Views {
    pub(crate) evidence: Evidence,
    pub(crate) leaderboard: Leaderboard,
    /// In the order of the boards.
    pub(crate) runs: Vec<StreamInfo>,
    /// The other streams that stand on their own. Those whose figures disagree are first.
    pub(crate) annexes: Vec<StreamInfo>,
    /// By the board that they are about, if any.
    tables: BTreeMap<Option<usize>, Vec<Table>>,
}

impl Views {
    /// `evidence` holds at least one ledger.
    pub fn new(evidence: Evidence, against: Against) -> Result<Self> {
        // The index may remember what was read from blobs that this evidence withholds.
        let all = Leaderboard::of(&evidence, &Index::default(), &Filter::default(), Some(&Readers))?;
        let leaderboard = Leaderboard { against, ..all };
        let (runs, annexes) = subjects(&evidence, &leaderboard);
        let mut tables = BTreeMap::<_, Vec<_>>::new();
        let shown = View::ALL.iter().flat_map(|(view, ..)| view.tables(&leaderboard));
        shown.for_each(|table| tables.entry(table.board).or_default().push(table));
        Ok(Self { evidence, leaderboard, runs, annexes, tables })
    }

    /// What every view needs. `withheld` counts blobs.
    pub fn index(&self, checked: &Checked, withheld: usize) -> Chunk {
        let Self { evidence, leaderboard, .. } = self;
        let general = self.tables_of(None).iter().filter(|table| table.id != Ranking::TABLE).cloned();
        // A run that cannot be read says so on its own page and in the tables.
        let opinions =
            Opinions::of(evidence, None).map(|all| all.overview()).ok().filter(|it| !it.rows.is_empty());
        let (catalog, scores) = (evidence.ledgers()[0].catalog(), scores_by_stream(leaderboard));
        let annex = |info: &StreamInfo| annex::entry(info, scores.get(&info.id).map_or(&[], Vec::as_slice));
        let index = json!({
            "origin": catalog.origin(),
            "checkpoint": catalog.head().length,
            "version": env!("CARGO_PKG_VERSION"),
            "checked": checked,
            "withheld": withheld,
            "leftOut": evidence.streams().filter(|(ledger, info)| !ledger.includes(info.id)).count(),
            "boards": Vec::from_iter(leaderboard.boards.iter().map(|board| board.title())),
            "contests": Vec::from_iter(self.rankings().into_iter().map(|ranking| ranking.table.title)),
            "runs": self.run_entries(),
            "annexes": Vec::from_iter(self.annexes.iter().map(annex)),
            "tables": offer(general.chain(opinions)),
        });
        Chunk::of("index", &index)
    }

    /// The chunk of that name, if there is one, and any others that were computed on the way.
    pub fn open(&self, name: &str) -> Result<Vec<Chunk>> {
        let (kind, rest) = name.split_once('-').unwrap_or((name, ""));
        let places = Vec::from_iter(rest.split('-').map_while(|place| place.parse::<usize>().ok()));
        let found = match (kind, &places[..]) {
            ("board", &[place]) if place < self.leaderboard.boards.len() => {
                Some(self.board(place, &|run| Glance::load(&self.evidence, run).unwrap_or_default()))
            }
            ("contest", &[place]) => self.rankings().get(place).map(|ranking| contest::chunk(place, ranking)),
            ("comparison", &[place, first, second]) => {
                contest::comparison(&self.evidence, &self.rankings(), [place, first, second])
            }
            ("content", _) => Some(Chunk { name: name.into(), bytes: contents::read(&self.evidence, rest)? }),
            _ => {
                let info = self.runs.iter().chain(&self.annexes).find(|info| info.id.short() == rest);
                return Ok(info
                    .map(|info| StreamPage::of(self, info, Limits::ON_DEMAND).chunks)
                    .unwrap_or_default());
            }
        };
        Ok(Vec::from_iter(found))
    }

    pub(crate) fn board(&self, place: usize, glance: &dyn Fn(StreamId) -> Glance) -> Chunk {
        board::chunk(self, place, self.tables_of(Some(place)), glance)
    }

    pub(crate) fn rankings(&self) -> Vec<Ranking<'_>> {
        external::rankings(&self.leaderboard.externals)
    }

    /// The first tables of scores, as text.
    pub(crate) fn plain_scores(&self) -> String {
        let scores =
            self.tables.values().flatten().filter(|table| ["scores", Ranking::TABLE].contains(&table.id));
        table::markdown(&Vec::from_iter(scores.take(5).cloned()))
    }

    fn tables_of(&self, board: Option<usize>) -> &[Table] {
        self.tables.get(&board).map_or(&[], Vec::as_slice)
    }

    fn run_entries(&self) -> Vec<Value> {
        let mut places = BTreeMap::new();
        for (place, board) in self.leaderboard.boards.iter().enumerate() {
            places
                .extend(board.workflows().flat_map(|workflow| &workflow.runs).map(|(run, _)| (*run, place)));
        }
        let workflows = self.leaderboard.workflows.iter().enumerate();
        let workflows: BTreeMap<_, _> = workflows
            .flat_map(|(number, workflow)| {
                workflow.runs.iter().map(move |(run, _)| (*run, (number, workflow)))
            })
            .collect();
        let entry = |info: &StreamInfo| {
            let (purpose, (number, workflow)) = (info.purpose.run()?, workflows.get(&info.id)?);
            let citing = self.evidence.ledgers().iter().flat_map(|ledger| ledger.catalog().citing(info.id));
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
        self.runs.iter().filter_map(entry).collect()
    }
}

/// The scores of each wrapped run and import.
fn scores_by_stream(leaderboard: &Leaderboard) -> BTreeMap<StreamId, Vec<&External>> {
    let mut scores = BTreeMap::<_, Vec<_>>::new();
    leaderboard.externals.iter().for_each(|score| scores.entry(score.run).or_default().push(score));
    scores
}

fn subjects(evidence: &Evidence, leaderboard: &Leaderboard) -> (Vec<StreamInfo>, Vec<StreamInfo>) {
    let here = evidence.streams().filter(|(ledger, info)| ledger.includes(info.id)).map(|(_, info)| info);
    let (runs, mut others): (Vec<_>, Vec<_>) = here.partition(|info| info.purpose.run().is_some());
    let by_id: BTreeMap<_, _> = runs.iter().map(|info| (info.id, *info)).collect();
    let ranked =
        leaderboard.boards.iter().flat_map(|board| board.workflows()).flat_map(|workflow| &workflow.runs);
    let (mut seen, scores) = (HashSet::new(), scores_by_stream(leaderboard));
    let ordered =
        ranked.filter_map(|(run, _)| by_id.get(run).copied()).chain(runs).filter(|info| seen.insert(info.id));
    others.retain(|info| info.purpose.cites().is_none());
    others.sort_by_key(|info| !scores.get(&info.id).is_some_and(|own| annex::is_contradicted(own)));
    (ordered.cloned().collect(), others.into_iter().cloned().collect())
}
