//! An audit of tables and result files, as the verifier page shows it.

use scoreproof_audit::{Audit, Source, Verdict};
use scoreproof_replay::imported;
use scoreproof_rules::words::figure;
use serde_json::json;

use crate::Chunk;
use crate::chunk::offer;

/// `refused` says why each other file could not be audited.
pub fn chunk(audit: &Audit, refused: &[String]) -> Chunk {
    let source = |source: &Source| {
        let scores = source.scores.iter().map(|it| {
            let (metric, value, basis) = (&it.main.metric, figure(it.main.value), it.main.basis.in_words());
            json!({ "task": it.task, "system": it.system, "metric": metric, "value": value, "basis": basis })
        });
        let mut checks = source.checks.clone();
        checks.sort_by_key(|check| check.verdict);
        let table = imported::checks(&source.path, &checks, &source.notes, &source.judge_failures);
        json!({
            "format": source.format,
            "verdict": Verdict::worst(&source.checks),
            "scores": Vec::from_iter(scores),
            "table": offer([table]).pop(),
        })
    };
    let data = json!({
        "verdict": audit.verdict(),
        "checks": Vec::from_iter(audit.checks().map(|check| check.verdict)),
        "sources": Vec::from_iter(audit.sources.iter().map(source)),
        "refused": refused,
    });
    Chunk::of("audit", &data)
}
