//! Writes a tree's files into a fresh folder, checking each against its id.
//!
//! Links are made last and nothing is written over, so no link can lead a write out of the folder.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use crate::tree::{Node, Tree};
use crate::{At as _, BlobId, Error, Evidence, Result};

#[derive(Debug, Default, Serialize)]
pub struct CheckedOut {
    pub files: u64,
    pub bytes: u64,
    pub links: u64,
    /// Listed in the tree, but never stored: too large, or without content.
    pub never_stored: Vec<String>,
    /// Stored once, but not here.
    pub missing: Vec<String>,
    /// Not the bytes that the tree names, and so not written.
    pub damaged: Vec<String>,
}

/// Fails unless `folder` is new or empty.
pub fn checkout(evidence: &Evidence, tree: &Tree, folder: &Path) -> Result<CheckedOut> {
    fs::create_dir_all(folder).at(folder)?;
    if folder.read_dir().at(folder)?.next().is_some() {
        return Err(io::Error::from(io::ErrorKind::DirectoryNotEmpty)).at(folder);
    }
    let parents: BTreeSet<_> = tree.0.keys().filter_map(|path| Some(path.rsplit_once('/')?.0)).collect();
    for parent in parents.into_iter().map(|parent| folder.join(parent)) {
        fs::create_dir_all(&parent).at(&parent)?;
    }
    let write = |(path, node): (&String, &Node)| match node {
        Node::File { blob, executable, .. } => write_file(evidence, *blob, *executable, &folder.join(path)),
        _ => Ok(0),
    };
    let written: Vec<_> = tree.0.par_iter().map(write).collect();
    let mut done = CheckedOut::default();
    for ((path, node), written) in tree.0.iter().zip(written) {
        match (node, written) {
            (_, Err(Error::MissingBlob(_))) => done.missing.push(path.clone()),
            (_, Err(Error::DamagedBlob(_))) => done.damaged.push(path.clone()),
            (_, Err(error)) => return Err(error),
            (Node::File { .. }, Ok(bytes)) => (done.files, done.bytes) = (done.files + 1, done.bytes + bytes),
            (Node::Link { target }, _) => {
                link(target, &folder.join(path)).at(folder.join(path))?;
                done.links += 1;
            }
            (Node::LeftOut { .. } | Node::Special { .. }, _) => done.never_stored.push(path.clone()),
        }
    }
    Ok(done)
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn write_file(evidence: &Evidence, blob: BlobId, executable: bool, path: &Path) -> Result<u64> {
    let mut content = evidence.open_blob(blob)?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if executable { 0o777 } else { 0o666 });
    let mut file = options.write(true).create_new(true).open(path).at(path)?;
    io::copy(&mut content, &mut file).or_else(|error| {
        fs::remove_file(path).at(path)?;
        Err(error).at(path)
    })
}

#[cfg(unix)]
fn link(target: &str, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// Without links, a file holds the target's text, as in git.
#[cfg(not(unix))]
fn link(target: &str, path: &Path) -> io::Result<()> {
    io::Write::write_all(&mut File::create_new(path)?, target.as_bytes())
}
