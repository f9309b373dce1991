//! Two scorecards, item by item: two judges on one run, or two runs.

use std::collections::HashMap;

use scoreproof_ledger::task::JudgeSpec;
use scoreproof_ledger::{Decimal, Evidence, Fraction, Result, StreamId};
use scoreproof_rules::judge::answer::Verdict;
use scoreproof_rules::score::{Reviewers, SpotCheck, Standing, run_of};
use scoreproof_rules::scoring::Scored;
use scoreproof_rules::{Run, Scorecard};
use serde::Serialize;

use crate::leaderboard::Conditions;
use crate::statistics::weighted_kappa;
use crate::table::{Cell, Column, Table};

#[derive(Serialize)]
pub struct Pair {
    pub a: Side,
    pub b: Side,
    /// B's score less A's.
    pub difference: Option<Fraction>,
    /// What keeps the two from being like for like.
    pub unlike: Vec<String>,
    #[serde(flatten)]
    pub agreement: Agreement,
    /// The largest first.
    pub differences: Vec<ItemDifference>,
    pub flips: Vec<Flip>,
    pub spot_checks: Vec<SpotCheck>,
    /// Each item that both rate, as shares of its scale.
    #[serde(skip)]
    pub(super) shares: Vec<(f64, f64)>,
    #[serde(skip)]
    pub(super) decimals: u32,
}

#[derive(Serialize)]
pub struct Side {
    pub run: StreamId,
    pub system: String,
    pub evaluation: Option<StreamId>,
    pub judge: JudgeSpec,
    /// The origin of the ledger that signs the evaluation.
    pub signer: String,
    pub standing: Standing,
    pub score: Option<String>,
    pub exact: Option<Fraction>,
    #[serde(skip)]
    pub(super) card: Scorecard,
}

/// On the ratings as the judges gave them, before the gates.
#[derive(Serialize)]
pub struct Agreement {
    /// How many items both rate, and on how many they agree.
    pub items: usize,
    pub equal: usize,
    /// With quadratic weights. `None` where every rating is the same.
    pub kappa: Option<f64>,
    pub kappa_linear: Option<f64>,
}

#[derive(Serialize)]
pub struct ItemDifference {
    pub item: String,
    pub a: Decimal,
    pub b: Decimal,
}

/// A claim that one finds met, and the other does not.
#[derive(Serialize)]
pub struct Flip {
    pub claim: String,
    pub a: Verdict,
    pub b: Verdict,
}

impl Agreement {
    pub(super) fn of(shares: &[(f64, f64)]) -> Self {
        Self {
            items: shares.len(),
            equal: shares.iter().filter(|(a, b)| a == b).count(),
            kappa: weighted_kappa(shares, 2),
            kappa_linear: weighted_kappa(shares, 1),
        }
    }

    pub(super) fn columns() -> [Column; 5] {
        ["Items", "Equal", "Kappa (quadratic)", "Kappa (linear)", "Verdict flips"].map(Column::number)
    }

    pub(super) fn cells(&self, flips: usize) -> [Cell; 5] {
        let kappa = |kappa| Cell::float(kappa, 3);
        [
            Cell::count(self.items),
            Cell::count(self.equal),
            kappa(self.kappa),
            kappa(self.kappa_linear),
            Cell::count(flips),
        ]
    }
}

impl Side {
    fn of(evidence: &Evidence, run: &Run, chosen: StreamId) -> Result<Self> {
        let card = Scorecard::of_run(evidence, run, Some(chosen), Reviewers::Official)?;
        Ok(Self {
            run: card.run,
            system: card.system.clone(),
            evaluation: card.evaluation,
            judge: card.judge.clone(),
            signer: evidence.stream(card.evaluation.unwrap_or(card.run))?.0.catalog().origin().into(),
            standing: card.standing,
            score: card.score.clone(),
            exact: card.exact.clone(),
            card,
        })
    }

    fn in_words(&self, name: &str) -> String {
        let standing = if self.standing == Standing::Official { "official" } else { "a second opinion" };
        let judged = self.evaluation.map(|id| {
            format!(", evaluation {} by {} ({standing}, in {})", id.short(), self.judge, self.signer)
        });
        let remarks: String =
            self.card.no_score.iter().chain(&self.card.caveats).map(|it| format!("; {it}")).collect();
        format!(
            "{name} is run {} of {}{}{remarks}.",
            self.run.short(),
            self.system,
            judged.unwrap_or_default()
        )
    }
}

impl Pair {
    /// Each id is a run's, for its official score, or an evaluation's.
    pub fn of(evidence: &Evidence, a: StreamId, b: StreamId) -> Result<Self> {
        let first = Run::load(evidence, run_of(evidence, a)?)?;
        let other = Some(run_of(evidence, b)?).filter(|run| *run != first.id());
        let other = other.map(|run| Run::load(evidence, run)).transpose()?;
        let second = other.as_ref().unwrap_or(&first);
        let (a, b) = (Side::of(evidence, &first, a)?, Side::of(evidence, second, b)?);
        let same_task = first.purpose.task == second.purpose.task;
        let mut pair = Self {
            difference: difference(&a.card.tree, &b.card.tree),
            unlike: other
                .as_ref()
                .map(|second| unlike((&first, &a.judge), (second, &b.judge)))
                .unwrap_or_default(),
            agreement: Agreement::of(&[]),
            differences: Vec::new(),
            flips: Vec::new(),
            spot_checks: if other.is_none() { a.card.spot_checks.clone() } else { Vec::new() },
            shares: Vec::new(),
            decimals: first.task.profile.decimals,
            a,
            b,
        };
        // In another task, the same id is another item.
        if same_task {
            pair.match_items(&first);
        }
        Ok(pair)
    }

    fn match_items(&mut self, run: &Run) {
        let (a, b) = (&self.a.card, &self.b.card);
        let scales: HashMap<_, _> =
            run.task.profile.root.leaves().map(|(leaf, scale)| (&leaf.id, scale.max)).collect();
        let theirs: HashMap<_, _> = b.items.iter().map(|item| (&item.id, item.rating)).collect();
        for item in &a.items {
            let Some((&other, &max)) = theirs.get(&item.id).zip(scales.get(&item.id)) else { continue };
            let share = |rating| Fraction::from(rating).approximate() / Fraction::from(max).approximate();
            self.shares.push((share(item.rating), share(other)));
            let differing = ItemDifference { item: item.id.clone(), a: item.rating, b: other };
            self.differences.extend((item.rating != other).then_some(differing));
        }
        self.differences.sort_by_key(|differing| std::cmp::Reverse((differing.a - differing.b).abs()));
        self.agreement = Agreement::of(&self.shares);
        for claim in &a.claims {
            let theirs = b.claims.iter().find(|other| other.id == claim.id).and_then(|other| other.verdict);
            let flipped = claim.verdict.zip(theirs).filter(|(a, b)| a != b);
            self.flips.extend(flipped.map(|(a, b)| Flip { claim: claim.id.clone(), a, b }));
        }
    }

    /// None of them is empty.
    pub fn tables(&self) -> Vec<Table> {
        let mut agreement =
            Table::new("agreement", "Agreement of the ratings, before the gates", Agreement::columns());
        if self.agreement.items > 0 {
            agreement.push(self.agreement.cells(self.flips.len()));
        }
        let mut flips = Table::new("flips", "Verdicts that flip", ["Claim", "A", "B"].map(Column::text));
        for Flip { claim, a, b } in &self.flips {
            flips.push([claim.clone(), a.to_string(), b.to_string()].map(Cell::from));
        }
        let mut tables = vec![self.scores(), agreement, flips, self.items(), self.gates()];
        tables.push(spot_checks(&self.spot_checks, &[("A", &self.a.card), ("B", &self.b.card)]));
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    fn scores(&self) -> Table {
        let numbers = ["A", "B", "Difference"].map(Column::number);
        let columns = ["Score", "Id"].map(Column::text).into_iter().chain(numbers);
        let mut table =
            Table::new("scores", "Scores", columns).note(self.a.in_words("A")).note(self.b.in_words("B"));
        table.notes.extend(self.unlike.iter().map(|unlike| format!("Not like for like: {unlike}.")));
        let mut pending = vec![(&self.a.card.tree, 0)];
        while let Some((node, depth)) = pending.pop() {
            let inner = node.children.iter().rev().filter(|child| !child.children.is_empty());
            pending.extend(inner.map(|child| (child, depth + 1)));
            let other = self.b.card.tree.find(&node.id);
            table.push([
                ("\u{a0}\u{a0}".repeat(depth) + &node.title).into(),
                node.id.as_str().into(),
                Cell::exact(node.exact.as_ref(), self.decimals),
                Cell::exact(other.and_then(|other| other.exact.as_ref()), self.decimals),
                Cell::difference(other.and_then(|other| difference(node, other)).as_ref(), self.decimals),
            ]);
        }
        table
    }

    fn items(&self) -> Table {
        let columns = [Column::text("Item")].into_iter().chain(["A", "B", "Difference"].map(Column::number));
        let mut table =
            Table::new("items", "Items that differ", columns.chain(["A says", "B says"].map(Column::text)));
        for ItemDifference { item, a, b } in &self.differences {
            let says = |side: &Side| side.card.item(item).map(|rated| rated.rationale.clone()).into();
            let gap = (b - a).normalize();
            let gap = Cell::difference(Some(&gap.into()), gap.scale());
            table.push([item.as_str().into(), rating(*a), rating(*b), gap, says(&self.a), says(&self.b)]);
        }
        table
    }

    fn gates(&self) -> Table {
        let mut table = Table::new(
            "gates",
            "Gates that only one side triggers",
            ["Side", "Gate", "Finding"].map(Column::text),
        );
        for (name, own, other) in [("A", &self.a.card, &self.b.card), ("B", &self.b.card, &self.a.card)] {
            let shared =
                |gate| other.findings.iter().any(|found| found.triggers() && found.finding.gate == gate);
            for found in own.findings.iter().filter(|found| found.triggers() && !shared(found.finding.gate)) {
                table.push(
                    [name.into(), found.finding.gate.to_string(), found.finding.summary.clone()]
                        .map(Cell::from),
                );
            }
        }
        table
    }
}

fn rating(rating: Decimal) -> Cell {
    Cell::exact(Some(&rating.into()), rating.scale())
}

fn difference(a: &Scored, b: &Scored) -> Option<Fraction> {
    Some(Fraction(&b.exact.as_ref()?.0 - &a.exact.as_ref()?.0)).filter(|_| a.id == b.id)
}

fn unlike((a, a_judge): (&Run, &JudgeSpec), (b, b_judge): (&Run, &JudgeSpec)) -> Vec<String> {
    let task = |run: &Run| format!("task {} ({})", run.task.name, run.purpose.task.short());
    let scope = |run: &Run| crate::words::scope(run.purpose.mode, run.stage());
    let conditions = Conditions::of(&[a], a_judge).differences(&Conditions::of(&[b], b_judge));
    let all = [(task(a), task(b)), (scope(a), scope(b))].into_iter().chain(conditions);
    all.filter(|(a, b)| a != b).map(|(a, b)| format!("A is {a}, and B is {b}")).collect()
}

/// People's own ratings beside the named judges'.
pub(super) fn spot_checks(checks: &[SpotCheck], judges: &[(&str, &Scorecard)]) -> Table {
    let ratings = ["Person"].into_iter().chain(judges.iter().map(|(name, _)| *name)).map(Column::number);
    let columns =
        ["Run", "Item", "By"].map(Column::text).into_iter().chain(ratings).chain([Column::text("Note")]);
    let mut table = Table::new("spot-checks", "Spot checks", columns).note("A spot check changes no score.");
    for check in checks {
        let judged =
            judges.iter().map(|(_, card)| card.item(&check.item).map(|item| rating(item.rating)).into());
        let head = [
            Cell::id(judges[0].1.run),
            check.item.as_str().into(),
            check.author.short().into(),
            rating(check.rating),
        ];
        table.push(head.into_iter().chain(judged).chain([check.note.as_str().into()]));
    }
    table
}
