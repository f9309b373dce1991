//! Freezes what the agent left: all of `submission`, and the code, logs and results in `work`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufReader;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use scoreproof_ledger::Result;
use scoreproof_ledger::event::{AgentLogged, FilesLeftOut, LeftOut, SubmissionFrozen, TerminalChecked};
use scoreproof_ledger::tree::{Node, Tree, is_within};

use super::beneath::open_plain;
use super::installed::{self, is_installed};
use super::journal::Journal;
use super::listing::{Found, Listing, readable};
use super::pending::Pending;
use super::prepared_home::is_untouched;
use super::workspace::Workspace;
use super::{Limits, terminal};
use crate::presets::tokens::Counter;
use crate::recorder::DIAGNOSTICS;

/// For all the files that are only hashed. A sparse file can be of any size.
const MAX_HASHED_BYTES: u64 = 256 << 30;
const MAX_STRAYS: usize = 1000;

pub struct Frozen {
    pub checked: TerminalChecked,
    pub files: usize,
    pub left_out: usize,
    /// What is of the agent's making, and not in the ledger.
    pub unsaved: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
enum Treatment {
    Store,
    Hash,
    Name,
}

/// Freezes and checks the files, and makes that durable. `checked` is a check that is on record already.
pub fn submission(
    journal: &mut Journal,
    pending: &Pending,
    workspace: &Workspace,
    checked: Option<TerminalChecked>,
) -> Result<Frozen> {
    let mut listing = Listing::new(journal, &pending.folder);
    listing.add(&workspace.root.join("submission"), "submission", false);
    listing.add(&workspace.root.join("work"), "work", true);
    let mapped = map_outputs(&mut listing, pending, workspace);
    let note = format!("{DIAGNOSTICS}/mapped_outputs.json");
    let note = (!mapped.is_empty() && listing.is_vacant(&note)).then_some(note);
    let (changed, strays) = (workspace.changed(), std::mem::take(&mut listing.roots));
    let strays = strays_beside(&strays, pending, workspace, &changed);
    let (mut tree, mut unsaved) = take(journal, listing, pending.limits, &pending.checked_paths)?;
    if let Some(path) = note {
        let text = format!("{:#}\n", serde_json::json!(mapped));
        journal.writer.blobs().put(text.as_bytes())?;
        tree.0.insert(path, Node::file(text.as_bytes()));
    }
    let reason = |node: &Node| match node {
        Node::LeftOut { size, .. } => Some(format!("a file of {size} bytes, frozen by its hash")),
        Node::Special { what } => Some(what.clone()),
        Node::File { .. } | Node::Link { .. } => None,
    };
    let stray = |path: &PathBuf| {
        let name = path.strip_prefix(&workspace.root).map(Path::to_owned);
        let name = name.unwrap_or_else(|_| {
            Path::new("..").join(path.strip_prefix(&pending.folder.root).unwrap_or(path))
        });
        LeftOut {
            path: journal.secrets.scrub_text(&readable(name.as_os_str())).0,
            reason: "outside `submission` and `work`".into(),
        }
    };
    let left_out =
        tree.0.iter().filter_map(|(path, node)| Some(LeftOut { path: path.clone(), reason: reason(node)? }));
    let left_out: Vec<_> = left_out.chain(strays.iter().take(MAX_STRAYS).map(stray)).collect();
    unsaved.extend(strays);

    let checked = match checked {
        Some(checked) => checked,
        None => {
            let checked = terminal::check(pending.exit.as_ref(), workspace, changed, &tree);
            journal.stage(checked.clone()).map(|()| checked)?
        }
    };
    if !left_out.is_empty() {
        journal.stage(FilesLeftOut { count: left_out.len() as u64, list: journal.put_lines(&left_out)? })?;
    }
    journal.stage_redactions()?;
    journal.stage(SubmissionFrozen { tree: journal.writer.blobs().put_tree(&tree)? })?;
    journal.commit()?;
    Ok(Frozen { checked, files: tree.blobs().count(), left_out: left_out.len(), unsaved })
}

/// What the agent made outside the `listed` places, by the top-level files and folders that hold any of it.
fn strays_beside(
    listed: &BTreeSet<PathBuf>,
    pending: &Pending,
    workspace: &Workspace,
    changed: &[String],
) -> Vec<PathBuf> {
    let (home, given) =
        (pending.folder.home(), workspace.tree.0.keys().filter(|path| !changed.contains(path)));
    let not_work =
        pending.not_work.iter().map(|path| home.join(path)).chain(installed::beside_packages(&home));
    let known: BTreeSet<_> = given.map(|path| workspace.root.join(path)).chain(not_work).collect();
    let is_prepared = |path: &Path| {
        let original = pending.prepared_home.as_ref().zip(path.strip_prefix(&home).ok());
        original.is_some_and(|(prepared, within)| is_untouched(path, &prepared.join(within)))
    };
    let is_new = |entry: &walkdir::DirEntry| {
        let path = entry.path();
        !(listed.contains(path)
            || known.contains(path)
            || is_prepared(path)
            || entry.file_type().is_dir() && is_installed(path))
    };
    // An empty file holds no work, and one that cannot be looked at may.
    let holds_work = |top: &PathBuf| {
        let mut found = walkdir::WalkDir::new(top).follow_root_links(false).into_iter().filter_entry(is_new);
        found.any(|entry| {
            entry.and_then(|entry| entry.metadata()).map_or(true, |file| file.is_file() && file.len() > 0)
        })
    };
    let tops = |area: PathBuf| match area.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => Vec::from_iter(area.exists().then_some(area)),
    };
    Vec::from_iter(BTreeSet::from_iter(pending.folder.areas().into_iter().flat_map(tops).filter(holds_work)))
}

/// Adds a system's own output folders, and fills each missing output from a file of its name in them.
/// Returns where each of those came from.
fn map_outputs(listing: &mut Listing, pending: &Pending, workspace: &Workspace) -> BTreeMap<String, String> {
    let mut roots = Vec::new();
    for (to, from) in &pending.outputs {
        if let Some(to) = [to.clone(), format!("{to}~")].into_iter().find(|to| listing.is_vacant(to)) {
            listing.add(&pending.folder.root.join(from), &to, true);
            roots.push(to);
        }
    }
    let mut mapped = BTreeMap::new();
    for output in workspace.stages.iter().flat_map(|stage| &stage.outputs) {
        if roots.is_empty() || !listing.is_vacant(&output.path) {
            continue;
        }
        let own_name = output.path.rsplit('/').next().unwrap_or_default();
        let aliases = pending.aliases.get(own_name).into_iter().flatten().map(String::as_str);
        let native = || listing.found.keys().filter(|path| roots.iter().any(|root| is_within(path, root)));
        let find = |name: &str| {
            let (file, inner) = (format!("/{name}"), format!("/{name}/"));
            let ends = native().filter_map(|path| {
                path.find(&inner)
                    .map(|start| &path[..start + file.len()])
                    .or(path.ends_with(&file).then_some(path))
            });
            ends.min_by_key(|path| path.matches('/').count()).map(String::from)
        };
        let Some(source) = aliases.chain([own_name]).find_map(find) else { continue };
        let within = listing.found.iter().filter(|(path, _)| is_within(path, &source));
        let copies: Vec<_> = within
            .map(|(path, found)| (format!("{}{}", output.path, &path[source.len()..]), found.clone()))
            .collect();
        listing.found.extend(copies);
        mapped.insert(output.path.clone(), source);
    }
    mapped
}

/// Stores the listed files, on all cores. Past the limits, `work` gives way first, and large files before small.
/// No file in `checked` is too large by itself. It also returns what it did not store.
pub fn take(
    journal: &Journal,
    listing: Listing,
    limits: Limits,
    checked: &[String],
) -> Result<(Tree, Vec<PathBuf>)> {
    let mut unsaved = listing.unsaved;
    let size = |found: &Found| if let Found::File { size, .. } = found { *size } else { 0 };
    let mut files: Vec<_> =
        listing.found.into_iter().map(|(path, found)| (path, found, Treatment::Store)).collect();
    let mut by_priority: Vec<_> = files.iter_mut().collect();
    by_priority.sort_by_key(|(path, found, _)| (!is_within(path, "submission"), size(found)));
    let (mut to_store, mut to_hash) = (limits.total_bytes, MAX_HASHED_BYTES);
    for (path, found, treatment) in by_priority {
        match size(found) {
            size if size <= to_store && (size <= limits.file_bytes || checked.contains(path)) => {
                to_store -= size
            }
            size if size <= to_hash => (to_hash, *treatment) = (to_hash - size, Treatment::Hash),
            _ => *treatment = Treatment::Name,
        }
    }
    let nodes = files.par_iter().map(|(path, found, treatment)| node(journal, path, found, *treatment));
    let (nodes, mut tree) = (nodes.collect::<Result<Vec<_>>>()?, Vec::new());
    for ((path, found, _), node) in files.into_iter().zip(nodes) {
        if let (Found::File { source, .. }, None) = (found, node.blob()) {
            unsaved.push(source);
        }
        tree.push((path, node));
    }
    Ok((Tree(tree.into_iter().collect()), unsaved))
}

fn node(journal: &Journal, path: &str, found: &Found, treatment: Treatment) -> Result<Node> {
    let (source, size, executable) = match found {
        Found::Other(node) => return Ok(node.clone()),
        Found::File { source, size, executable } => (source, *size, *executable),
    };
    let place = format_args!("file {path}");
    let node = match (open_plain(source), treatment) {
        (Err(error), _) => Err(error),
        (Ok(file), Treatment::Store) => {
            journal.store(place, file, size)?.map(|(blob, size)| Node::File { size, blob, executable })
        }
        (Ok(file), Treatment::Hash) => {
            journal.hash(place, file, size)?.map(|(hash, size)| Node::LeftOut { size, hash })
        }
        (Ok(_), Treatment::Name) => {
            Ok(Node::Special { what: format!("a file of {size} bytes, too large to hash") })
        }
    };
    Ok(node.unwrap_or_else(|error| Node::Special {
        what: format!("a file that cannot be read: {}", error.kind()),
    }))
}

/// Stores a preset's native logs, and counts the tokens in them. It returns those that are too large to store.
pub fn logs(journal: &mut Journal, pending: &Pending, counter: &mut Counter) -> Result<Vec<PathBuf>> {
    let Some(folders) = &pending.logs else { return Ok(Vec::new()) };
    let mut listing = Listing::new(journal, &pending.folder);
    for path in folders {
        if listing.is_vacant(path) {
            listing.add(&pending.folder.root.join(path), path, true);
        }
    }
    listing.found.retain(|path, _| path.ends_with(".jsonl"));
    let limits = Limits { file_bytes: pending.limits.output_bytes, ..pending.limits };
    for found in listing.found.values() {
        if let Found::File { source, size, .. } = found {
            match open_plain(source) {
                Ok(file) if *size <= limits.file_bytes => counter.add_log(BufReader::new(file)),
                _ => counter.miss(),
            }
        }
    }
    let (tree, unsaved) = take(journal, listing, limits, &[])?;
    let (tree, models) = (journal.writer.blobs().put_tree(&tree)?, journal.fit("models", &counter.models()));
    journal.stage(AgentLogged { tree, models }).map(|()| unsaved)
}
