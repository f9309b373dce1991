//! Token counts from the transcripts of real CLIs, against what their mock served.

use std::collections::BTreeMap;

use scoreproof_ledger::event::Accuracy::{self, Exact, LowerBound, Unknown};
use scoreproof_runner::presets::tokens::{Counter, Format};

fn shared(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(path)
}

/// Files that are read together, the files whose true totals add up to theirs, and the accuracy.
const READINGS: [(&[&str], &[&str], Accuracy); 22] = [
    (&["codex-tool"], &["codex-tool"], Exact),
    (&["codex-tool", "codex-resumed"], &["codex-tool", "codex-resumed"], Exact),
    (&["codex-rollout"], &["codex-rollout"], Exact),
    (&["codex-tool", "codex-resumed", "codex-rollout"], &["codex-rollout"], Exact),
    (&["codex-0.153.4-tool"], &["codex-0.153.4-tool"], Exact),
    (&["codex-retry"], &["codex-retry"], Exact),
    (&["codex-failed"], &["codex-failed"], Unknown),
    (&["claude-tool"], &["claude-tool"], Exact),
    (&["claude-native"], &["claude-native"], LowerBound),
    (&["claude-tool", "claude-native"], &["claude-tool"], Exact),
    (&["claude-tool", "claude-resumed"], &["claude-tool", "claude-resumed"], Exact),
    (&["claude-2.1.269-tool"], &["claude-2.1.269-tool"], Exact),
    (&["claude-subagent"], &["claude-subagent"], Exact),
    (&["claude-killed"], &["claude-killed"], LowerBound),
    (&["claude-judge-ok"], &["claude-judge-ok"], Exact),
    (&["claude-judge-no-structured-output"], &["claude-judge-no-structured-output"], Exact),
    (&["claude-judge-refusal-fallback"], &["claude-judge-refusal-fallback"], Exact),
    (&["claude-api-error"], &["claude-api-error"], Exact),
    (&["kimi-tool"], &["kimi-tool"], Unknown),
    (&["kimi-wire"], &["kimi-wire"], Exact),
    (&["kimi-tool", "kimi-wire"], &["kimi-wire"], Exact),
    (&["codex-tool", "codex-failed"], &["codex-tool", "codex-failed"], LowerBound),
];

#[test]
#[ignore = "needs ../shared"]
fn every_transcript_gives_its_true_total_or_says_that_it_may_not() {
    let sources = std::fs::read_to_string(shared("data/transcripts/SOURCES.tsv")).unwrap();
    let truth = |line: &str| {
        let cells: Vec<_> = line.split('\t').collect();
        (cells[0].trim_end_matches(".jsonl").to_owned(), cells[10].parse::<u64>().unwrap())
    };
    let truths: BTreeMap<_, _> = sources.lines().skip(1).map(truth).collect();
    assert!(truths.keys().all(|name| READINGS.iter().any(|(files, ..)| files.contains(&name.as_str()))));
    for (files, parts, accuracy) in READINGS {
        let mut counter = Counter::new(Some(match files[0].split('-').next().unwrap() {
            "codex" => Format::Codex,
            "claude" => Format::ClaudeCode,
            _ => Format::KimiCode,
        }));
        for file in files {
            counter.add_log(
                std::fs::read(shared(&format!("data/transcripts/{file}.jsonl"))).unwrap().as_slice(),
            );
        }
        let (counted, truth) = (counter.total(true), parts.iter().map(|part| truths[*part]).sum::<u64>());
        let total = counted.input + counted.output;
        assert_eq!(counted.accuracy, accuracy, "{files:?}: {total} of {truth}");
        assert!(total == truth || (total < truth && accuracy != Exact), "{files:?}: {total} of {truth}");
    }
}

#[test]
fn a_damaged_line_makes_the_count_a_lower_bound() {
    let turn = b"{\"type\":\"turn.started\"}\n{\"type\":\"turn.completed\",\"usage\":{\"input_tokens\":9,\"output_tokens\":2}}\n";
    for (more, accuracy) in [("a warning\n", Exact), ("{\"type\":\"turn.comp", LowerBound)] {
        let mut counter = Counter::new(Some(Format::Codex));
        turn.chunks(7).chain([more.as_bytes()]).for_each(|piece| counter.add_output(piece));
        let counted = counter.total(true);
        assert_eq!((counted.accuracy, counted.input, counted.output), (accuracy, 9, 2));
    }
}
