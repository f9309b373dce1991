//! From any number in a score down to the rating, the judge's words and the lines that it cites.

use std::cell::RefCell;
use std::collections::HashMap;

use scoreproof_ledger::event::Location;
use scoreproof_ledger::task::{ClaimWording, ItemWording, Role, Task, Worksheet};
use scoreproof_ledger::{BlobId, Error, Evidence, Fraction, Result};
use scoreproof_rules::frozen::Frozen;
use scoreproof_rules::judge::Evaluation;
use scoreproof_rules::score::CallSummary;
use scoreproof_rules::scoring::Scored;
use scoreproof_rules::{Run, Scorecard};
use serde::Serialize;

use crate::table::{Column, Table};
use crate::words::shortened;

/// How much of a citation is quoted.
#[derive(Clone, Copy, Debug)]
pub struct Quoting {
    pub lines: usize,
    /// Of a file that is cited as a whole.
    pub opening_lines: usize,
    /// Of a line, where as many as may be are quoted. Fewer cited lines share the same room.
    pub line_bytes: usize,
}

impl Quoting {
    pub const BRIEF: Self = Self { lines: 30, opening_lines: 8, line_bytes: 400 };
    pub const WHOLE: Self = Self { lines: usize::MAX, opening_lines: usize::MAX, line_bytes: usize::MAX };
}

/// What stands at a place that a judge or a finding names.
#[derive(Clone, Debug, Serialize)]
pub struct Citation {
    /// As `PATH:FIRST-LAST`.
    pub location: String,
    /// Whether the frozen record has this place. `None` where withheld evidence would decide it.
    pub resolves: Option<bool>,
    pub blob: Option<BlobId>,
    pub lines: Vec<(u64, String)>,
    /// Cited lines past those that are quoted.
    pub more_lines: u64,
    /// Why nothing is quoted.
    pub remark: Option<String>,
}

/// The hidden words that an item is rated by.
#[derive(Clone, Debug, Serialize)]
pub struct Criterion {
    #[serde(flatten)]
    pub item: ItemWording,
    pub claim: Option<ClaimWording>,
    /// The reference entries that the item cites or the judge used, by id.
    pub references: Vec<(String, String)>,
}

/// What a [`scoreproof_rules::score::RatedItem`] points to.
#[derive(Clone, Debug, Serialize)]
pub struct Grounds {
    /// The required claim that the item is about.
    pub claim: Option<String>,
    /// `None` where it is withheld.
    pub criterion: Option<Criterion>,
    pub citations: Vec<Citation>,
}

pub struct Explainer<'a> {
    card: &'a Scorecard,
    frozen: Frozen<'a>,
    quoting: Quoting,
    /// Many items cite one file.
    texts: RefCell<HashMap<String, Result<String, String>>>,
}

/// A node of a score, with what it adds to the whole.
#[derive(Clone, Debug, Serialize)]
pub struct Share {
    pub id: String,
    pub title: String,
    pub score: Option<String>,
    pub out_of: Fraction,
    /// Its share of its parent.
    pub weight: Fraction,
    /// How many points of the root's score it gives, and how many it could.
    pub gives: Option<Fraction>,
    pub worth: Fraction,
}

impl Share {
    pub fn root(tree: &Scored) -> Self {
        Self::of(tree, tree.out_of.clone())
    }

    /// From the root of `tree` down to the node `id`.
    pub fn path(tree: &Scored, id: &str) -> Vec<Self> {
        let mut path = vec![Self::root(tree)];
        for node in tree.path_to(id).into_iter().skip(1) {
            path.push(path[path.len() - 1].child(node));
        }
        path
    }

    pub fn lost(&self) -> Fraction {
        self.gives.as_ref().map(|gives| Fraction(&self.worth.0 - &gives.0)).unwrap_or_default()
    }

    /// The items under `node`, whose share this is, that lose points. The dearest is first.
    pub fn losses(&self, node: &Scored) -> Vec<Self> {
        let mut losses: Vec<Self> = match node.children.is_empty() {
            true => (self.lost() > Fraction::default()).then(|| self.clone()).into_iter().collect(),
            false => node.children.iter().flat_map(|child| self.child(child).losses(child)).collect(),
        };
        losses.sort_by_cached_key(|share| std::cmp::Reverse(share.lost()));
        losses
    }

    pub fn child(&self, child: &Scored) -> Self {
        Self::of(child, Fraction(&self.worth.0 * &child.weight.0))
    }

    fn of(node: &Scored, worth: Fraction) -> Self {
        Self {
            id: node.id.clone(),
            title: node.title.clone(),
            score: node.score.clone(),
            out_of: node.out_of.clone(),
            weight: node.weight.clone(),
            gives: node.exact.as_ref().map(|exact| Fraction(&exact.0 / &node.out_of.0 * &worth.0)),
            worth,
        }
    }
}

/// Files that together are larger than this are read again for each citation.
const KEPT_TEXT_BYTES: usize = 64 << 20;

/// The node that `name` means: an id or a title in any letter case, or a claim, for its verdict.
pub fn find_node<'a>(run: &Run, tree: &'a Scored, name: &str) -> Option<&'a Scored> {
    let (name, task) = (name.trim(), &run.task);
    let same = |other: &str| other.eq_ignore_ascii_case(name);
    let by = |field: fn(&scoreproof_ledger::task::ScoreNode) -> &str| {
        task.profile.root.walk().filter(|node| same(field(node))).find_map(|node| tree.find(&node.id))
    };
    let by_claim = || {
        let claim = task.claims.iter().find(|claim| same(&claim.id))?;
        tree.find(&task.claim_item(&claim.id, Role::Completion)?.id)
    };
    tree.find(name).or_else(|| by(|node| &node.id)).or_else(by_claim).or_else(|| by(|node| &node.title))
}

/// The worksheets that the judge filled in for a call, in the task's order.
pub fn worksheets(task: &Task, call: &CallSummary) -> Vec<Table> {
    let declared = task.calls.iter().filter(|it| it.id == call.id).flat_map(|it| &it.worksheets);
    let table = |sheet: &Worksheet| {
        let columns = sheet.columns.iter().map(|column| Column::text(&column.id));
        let mut table = Table::new("worksheet", format!("Worksheet {}", sheet.id), columns);
        for row in call.worksheets.get(&sheet.id)?.rows() {
            table.push(sheet.columns.iter().map(|column| row.get(&column.id).cloned().into()));
        }
        Some(table)
    };
    declared.filter_map(table).collect()
}

impl<'a> Explainer<'a> {
    pub fn new(evidence: &'a Evidence, run: &'a Run, card: &'a Scorecard, quoting: Quoting) -> Result<Self> {
        let mut frozen = Frozen::of(evidence, run)?;
        if let Some(evaluation) =
            card.evaluation.map(|id| Evaluation::load(evidence, id)).transpose()?.flatten()
        {
            evaluation.extracted.iter().for_each(|text| frozen.add_extracted(text));
        }
        Ok(Self { card, frozen, quoting, texts: RefCell::default() })
    }

    pub fn frozen(&self) -> &Frozen<'a> {
        &self.frozen
    }

    pub fn grounds(&self, item: &str) -> Result<Grounds> {
        let (declared, rated) = (self.frozen.run.task.item(item), self.card.item(item));
        let claim = declared.and_then(|item| item.claim.clone());
        let criterion = match self.frozen.wording() {
            Err(Error::MissingBlob(_)) => None,
            wording => {
                let wording = wording?;
                let cited = |id: &String| {
                    declared.is_some_and(|item| item.cites.contains(id))
                        || rated.is_some_and(|item| item.references.contains(id))
                };
                let references = wording.reference.iter().filter(|(id, _)| cited(id));
                Some(Criterion {
                    item: wording.items.get(item).cloned().unwrap_or_default(),
                    claim: claim.as_ref().and_then(|claim| wording.claims.get(claim)).cloned(),
                    references: references.map(|(id, entry)| (id.clone(), entry.text.clone())).collect(),
                })
            }
        };
        Ok(Grounds { claim, criterion, citations: self.cite_all(rated.map_or(&[], |item| &item.evidence))? })
    }

    pub fn cite_all(&self, locations: &[Location]) -> Result<Vec<Citation>> {
        locations.iter().map(|location| self.cite(location)).collect()
    }

    pub fn cite(&self, location: &Location) -> Result<Citation> {
        let file = self.frozen.file(&location.path);
        let mut citation = Citation {
            location: location.to_string(),
            resolves: None,
            blob: file.and_then(|file| file.blob()),
            lines: Vec::new(),
            more_lines: 0,
            remark: None,
        };
        citation.remark = match self.quote(location, &mut citation) {
            Err(Error::MissingBlob(_)) => Some("withheld".into()),
            remark => remark?,
        };
        Ok(citation)
    }

    /// Fills in `citation`, and returns why it quotes nothing.
    fn quote(&self, location: &Location, citation: &mut Citation) -> Result<Option<String>> {
        let resolves = *citation.resolves.insert(self.frozen.resolves(location)?);
        let Some(file) = self.frozen.file(&location.path) else {
            return Ok(Some(match resolves {
                true => format!(
                    "a folder of {}",
                    crate::words::count(self.frozen.within(&location.path).count(), "file")
                ),
                false => "the frozen record has no such file".into(),
            }));
        };
        let mut texts = self.texts.borrow_mut();
        if !texts.contains_key(&location.path) {
            if texts.values().flatten().map(String::len).sum::<usize>() > KEPT_TEXT_BYTES {
                texts.clear();
            }
            texts.insert(location.path.clone(), self.frozen.text(file)?);
        }
        let text = match &texts[&location.path] {
            Err(reason) => return Ok(Some(reason.clone())),
            Ok(text) if !resolves => {
                return Ok(Some(format!(
                    "the file has {}",
                    crate::words::count(text.lines().count(), "line")
                )));
            }
            Ok(text) => text,
        };
        let (range, limit) = match location.first_line {
            0 => (1..=u64::MAX, self.quoting.opening_lines),
            first => (first..=location.last_line, self.quoting.lines),
        };
        let from_first =
            scoreproof_rules::frozen::lines(text).skip_while(|(number, _)| number < range.start());
        let mut cited = from_first.take_while(|(number, _)| range.contains(number));
        let quoted = Vec::from_iter(cited.by_ref().take(limit));
        let shares = if location.first_line == 0 { 1 } else { limit / quoted.len().max(1) };
        let room = self.quoting.line_bytes.saturating_mul(shares);
        citation.lines =
            quoted.into_iter().map(|(number, line)| (number, shortened(line.into(), room))).collect();
        citation.more_lines = cited.count() as u64;
        Ok(text.is_empty().then(|| "the file is empty".into()))
    }

    /// The bytes of the reply that counts for `call`, as text.
    pub fn raw_reply(&self, call: &str) -> Result<Option<String>> {
        let reply =
            self.card.calls.iter().find(|summary| summary.id == call).and_then(|summary| summary.reply);
        let bytes = reply.map(|reply| self.frozen.evidence.blob(reply)).transpose()?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }
}
