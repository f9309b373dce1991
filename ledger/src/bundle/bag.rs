//! A bundle's members, whether zipped, unpacked, or zipped again by another tool.

use std::io::Read as _;
use std::path::Path;
use std::sync::Arc;

use super::unzip::Zipped;
use super::views::Subfolder;
use super::{BundleFault, paths};
use crate::files::{Files, Folder};
use crate::tree::is_within;
use crate::{At as _, Error, Result};

/// Any one of these marks a bag's root, so that a bundle which lost another is still told from a ledger.
const MARKERS: [&str; 2] = [paths::STATEMENT, paths::DECLARATION];
const MAC_FOLDER: &str = "__MACOSX";
const APPLE_DOUBLE: [u8; 4] = [0, 5, 0x16, 7];

/// Opened, not checked.
#[derive(Clone)]
pub struct Bag {
    /// From the bag's root.
    pub files: Arc<dyn Files>,
    container: Arc<dyn Files>,
    /// The top folder with its `/`, if the container has one.
    top: String,
}

/// What a container holds, sorted.
pub struct Members {
    /// From the bag's root.
    pub inside: Vec<String>,
    /// Beside the bag's top folder.
    pub outside: Vec<String>,
    /// What file managers and Git leave behind. No verdict rests on it.
    pub litter: Vec<String>,
}

/// A name such as `._scores.html` is free to choose, so it is litter only in the Finder's folder or format.
fn is_litter(container: &dyn Files, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_apple_double = || {
        let mut magic = [0; 4];
        container.open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == APPLE_DOUBLE
    };
    let is_of_git = matches!(path, ".gitattributes" | ".gitignore") || is_within(path, ".git");
    matches!(name, ".DS_Store" | "Thumbs.db" | "desktop.ini")
        || is_of_git && container.location().join(".git").exists()
        || name.starts_with("._") && (path.split('/').any(|part| part == MAC_FOLDER) || is_apple_double())
}

impl Bag {
    pub(super) fn zipped(zip: Zipped) -> Result<Self> {
        let (path, container) = (&zip.location().to_owned(), Arc::new(zip));
        let members = container.list("").at(path)?;
        let tops = members.iter().flat_map(|path| MARKERS.iter().filter_map(|name| path.strip_suffix(name)));
        match tops.filter(|top| top.is_empty() || top.ends_with('/')).min_by_key(|top| top.len()) {
            Some(top) => Ok(Self::new(container, top)),
            None => Err(Error::Bundle { path: path.into(), fault: BundleFault::NotABundle }),
        }
    }

    pub(super) fn is_at(folder: &Path) -> bool {
        MARKERS.iter().any(|name| folder.join(name).exists())
    }

    /// The bag at `folder`, or in its only subfolder, as a zip with a top folder unpacks.
    pub(super) fn unpacked(folder: &Path) -> Option<Self> {
        let container = Arc::new(Folder(folder.into()));
        if Self::is_at(folder) {
            return Some(Self::new(container, ""));
        }
        let names = folder.read_dir().ok()?.filter_map(|found| found.ok()?.file_name().into_string().ok());
        let names = names.filter(|name| !is_litter(&*container, name) && name != MAC_FOLDER);
        match &names.take(2).collect::<Vec<_>>()[..] {
            [top] if Self::is_at(&folder.join(top)) => Some(Self::new(container, &format!("{top}/"))),
            _ => None,
        }
    }

    fn new(container: Arc<dyn Files>, top: &str) -> Self {
        let files = match top.strip_suffix('/') {
            Some(folder) => Arc::new(Subfolder::new(container.clone(), folder)),
            None => container.clone(),
        };
        Self { files, container, top: top.into() }
    }

    /// The zip or folder that was opened.
    pub fn location(&self) -> &Path {
        self.container.location()
    }

    pub fn members(&self) -> Result<Members> {
        let mut members = Members { inside: Vec::new(), outside: Vec::new(), litter: Vec::new() };
        for path in self.container.list("").at(self.location())? {
            match path.strip_prefix(&self.top) {
                _ if is_litter(&*self.container, &path) => members.litter.push(path),
                Some(inside) => members.inside.push(inside.into()),
                None => members.outside.push(path),
            }
        }
        Ok(members)
    }
}
