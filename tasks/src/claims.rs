//! The required claims: their dependencies, and the items that rate them.

use std::collections::{BTreeMap, BTreeSet};

use scoreproof_ledger::task::{Claim, ClaimOutcome, ClaimWording, Measure, Role};

use super::format::{ClaimTable, MeasureTable, Number};
use super::items::ItemPlan;
use super::package::Package;
use super::problem::Problems;

pub(super) fn frozen(table: &ClaimTable) -> Claim {
    Claim {
        id: table.id.clone(),
        kind: table.kind.0,
        depends_on: table.depends_on.clone(),
        reference_outcome: table.outcome.map_or(ClaimOutcome::Supported, |outcome| outcome.0),
    }
}

pub(super) fn wording(table: &ClaimTable, problems: &mut Problems) -> ClaimWording {
    ClaimWording {
        statement: table.statement.clone(),
        criterion: table.criterion.clone(),
        not_licensed: table.not_licensed.clone(),
        measures: table.measure.iter().filter_map(|table| measure(table, problems)).collect(),
    }
}

fn measure(table: &MeasureTable, problems: &mut Problems) -> Option<Measure> {
    let mut number = |key, number: &Option<Number>, default: i64| {
        problems.ok(&table.at.key(key), number.as_ref().map_or(Ok(default.into()), Number::exact))
    };
    let (times, threshold) = (number("times", &table.times, 1), number("threshold", &table.threshold, 0));
    let mut quantity = |key, text: &String| problems.ok(&table.at.key(key), text.to_lowercase().parse());
    let against = table.against.iter().filter_map(|text| quantity("against", text)).collect();
    Some(Measure {
        metric: table.metric.clone(),
        split: table.split.clone(),
        slices: table.slices.clone(),
        factor: table.factor.clone(),
        of: Some(&table.of).filter(|text| !text.is_empty()).and_then(|text| quantity("of", text))?,
        is: table.is.0,
        times: times?,
        against,
        threshold: threshold?,
    })
}

pub(super) fn check(package: &Package, items: &[ItemPlan], problems: &mut Problems) {
    let claims = &package.claims;
    problems.require_unique("claim", claims.iter().map(|claim| (claim.id.as_str(), &claim.at)));
    for claim in claims {
        for dependency in &claim.depends_on {
            let ids = claims.iter().map(|claim| claim.id.as_str());
            problems.require_known(&claim.at.key("depends_on"), "claim", dependency, ids);
        }
    }
    report_cycles(claims, problems);
    for role in [Role::Completion, Role::Quality, Role::Analysis] {
        let (name, mut rated) = (role_name(role), BTreeSet::new());
        for item in items.iter().filter(|item| item.frozen.role == Some(role)) {
            match item.frozen.claim.as_ref() {
                None => problems.add(item.at, format!("a {name} item needs a `claim`")),
                Some(claim) if !rated.insert(claim) => {
                    problems.add(item.at, format!("claim `{claim}` already has a {name} item"));
                }
                Some(_) => {}
            }
        }
        let expected = role == Role::Completion || !rated.is_empty();
        for claim in
            claims.iter().filter(|claim| expected && !claim.id.is_empty() && !rated.contains(&claim.id))
        {
            problems.add(&claim.at, format!("claim `{}` {}", claim.id, lacks_item(role)));
        }
    }
}

fn role_name(role: Role) -> &'static str {
    match role {
        Role::Completion => "completion",
        Role::Quality => "quality",
        Role::Analysis => "analysis",
    }
}

/// How the problem of a claim without an item in this role ends.
pub(super) fn lacks_item(role: Role) -> String {
    format!("needs an item that names it in `claim`, in a dimension with role = \"{}\"", role_name(role))
}

/// A depth-first search without recursion. Each edge back into the current path closes a cycle.
fn report_cycles(claims: &[ClaimTable], problems: &mut Problems) {
    let by_id: BTreeMap<_, _> = claims.iter().map(|claim| (&claim.id, claim)).collect();
    let mut visited = BTreeSet::new();
    for start in claims {
        let mut path = Vec::from_iter(visited.insert(&start.id).then(|| (start, start.depends_on.iter())));
        while let Some((claim, dependencies)) = path.last_mut() {
            let claim: &ClaimTable = claim;
            let Some(next) = dependencies.next() else {
                path.pop();
                continue;
            };
            if let Some(first) = path.iter().position(|(claim, _)| claim.id == *next) {
                let cycle: Vec<_> = path[first..].iter().map(|(claim, _)| claim.id.as_str()).collect();
                let message =
                    format!("claims depend on each other in a cycle: {} -> {next}", cycle.join(" -> "));
                problems.add(&claim.at.key("depends_on"), message);
            } else if let Some(next) = by_id.get(next).filter(|next| visited.insert(&next.id)) {
                path.push((next, next.depends_on.iter()));
            }
        }
    }
}
