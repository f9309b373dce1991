//! The judge's read-only tools. Each result is a pure function of the frozen record, and says what it cut.

use std::fmt::Write as _;

use aho_corasick::AhoCorasick;
use scoreproof_ledger::Result;
use serde::Deserialize;

use super::answer::Question;
use super::prominence::litter;
use super::schema::{record, typed};
use super::wire::{Tool, ToolCall};
use crate::Rules;
use crate::frozen::{self, File, Frozen, quoted};

pub(super) const LIST_FILES: usize = 200;
const READ_BYTES: usize = 32_000;
const SEARCH_MATCHES: usize = 100;
const SNIPPET_BYTES: usize = 240;
const MAX_SEARCH_TEXT_BYTES: usize = 1000;

pub(super) fn definitions() -> Vec<Tool> {
    let (text, integer) = (|| typed("string"), || typed("integer"));
    vec![
        Tool {
            name: "list",
            description: "Lists the files under a folder, with their sizes. An empty path lists all. \
                          `skip` passes over that many files.",
            parameters: record(vec![("path", text()), ("skip", integer())]),
        },
        Tool {
            name: "read",
            description: "Reads a range of lines of a file. Lines count from 1, and a `last_line` of 0 reads on \
                          to the end. `skip_bytes` passes over the start of a very long first line.",
            parameters: record(vec![
                ("path", text()),
                ("first_line", integer()),
                ("last_line", integer()),
                ("skip_bytes", integer()),
            ]),
        },
        Tool {
            name: "search",
            description: "Finds the lines that hold a text, whatever its ASCII case, in a file or under a folder. \
                          An empty path searches everything but `inputs`.",
            parameters: record(vec![("text", text()), ("path", text())]),
        },
    ]
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    path: String,
    text: String,
    skip: usize,
    first_line: u64,
    last_line: u64,
    skip_bytes: usize,
}

/// Its name and arguments, with nothing in the judge's own words.
pub(super) fn without_prose(tool: &ToolCall) -> (String, String) {
    let name = ["list", "read", "search"].into_iter().find(|name| *name == tool.name).unwrap_or_default();
    let arguments = serde_json::from_str(&tool.arguments).ok().map(|arguments| {
        let Arguments { path, first_line, last_line, skip, skip_bytes, .. } = arguments;
        crate::object! { "path": path, "first_line": first_line, "last_line": last_line, "skip": skip, "skip_bytes": skip_bytes }
    });
    (name.into(), arguments.map(|arguments| arguments.get().into()).unwrap_or_default())
}

/// A tool call with its arguments read and its files chosen.
pub(super) struct Invocation<'a> {
    frozen: &'a Frozen<'a>,
    name: &'a str,
    arguments: Option<Arguments>,
    files: Vec<(&'a str, &'a File)>,
}

impl<'a> Invocation<'a> {
    pub fn new(frozen: &'a Frozen<'a>, question: Question, tool: &'a ToolCall) -> Self {
        let arguments: Option<Arguments> = serde_json::from_str(&tool.arguments).ok();
        let root = arguments.as_ref().map_or("", |arguments| arguments.path.as_str());
        let root = root.trim_start_matches("./").trim_matches('/');
        let root = if root == "." { "" } else { root };
        let wanted = |path: &str| match tool.name.as_str() {
            "read" => path == root,
            // Litter is looked through only where the path leads into it.
            _ if question.rules > Rules::V1 && litter(root).is_none() && litter(path).is_some() => false,
            "search" if root.is_empty() => !path.starts_with("inputs/"),
            _ => root.is_empty() || scoreproof_ledger::tree::is_within(path, root),
        };
        let files = frozen
            .files()
            .filter(|(path, _)| wanted(path) && frozen.is_visible(question.call, path))
            .collect();
        Self { frozen, name: &tool.name, arguments, files }
    }

    /// Known without reading anything, so that a verifier can check it when the text is withheld.
    pub(crate) fn is_evaluator_only(&self) -> bool {
        matches!(self.name, "read" | "search")
            && self.files.iter().any(|(_, file)| self.frozen.is_evaluator_only(file))
    }

    pub fn result(&self) -> Result<String> {
        let Some(arguments) = &self.arguments else {
            return Ok("error: the arguments do not follow the tool's schema\n".into());
        };
        Ok(match (self.name, self.files.first()) {
            ("list" | "read" | "search", None) => {
                format!("error: you can see no file at {}\n", quoted(&arguments.path))
            }
            ("list", _) => listing(&self.files, arguments.skip),
            ("read", Some((_, file))) => match self.frozen.text(file)? {
                Ok(text) => numbered(
                    &text,
                    arguments.first_line,
                    arguments.last_line,
                    arguments.skip_bytes,
                    READ_BYTES,
                ),
                Err(reason) => format!("error: the file is {reason}\n"),
            },
            ("search", _) => self.search(&arguments.text)?,
            _ => "error: the tools are list, read and search\n".into(),
        })
    }

    fn search(&self, needle: &str) -> Result<String> {
        let searchable = (1..=MAX_SEARCH_TEXT_BYTES).contains(&needle.len());
        let finder =
            searchable.then(|| AhoCorasick::builder().ascii_case_insensitive(true).build([needle]).ok());
        let Some(finder) = finder.flatten() else {
            return Ok(format!("error: the text must be 1 to {MAX_SEARCH_TEXT_BYTES} bytes\n"));
        };
        let (mut output, mut matches, mut unread) = (String::new(), 0, 0);
        for (path, file) in &self.files {
            let Ok(text) = self.frozen.text(file)? else {
                unread += 1;
                continue;
            };
            let candidates = finder.is_match(&text).then(|| frozen::lines(&text));
            for (number, line) in candidates.into_iter().flatten() {
                let Some(found) = finder.find(line) else { continue };
                if matches == SEARCH_MATCHES {
                    return Ok(output + "[stopped here: there are more matches; search a narrower path]\n");
                }
                matches += 1;
                let start = line.floor_char_boundary(found.start().saturating_sub(SNIPPET_BYTES / 3));
                let end = line.floor_char_boundary(start + SNIPPET_BYTES);
                let cut = |is_cut| if is_cut { "[...]" } else { "" };
                let (before, after) = (cut(start > 0), cut(end < line.len()));
                let _ = writeln!(output, "{}:{number}|{before}{}{after}", quoted(path), &line[start..end]);
            }
        }
        Ok(output + &format!("[{matches} matches; {unread} files are not text and were not searched]\n"))
    }
}

pub(super) fn file_line((path, file): &(&str, &File)) -> String {
    format!("{} {} bytes\n", quoted(path), file.size)
}

pub(crate) fn listing(files: &[(&str, &File)], skip: usize) -> String {
    let shown = files.iter().skip(skip).take(LIST_FILES);
    let mut output: String = shown.map(file_line).collect();
    let next = skip.saturating_add(LIST_FILES);
    let _ = match files.len().saturating_sub(next) {
        0 => writeln!(output, "[end of {} files]", files.len()),
        more => writeln!(output, "[{more} more files are not listed; they start at skip={next}]"),
    };
    output
}

/// Lines behind their numbers, so that a judge can cite them and none can pose as a fence.
pub(super) fn numbered(
    text: &str,
    first: u64,
    last: u64,
    mut skip_bytes: usize,
    limit_bytes: usize,
) -> String {
    let total = text.lines().count();
    let mut output = String::new();
    let from_first = frozen::lines(text).skip_while(|(number, _)| *number < first);
    for (number, line) in from_first.take_while(|(number, _)| last == 0 || *number <= last) {
        let start = line.floor_char_boundary(std::mem::take(&mut skip_bytes));
        let end = line.floor_char_boundary(start + limit_bytes.saturating_sub(output.len())).max(start);
        let full = output.len() >= limit_bytes;
        if !full {
            let _ = writeln!(output, "{number}|{}", &line[start..end]);
        }
        if full || end < line.len() {
            return output
                + &format!(
                    "[cut here, of {total} lines; the rest starts at first_line={number} skip_bytes={end}]\n"
                );
        }
    }
    output + &format!("[the file has {total} lines]\n")
}
