use std::path::{Path, PathBuf};

use proptest::test_runner::{Config, RngSeed};
use scoreproof_ledger::entry::Line;
use scoreproof_ledger::event::{Purpose, Recorded};
use scoreproof_ledger::tlog::{KeyKind, VerifierKey};
use scoreproof_ledger::{Entry, Home, Ledger, Reader, SecretKey, StreamId, StreamWriter, layout};
use serde_json::value::RawValue;

pub const ORIGIN: &str = "example.org/lab";

/// A ledger's folder, and a home whose default key is `key(7)`.
pub struct Lab {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    pub home: Home,
}

impl Lab {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(&folder.path().join("home"));
        // The file that this makes has a key's mode.
        home.default_key().unwrap();
        std::fs::write(home.key_path("default"), "07".repeat(32)).unwrap();
        Self { root: folder.path().join("ledger"), home, _folder: folder }
    }

    pub fn open(&self) -> Ledger {
        Ledger::open_or_create(&self.root, &self.home, Some(ORIGIN)).unwrap()
    }

    pub fn reader(&self) -> Reader {
        Reader::folder(&self.root).unwrap()
    }

    /// The ledger and the keys, as a thief or a backup would have them.
    pub fn copy(&self) -> Self {
        let copy = Self::new();
        copy_folder(&self.root, &copy.root);
        copy_folder(&self.home.keys_folder(), &copy.home.keys_folder());
        copy
    }

    pub fn read(&self, path: &str) -> Vec<u8> {
        std::fs::read(self.root.join(path)).unwrap()
    }

    pub fn edit(&self, path: &str, edit: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = self.read(path);
        edit(&mut bytes);
        std::fs::write(self.root.join(path), bytes).unwrap();
    }

    pub fn files_in(&self, folder: &str) -> Vec<PathBuf> {
        files_under(&self.root.join(folder))
    }
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let found = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    found.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

pub fn copy_folder(from: &Path, to: &Path) {
    for file in files_under(from) {
        let target = to.join(file.strip_prefix(from).unwrap());
        std::fs::create_dir_all(target.parent().unwrap()).unwrap();
        std::fs::copy(file, target).unwrap();
    }
}

pub fn drop_last_line(bytes: &mut Vec<u8>) {
    bytes.pop();
    bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1));
}

pub fn key(seed: u8) -> SecretKey {
    SecretKey::from_seed([seed; 32])
}

pub fn witness_key(seed: u8) -> VerifierKey {
    VerifierKey { name: format!("w{seed}"), kind: KeyKind::Witness, key: key(seed).public() }
}

pub fn purpose() -> Purpose {
    Purpose::Record { label: "test".into() }
}

pub fn object(json: &str) -> Recorded {
    Recorded(RawValue::from_string(json.into()).unwrap())
}

/// An unsealed stream of `count` entries.
pub fn stream(ledger: &Ledger, count: usize) -> StreamWriter {
    let mut writer = ledger.open_stream(purpose()).unwrap();
    for n in 0..count {
        writer.stage(object(&format!("{{\"n\":{n}}}"))).unwrap();
    }
    writer.commit().unwrap();
    writer
}

pub fn sealed_stream(ledger: &Ledger, count: usize) -> StreamId {
    let writer = stream(ledger, count);
    let id = writer.id();
    ledger.seal(writer).unwrap();
    id
}

/// Every entry of a ledger folder, with every link and signature checked.
pub fn checked_entries(root: &Path) -> Vec<Entry> {
    let reader = Reader::folder(root).unwrap();
    let check = |entry: &Entry, line: &[u8]| {
        Line::split(line).unwrap().check_signature(&entry.signer.verifier().unwrap()).unwrap();
    };
    let mut entries = reader.catalog().entries().to_vec();
    let catalog = std::fs::read(root.join(layout::CATALOG)).unwrap();
    entries.iter().zip(catalog.split(|&byte| byte == b'\n')).for_each(|(entry, line)| check(entry, line));
    for stream in reader.catalog().streams() {
        reader.visit(stream, |entry, line| check(entries.push_mut(entry), line)).unwrap();
    }
    entries
}

#[track_caller]
pub fn fails_with<T, E: std::fmt::Display>(result: Result<T, E>, text: &str) {
    let message = result.err().unwrap_or_else(|| panic!("expected an error with {text:?}")).to_string();
    assert!(message.contains(text), "expected {text:?} in {message:?}");
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
