//! The paper and the code that a draft is made from.

use std::collections::BTreeMap;
use std::path::Path;

use scoreproof_ledger::BlobId;

use super::replies::Quote;
use super::{Error, Request};
use crate::model::Model;
use crate::source::{is_litter, plain_text};

const MAX_PAPER_FILE_MIB: u64 = 64;
/// Both are sent whole with every step, so together they must fit a model's context.
const MAX_PAPER_KIB: usize = 1024;
const MAX_CODE_KIB: u64 = 256;
/// Other files in a repository, which may be data or credentials, are never sent.
const SOURCE_ENDINGS: &str = "c cc cpp cu go h hpp java jl js m md py r rs sh toml ts yaml yml";

pub(super) struct Sources {
    paper: String,
    /// The paper's [`letters`].
    paper_letters: String,
    code: BTreeMap<String, String>,
    pub left_out: Vec<String>,
}

fn unreadable(path: &Path, reason: impl ToString) -> Error {
    Error::Unreadable { path: path.into(), reason: reason.to_string() }
}

impl Sources {
    pub fn read(request: &Request, model: &dyn Model) -> Result<Self, Error> {
        let paper = paper(&request.paper, model)?;
        let mut sources =
            Self { paper_letters: letters(&paper), paper, code: BTreeMap::new(), left_out: Vec::new() };
        request.code.iter().try_for_each(|folder| sources.add_code(folder))?;
        Ok(sources)
    }

    /// Takes the files nearest the top first, until there is no more room.
    fn add_code(&mut self, folder: &Path) -> Result<(), Error> {
        folder.read_dir().map_err(|error| unreadable(folder, error))?;
        let walk = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
        let walk = walk.filter_entry(|entry| !is_litter(entry.file_name()));
        let mut entries = walk.collect::<Result<Vec<_>, _>>().map_err(|error| unreadable(folder, error))?;
        entries.sort_by_key(walkdir::DirEntry::depth);
        let mut room = MAX_CODE_KIB << 10;
        for entry in entries.iter().filter(|entry| entry.file_type().is_file()) {
            let (path, ending) = (entry.path(), entry.path().extension().unwrap_or_default());
            if !SOURCE_ENDINGS.split(' ').any(|known| ending.eq_ignore_ascii_case(known)) {
                continue;
            }
            let name = path.strip_prefix(folder).unwrap_or(path).display().to_string();
            match room.checked_sub(entry.metadata().map_err(|error| unreadable(path, error))?.len()) {
                None => self.left_out.push(name),
                Some(left) => {
                    let bytes = std::fs::read(path).map_err(|error| unreadable(path, error))?;
                    self.code.insert(name, plain_text(&String::from_utf8_lossy(&bytes)));
                    room = left;
                }
            }
        }
        Ok(())
    }

    pub fn prompt(&self) -> String {
        let fenced = |name: &str, text: &str| {
            let fence = BlobId::of(text.as_bytes()).short();
            format!("<<<{fence} {name}\n{text}\n>>>{fence}\n\n")
        };
        let code: String = self.code.iter().map(|(path, text)| fenced(path, text)).collect();
        let left_out = match self.left_out.len() {
            0 => String::new(),
            count => format!("{count} more source files are not shown.\n"),
        };
        format!("# Sources\n\n{}{code}{left_out}", fenced("paper", &self.paper))
    }

    /// Whether the named source file has the quote or, for any other name, the paper.
    /// An ellipsis may stand for omitted words, but the pieces must come in order.
    pub fn hold(&self, quote: &Quote) -> bool {
        let file = self.code.get(&quote.source).map(|text| letters(text));
        let mut rest = file.as_deref().unwrap_or(&self.paper_letters);
        let pieces: Vec<_> = quote.quote.replace("...", "…").split('…').map(letters).collect();
        let in_order =
            |piece: &String| rest.split_once(piece.as_str()).map(|(_, after)| rest = after).is_some();
        pieces.iter().any(|piece| !piece.is_empty()) && pieces.iter().all(in_order)
    }
}

fn paper(path: &Path, model: &dyn Model) -> Result<String, Error> {
    let metadata = path.metadata().map_err(|error| unreadable(path, error))?;
    if !metadata.is_file() || metadata.len() > MAX_PAPER_FILE_MIB << 20 {
        return Err(unreadable(path, format!("a paper is a file of at most {MAX_PAPER_FILE_MIB} MiB")));
    }
    let bytes = std::fs::read(path).map_err(|error| unreadable(path, error))?;
    let text = match bytes.starts_with(b"%PDF") {
        true => model.read_pdf(bytes)?.map(|pages| pages.join("\n")),
        false => String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')),
    };
    match text.map(|text| plain_text(&text)) {
        None => Err(unreadable(path, "it is neither a readable PDF nor UTF-8 text")),
        Some(text) if text.trim().is_empty() => Err(unreadable(path, "it holds no text")),
        Some(text) if text.len() > MAX_PAPER_KIB << 10 => {
            Err(unreadable(path, format!("its text is over {MAX_PAPER_KIB} KiB")))
        }
        Some(text) => Ok(text),
    }
}

/// Letters and digits alone, so that line breaks, hyphenation, ligatures and markup make no difference.
fn letters(text: &str) -> String {
    let ligatures = [('ﬀ', "ff"), ('ﬁ', "fi"), ('ﬂ', "fl"), ('ﬃ', "ffi"), ('ﬄ', "ffl")];
    let text =
        ligatures.iter().fold(text.to_lowercase(), |text, (ligature, plain)| text.replace(*ligature, plain));
    text.chars().filter(|letter| letter.is_alphanumeric()).collect()
}
