//! Rows of cells from LaTeX's `tabular` and its relatives. Macros are dropped, never expanded.

use std::sync::LazyLock;

use regex::Regex;

use super::cell::{is_numeric, plain};
use super::{Line, MAX_CELLS};

const MAX_SPAN: usize = 256;

static ENVIRONMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\(begin|end)\s*\{(tabular[*xy]?|longtable|tblr|NiceTabular)\}")
        .expect("the pattern is valid")
});

/// Every outermost table, until they pass the limit on cells. One inside a cell is only a way to break its line.
pub(super) fn tables(text: &str) -> Vec<Vec<Line>> {
    let text = without_comments(text);
    let (mut tables, mut depth, mut start, mut line) = (Vec::new(), 0usize, 0, 1);
    let mut cells = 0;
    for found in ENVIRONMENT.captures_iter(&text) {
        let mark = found.get_match();
        if &found[1] == "begin" {
            if depth == 0 {
                line += text[start..mark.start()].matches('\n').count();
                start = mark.start();
            }
            depth += 1;
        } else if depth > 0 {
            depth -= 1;
            if depth == 0 {
                tables.push(Scanner { rest: &text[start..mark.start()], line }.rows(&mut cells));
            }
        }
    }
    tables
}

fn without_comments(text: &str) -> String {
    let code = |line: &str| {
        let mut escaped = false;
        let comment = line.find(|character| {
            let starts = character == '%' && !escaped;
            escaped = character == '\\' && !escaped;
            starts
        });
        line[..comment.unwrap_or(line.len())].to_owned() + "\n"
    };
    text.lines().map(code).collect()
}

struct Scanner<'a> {
    rest: &'a str,
    line: usize,
}

/// The row being read.
#[derive(Default)]
struct Draft {
    cells: Vec<String>,
    text: String,
    /// The further columns that the current cell covers.
    spanned: usize,
}

impl Draft {
    fn end_cell(&mut self) {
        let text = plain(&std::mem::take(&mut self.text).replace("--", "–"));
        let spanned = std::mem::take(&mut self.spanned);
        // A number across several columns belongs to none of them.
        self.cells.push(if spanned > 0 && is_numeric(&text) { String::new() } else { text });
        self.cells.extend(std::iter::repeat_n(String::new(), spanned));
    }
}

impl<'a> Scanner<'a> {
    fn rows(mut self, cells: &mut usize) -> Vec<Line> {
        let (mut rows, mut draft) = (Vec::new(), Draft::default());
        let (mut braces, mut environments, mut line) = (0usize, 0usize, self.line);
        while let Some(character) = self.next().filter(|_| *cells + draft.cells.len() <= MAX_CELLS) {
            let outermost = braces == 0 && environments <= 1;
            match character {
                '{' => braces += 1,
                '}' => braces = braces.saturating_sub(1),
                '&' if outermost => {
                    line = self.line;
                    draft.end_cell();
                }
                '\\' => match self.command() {
                    "\\" | "tabularnewline" if outermost => {
                        self.argument('[', ']');
                        draft.end_cell();
                        *cells += draft.cells.len();
                        rows.push(Line { number: line, cells: std::mem::take(&mut draft.cells) });
                    }
                    "begin" => {
                        environments += 1;
                        let sized =
                            matches!(self.argument('{', '}'), Some("tabular*" | "tabularx" | "tabulary"));
                        self.skip_arguments(1 + usize::from(sized));
                    }
                    "end" => {
                        environments = environments.saturating_sub(1);
                        self.skip_arguments(1);
                    }
                    "multicolumn" => {
                        let span =
                            self.argument('{', '}').and_then(|span| span.trim().parse().ok()).unwrap_or(1);
                        draft.spanned = usize::clamp(span, 1, MAX_SPAN) - 1;
                        self.skip_arguments(1);
                    }
                    command => draft.text += self.expand(command),
                },
                // A superscript is a footnote mark.
                '^' => {
                    self.argument('{', '}');
                }
                '$' | '_' => {}
                '~' => draft.text.push(' '),
                _ => draft.text.push(character),
            }
        }
        draft.end_cell();
        *cells += draft.cells.len();
        rows.push(Line { number: line, cells: draft.cells });
        rows
    }

    /// What a command prints by itself. Arguments that are not text are skipped.
    fn expand(&mut self, command: &'a str) -> &'a str {
        let skipped = match command {
            "%" | "&" | "_" | "#" => return command,
            "pm" | "textpm" => return "±",
            "textendash" | "textemdash" => return "–",
            "textbackslash" => return "\\",
            "\\" | " " | "," | ";" | "quad" | "newline" => return " ",
            "specialrule" => 3,
            "multirow" | "rule" | "resizebox" | "setlength" | "fontsize" => 2,
            "cline" | "cmidrule" | "cdashline" | "hhline" | "noalign" | "rowcolor" | "cellcolor"
            | "color" | "textcolor" | "colorbox" | "arrayrulecolor" | "cite" | "citep" | "citet"
            | "label" | "caption" | "footnote" | "tnote" | "textsuperscript" | "phantom" | "hphantom"
            | "hspace" | "vspace" | "rotatebox" | "raisebox" | "parbox" | "href" | "Xhline" | "SetCell"
            | "includegraphics" => 1,
            "toprule" | "midrule" | "bottomrule" | "addlinespace" | "makecell" | "shortstack"
            | "footnotemark" => 0,
            _ => return "",
        };
        if command == "cmidrule" {
            self.argument('[', ']');
            self.argument('(', ')');
        }
        self.skip_arguments(skipped);
        ""
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.advance(character.len_utf8());
        Some(character)
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.line += taken.matches('\n').count();
        self.rest = rest;
        taken
    }

    fn command(&mut self) -> &'a str {
        let letters = self.rest.bytes().take_while(u8::is_ascii_alphabetic).count();
        self.advance(letters.max(self.rest.chars().next().map_or(0, char::len_utf8)))
    }

    /// Skips `count` arguments in braces, and the optional ones among them.
    fn skip_arguments(&mut self, count: usize) {
        self.argument('[', ']');
        for _ in 0..count {
            self.argument('[', ']');
            if self.argument('{', '}').is_none() && self.rest.starts_with('*') {
                self.advance(1);
            }
        }
    }

    /// Takes a bracketed argument if one comes next. An unclosed one takes all that is left.
    fn argument(&mut self, open: char, close: char) -> Option<&'a str> {
        let start = self.rest.len() - self.rest.trim_start_matches(' ').strip_prefix(open)?.len();
        let mut depth = 1;
        let length = self.rest[start..].find(|character| {
            depth += i32::from(character == open) - i32::from(character == close);
            depth == 0
        });
        let taken = self.advance(length.map_or(self.rest.len(), |length| start + length + 1));
        taken.get(start..start + length?)
    }
}
