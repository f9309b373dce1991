//! The frozen record of a run, as judges, detectors and reviewers read it.
//!
//! It is what the workspace started with, what the agent handed in, and the operator's logs,
//! which are laid out here as files so that they can be read and cited like any other.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Cursor, Read as _};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use rayon::prelude::*;
use scoreproof_ledger::event::{Channel, GatewayEvent, Location, RunEvent, SourcesFound, TextExtracted};
use scoreproof_ledger::task::{Call, Wording, salt};
use scoreproof_ledger::tree::{Node, is_within};
use scoreproof_ledger::{At as _, BlobId, Evidence, Result, json};

use crate::{Rules, Run, first_event};

/// Line N holds the run's Nth report through the recorder.
pub const CLAIM_LOG: &str = "operator/claims.jsonl";
/// What the gateway served and dropped in the run's searches, a source a line.
pub const SOURCE_LOG: &str = "operator/sources.jsonl";
/// Larger files are listed, but neither read nor searched.
pub(crate) const MAX_READ_BYTES: u64 = 64 << 20;
/// A transcript is split into files of about this size, so that all of it can be read.
const TRANSCRIPT_FILE_BYTES: u64 = 16 << 20;

pub(crate) type Text<'a> = Box<dyn BufRead + Send + 'a>;

pub struct Frozen<'a> {
    pub evidence: &'a Evidence,
    pub run: &'a Run,
    files: BTreeMap<String, File>,
    evaluator_only: BTreeSet<BlobId>,
    wording: OnceLock<Arc<Wording>>,
    held: BTreeMap<BlobId, String>,
}

pub struct File {
    pub size: u64,
    pub origin: Origin,
    content: Content,
    /// Set for a PDF whose text an evaluation recorded.
    pub extracted: Option<TextExtracted>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Declared by the task.
    Given,
    /// In `submission` or `work` at the end.
    HandedIn,
    /// The runner's own, under `operator`.
    Logged,
}

enum Content {
    Blob(BlobId),
    Pieces(Vec<(Timestamp, BlobId)>),
    Rendered(Vec<u8>),
    Unreadable(String),
}

/// Where the copy of `path` that was captured with line `line` of the claim log stands.
pub(crate) fn captured_path(line: u64, path: &str) -> String {
    format!("operator/captured/{line}/{path}")
}

impl File {
    fn new(size: u64, origin: Origin, content: Content) -> Self {
        Self { size, origin, content, extracted: None }
    }

    fn of(node: Node, origin: Origin) -> Self {
        let (size, content) = match node {
            Node::File { size, blob, .. } => (size, Content::Blob(blob)),
            Node::Link { target } => (0, Content::Unreadable(format!("a link to {}", quoted(&target)))),
            Node::LeftOut { size, .. } => (size, Content::Unreadable("left out of the record".into())),
            Node::Special { .. } => (0, Content::Unreadable("not a regular file".into())),
        };
        Self::new(size, origin, content)
    }

    /// It was only hashed.
    pub fn is_left_out(&self) -> bool {
        self.size > 0 && matches!(self.content, Content::Unreadable(_))
    }

    pub fn blob(&self) -> Option<BlobId> {
        if let Content::Blob(blob) = self.content { Some(blob) } else { None }
    }
}

/// A path as JSON writes it, so that an odd name cannot pose as anything else.
pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

const SNIFFED_BYTES: usize = 8192;

fn is_binary(bytes: &[u8]) -> bool {
    bytes.starts_with(b"%PDF-") || bytes[..bytes.len().min(SNIFFED_BYTES)].contains(&0)
}

/// The lines of a text, without their endings.
pub fn lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    (1..).zip(text.lines())
}

impl<'a> Frozen<'a> {
    pub fn of(evidence: &'a Evidence, run: &'a Run) -> Result<Self> {
        let mut files = BTreeMap::new();
        let built = first_event!(run, WorkspaceBuilt);
        let trees = [
            (built.filter(|built| built.tree != built.declared).map(|built| built.tree), Origin::Logged),
            (built.map(|built| built.declared), Origin::Given),
            (run.frozen(), Origin::HandedIn),
        ];
        for (tree, origin) in trees {
            let Some(tree) = tree else { continue };
            files.extend(
                evidence.tree(tree)?.0.into_iter().map(|(path, node)| (path, File::of(node, origin))),
            );
        }
        add_claim_log(run, &mut files);
        add_source_log(run, &mut files);
        add_transcript(run, Channel::Stdout, "stdout", &mut files);
        add_transcript(run, Channel::Stderr, "stderr", &mut files);
        Ok(Self {
            evidence,
            run,
            files,
            evaluator_only: run.task.evaluator_only(),
            wording: OnceLock::new(),
            held: BTreeMap::new(),
        })
    }

    /// From here on, the PDF reads as its recorded text.
    pub fn add_extracted(&mut self, extracted: &TextExtracted) {
        if let Some(file) = self.files.get_mut(&extracted.path) {
            file.extracted.get_or_insert_with(|| extracted.clone());
        }
    }

    /// For a preview of a request, where the extracted text is in no ledger.
    pub fn hold_text(&mut self, text: String) {
        self.held.insert(BlobId::of(text.as_bytes()), text);
    }

    /// Fails with `MissingBlob` where the wording is withheld.
    pub fn wording(&self) -> Result<&Wording> {
        match self.wording.get() {
            Some(wording) => Ok(wording),
            None => {
                self.evidence.wording(&self.run.task).map(|wording| &**self.wording.get_or_init(|| wording))
            }
        }
    }

    /// Salts what quotes a private task's files, so that a guess at it cannot be confirmed by its withheld hash.
    pub(crate) fn salted(&self, rules: Rules, text: String) -> Result<String> {
        if rules == Rules::V1 || self.run.task.public {
            return Ok(text);
        }
        Ok(String::from_utf8_lossy(&salt::with_comment(&self.wording()?.salt, text.as_bytes())).into())
    }

    /// The blobs that make up [`SOURCE_LOG`], which may be too large to read as one file.
    pub(crate) fn source_lists(&self) -> impl Iterator<Item = BlobId> {
        source_lists(self.run).map(|(_, sources)| sources.list)
    }

    pub fn file(&self, path: &str) -> Option<&File> {
        self.files.get(path)
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &File)> {
        self.files.iter().map(|(path, file)| (path.as_str(), file))
    }

    /// The file at `root`, or the files under it; everything for an empty `root`.
    pub fn within<'s>(&'s self, root: &'s str) -> impl Iterator<Item = (&'s str, &'s File)> {
        let from_root = self.files.range(root.to_owned()..).map(|(path, file)| (path.as_str(), file));
        from_root
            .take_while(move |(path, _)| path.starts_with(root))
            .filter(move |(path, _)| root.is_empty() || is_within(path, root))
    }

    /// Whether whatever quotes `file` must be withheld with the task's evaluator-only text.
    pub(crate) fn is_evaluator_only(&self, file: &File) -> bool {
        file.blob().is_some_and(|blob| self.evaluator_only.contains(&blob))
    }

    /// Whether the judge of `call` may see `path`.
    pub fn is_visible(&self, call: &Call, path: &str) -> bool {
        if let Some(only) = &call.only {
            return only.iter().any(|root| is_within(path, root));
        }
        if is_within(path, "work") || is_within(path, "operator") {
            return call.logs;
        }
        self.stage_of(path).is_none_or(|stage| Some(stage) <= self.run.task.stage_index(&call.stage))
    }

    /// The first stage that hands in `path`, or else something in the same folder of `submission`.
    fn stage_of(&self, path: &str) -> Option<usize> {
        fn folder(path: &str) -> Option<&str> {
            Some(path.strip_prefix("submission/")?.split_once('/')?.0)
        }
        let first_stage = |owns: &dyn Fn(&str) -> bool| {
            self.run
                .task
                .stages
                .iter()
                .position(|stage| stage.outputs.iter().any(|output| owns(&output.path)))
        };
        first_stage(&|output| is_within(path, output))
            .or_else(|| folder(path).and_then(|own| first_stage(&|output| folder(output) == Some(own))))
    }

    /// The file's bytes, or why it has none that can be read.
    pub fn bytes(&self, file: &File) -> Result<Result<Vec<u8>, String>> {
        Ok(Ok(match &file.content {
            Content::Unreadable(reason) => return Ok(Err(reason.clone())),
            _ if file.size > MAX_READ_BYTES => return Ok(Err("larger than 64 MiB".into())),
            Content::Blob(blob) => self.evidence.blob(*blob)?,
            Content::Pieces(pieces) => {
                let read: Vec<_> =
                    pieces.par_iter().with_min_len(256).map(|(_, blob)| self.evidence.blob(*blob)).collect();
                read.into_iter().collect::<Result<Vec<_>>>()?.concat()
            }
            Content::Rendered(bytes) => bytes.clone(),
        }))
    }

    /// The file as text, or why it has none.
    pub fn text(&self, file: &File) -> Result<Result<String, String>> {
        let bytes = match file.extracted.as_ref().map(|extracted| extracted.text) {
            Some(Some(text)) if self.held.contains_key(&text) => return Ok(Ok(self.held[&text].clone())),
            Some(Some(text)) => Ok(self.evidence.blob(text)?),
            Some(None) => Err("not readable as a PDF".into()),
            None => self.bytes(file)?.and_then(|bytes| {
                if is_binary(&bytes) && file.blob().is_some() { Err("not text".into()) } else { Ok(bytes) }
            }),
        };
        Ok(bytes.map(|bytes| {
            String::from_utf8(bytes)
                .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned())
        }))
    }

    /// As [`Self::text`], for a file of any size, and without a byte order mark.
    pub(crate) fn open(&self, file: &File) -> Result<Result<Text<'a>, String>> {
        const MARK: &str = "\u{feff}";
        let Some(blob) = file.blob().filter(|_| file.extracted.is_none()) else {
            let whole =
                |text: String| Box::new(Cursor::new(text.trim_start_matches(MARK).to_owned())) as Text;
            return Ok(self.text(file)?.map(whole));
        };
        let (mut input, mut head) = (self.evidence.open_blob(blob)?, Vec::with_capacity(SNIFFED_BYTES));
        input.by_ref().take(SNIFFED_BYTES as u64).read_to_end(&mut head).at(blob.short())?;
        if is_binary(&head) {
            return Ok(Err("not text".into()));
        }
        let buffer_bytes = if head.len() < SNIFFED_BYTES { head.len() + 1 } else { 64 << 10 };
        let marks = head.chunks(MARK.len()).take_while(|bytes| *bytes == MARK.as_bytes()).count();
        head.drain(..marks * MARK.len());
        Ok(Ok(Box::new(BufReader::with_capacity(buffer_bytes, Cursor::new(head).chain(input)))))
    }

    /// Whether the record has this place. The answer never depends on text that may be withheld.
    pub fn resolves(&self, location: &Location) -> Result<bool> {
        let Location { path, first_line, last_line } = location;
        if (*first_line, *last_line) == (0, 0) {
            return Ok(!path.is_empty() && self.within(path).next().is_some());
        }
        match self.file(path).filter(|_| (1..=*last_line).contains(first_line)) {
            None => Ok(false),
            Some(file) if self.is_evaluator_only(file) => Ok(true),
            Some(file) => Ok(self.text(file)?.is_ok_and(|text| text.lines().count() as u64 >= *last_line)),
        }
    }

    /// When the runner saw what stands at `location`, if that is in the operator's logs.
    pub fn time_of(&self, location: &Location) -> Result<Option<Timestamp>> {
        let Some(mut line) = location.first_line.checked_sub(1) else { return Ok(None) };
        if location.path == CLAIM_LOG {
            return Ok(self.run.reports().nth(line as usize).map(|(time, _)| time));
        }
        let Some(Content::Pieces(pieces)) = self.file(&location.path).map(|file| &file.content) else {
            return Ok(None);
        };
        for (time, blob) in pieces {
            let endings = memchr::memchr_iter(b'\n', &self.evidence.blob(*blob)?).count() as u64;
            if endings > line {
                return Ok(Some(*time));
            }
            line -= endings;
        }
        Ok(pieces.last().filter(|_| line == 0).map(|(time, _)| *time))
    }
}

fn add_claim_log(run: &Run, files: &mut BTreeMap<String, File>) {
    #[derive(serde::Serialize)]
    struct Line<'a, Report> {
        seconds: i64,
        #[serde(flatten)]
        report: &'a Report,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        captured: Vec<String>,
    }
    let mut log = Vec::new();
    for ((time, recorded), line) in run.reports().zip(1..) {
        let mut captured = Vec::new();
        for file in &recorded.captured {
            let path = captured_path(line, &file.path);
            files.insert(path.clone(), File::new(file.size, Origin::Logged, Content::Blob(file.blob)));
            captured.push(path);
        }
        let seconds = time.duration_since(run.info.opened).as_secs();
        log.extend(json::encode(&Line { seconds, report: &recorded.report, captured }));
        log.push(b'\n');
    }
    if !log.is_empty() {
        files.insert(CLAIM_LOG.into(), File::new(log.len() as u64, Origin::Logged, Content::Rendered(log)));
    }
}

fn source_lists(run: &Run) -> impl Iterator<Item = (Timestamp, &SourcesFound)> {
    crate::gateway::events(&run.entries).filter_map(|(entry, event)| match event {
        GatewayEvent::GatewayAnswered(answer) => Some((entry.time, answer.sources.as_ref()?)),
        _ => None,
    })
}

fn add_source_log(run: &Run, files: &mut BTreeMap<String, File>) {
    let pieces: Vec<_> = source_lists(run).map(|(time, sources)| (time, sources.list)).collect();
    let size = source_lists(run).map(|(_, sources)| sources.size).fold(0, u64::saturating_add);
    if !pieces.is_empty() {
        files.insert(SOURCE_LOG.into(), File::new(size, Origin::Logged, Content::Pieces(pieces)));
    }
}

fn add_transcript(run: &Run, channel: Channel, name: &str, files: &mut BTreeMap<String, File>) {
    let mut parts: Vec<(u64, Vec<(Timestamp, BlobId)>)> = Vec::new();
    for (time, event) in run.events() {
        let RunEvent::AgentOutput(output) = event else { continue };
        match parts.last_mut().filter(|(size, _)| *size < TRANSCRIPT_FILE_BYTES) {
            _ if output.channel != channel => {}
            Some((size, pieces)) => {
                *size = size.saturating_add(output.size);
                pieces.push((time, output.text));
            }
            None => parts.push((output.size, vec![(time, output.text)])),
        }
    }
    for ((size, pieces), number) in parts.into_iter().zip(1..) {
        files.insert(
            format!("operator/{name}.{number}.log"),
            File::new(size, Origin::Logged, Content::Pieces(pieces)),
        );
    }
}
