//! A disk that fails on demand, and knows what would be left of a ledger after a power cut.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use scoreproof_ledger::disk::{Disk, Operation, SystemDisk};
use scoreproof_ledger::layout;
use scoreproof_ledger::tlog::SignedCheckpoint;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// This operation fails, and so does each later one that needs room.
    NoSpace,
    /// This one fails. If it is a sync, its bytes stay readable but are never written, as on Linux.
    Io,
    /// A write stops halfway.
    ShortWrite,
    /// The process dies halfway through this operation.
    Death,
}

/// What a power cut spares besides that which was synced.
#[derive(Clone, Copy, Debug)]
pub enum Spared {
    Nothing,
    Names,
    NamesAndHalfOfEachWrite,
}

#[derive(Clone, Copy)]
enum Node {
    File(usize),
    Folder,
}

#[derive(Clone)]
enum Change {
    Write(usize, Vec<u8>),
    Truncate(usize),
}

#[derive(Default)]
struct Content {
    durable: Vec<u8>,
    unsynced: Vec<Change>,
}

#[derive(Default)]
struct State {
    operations: usize,
    fault: Option<(usize, Fault)>,
    contents: Vec<Content>,
    by_inode: HashMap<u64, usize>,
    durable_names: HashMap<PathBuf, BTreeMap<PathBuf, Node>>,
    checkpoints: Vec<SignedCheckpoint>,
}

#[derive(Default)]
pub struct SimulatedDisk(Mutex<State>);

impl SimulatedDisk {
    pub fn set_fault(&self, fault: Option<(usize, Fault)>) {
        self.0.lock().unwrap().fault = fault;
    }

    pub fn operations(&self) -> usize {
        self.0.lock().unwrap().operations
    }

    /// Each one that a reader could ever have seen.
    pub fn checkpoints(&self) -> Vec<SignedCheckpoint> {
        self.0.lock().unwrap().checkpoints.clone()
    }

    /// Writes to `to` what a power cut would leave of the folder `from`.
    pub fn power_cut(&self, from: &Path, to: &Path, spared: Spared) {
        let state = self.0.lock().unwrap();
        if state.names(from.parent().unwrap(), spared).contains_key(from) {
            state.restore(from, to, spared);
        }
    }
}

impl Disk for SimulatedDisk {
    fn perform(&self, operation: Operation) -> io::Result<()> {
        use Operation::{Create, CreateFolder, Sync, Write};
        let mut state = self.0.lock().unwrap();
        let number = state.operations;
        state.operations += 1;
        let needs_room = matches!(operation, Create(_) | CreateFolder(_) | Write { .. });
        match state.fault {
            Some((at, fault)) if number == at => {
                match (operation, fault) {
                    (Write { file, offset, bytes }, Fault::ShortWrite | Fault::Death) => {
                        state.apply(Write { file, offset, bytes: &bytes[..bytes.len() / 2] })?;
                    }
                    (Sync(file), Fault::Io | Fault::NoSpace) => state.content(file).unsynced.clear(),
                    _ => {}
                }
                Err(io::Error::from_raw_os_error(if fault == Fault::Io { EIO } else { ENOSPC }))
            }
            Some((at, Fault::NoSpace)) if number > at && needs_room => {
                Err(io::Error::from_raw_os_error(ENOSPC))
            }
            Some((at, Fault::Death)) if number > at => Err(io::Error::other("the process is dead")),
            _ => state.apply(operation),
        }
    }
}

const EIO: i32 = 5;
const ENOSPC: i32 = 28;

impl State {
    fn apply(&mut self, operation: Operation) -> io::Result<()> {
        match operation {
            Operation::Sync(file) => {
                let Content { durable, unsynced } = self.content(file);
                unsynced.drain(..).for_each(|change| change.apply(durable));
                return Ok(());
            }
            Operation::SyncFolder(folder) => {
                self.durable_names.insert(folder.into(), self.names(folder, Spared::Names));
                return Ok(());
            }
            Operation::Create(path) if !path.exists() => {
                SystemDisk.perform(operation)?;
                self.by_inode.insert(path.metadata()?.ino(), self.contents.len());
                self.contents.push(Content::default());
            }
            Operation::Write { file, offset, bytes } => {
                self.content(file).unsynced.push(Change::Write(offset as usize, bytes.into()));
            }
            Operation::Truncate { file, length } => {
                self.content(file).unsynced.push(Change::Truncate(length as usize))
            }
            Operation::Rename { from, to } if to.ends_with(layout::CHECKPOINT) => {
                self.checkpoints.push(SignedCheckpoint::parse(&fs::read(from)?).unwrap());
            }
            _ => {}
        }
        SystemDisk.perform(operation)
    }

    fn content(&mut self, file: &fs::File) -> &mut Content {
        &mut self.contents[self.by_inode[&file.metadata().unwrap().ino()]]
    }

    fn names(&self, folder: &Path, spared: Spared) -> BTreeMap<PathBuf, Node> {
        if matches!(spared, Spared::Nothing) {
            return self.durable_names.get(folder).cloned().unwrap_or_default();
        }
        let node = |file: fs::Metadata| {
            if file.is_dir() { Node::Folder } else { Node::File(self.by_inode[&file.ino()]) }
        };
        folder
            .read_dir()
            .unwrap()
            .flatten()
            .map(|entry| (entry.path(), node(entry.metadata().unwrap())))
            .collect()
    }

    fn restore(&self, from: &Path, to: &Path, spared: Spared) {
        fs::create_dir(to).unwrap();
        for (path, node) in self.names(from, spared) {
            let target = to.join(path.file_name().unwrap());
            let Node::File(index) = node else {
                self.restore(&path, &target, spared);
                continue;
            };
            let mut bytes = self.contents[index].durable.clone();
            if let (Spared::NamesAndHalfOfEachWrite, Some(Change::Write(offset, written))) =
                (spared, self.contents[index].unsynced.first())
            {
                Change::Write(*offset, written[..written.len() / 2].into()).apply(&mut bytes);
            }
            fs::write(target, bytes).unwrap();
        }
    }
}

impl Change {
    fn apply(self, content: &mut Vec<u8>) {
        match self {
            Self::Write(offset, bytes) => {
                content.resize(content.len().max(offset + bytes.len()), 0);
                content[offset..offset + bytes.len()].copy_from_slice(&bytes);
            }
            Self::Truncate(length) => content.resize(length, 0),
        }
    }
}
