//! Means, intervals, correlations and agreement, for tables and audits. None is part of a run's score.

use std::f64::consts::FRAC_PI_2;

/// Student's 95% interval for the mean. `None` of fewer than two values.
pub fn interval(values: &[f64]) -> Option<[f64; 2]> {
    let count = values.len() as f64;
    // Past that many, it changes by less than a part in a thousand.
    let quantile = t_quantile(values.len().checked_sub(1).filter(|freedom| *freedom > 0)?.min(2000));
    let variance = centred(values).iter().map(|deviation| deviation.powi(2)).sum::<f64>() / (count - 1.0);
    let (mean, half_width) = (values.iter().sum::<f64>() / count, quantile * (variance / count).sqrt());
    Some([mean - half_width, mean + half_width])
}

/// The t within which 95% of the distribution lies. With t = √ν tan θ, its density is cos θ to the ν − 1.
fn t_quantile(freedom: usize) -> f64 {
    let area = |angle: f64| {
        let (sin, cos) = angle.sin_cos();
        let (lowest, area) = if freedom % 2 == 1 { (0, angle) } else { (1, sin) };
        let by_parts =
            |area, power: i32| (cos.powi(power - 1) * sin + f64::from(power - 1) * area) / f64::from(power);
        (lowest + 2..freedom as i32).step_by(2).fold(area, by_parts)
    };
    let (wanted, mut low, mut high) = (0.95 * area(FRAC_PI_2), 0.0, FRAC_PI_2);
    for _ in 0..50 {
        let middle = f64::midpoint(low, high);
        if area(middle) < wanted { low = middle } else { high = middle }
    }
    (freedom as f64).sqrt() * low.tan()
}

/// Cohen's kappa for two raters, where a disagreement weighs its size to `power`: 1 is linear, 2 quadratic.
/// `None` where both give one and the same rating throughout, so that chance explains everything.
pub fn weighted_kappa(pairs: &[(f64, f64)], power: i32) -> Option<f64> {
    let tally = |rater: fn(&(f64, f64)) -> f64| {
        let mut ratings: Vec<f64> = pairs.iter().map(rater).collect();
        ratings.sort_by(f64::total_cmp);
        ratings.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as f64)).collect::<Vec<_>>()
    };
    let (first, second) = (tally(|pair| pair.0), tally(|pair| pair.1));
    let weight = |a: f64, b: f64| (a - b).abs().powi(power);
    let observed: f64 = pairs.iter().map(|(a, b)| weight(*a, *b)).sum();
    let by_chance: f64 =
        first.iter().flat_map(|(a, m)| second.iter().map(move |(b, n)| m * n * weight(*a, *b))).sum();
    (by_chance > 0.0).then(|| 1.0 - observed * pairs.len() as f64 / by_chance)
}

/// Pearson's r. `None` for fewer than two pairs, unequal lengths, a constant side or a value that is not finite.
pub fn pearson(x: &[f64], y: &[f64]) -> Option<f64> {
    if x.len() != y.len() || !varies(x) || !varies(y) {
        return None;
    }
    let (x, y) = (centred(x), centred(y));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let r = dot(&x, &y) / (dot(&x, &x).sqrt() * dot(&y, &y).sqrt());
    r.is_finite().then(|| r.clamp(-1.0, 1.0))
}

/// Spearman's rho: Pearson's r of the [`ranks`], so that ties are handled.
pub fn spearman(x: &[f64], y: &[f64]) -> Option<f64> {
    if x.iter().chain(y).any(|value| value.is_nan()) {
        return None;
    }
    pearson(&ranks(x), &ranks(y))
}

/// Ranks from 1 for the smallest. Equal values share the mean of their places.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|a, b| values[*a].total_cmp(&values[*b]));
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0;
    for tied in order.chunk_by(|a, b| values[*a] == values[*b]) {
        for index in tied {
            ranks[*index] = below as f64 + (tied.len() + 1) as f64 / 2.0;
        }
        below += tied.len();
    }
    ranks
}

/// Each value less the mean of all.
pub fn centred(values: &[f64]) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| value - mean).collect()
}

/// Asked of the values themselves, because rounding can leave a constant's deviations above zero.
fn varies(values: &[f64]) -> bool {
    values.windows(2).any(|pair| pair[0] != pair[1])
}
