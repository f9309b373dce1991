//! The parts of a call's first turn: frozen words, the answer's format, and the fenced submission.

use std::collections::BTreeSet;
use std::fmt::Write as _;

use scoreproof_ledger::event::Enforcement;
use scoreproof_ledger::task::{ClaimOutcome, Column, PdfHandling, Role, Worksheet};
use scoreproof_ledger::{BlobId, Result};

use super::answer::Question;
use super::ordered::json;
use super::prominence::{Prominence, is_quotable};
use super::schema::answer_schema;
use super::tools::{LIST_FILES, file_line, numbered};
use crate::frozen::{CLAIM_LOG, File, Frozen, quoted};
use crate::{Rules, object, v1};

/// Under what every provider takes in one request, with base64's overhead.
const MAX_ATTACHED_BYTES: u64 = 20_000_000;
const MAX_ATTACHED_PAGES: u32 = 100;
const MAX_ATTACHMENTS: usize = 16;
/// A quoted file also costs its fences and its name.
const BYTES_PER_FILE: u64 = 200;
/// Past this, a file waits its turn in proportion to its size.
const USUAL_FILE_BYTES: u64 = 16_000;
const NAMED_LITTER_FOLDERS: usize = 5;

type Files<'a> = Vec<(&'a str, &'a File)>;

/// What a call shows of the frozen record. It is chosen by names and sizes, never by content,
/// so that the choice can be checked when some of the content is withheld.
pub(super) struct Selection<'a> {
    frozen: &'a Frozen<'a>,
    listing: String,
    missing: Vec<&'a str>,
    /// With the bytes allowed for each.
    quoted: Vec<(&'a str, &'a File, u64)>,
    pub attached: Vec<(&'a str, BlobId)>,
}

/// The places where a call's items expect their evidence.
pub(super) fn expected(question: Question<'_>) -> Vec<&str> {
    let mut seen = BTreeSet::new();
    let artifacts =
        question.items().flat_map(|(item, _)| &item.artifacts).chain(question.call.only.iter().flatten());
    artifacts.map(String::as_str).filter(|path| seen.insert(*path)).collect()
}

impl<'a> Selection<'a> {
    pub fn new(frozen: &'a Frozen<'a>, question: Question<'a>, pdf: PdfHandling) -> Self {
        let Question { task, call, .. } = question;
        let visible_within =
            |root: &'a str| frozen.within(root).filter(|(path, _)| frozen.is_visible(call, path));
        let expected = expected(question);
        let missing = expected
            .iter()
            .copied()
            .filter(|root| frozen.is_visible(call, root) && frozen.within(root).next().is_none());
        let visible: Vec<_> = visible_within("").collect();

        // Files that are named exactly may be quoted in part. The rest are quoted whole or only listed.
        let named: Vec<&str> = expected.iter().copied().chain([CLAIM_LOG]).collect();
        let exact = named.iter().filter_map(|root| visible_within(root).find(|(path, _)| path == root));
        let outputs =
            task.stages.iter().rev().map(|stage| stage.outputs.iter().map(|it| &*it.path).collect());
        let folders = [expected.clone(), vec!["inputs/upstream"]].into_iter().chain(outputs);
        let mut folders: Vec<Files> =
            folders.map(|roots| roots.into_iter().flat_map(visible_within).collect()).collect();
        let listing = match question.rules {
            Rules::V1 => v1::listing(visible),
            Rules::V2 => {
                let prominence = Prominence::among(visible.iter().map(|(path, _)| *path));
                folders.iter_mut().for_each(|files| order_for_quoting(files, &prominence));
                overview(visible, &prominence)
            }
        };
        let mut selection =
            Self { frozen, listing, missing: missing.collect(), quoted: Vec::new(), attached: Vec::new() };
        let mut exact: Vec<_> = exact.collect();
        exact.sort_by_key(|(_, file)| file.size);

        let mut room = question.settings.inline_bytes;
        let mut seen = BTreeSet::new();
        for (index, (path, file)) in exact.iter().copied().chain(folders.concat()).enumerate() {
            if !seen.insert(path) || pdf == PdfHandling::Native && selection.attach(path, file) {
                continue;
            }
            let size = file.size.saturating_add(BYTES_PER_FILE);
            // Smallest first, each with an equal share of what is left, so one huge file starves no other.
            let allowed = match exact.len().saturating_sub(index) as u64 {
                0 if size > room => continue,
                0 => size,
                sharing if file.extracted.is_some() => room / sharing,
                sharing => size.min(room / sharing),
            };
            room -= allowed;
            selection.quoted.push((path, file, allowed));
        }
        selection
    }

    /// A file that a provider would refuse is sent as text instead, or no resend could ever succeed.
    fn attach(&mut self, path: &'a str, file: &File) -> bool {
        let pages = |file: &File| {
            file.extracted.as_ref().filter(|pdf| pdf.text.is_some()).map(|pdf| u64::from(pdf.pages))
        };
        let (Some(blob), Some(1..)) = (file.blob(), pages(file)) else { return false };
        let files = || self.attached.iter().filter_map(|(path, _)| self.frozen.file(path)).chain([file]);
        let fits = self.attached.len() < MAX_ATTACHMENTS
            && files().fold(0, |sum: u64, file| sum.saturating_add(file.size)) <= MAX_ATTACHED_BYTES
            && files().filter_map(pages).sum::<u64>() <= MAX_ATTACHED_PAGES.into();
        self.attached.extend(fits.then_some((path, blob)));
        fits
    }

    pub(crate) fn quotes_evaluator_only(&self) -> bool {
        self.quoted.iter().any(|(_, file, _)| self.frozen.is_evaluator_only(file))
    }

    /// The list of files, and the quoted ones that any reader of the bundle may see.
    pub fn submission(&self) -> Result<String> {
        let mut text = self.fenced("the files that you can see", &self.listing);
        for path in &self.missing {
            let _ = writeln!(text, "The expected artifact {} was not handed in.", quoted(path));
        }
        for (path, _) in &self.attached {
            let _ = writeln!(
                text,
                "{} is attached, and is untrusted too. Cite it as a whole file.",
                quoted(path)
            );
        }
        Ok(text + &self.quotes(false)?)
    }

    /// The quoted files that are, or are not, evaluator-only.
    pub fn quotes(&self, evaluator_only: bool) -> Result<String> {
        let chosen =
            self.quoted.iter().filter(|(_, file, _)| self.frozen.is_evaluator_only(file) == evaluator_only);
        chosen
            .map(|(path, file, allowed)| {
                let kind = if file.extracted.is_some() { "text extracted from" } else { "file" };
                let body = match self.frozen.text(file)? {
                    // Line numbers are not charged to a file that fits whole.
                    Ok(text) if text.len() as u64 <= *allowed => numbered(&text, 1, 0, 0, usize::MAX / 2),
                    Ok(text) => numbered(&text, 1, 0, 0, *allowed as usize),
                    Err(reason) => format!("[not quoted: it is {reason}]\n"),
                };
                Ok(self.fenced(&format!("{kind} {}", quoted(path)), &body))
            })
            .collect()
    }

    /// The run's seal covers every frozen byte, so no file can hold the fence that is made from it.
    fn fenced(&self, title: &str, body: &str) -> String {
        let fence = self.frozen.run.citation().map(|citation| citation.seal.short()).unwrap_or_default();
        format!("\n===== BEGIN UNTRUSTED {fence}: {title}\n{body}===== END UNTRUSTED {fence}\n")
    }
}

fn order_for_quoting(files: &mut Files, prominence: &Prominence) {
    files.retain(|(path, _)| prominence.crowd(path).is_some() && is_quotable(path));
    files.sort_by_cached_key(|(path, file)| {
        prominence.crowd(path).map(|crowd| crowd.saturating_mul(file.size.max(USUAL_FILE_BYTES)))
    });
}

/// The most prominent files by name, and how much is left for the `list` tool.
fn overview(mut files: Files, prominence: &Prominence) -> String {
    files.retain(|(path, _)| prominence.crowd(path).is_some());
    files.sort_by_cached_key(|(path, _)| prominence.crowd(path));
    let more = files.len().saturating_sub(LIST_FILES);
    files.truncate(LIST_FILES);
    files.sort_by_key(|(path, _)| *path);
    let mut text: String = files.iter().map(file_line).collect();
    if more > 0 {
        let _ = writeln!(text, "[{more} more files, of the most crowded folders, are not listed]");
    }
    let litter =
        Vec::from_iter(prominence.passed_over.iter().take(NAMED_LITTER_FOLDERS).map(|path| quoted(path)));
    if !litter.is_empty() {
        let _ =
            writeln!(text, "[history, caches and packages are not listed, such as {}]", litter.join(", "));
    }
    text
}

/// What the rules ask of this call, beyond its rubric.
pub(super) fn format(question: Question) -> String {
    let mut text = String::new();
    if question.claims(Role::Completion).next().is_some() {
        let _ = writeln!(
            text,
            "For each required claim, give the system's own names for it, its attempts on it in order, and a verdict. \
             An attempt's location is its attempt-completed line in {CLAIM_LOG}; if it was not logged there, cite \
             the system's own records. Mark an attempt sufficient if its evidence satisfies the claim's criterion. \
             A claim is met only if admissible evidence satisfies its criterion. Its completion item gets the top \
             rating exactly when it is met."
        );
    }
    let depends = |id| question.task.claim(id).is_some_and(|claim| !claim.depends_on.is_empty());
    if question.rules > Rules::V1 && question.claims(Role::Completion).any(depends) {
        text +=
            "Judge each claim by its own criterion: it can be met when a claim that it depends on is not.\n";
    }
    if let Some(gates) = &question.task.gates {
        let _ = writeln!(text, "A finding may use only these gates: {}.", json(gates));
    }
    let analysed: Vec<_> = question.claims(Role::Analysis).filter_map(|id| question.task.claim(id)).collect();
    if !analysed.is_empty() && question.asks_outcomes() {
        text += "For each required claim, give the outcome of the system's results. The analysis of a failed or \
                 mixed claim cannot get the top rating.\n";
    } else {
        for claim in analysed.iter().filter(|claim| claim.reference_outcome != ClaimOutcome::Supported) {
            let _ = writeln!(
                text,
                "In the reference results, claim {} failed or is mixed, so its analysis cannot get the top rating.",
                claim.id
            );
        }
    }
    if !question.call.worksheets.is_empty() {
        text +=
            "Fill in every worksheet first, and let it inform your ratings. Vetoes are applied afterwards.\n";
    }
    if !question.may_gate_claims() {
        text += "In a finding, leave `claims` empty.\n";
    }
    if question.rules > Rules::V1 {
        text += &lists(question);
    }
    let schema = answer_schema(question, Enforcement::Full).unwrap_or_default();
    text + "The answer's JSON Schema:\n" + schema.get() + "\n"
}

/// What a schema of lists cannot say.
fn lists(question: Question) -> String {
    let mut text =
        "In each list whose elements have an `id`, give every id of the schema exactly once.\n".to_owned();
    if !question.call.worksheets.is_empty() {
        let column = |column: &Column| object! { "id": &column.id, "choices": &column.choices };
        let sheet = |sheet: &Worksheet| {
            let columns: Vec<_> = sheet.columns.iter().map(column).collect();
            object! { "id": &sheet.id, "single": sheet.single, "columns": columns }
        };
        let _ = writeln!(
            text,
            "A worksheet has one row if it is `single`, and else one or more. A row has one cell for each column. \
             Where a column has choices, a cell's value is exactly one of them.\nThe worksheets:\n{}",
            json(question.call.worksheets.iter().map(sheet).collect::<Vec<_>>())
        );
    }
    text
}
