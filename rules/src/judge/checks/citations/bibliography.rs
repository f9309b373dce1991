//! Splits a bibliography into entries. Its content says whether it is JSON, BibTeX or a list.

use serde_json::Value;

/// How the names start of the lists and objects that describe one work.
const NO_WORKS: [&str; 10] =
    ["author", "categor", "editor", "external", "field", "journal", "keyword", "tag", "topic", "venue"];

pub(super) struct Entry {
    /// 0 where the format has no lines to speak of.
    pub line: u64,
    /// A title, or a whole citation.
    pub text: String,
}

/// Each paragraph is one entry, or else a run of plain lines, which may or may not belong together.
pub(super) fn paragraphs(text: &str) -> Vec<Vec<Entry>> {
    let text = text.trim_start_matches('\u{feff}');
    let alone = |entries: Vec<Entry>| entries.into_iter().map(|entry| vec![entry]).collect();
    json(text).or_else(|| bibtex(text)).map_or_else(|| list(text), alone)
}

/// One document or one a line, bare or in a Markdown code fence.
fn json(text: &str) -> Option<Vec<Entry>> {
    let text = text.trim_ascii();
    let fenced = text.strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
    let text = Some(fenced.unwrap_or(text).trim_ascii()).filter(|text| text.starts_with(['[', '{']))?;
    let mut titles = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter() {
        gather(&value.ok()?, &mut titles);
    }
    Some(titles.into_iter().map(|text| Entry { line: 0, text }).collect())
}

fn gather(value: &Value, titles: &mut Vec<String>) {
    match value {
        Value::String(text) => titles.push(text.clone()),
        Value::Array(values) => values.iter().for_each(|value| gather(value, titles)),
        Value::Object(fields) => {
            let field = |name| fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            let title = ["title", "citation"].into_iter().find_map(field);
            // A document or a group with a title of its own may still hold a list.
            let holds_works = |key: &str, value: &Value| {
                let is_list = value.is_array() || value.is_object();
                is_list && !NO_WORKS.iter().any(|start| key.to_ascii_lowercase().starts_with(start))
            };
            for (key, value) in fields {
                if title.is_none_or(|(title, _)| key == title || holds_works(key, value)) {
                    gather(value, titles);
                }
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// The `title` of each `@type{...}`. `None` if there is no such title.
fn bibtex(text: &str) -> Option<Vec<Entry>> {
    let lower = text.to_ascii_lowercase();
    let opens_entry = |rest: &str| {
        let after = rest.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
        after.len() < rest.len() && after.trim_ascii_start().starts_with(['{', '('])
    };
    let mut starts: Vec<usize> =
        lower.match_indices('@').map(|(at, _)| at).filter(|at| opens_entry(&lower[at + 1..])).collect();
    starts.push(text.len());
    let (mut entries, mut line, mut counted) = (Vec::new(), 1, 0);
    for (start, end) in starts.iter().copied().zip(starts.iter().copied().skip(1)) {
        let title = lower[start..end].match_indices("title").find_map(|(at, name)| {
            let is_field = !lower[..start + at].ends_with(|letter: char| letter.is_ascii_alphanumeric());
            let value = text[start + at + name.len()..end].trim_ascii_start().strip_prefix('=');
            value.filter(|_| is_field).map(|value| delimited(value.trim_ascii_start()))
        });
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..start]).count() as u64;
        counted = start;
        entries.extend(title.map(|title| Entry { line, text: title.replace(['\n', '\r', '\t'], " ") }));
    }
    Some(entries).filter(|entries| !entries.is_empty())
}

/// The inside of the `{...}` or `"..."` that `value` starts with.
fn delimited(value: &str) -> &str {
    let quoted = value.starts_with('"');
    let inside = value.strip_prefix(['{', '"']).unwrap_or(value);
    let (mut depth, mut escaped) = (0_usize, false);
    for (at, byte) in inside.bytes().enumerate() {
        match byte {
            _ if escaped => {}
            b'{' => depth += 1,
            b'}' if depth > 0 => depth -= 1,
            b'}' => return &inside[..at],
            b'"' if quoted && depth == 0 => return &inside[..at],
            _ => {}
        }
        escaped = byte == b'\\' && !escaped;
    }
    inside
}

/// A line with a list marker starts an entry, and the lines under it continue that entry.
fn list(text: &str) -> Vec<Vec<Entry>> {
    let mut paragraphs: Vec<Vec<Entry>> = Vec::new();
    let (mut in_item, mut in_lines) = (false, false);
    for (line, text) in crate::frozen::lines(text) {
        let text = text.trim_ascii();
        let entry = Entry { line, text: text.into() };
        let marked = has_marker(text);
        match paragraphs.last_mut() {
            _ if text.is_empty() => (in_item, in_lines) = (false, false),
            Some(item) if in_item && !marked => item[0].text.extend(["\n", text]),
            Some(lines) if in_lines && !marked => lines.push(entry),
            _ => {
                paragraphs.push(vec![entry]);
                // A heading or a table's row has no second line.
                (in_item, in_lines) = (marked && !text.starts_with(['#', '|']), !marked);
            }
        }
    }
    paragraphs
}

pub(crate) fn has_marker(line: &str) -> bool {
    let unnumbered = line.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let after = match unnumbered.len() < line.len() {
        true => unnumbered.strip_prefix(['.', ')']),
        false => line.strip_prefix(['-', '*', '+', '•']),
    };
    // `[12]` and `[Lee24]` are labels, and `[CLS]` starts a title.
    let label = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    after.is_some_and(|after| after.starts_with([' ', '\t']))
        || label.is_some_and(|(label, _)| label.bytes().any(|byte| byte.is_ascii_digit()))
        || line.starts_with(['#', '|'])
        || line.starts_with("\\bibitem")
}
