//! Durations, counts, findings and long text, as every view spells them.

use scoreproof_ledger::event::FindingSource;
use scoreproof_ledger::task::Mode;
pub use scoreproof_rules::words::count;

/// `0.42s`, `12.3s`, `4m05s`, `1h30m00s` or `72h`.
pub fn duration(seconds: f64) -> String {
    let whole = seconds.max(0.0) as u64;
    match whole {
        0..10 => format!("{:.2}s", seconds.max(0.0)),
        10..60 => format!("{seconds:.1}s"),
        60..3600 => format!("{}m{:02}s", whole / 60, whole % 60),
        _ if whole.is_multiple_of(3600) => format!("{}h", whole / 3600),
        _ => format!("{}h{:02}m{:02}s", whole / 3600, whole / 60 % 60, whole % 60),
    }
}

/// At most `limit` bytes of `text`, and how much more there is.
pub fn shortened(mut text: String, limit: usize) -> String {
    let kept = text.floor_char_boundary(limit);
    if kept < text.len() {
        let rest = text.len() - kept;
        text.truncate(kept);
        text += &format!("… ({})", count(rest, "more byte"));
    }
    text
}

/// Who reported a finding.
pub fn source(source: &FindingSource) -> String {
    match source {
        FindingSource::Judge { .. } => "the judge".into(),
        FindingSource::Detector { name } => format!("detector {name}"),
        FindingSource::Person => "a person".into(),
    }
}

/// How much of a task was run.
pub fn scope(mode: Mode, stage: Option<&str>) -> String {
    match (mode, stage) {
        (_, Some(stage)) => format!("stage {stage}"),
        (Mode::EndToEnd, None) => "end to end".into(),
        (Mode::Stagewise, None) => "stagewise".into(),
    }
}
