//! The ways in which a figure can summarise others, and the search for the one that a table uses.

use scoreproof_rules::words::count;

/// The search tries each definition on at most this many lines.
const TRIED_CASES: usize = 40;
const MAX_SEARCHED_PLACES: usize = 120;
/// A definition counts only if luck would find one that fits as well less often than this.
const LUCK: f64 = 0.02;

/// A printed number, and half the value of its last digit.
#[derive(Clone, Copy)]
pub(super) struct Figure {
    pub value: f64,
    pub half: f64,
}

/// One line of a table.
pub(super) struct Case(pub Vec<Option<Figure>>);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Mean,
    Sum,
    Weighted,
}

#[derive(Clone)]
pub(super) struct Definition {
    kind: Kind,
    summary: usize,
    /// Each place, with its weight.
    terms: Vec<(usize, f64)>,
    is_fitted: bool,
    /// How often luck alone would have explained as much.
    luck: f64,
}

impl Definition {
    fn plain(kind: Kind, summary: usize, places: &[usize]) -> Self {
        let weight = if kind == Kind::Sum { 1.0 } else { 1.0 / places.len() as f64 };
        Self {
            kind,
            summary,
            terms: places.iter().map(|place| (*place, weight)).collect(),
            is_fitted: false,
            luck: 1.0,
        }
    }

    /// Of the terms that `case` has.
    pub fn of(&self, case: &Case) -> Option<Figure> {
        let present = self.terms.iter().filter_map(|(place, weight)| Some((case.0[*place]?, weight)));
        let [value, half, total] = present.fold([0.0; 3], |sum, (it, weight)| {
            [sum[0] + it.value * weight, sum[1] + it.half * weight, sum[2] + weight]
        });
        let share = if self.kind == Kind::Sum { 1.0 } else { total };
        (total > 0.0).then(|| Figure { value: value / share, half: half / share })
    }

    /// How far its figure lies from the printed one, and how far rounding lets it.
    fn gap(&self, case: &Case) -> Option<(f64, f64)> {
        let (own, printed) = (self.of(case)?, case.0[self.summary]?);
        Some(((own.value - printed.value).abs(), own.half + printed.half + 1e-9 * printed.value.abs()))
    }

    /// `None` where it fails with terms missing.
    pub fn holds(&self, case: &Case) -> Option<bool> {
        let (gap, room) = self.gap(case)?;
        (gap <= room || self.terms.iter().all(|(place, _)| case.0[*place].is_some())).then_some(gap <= room)
    }

    /// Figures may have been cut off instead of rounded, and fitted weights are only nearly right. A sign may
    /// have stood in an arrow, and a line of counts may give its sum among the means.
    pub fn is_proof_against(&self, case: &Case) -> bool {
        let Some(((gap, room), (own, printed))) = self.gap(case).zip(self.of(case).zip(case.0[self.summary]))
        else {
            return false;
        };
        let terms = self.terms.iter().filter_map(|(place, weight)| Some(case.0[*place]?.value * weight));
        let sum = self.values(case).iter().sum::<f64>();
        let mut excuses =
            terms.map(|term| own.value - 2.0 * term).chain([sum, sum / self.terms.len() as f64]);
        // A few missing samples make the weights of a mean slightly unequal.
        let is_slight = self.kind != Kind::Sum && gap < 0.01 * self.spread(case);
        self.luck < LUCK
            && !is_slight
            && gap > room * if self.is_fitted { 5.0 } else { 2.0 }
            && excuses.all(|value| (value - printed.value).abs() > room)
    }

    fn values(&self, case: &Case) -> Vec<f64> {
        self.terms.iter().filter_map(|(place, _)| Some(case.0[*place]?.value)).collect()
    }

    fn spread(&self, case: &Case) -> f64 {
        let values = || self.terms.iter().filter_map(|(place, _)| Some(case.0[*place]?.value));
        values().fold(f64::MIN, f64::max)
            - if self.kind == Kind::Sum { 0.0 } else { values().fold(f64::MAX, f64::min) }
    }

    /// Whether `case` may be another quantity than the other `cases`, or fits another usual summary.
    pub fn may_have_own_rule(&self, case: &Case, cases: &[Case]) -> bool {
        let (Some(printed), Some((_, room))) = (case.0[self.summary], self.gap(case)) else { return true };
        let others =
            Vec::from_iter(cases.iter().filter(|other| !std::ptr::eq(*other, case)).take(TRIED_CASES));
        let mut values = self.values(case);
        let weighted = others.iter().map(|other| self.values(other)).filter(|weights| {
            weights.len() == values.len() && weights.iter().all(|weight| weight.fract() == 0.0)
        });
        let weighted = Vec::from_iter(weighted.map(|weights| {
            weights.iter().zip(&values).map(|(weight, value)| weight * value).sum::<f64>()
                / weights.iter().sum::<f64>()
        }));
        values.sort_by(f64::total_cmp);
        let (size, least, most) = (values.len(), values[0], values[values.len() - 1]);
        let mean = |of: fn(f64) -> f64| values.iter().copied().map(of).sum::<f64>() / size as f64;
        let median = (values[size / 2] + values[(size - 1) / 2]) / 2.0;
        let usual = [least, most, median, mean(f64::ln).exp(), mean(f64::recip).recip()];
        // Distinct things, such as words, add up to less than their counts.
        let may_overlap = self.kind == Kind::Sum && (most..values.iter().sum()).contains(&printed.value);
        let is_printed_alike =
            others.iter().any(|other| other.0[self.summary].is_some_and(|it| it.half == printed.half));
        may_overlap
            || !is_printed_alike
            || usual.iter().chain(&weighted).any(|value| (value - printed.value).abs() <= room)
            || others.iter().any(|one| others.iter().any(|other| self.is_made_of(case, [one, other])))
    }

    /// Whether each of its terms is the ratio, difference, sum or F1 of those of two other cases.
    fn is_made_of(&self, case: &Case, [one, other]: [&Case; 2]) -> bool {
        let ways: [fn(f64, f64) -> f64; 5] =
            [|a, b| a / b, |a, b| 100.0 * a / b, |a, b| a - b, |a, b| a + b, |a, b| 2.0 * a * b / (a + b)];
        ways.iter().any(|way| {
            self.terms.iter().all(|(place, _)| match [case, one, other].map(|case| case.0[*place]) {
                [Some(own), Some(a), Some(b)] => {
                    (way(a.value, b.value) - own.value).abs() <= own.half + a.half + b.half
                }
                _ => false,
            })
        })
    }

    /// How many cases it explains and does not, and the chance of explaining those by accident.
    /// A case with terms missing counts either way, or a sparse table would fit almost any definition.
    fn fit(&self, cases: &[Case]) -> (usize, usize, f64) {
        let (mut explained, mut broken, mut chance) = (0, 0, 1.0);
        for case in cases {
            match self.gap(case) {
                Some((gap, room)) if gap <= room => {
                    (explained, chance) =
                        (explained + 1, chance * (2.0 * room / self.spread(case).abs()).min(1.0));
                }
                Some(_) => broken += 1,
                None => {}
            }
        }
        (explained, broken, chance)
    }

    /// The one that explains most cases, if it explains at least half. Of equals, the simplest.
    /// `sizes` are lines that may hold counts to weigh by.
    pub fn best(
        cases: &[Case],
        sizes: &[Case],
        summary: usize,
        is_summary: &[bool],
        may_be_sum: bool,
    ) -> Option<Self> {
        let tried = &cases[..cases.len().min(TRIED_CASES)];
        let kinds = if may_be_sum { &[Kind::Sum, Kind::Mean][..] } else { &[Kind::Mean] };
        let (mut best, tiers) = (None::<(usize, Self)>, candidates(summary, is_summary));
        let mut offer = |definition: Self, rivals: usize| {
            let (explained, broken, chance) = definition.fit(tried);
            // Each case that it breaks could have been any of them. Fitted weights explain some cases for free.
            let chance = if definition.is_fitted {
                chance.powf(1.0 - definition.terms.len() as f64 / explained as f64)
            } else {
                chance
            };
            let luck = chance
                * rivals as f64
                * if rivals > 1 {
                    (tried.len() as f64).powi(broken as i32).min(2f64.powi(tried.len() as i32))
                } else {
                    1.0
                };
            if explained >= broken.max(1)
                && (rivals == 1 || luck < LUCK)
                && best.as_ref().is_none_or(|(most, _)| explained > *most)
            {
                best = Some((explained, Self { luck, ..definition }));
            }
            best.as_ref().is_some_and(|(most, _)| *most == tried.len())
        };
        let plain = tiers
            .iter()
            .zip([1, tiers[1].len() + 2])
            .flat_map(|(tier, rivals)| tier.iter().map(move |places| (places, rivals)));
        let mut plain = plain.flat_map(|(places, rivals)| {
            kinds.iter().map(move |kind| (Self::plain(*kind, summary, places), rivals))
        });
        if !plain.any(|(definition, rivals)| offer(definition, rivals)) {
            let sized = sizes
                .iter()
                .flat_map(|sizes| tiers[0].iter().filter_map(|places| Self::sized(sizes, summary, places)));
            let fitted = tiers[0].iter().flat_map(|places| {
                (0..=tried.len()).rev().filter_map(|without| Self::fitted(tried, without, summary, places))
            });
            sized.chain(fitted).any(|definition| offer(definition, 10));
        }
        let (_, best) = best?;
        let (explained, broken, _) = best.fit(cases);
        (explained >= broken).then_some(best)
    }

    /// Weighted by a line of counts.
    fn sized(sizes: &Case, summary: usize, places: &[usize]) -> Option<Self> {
        let size = |place: &usize| {
            Some((*place, sizes.0[*place].filter(|size| size.half == 0.5 && size.value > 0.0)?.value))
        };
        let terms: Vec<_> = places.iter().map(size).collect::<Option<_>>()?;
        let total: f64 = terms.iter().map(|(_, size)| size).sum();
        Some(Self {
            kind: Kind::Weighted,
            summary,
            terms: terms.into_iter().map(|(place, size)| (place, size / total)).collect(),
            is_fitted: false,
            luck: 1.0,
        })
    }

    /// The weights of least squares over all cases but one, if they are those of a mean.
    fn fitted(cases: &[Case], without: usize, summary: usize, places: &[usize]) -> Option<Self> {
        let values = |(_, case): (usize, &Case)| {
            places
                .iter()
                .chain([&summary])
                .map(|place| Some(case.0[*place]?.value))
                .collect::<Option<Vec<_>>>()
        };
        let (rows, free) = (
            Vec::from_iter(cases.iter().enumerate().filter(|(at, _)| *at != without).filter_map(values)),
            places.len() - 1,
        );
        if rows.len() < places.len() + 2 {
            return None;
        }
        // The weights add up to one, so each figure is taken relative to the last term.
        let relative = |row: &[f64], place: usize| row[place + usize::from(place == free)] - row[free];
        let product = |a, b| rows.iter().map(|row| relative(row, a) * relative(row, b)).sum::<f64>();
        let mut equations =
            Vec::from_iter((0..free).map(|a| Vec::from_iter((0..=free).map(|b| product(a, b)))));
        for pivot in 0..free {
            let unit = Vec::from_iter(equations[pivot].iter().map(|value| value / equations[pivot][pivot]));
            for equation in &mut equations {
                let factor = equation[pivot];
                equation.iter_mut().zip(&unit).for_each(|(value, unit)| *value -= factor * unit);
            }
            equations[pivot] = unit;
        }
        let mut weights = Vec::from_iter(equations.iter().map(|equation| equation[free]));
        weights.push(1.0 - weights.iter().sum::<f64>());
        let terms = places.iter().zip(&weights).map(|(place, weight)| (*place, weight.max(0.0))).collect();
        weights.iter().all(|weight| *weight > -0.005).then_some(Self {
            kind: Kind::Weighted,
            summary,
            terms,
            is_fitted: true,
            luck: 1.0,
        })
    }

    pub fn in_words(&self, names: &[&str], noun: &str) -> String {
        let name = |(place, weight): &(usize, f64)| match self.kind {
            Kind::Weighted => format!("{weight:.3} × {}", names[*place]),
            _ => names[*place].into(),
        };
        let (kind, terms) = (
            ["mean", "sum", "weighted mean"][self.kind as usize],
            Vec::from_iter(self.terms.iter().map(name)),
        );
        match self.kind != Kind::Weighted
            && terms.len() > 4
            && self.terms.windows(2).all(|pair| pair[0].0 + 1 == pair[1].0)
        {
            true => format!(
                "the {kind} of the {} from {} to {}",
                count(terms.len(), noun),
                terms[0],
                terms[terms.len() - 1]
            ),
            false => format!("the {kind} of {}", terms.join(", ")),
        }
    }
}

/// The sets of places that a reader would expect, and those that are only possible.
fn candidates(summary: usize, is_summary: &[bool]) -> [Vec<Vec<usize>>; 2] {
    let (all, is_term) = (0..is_summary.len(), |place: &usize| !is_summary[*place]);
    let (terms, others): (Vec<_>, Vec<_>) = all.clone().filter(|place| *place != summary).partition(is_term);
    let mut before =
        Vec::from_iter((0..summary).rev().skip_while(|place| !is_term(place)).take_while(is_term));
    before.reverse();
    let after = all.skip(summary).skip_while(|place| !is_term(place)).take_while(is_term).collect();
    let (expected, mut possible) = (vec![terms.clone(), before, after, others], Vec::new());
    if terms.len() <= 10 {
        possible.extend((0..1u32 << terms.len()).map(|set| {
            terms.iter().enumerate().filter(|(bit, _)| set >> bit & 1 == 1).map(|(_, place)| *place).collect()
        }));
    } else if terms.len() <= MAX_SEARCHED_PLACES {
        possible.extend((2..terms.len()).flat_map(|length| terms.windows(length)).map(Vec::from));
        possible
            .extend((0..terms.len()).map(|left_out| [&terms[..left_out], &terms[left_out + 1..]].concat()));
        possible.extend(
            (2..=4)
                .flat_map(|step| (0..step).map(move |first| (first, step)))
                .map(|(first, step)| terms.iter().copied().skip(first).step_by(step).collect()),
        );
    }
    possible.sort_by_key(|places: &Vec<usize>| std::cmp::Reverse(places.len()));
    [expected, possible].map(|mut tier| {
        tier.retain(|places| places.len() > 1);
        tier.dedup();
        tier
    })
}
