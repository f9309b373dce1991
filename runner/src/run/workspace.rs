//! The workspace that is built in a run's folder from the declared files.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write as _};
use std::os::unix::fs::{OpenOptionsExt as _, symlink};
use std::path::{Path, PathBuf};

use scoreproof_ledger::task::{Stage, Task, TaskPackage, salt};
use scoreproof_ledger::tree::{Node, Tree};
use scoreproof_ledger::{At as _, BlobId, Error, Result, TreeId};

use super::beneath::Beneath;
use super::folder::RunFolder;
use super::prepare::Stamp;

pub const DATA: &str = "inputs/data";
pub(crate) const PROMPT: &str = "operator/initial_prompt.md";

/// Writes a new file with its folders.
pub(crate) fn write_new(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        File::options().write(true).create_new(true).mode(mode).open(path)?.write_all(bytes)
    };
    write().at(path)
}

/// An answer's salt is a comment, which only Markdown takes without harm.
fn is_given_unsalted(task: &Task, path: &str, blob: BlobId) -> bool {
    task.paper_derived.contains(&blob) && !path.ends_with(".md")
}

/// For [`Workspace::unsalted`].
pub(super) fn unsalted(
    task: &Task,
    tree: &Tree,
    read: impl Fn(BlobId) -> Result<Vec<u8>>,
) -> Result<BTreeMap<String, Node>> {
    let files = tree.0.iter().filter_map(|(path, node)| Some((path, node.blob()?)));
    let files = files.filter(|(path, blob)| is_given_unsalted(task, path, *blob));
    files.map(|(path, blob)| Ok((path.clone(), Node::file(salt::without_comment(&read(blob)?))))).collect()
}

pub struct Workspace<'a> {
    pub root: PathBuf,
    pub files: Beneath,
    pub stages: Vec<&'a Stage>,
    /// What it starts with. All of it is protected.
    pub tree: Tree,
    /// The files of `tree` that lie there without their salt.
    pub unsalted: BTreeMap<String, Node>,
    /// Each data asset's path under `inputs/data`, and the file that it links to.
    pub data: &'a [(String, Stamp)],
}

impl<'a> Workspace<'a> {
    pub fn build(
        folder: &RunFolder,
        package: &TaskPackage,
        declared: TreeId,
        stages: Vec<&'a Stage>,
        data: &'a [(String, Stamp)],
    ) -> Result<Self> {
        let root = folder.workspace();
        let blob = |id: BlobId| package.blobs.get(id).ok_or(Error::MissingBlob(id));
        let malformed = |reason| Error::Malformed { blob: declared.blob(), what: "workspace", reason };
        let tree = Tree::decode(blob(declared.blob())?).map_err(malformed)?;
        for (path, node) in &tree.0 {
            let Node::File { blob: id, executable, .. } = node else {
                return Err(malformed(format!("{path} is not a file")));
            };
            let bytes = blob(*id)?;
            let bytes = if is_given_unsalted(&package.task, path, *id) {
                salt::without_comment(bytes)
            } else {
                bytes
            };
            write_new(&root.join(path), bytes, if *executable { 0o555 } else { 0o444 })?;
        }
        let unsalted = unsalted(&package.task, &tree, |id| blob(id).map(Vec::from))?;
        for name in ["work", "submission"] {
            fs::create_dir_all(root.join(name)).at(root.join(name))?;
        }
        for (path, source) in data {
            let link = root.join(DATA).join(path);
            fs::create_dir_all(link.parent().unwrap_or(&root))
                .and_then(|()| symlink(&source.path, &link))
                .at(&link)?;
        }
        Ok(Self { files: Beneath::new(&root).at(&root)?, root, stages, tree, unsalted, data })
    }

    /// Adds one of the runner's own files, under `operator`.
    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = format!("operator/{name}");
        write_new(&self.root.join(&path), bytes, 0o444)?;
        self.tree.0.insert(path, Node::file(bytes));
        Ok(())
    }

    /// Each file's hash, by its path.
    pub fn hashes(&self) -> BTreeMap<&str, BlobId> {
        self.tree.0.iter().filter_map(|(path, node)| Some((path.as_str(), node.blob()?))).collect()
    }

    /// The protected files that are no longer as they were built.
    pub fn changed(&self) -> Vec<String> {
        let same = |path: &str, node: &Node| -> io::Result<bool> {
            let (file, mut hasher) = (self.files.open(path)?, blake3::Hasher::new());
            Ok(matches!(node, Node::File { size, blob, .. }
                if file.metadata()?.len() == *size && hasher.update_reader(file)?.finalize() == blob.0))
        };
        let files = self
            .tree
            .0
            .iter()
            .filter(|(path, node)| !same(path, self.unsalted.get(*path).unwrap_or(node)).unwrap_or(false))
            .map(|(path, _)| path.clone());
        let data = self.data.iter().filter_map(|(path, source)| {
            let path = format!("{DATA}/{path}");
            let linked = self.root.join(&path).read_link().is_ok_and(|target| target == source.path);
            (!linked || !source.holds()).then_some(path)
        });
        files.chain(data).collect()
    }
}
