//! Reads what an executed check printed, in the Test Anything Protocol. Its exit code earns nothing.

use scoreproof_ledger::Fraction;

/// A rationale names this many failures.
const NAMED_FAILURES: usize = 5;

/// The share of the planned tests that passed, and what to say of it.
/// The plan comes first, so that a program which stops early has failed the rest.
/// The output is evaluator-only, so it is quoted only where the task is `public`.
pub(super) fn share(output: &str, public: bool) -> (Fraction, String) {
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
    (
        Fraction::new(passed.len() as i64, planned.into()),
        format!("passed {} of {planned} when it was run{failures}", passed.len()),
    )
}

fn excerpt(text: &str) -> String {
    text.trim_ascii().chars().take(300).collect()
}
