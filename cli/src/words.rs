//! Counts, sizes and lists, as commands print them.

pub use scoreproof_rules::words::{count, size};

use crate::terminal::one_line;

/// Longer lists are cut here; `--json` has them whole.
const MAX_LISTED: usize = 20;

/// A heading with one indented line for each item, or nothing if there are none.
pub fn section(heading: &str, items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let mut lines: String =
        items.by_ref().take(MAX_LISTED).map(|item| format!("  {}\n", one_line(&item))).collect();
    if let more @ 1.. = items.count() {
        lines += &format!("  and {more} more, which --json lists\n");
    }
    if lines.is_empty() { lines } else { format!("\n{heading}\n{lines}") }
}

/// As a shell takes it.
pub fn quoted(path: &std::path::Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).expect("a path holds no NUL").into()
}

/// A length of time, for people.
#[cfg(feature = "runner")]
pub fn spell(seconds: u64) -> String {
    format!("{:#}", jiff::SignedDuration::from_secs(seconds as i64))
}

/// Reads the name of a task or a system from an option.
pub fn name(text: &str) -> Result<String, String> {
    match text.trim() {
        name if (1..=200).contains(&name.len()) && !name.contains(char::is_control) => Ok(name.into()),
        _ => Err("a name is one line of at most 200 bytes".into()),
    }
}
