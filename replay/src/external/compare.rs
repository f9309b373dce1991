//! Two wrapped or imported runs, or two systems' runs, sample by sample.

use std::collections::BTreeMap;

use scoreproof_ledger::Evidence;
use scoreproof_rules::external::External;
use serde::Serialize;

use super::{DECIMALS, Entrant, by_id, contests, pairing};
use crate::statistics;
use crate::table::{Cell, Column, Table};
use crate::words::{count, shortened};

#[derive(Serialize)]
pub struct Comparison {
    pub task: String,
    pub metric: String,
    pub systems: [String; 2],
    pub scores: [f64; 2],
    /// The second score less the first.
    pub difference: f64,
    /// How many samples both have.
    pub paired: usize,
    pub unpaired: [usize; 2],
    /// The mean of those samples' differences, and its 95% interval.
    pub paired_difference: Option<f64>,
    pub interval: Option<[f64; 2]>,
    /// The largest first.
    pub flips: Vec<Flipped>,
    pub caveats: Vec<String>,
}

#[derive(Serialize)]
pub struct Flipped {
    pub sample: String,
    pub values: [f64; 2],
    pub question: Option<String>,
}

impl Comparison {
    /// One for each task, metric and rule on which both sides have a score.
    pub fn all(evidence: &Evidence, sides: [Vec<&External>; 2]) -> Vec<Self> {
        let [first, second] = sides.map(contests);
        let pairs = first.iter().filter_map(|(contest, systems)| {
            Some([systems.values().next()?, second.get(contest)?.values().next()?])
        });
        pairs.map(|entrants| Self::of(evidence, entrants)).collect()
    }

    fn of(evidence: &Evidence, entrants: [&Entrant; 2]) -> Self {
        let (run, main) = entrants[0].0[0];
        let requests = |run: &External, main| {
            if run.rule.is_some() && run.tool == External::WRAP {
                Some(pairing::requests(evidence, run.run, main))
            } else {
                None
            }
        };
        let asked = requests(run, main);
        let values = entrants.map(|entrant| {
            by_id(entrant.0.iter().flat_map(|(run, main)| {
                let own = requests(run, main);
                let partners =
                    asked.as_ref().zip(own.as_ref()).map(|(asked, own)| pairing::partners(asked, own));
                let id = |id: &str| match &partners {
                    Some(partners) => {
                        partners.get(id).map_or_else(|| format!("{} {id}", run.run), |id| (*id).into())
                    }
                    None => id.to_owned(),
                };
                Vec::from_iter(main.samples.iter().map(|(own, value)| (id(own), *value)))
            }))
        });
        let paired = BTreeMap::from_iter(
            values[0].iter().filter_map(|(id, first)| Some(((id.len(), id), [*first, *values[1].get(id)?]))),
        );
        let differences = Vec::from_iter(paired.values().map(|[first, second]| second - first));
        let flipped = |((_, id), values): (&(usize, &String), &[f64; 2])| Flipped {
            question: asked
                .as_ref()
                .and_then(|asked| pairing::own_lines(asked, id))
                .map(|text| shortened(text, 300)),
            sample: if asked.is_some() { format!("call {id}") } else { (*id).clone() },
            values: *values,
        };
        let mut flips =
            Vec::from_iter(paired.iter().filter(|(_, [first, second])| first != second).map(flipped));
        let size = |flip: &Flipped| (flip.values[1] - flip.values[0]).abs();
        flips.sort_by(|a, b| size(b).total_cmp(&size(a)));
        let (scores, runs) = (entrants.map(Entrant::score), entrants.iter().flat_map(|entrant| &entrant.0));
        Self {
            task: run.task.clone(),
            metric: main.metric.clone(),
            systems: entrants.map(|entrant| entrant.0[0].0.system.clone()),
            scores,
            difference: scores[1] - scores[0],
            paired: paired.len(),
            unpaired: [0, 1].map(|side| values[side].len() - paired.len()),
            paired_difference: (!paired.is_empty())
                .then(|| differences.iter().sum::<f64>() / paired.len() as f64),
            interval: statistics::interval(&differences),
            flips,
            caveats: runs
                .flat_map(|(run, _)| {
                    run.caveats
                        .iter()
                        .map(|caveat| format!("{} ({}): {caveat}.", run.system, run.run.short()))
                })
                .collect(),
        }
    }

    pub fn tables(&self) -> Vec<Table> {
        let (number, names) =
            (|value| Cell::float(Some(value), DECIMALS), self.systems.each_ref().map(Column::number));
        let numbers =
            ["Difference", "Paired samples", "Paired difference", "95% interval"].map(Column::number);
        let mut whole = Table::new(
            "external-pair",
            format!("{}: {}", self.task, self.metric),
            names.iter().cloned().chain(numbers),
        );
        let paired = [
            Cell::count(self.paired),
            Cell::float(self.paired_difference, DECIMALS),
            Cell::interval(self.interval, DECIMALS),
        ];
        whole.push([self.scores[0], self.scores[1], self.difference].map(number).into_iter().chain(paired));
        let unpaired = self.systems.iter().zip(self.unpaired).filter(|(_, samples)| *samples > 0);
        whole.notes.extend(unpaired.map(|(system, samples)| {
            format!("{system} has {} without a partner.", count(samples, "sample"))
        }));
        whole.notes.extend(self.caveats.iter().cloned());
        let rises = self.flips.iter().filter(|flip| flip.values[1] > flip.values[0]).count();
        let title = format!("Samples that flip: {rises} up, {} down", self.flips.len() - rises);
        let mut flips = Table::new(
            "external-flips",
            title,
            [Column::text("Sample")].into_iter().chain(names).chain([Column::text("Asked")]),
        );
        for Flipped { sample, values, question } in &self.flips {
            let value =
                |value: f64| Cell::float(Some(value), if value.fract() == 0.0 { 0 } else { DECIMALS });
            flips.push([(&**sample).into(), value(values[0]), value(values[1]), question.clone().into()]);
        }
        [whole, flips.without_blank_columns()].into_iter().filter(|table| !table.rows.is_empty()).collect()
    }
}
