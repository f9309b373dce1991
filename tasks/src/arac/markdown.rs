//! The data set's Markdown files: labels are bold, headings or plain, from one file to the next.

use std::sync::LazyLock;

use regex::Regex;

use super::skills::Principle;

macro_rules! patterns {
    ($($name:ident = $pattern:literal;)*) => {
        $(static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("a valid pattern"));)*
    };
}

patterns! {
    TOPIC = r"(?i)\A[#*_\s]*(given )?topic[*_ ]*([:：]|\n)[*_]*";
    INSPIRATION = r"(?im)(^[#*_ \t]*(given )?|[*_]*given )inspirations?[*_ ]*([:：]|$)[*_]*";
    PRINCIPLE = r"(?i)^[#*_ \t]*(evaluation |core )?(principle|原则)( name| ?#?[0-9]+| [ivx]+| one| two| three| four| five)?[*_ ]*([:：.)–—]|- |$)";
    DEFINITION = r"(?i)^[-#*_ \t]*definition[*_ ]*([:：]|$)[*_]*";
    CRITERIA = r"(?i)^[-#*_ \t]*(core |key )?(evaluation |review )?(criteria|checkpoints)[*_ ]*([:：]|$)[*_]*";
    MARKER = r"^\s*([-*+•]|[0-9]+[.)])\s+";
    RULE = r"^\s*(-{3,}|\*{3,}|_{3,})\s*$";
    CAPTION = r"^[*_]*(Table|TABLE|Tab\.) ?[A-Z]?[0-9IVX]+[*_]*( ?[:.|]|$| [A-Z])";
    PART_CAPTION = r"^\([a-h]\) .{0,200}$";
    ABSTRACT = r"(?is)(\A|\n)[#*_ ]*abstract[*_ ]*[:.—\n][*_\s]*(.*?)(\n#|\z)";
    MARKUP = r"</?sub>|\\math[a-z]+";
    BIBLIOGRAPHY = r"(?i)^#+[ 0-9.]*(references?|bibliography)\s*$";
}

fn present(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// The topic, and the inspiration.
pub(super) fn topic(text: &str) -> Result<(Option<String>, Option<String>), String> {
    let (topic, inspiration) =
        INSPIRATION.find(text).map_or((text, ""), |label| (&text[..label.start()], &text[label.end()..]));
    Ok((present(&TOPIC.replace(topic, "")), present(inspiration)))
}

pub(super) fn principles(text: &str) -> Result<Vec<Principle>, String> {
    let lines: Vec<&str> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let places = |pattern: &'static Regex| (0..lines.len()).filter(|index| pattern.is_match(lines[*index]));
    let labelled: Vec<usize> = places(&PRINCIPLE).collect();
    // Where titles bear no label, each stands above its definition.
    let defined: Vec<usize> = places(&DEFINITION).filter_map(|index| index.checked_sub(1)).collect();
    let starts = if labelled.len() >= defined.len() { labelled } else { defined };
    let ends = starts.iter().copied().skip(1).chain([lines.len()]);
    let principles: Vec<_> =
        starts.iter().zip(ends).filter_map(|(start, end)| principle(&lines[*start..end])).collect();
    Some(principles)
        .filter(|found| !found.is_empty())
        .ok_or("has no heading such as `Principle 1: TITLE`".into())
}

fn principle(lines: &[&str]) -> Option<Principle> {
    let plain = |text: &str| text.replace("**", "").trim().to_owned();
    let heading = |line: &str| {
        plain(&MARKER.replace(PRINCIPLE.replace(line, "").trim_matches(['#', '*', '_', ' ']), ""))
    };
    let (title, body) = match (heading(lines[0]), &lines[1..]) {
        (title, [next, body @ ..]) if title.is_empty() && !DEFINITION.is_match(next) => (heading(next), body),
        whole => whole,
    };
    let (mut definition, mut criteria, mut in_criteria) = (Vec::new(), Vec::<String>::new(), false);
    for line in body {
        in_criteria |= CRITERIA.is_match(line);
        let unlabelled = CRITERIA.replace(&DEFINITION.replace(line, ""), "").into_owned();
        let text = plain(&MARKER.replace(&unlabelled, ""));
        match criteria.last_mut() {
            // What follows the rule under a principle is the file's closing words.
            _ if RULE.is_match(line) && in_criteria => break,
            _ if RULE.is_match(line) || text.is_empty() => {}
            _ if !in_criteria => definition.push(text),
            Some(last) if !MARKER.is_match(line) && line.starts_with([' ', '\t']) => {
                *last += &format!(" {text}")
            }
            _ => criteria.push(text),
        }
    }
    let principle = Principle { title, definition: definition.join("\n"), criteria };
    (!principle.definition.is_empty() || !principle.criteria.is_empty()).then_some(principle)
}

/// The first long paragraph under the heading, since captions and footnotes may stand there too.
pub(super) fn summary(paper: &str) -> Option<String> {
    /// A caption or a footnote is shorter.
    const LEAST_BYTES: usize = 500;
    let paper = MARKUP.replace_all(paper, "");
    let section = ABSTRACT.captures(&paper)?.get(2)?.as_str();
    let first = section.split("\n\n").find(|paragraph| paragraph.len() >= LEAST_BYTES);
    present(&first.unwrap_or(section).split_whitespace().collect::<Vec<_>>().join(" "))
}

/// The paper's tables with their captions, in its order, and none of its prose.
pub(super) fn tables(paper: &str) -> Option<String> {
    let lines: Vec<&str> = paper.lines().map(str::trim).collect();
    let (mut blocks, mut has_table, mut index) = (Vec::new(), false, 0);
    let is_row = |line: &&&str| line.starts_with('|') && line.ends_with('|');
    while let Some(line) = lines.get(index) {
        let rest = &lines[index..];
        let rows = rest.iter().take_while(is_row).count();
        let html = line.find("<table").map(|start| {
            // One that is never closed ends with its paragraph.
            let end = rest.iter().position(|line| line.contains("</table>") || line.is_empty());
            (start, end.map_or(rest.len(), |end| end + 1))
        });
        let length = html.map_or(rows, |(_, length)| length).max(1);
        let block = rest[..length].join("\n");
        // Figures have lettered parts too, whose captions often state the paper's conclusions.
        let labels_table = PART_CAPTION.is_match(line) && {
            let before = lines[..index].iter().rfind(|line| !line.is_empty()).unwrap_or(&"");
            let after = rest[1..].iter().find(|line| !line.is_empty()).unwrap_or(&"");
            let is_table =
                |line: &&str| line.contains("<table") || line.contains("</table>") || is_row(&line);
            !before.starts_with("![") && [line, before, after].into_iter().any(is_table)
        };
        let is_caption = labels_table || CAPTION.is_match(line);
        if let Some((start, _)) = html {
            let end = block
                .rfind("</table>")
                .filter(|end| *end > start)
                .map_or(block.len(), |end| end + "</table>".len());
            blocks.push(block[if is_caption { 0 } else { start }..end].to_owned());
        } else if rows > 1 || is_caption {
            blocks.push(block);
        }
        has_table |= html.is_some() || rows > 1;
        index += length;
    }
    has_table.then(|| blocks.join("\n\n"))
}

/// Citations are public text, so a submission that shares them with the paper has leaked nothing.
pub(super) fn without_bibliography(paper: &str) -> String {
    let mut in_bibliography = false;
    let kept = paper.lines().filter(|line| {
        in_bibliography = if line.starts_with('#') { BIBLIOGRAPHY.is_match(line) } else { in_bibliography };
        !in_bibliography && !line.starts_with("![")
    });
    kept.collect::<Vec<_>>().join("\n")
}
