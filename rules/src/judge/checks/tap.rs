//! Reads what an executed check printed, in the Test Anything Protocol. Its exit code earns nothing.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use scoreproof_ledger::Fraction;

/// A rationale names this many failures.
const NAMED_FAILURES: usize = 5;

/// The share of the planned tests that passed, or of `enough`, and what to say of it.
/// With `counted`, a list of names, no other test earns anything.
/// The plan comes first, so that a program which stops early has failed the rest.
/// The output is evaluator-only, so it is quoted only where the task is `public`.
pub(super) fn share(
    output: &str,
    counted: Option<&str>,
    enough: Option<NonZeroU32>,
    public: bool,
) -> (Fraction, String) {
    let mut lines = output.lines();
    let plan = lines
        .find_map(|line| line.strip_prefix("1.."))
        .map(|plan| plan.split_once('#').unwrap_or((plan, "")));
    let planned = plan.and_then(|(count, _)| count.trim_ascii().parse::<u32>().ok()).unwrap_or(0);
    if planned == 0 {
        let reason = plan.map(|(_, reason)| excerpt(reason)).filter(|reason| public && !reason.is_empty());
        return (
            Fraction::default(),
            format!("gave nothing to test ({})", reason.as_deref().unwrap_or("it planned no test")),
        );
    }
    let is_result = |line: &&str| *line == "ok" || line.starts_with("ok ") || line.starts_with("not ok");
    let skipped = |line: &str| line.to_ascii_lowercase().contains("# skip");
    let (passed, failed): (Vec<&str>, Vec<&str>) = lines
        .filter(is_result)
        .take(planned as usize)
        .partition(|line| line.starts_with("ok") && !skipped(line));
    let failures: String = failed
        .iter()
        .filter(|_| public)
        .take(NAMED_FAILURES)
        .map(|line| format!("; {}", excerpt(line)))
        .collect();
    let (mut earning, mut aside) = (passed.len(), String::new());
    if let Some(counted) = counted {
        let names: BTreeSet<_> = counted.split([',', ';', '\n']).map(stem).collect();
        earning =
            BTreeSet::from_iter(passed.iter().filter_map(|line| name(line))).intersection(&names).count();
        aside = format!(", of which the judge lets {earning} count");
    }
    aside.extend(enough.map(|enough| format!(", where {enough} earn it all")));
    let needed = i64::from(enough.map_or(planned, NonZeroU32::get));
    (
        Fraction::new(needed.min(earning as i64), needed),
        format!("passed {} of {planned} when it was run{aside}{failures}", passed.len()),
    )
}

/// From `ok 1 - NAME` or `ok 1 - NAME: DETAIL`.
fn name(line: &str) -> Option<&str> {
    let (_, description) = line.split_once(" - ")?;
    Some(description.rsplit_once(": ").map_or(description, |(name, _)| name))
}

/// A judge may name a test by its file.
fn stem(named: &str) -> &str {
    let named = named.trim_matches(|letter: char| letter.is_whitespace() || "`\"'[]".contains(letter));
    named.rsplit('/').next().unwrap_or(named).trim_end_matches('.').trim_end_matches(".py")
}

fn excerpt(text: &str) -> String {
    text.trim_ascii().chars().take(300).collect()
}
