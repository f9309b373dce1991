//! Every second opinion and spot check, against the official evaluation of its run.

use rayon::prelude::*;
use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::{Evidence, Result, StreamId};
use scoreproof_rules::Scorecard;
use scoreproof_rules::score::{SpotCheck, citing};
use serde::Serialize;

use super::pair::{Agreement, Pair, spot_checks};
use crate::table::{Cell, Column, Table};

#[derive(Serialize)]
pub struct Opinions {
    /// A is the official evaluation, or else the run's first.
    pub pairs: Vec<Pair>,
    /// Over the items of all pairs.
    #[serde(flatten)]
    pub agreement: Agreement,
    pub spot_checks: Vec<SpotCheck>,
    #[serde(skip)]
    checked: Vec<Scorecard>,
}

impl Opinions {
    /// Of one run, or of all that are here.
    pub fn of(evidence: &Evidence, run: Option<StreamId>) -> Result<Self> {
        let held = evidence
            .streams()
            .filter(|(ledger, info)| info.purpose.run().is_some() && ledger.includes(info.id));
        let runs: Vec<_> = run.map_or_else(|| held.map(|(_, info)| info.id).collect(), |run| vec![run]);
        let of_run = |run: StreamId| -> Result<(Vec<Pair>, Option<Scorecard>)> {
            let mut about = citing(evidence, run)?;
            about.retain(|(ledger, info)| ledger.includes(info.id));
            if about.len() < 2
                && !about.iter().any(|(_, info)| matches!(info.purpose, Purpose::Review { .. }))
            {
                return Ok((Vec::new(), None));
            }
            let card = Scorecard::of(evidence, run)?;
            let others =
                card.other_evaluations.iter().filter(|id| about.iter().any(|(_, info)| info.id == **id));
            let all: Vec<StreamId> = card.evaluation.iter().chain(others).copied().collect();
            let pairs = all.iter().skip(1).map(|other| Pair::of(evidence, all[0], *other));
            Ok((pairs.collect::<Result<_>>()?, Some(card).filter(|card| !card.spot_checks.is_empty())))
        };
        let (pairs, checked): (Vec<_>, Vec<_>) =
            runs.into_par_iter().map(of_run).collect::<Result<Vec<_>>>()?.into_iter().unzip();
        let pairs: Vec<Pair> = pairs.into_iter().flatten().collect();
        let checked: Vec<Scorecard> = checked.into_iter().flatten().collect();
        let shares: Vec<_> = pairs.iter().flat_map(|pair| pair.shares.clone()).collect();
        let spot_checks = checked.iter().flat_map(|card| card.spot_checks.clone()).collect();
        Ok(Self { agreement: Agreement::of(&shares), pairs, spot_checks, checked })
    }

    /// A single pair is shown in full. None of them is empty.
    pub fn tables(&self) -> Vec<Table> {
        if let [only] = &self.pairs[..]
            && self.checked.iter().all(|card| card.run == only.a.run)
        {
            return only.tables();
        }
        let mut tables = vec![self.overview()];
        let checks = self.checked.iter().map(|card| spot_checks(&card.spot_checks, &[("Judge", card)]));
        tables.extend(checks.reduce(|mut all, mut more| {
            all.rows.append(&mut more.rows);
            all
        }));
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    pub fn overview(&self) -> Table {
        let names = ["Run", "System", "Evaluation", "Judge", "Signer"].map(Column::text);
        let columns = names
            .into_iter()
            .chain(["First", "Second", "Difference"].map(Column::number))
            .chain(Agreement::columns());
        let mut table = Table::new("opinions", "Second opinions", columns).note(
            "First is the official evaluation, where the run has one. A second opinion never replaces it.",
        );
        for pair @ Pair { a, b, decimals, .. } in &self.pairs {
            let head = [
                Cell::id(a.run),
                a.system.as_str().into(),
                b.evaluation.map(Cell::id).into(),
                b.judge.to_string().into(),
                b.signer.as_str().into(),
                Cell::exact(a.exact.as_ref(), *decimals),
                Cell::exact(b.exact.as_ref(), *decimals),
                Cell::difference(pair.difference.as_ref(), *decimals),
            ];
            table.push(head.into_iter().chain(pair.agreement.cells(pair.flips.len())));
        }
        if self.pairs.len() > 1 {
            let blanks = std::iter::repeat_n(Cell::default(), 7);
            let flips = self.pairs.iter().map(|pair| pair.flips.len()).sum();
            table.push_summary(["All".into()].into_iter().chain(blanks).chain(self.agreement.cells(flips)));
        }
        table
    }
}
