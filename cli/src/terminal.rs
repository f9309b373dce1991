//! Everything that reaches the terminal goes through here, so that recorded text stays text.

use std::io::{self, IsTerminal as _, Write as _};

use clap::builder::styling::AnsiColor;

use crate::failure::{Failure, Result};

/// Characters that move the cursor, start an escape sequence or reorder a line.
fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, keep: &[char], spell: impl Fn(char) -> String) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_active(character) && !keep.contains(&character) {
            escaped += &spell(character);
        } else {
            escaped.push(character);
        }
    }
    escaped
}

fn inert(text: &str) -> String {
    escape(text, &['\n', '\t'], |character| character.escape_default().collect())
}

/// For text from a record that must not start a line of its own.
pub fn one_line(text: &str) -> String {
    escape(text, &[], |character| character.escape_default().collect())
}

/// Prints whole lines on stdout.
pub fn print(text: &str) -> Result<()> {
    let ending = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let is_wanted = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let is_coloured = !is_wanted("NO_COLOR") && (io::stdout().is_terminal() || is_wanted("CLICOLOR_FORCE"));
    let text = inert(text) + ending;
    write(if is_coloured { text.split_inclusive('\n').map(coloured).collect() } else { text }.as_bytes())
}

/// A line that starts with a verdict has that word in its colour.
fn coloured(line: &str) -> String {
    let (word, rest) = line.split_at(line.find(':').unwrap_or(0));
    let colour = match word {
        "verified" | "match" => AnsiColor::Green,
        "failed" | "mismatch" => AnsiColor::Red,
        "untrusted" | "incomplete" | "unsupported" => AnsiColor::Yellow,
        _ => return line.into(),
    };
    format!("{0}{word}{0:#}{rest}", colour.on_default().bold())
}

/// The same JSON value, with active characters in its strings written as escapes.
pub fn inert_json(json: &str) -> String {
    escape(&json.replace('\r', " "), &['\n', '\t'], |character| format!("\\u{:04x}", u32::from(character)))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).map_err(Failure::new)?;
    write((inert_json(&json) + "\n").as_bytes())
}

/// Writes bytes as they are. A reader that has gone away, such as `head`, is no error.
pub fn write(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("stdout: {error}")))
        }
        _ => Ok(()),
    }
}

/// A message or progress, on stderr.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", inert(text));
}

/// Lines up rows under an optional header. The columns listed in `numeric` are right-aligned.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>, numeric: &[usize]) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING);
    if !header.is_empty() {
        table.set_header(header.iter().map(|title| one_line(title)));
    }
    table.add_rows(rows.into_iter().map(|row| row.iter().map(|cell| one_line(cell)).collect::<Vec<_>>()));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if numeric.contains(&index) {
            column.set_cell_alignment(comfy_table::CellAlignment::Right);
        }
    }
    table.trim_fmt() + "\n"
}

/// Pairs of a label and a fact, lined up.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let rows = facts.into_iter().map(|(label, fact)| vec![label.into(), fact]);
    table(&[], rows, &[])
}
