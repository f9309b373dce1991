//! Lists what an agent left, under names that a tree can hold. A link is followed only within the run's folder.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::fs::{FileTypeExt as _, PermissionsExt as _};
use std::path::{Path, PathBuf};

use scoreproof_ledger::tree::{Node, is_within};

use super::folder::RunFolder;
use super::installed::is_installed;
use super::journal::Journal;

const MAX_FILES: usize = 1_000_000;
/// For all names and link targets together.
const MAX_NAME_BYTES: usize = 128 << 20;
/// Links can lead in a circle.
const MAX_LINKED_FOLDERS: usize = 64;

#[derive(Clone)]
pub enum Found {
    File {
        source: PathBuf,
        size: u64,
        executable: bool,
    },
    /// A link, or something whose content is not taken.
    Other(Node),
}

pub struct Listing<'a> {
    journal: &'a Journal<'a>,
    folder: &'a RunFolder,
    pub found: BTreeMap<String, Found>,
    /// The files and folders that it covers.
    pub roots: BTreeSet<PathBuf>,
    /// Work in those that it could not list.
    pub unsaved: Vec<PathBuf>,
    linked_folders: usize,
    /// Files and folders seen, and the bytes of their names.
    spent: (usize, usize),
}

fn special(what: impl ToString) -> Found {
    Found::Other(Node::Special { what: what.to_string() })
}

impl<'a> Listing<'a> {
    pub fn new(journal: &'a Journal, folder: &'a RunFolder) -> Self {
        let (found, roots, unsaved) = Default::default();
        Self { journal, folder, found, roots, unsaved, linked_folders: 0, spent: (0, 0) }
    }

    fn leave(&mut self, source: PathBuf, path: String, what: impl ToString) {
        self.found.insert(path, special(what));
        self.unsaved.push(source);
    }

    /// Lists `source`, if it is there, as `path`. Shallow files come first, should the limits be met.
    pub fn add(&mut self, source: &Path, path: &str, skip_tool_folders: bool) {
        let mut folders = VecDeque::new();
        if source.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|real| real == parent))
            && let Ok(metadata) = source.symlink_metadata()
        {
            self.roots.insert(source.into());
            self.visit(source.into(), path.into(), Ok(metadata), &mut folders);
        }
        while let Some((folder, path)) = folders.pop_front() {
            if skip_tool_folders && folder != source {
                if folder.ends_with(".git") {
                    self.leave(folder, path, "a repository's history");
                    continue;
                } else if is_installed(&folder) {
                    self.found.insert(path, special("a cache or installed packages"));
                    continue;
                }
            }
            let mut entries = Vec::new();
            let room = MAX_FILES.saturating_sub(self.spent.0);
            match folder.read_dir().and_then(|list| {
                list.take(room + 1).try_for_each(|entry| entry.map(|entry| entries.push(entry)))
            }) {
                Err(error) => {
                    self.leave(folder, path, format!("a folder that cannot be read: {}", error.kind()))
                }
                Ok(())
                    if entries.len() > room
                        || self.spent.1 + entries.len() * (path.len() + 32) > MAX_NAME_BYTES =>
                {
                    self.leave(folder, path, "a folder past the limit on the number of files");
                }
                Ok(()) => {
                    // Plain names first, so that an odd one never takes their place.
                    entries.sort_by_cached_key(|entry| {
                        (
                            entry.file_name().to_str().is_none_or(|name| name.contains(char::is_control)),
                            entry.file_name(),
                        )
                    });
                    let mut names = BTreeSet::new();
                    for entry in entries {
                        let (mut name, redactions) =
                            self.journal.secrets.scrub_text(&readable(&entry.file_name()));
                        while !names.insert(name.clone()) {
                            name.push('~');
                        }
                        let path = format!("{path}/{name}");
                        self.journal.note(format_args!("name {path}"), redactions);
                        self.visit(entry.path(), path, entry.metadata(), &mut folders);
                    }
                }
            }
        }
    }

    fn visit(
        &mut self,
        source: PathBuf,
        path: String,
        metadata: std::io::Result<Metadata>,
        folders: &mut VecDeque<(PathBuf, String)>,
    ) {
        self.spent = (self.spent.0 + 1, self.spent.1 + path.len());
        let is_link = metadata.as_ref().is_ok_and(Metadata::is_symlink);
        if let Some(real) = is_link.then(|| self.folder.resolve(&source)).flatten() {
            // In `work`, a linked folder is there under its own name, or is kept.
            let is_handed_in = real.is_dir() && is_within(&path, "submission") && !source.starts_with(&real);
            self.linked_folders += usize::from(is_handed_in);
            if real.is_file() || is_handed_in && self.linked_folders <= MAX_LINKED_FOLDERS {
                self.roots.insert(real.clone());
                return self.visit(real.clone(), path, real.metadata(), folders);
            } else if !self.roots.iter().any(|root| real.starts_with(root))
                && !real.starts_with(self.folder.workspace())
            {
                self.unsaved.push(real);
            }
        }
        let found = match metadata {
            Ok(folder) if folder.is_dir() => return folders.push_back((source, path)),
            Ok(file) if file.is_file() => {
                Found::File { source, size: file.len(), executable: file.permissions().mode() & 0o100 != 0 }
            }
            Ok(link) if link.is_symlink() => match source.read_link() {
                Ok(target) if self.spent.1 < MAX_NAME_BYTES => {
                    let target =
                        self.journal.text(format_args!("link {path}"), &readable(target.as_os_str()));
                    self.spent.1 += target.len();
                    Found::Other(Node::Link { target })
                }
                _ => special("a link that was not read"),
            },
            Ok(other) if other.file_type().is_fifo() => special("a FIFO"),
            Ok(other) if other.file_type().is_socket() => special("a socket"),
            Ok(_) => special("a device"),
            Err(error) => {
                return self.leave(source, path, format!("a file that cannot be read: {}", error.kind()));
            }
        };
        self.found.insert(path, found);
    }

    /// Whether nothing is listed at `path`, above it or below it.
    pub(crate) fn is_vacant(&self, path: &str) -> bool {
        let above = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
        let below = format!("{path}/");
        !above.into_iter().any(|path| self.found.contains_key(path))
            && !self.found.range(below.clone()..).next().is_some_and(|(next, _)| next.starts_with(&below))
    }
}

/// A name as text: bytes that are not UTF-8, and control characters, are spelled as escapes.
pub fn readable(name: &OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_control() {
                text.extend(character.escape_default())
            } else {
                text.push(character)
            }
        }
        text += &chunk.invalid().escape_ascii().to_string();
    }
    text
}
