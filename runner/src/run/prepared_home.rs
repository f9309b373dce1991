//! A preset's home, prepared once and copied for each run: its checkout, and what it installs or downloads on
//! first use, which a confined run could not.

use std::fs::{self, File};
use std::io::{self, Write as _};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use scoreproof_ledger::{At as _, BlobId, json};
use walkdir::WalkDir;

use super::folder::RunFolder;
use super::{Isolation, Launch, Progress, Result, network};
use crate::presets::{self, Checkout, Preset};
use crate::sandbox;

const TIMEOUT: Duration = Duration::from_hours(1);
/// Scripts and settings that name the home's path are smaller.
const MAX_TEXT_BYTES: u64 = 1 << 20;
const SHOWN_LINES: usize = 15;

pub(super) struct PreparedHome {
    pub path: PathBuf,
    /// Of its files' names and contents.
    pub digest: String,
}

impl PreparedHome {
    /// From the cache, unless anything that went into it has changed. `None` for a preset that needs none.
    pub fn of(launch: &Launch, preset: &Preset, checkout: Option<&Checkout>) -> Result<Option<Self>> {
        if checkout.is_none() && preset.prepare.is_none() {
            return Ok(None);
        }
        let mut variables = launch.environment.clone();
        network::hide_keys(launch.options, &mut variables);
        let source = checkout.map(|own| digest(&own.folder, &own.files)).transpose()?;
        let programs = Vec::from_iter(preset.also_runs.iter().map(|name| sandbox::find_program(name)));
        let inputs = (&preset.prepare, &preset.environment, variables, source, &launch.identity, programs);
        let name = format!("{}-{:.16}", preset.name, BlobId::of(&json::encode(&inputs)).to_string());
        let homes = launch.home.cache.join("homes");
        let homes = fs::create_dir_all(&homes).and_then(|()| homes.canonicalize()).at(&homes)?;
        let (folder, lock) = (RunFolder { root: homes.join(&name) }, homes.join(name + ".lock"));
        let _held = File::create(&lock).and_then(|file| file.lock().map(|()| file)).at(&lock)?;

        // It is written last, so a home without it was left half made.
        let note = folder.root.join("digest");
        if let Some(digest) = fs::read_to_string(&note).ok().filter(|digest| !digest.is_empty()) {
            return Ok(Some(Self { path: folder.home(), digest }));
        }
        (launch.options.observer)(Progress::PreparingHome(&folder.root));
        folder.clear(&[]);
        let folder = RunFolder::create(folder.root, &launch.options.binary)?;
        fill(launch, preset, checkout, &folder).inspect_err(|_| _ = folder.clear(&[]))?;
        let path = folder.home();
        let digest = digest(&path, &files_in(&path)?)?;
        fs::write(&note, &digest).at(&note)?;
        Ok(Some(Self { path, digest }))
    }

    /// What `home` holds already stays. Links and scripts that named the prepared home name `home`.
    pub fn copy_to(&self, home: &Path) -> Result<()> {
        for entry in WalkDir::new(&self.path).min_depth(1) {
            let entry = entry.map_err(io::Error::from).at(&self.path)?;
            let copy = home.join(entry.path().strip_prefix(&self.path).expect("it was found there"));
            match entry.file_type() {
                _ if copy.symlink_metadata().is_ok() => Ok(()),
                kind if kind.is_dir() => fs::create_dir(&copy),
                kind if kind.is_file() || kind.is_symlink() => {
                    copy_moved(entry.path(), &copy, [&self.path, home])
                }
                _ => Ok(()),
            }
            .at(&copy)?;
        }
        Ok(())
    }
}

/// The script has the agent's isolation, but an open network, no model's key and nothing of the task.
fn fill(launch: &Launch, preset: &Preset, checkout: Option<&Checkout>, folder: &RunFolder) -> Result<()> {
    let (home, options) = (folder.home(), launch.options);
    let copied = home.join("checkout");
    for (root, file) in checkout.iter().flat_map(|own| own.files.iter().map(|file| (&own.folder, file))) {
        let (source, copy) = (root.join(file), copied.join(file));
        if !launch.hides(&source) {
            fs::create_dir_all(copy.parent().unwrap_or(&copied))
                .and_then(|()| copy_moved(&source, &copy, [root, &copied]))
                .at(&source)?;
        }
    }
    let Some(script) = &preset.prepare else { return Ok(()) };
    let mut sandbox = launch.sandbox(folder, ["/bin/sh", "-ec", script].map(Into::into).into(), TIMEOUT);
    sandbox.folder = home.clone();
    for (name, value) in preset.render("", "", &folder.root, TIMEOUT.as_secs())?.environment {
        sandbox.environment.entry(name).or_insert(value);
    }
    network::hide_keys(options, &mut sandbox.environment);
    if launch.isolation != Isolation::Wrapper {
        sandbox.let_pip_install(&home, options.wrapper.len()).at(&home)?;
    }
    let output = sandbox.output()?;
    if output.exit.code == Some(0) {
        return Ok(());
    }
    let said = launch.secrets.scrub(&[output.stdout, output.stderr].concat()).0;
    let said = String::from_utf8_lossy(&said);
    let lines = Vec::from_iter(said.lines().map(|line| format!("\n  {line:.300}")));
    let ending = output.exit.code.map_or("was stopped".into(), |code| format!("exited with {code}"));
    let reason = format!("its script {ending}{}", lines[lines.len().saturating_sub(SHOWN_LINES)..].concat());
    Err(presets::Error::Unprepared { preset: preset.name.clone(), reason }.into())
}

/// Copies a link, or a file with its mode and time, out of a folder that has moved from `old` to `new`.
fn copy_moved(source: &Path, copy: &Path, [old, new]: [&Path; 2]) -> io::Result<()> {
    let file = source.symlink_metadata()?;
    if file.is_symlink() {
        let target = source.read_link()?;
        return symlink(target.strip_prefix(old).map_or(target.clone(), |within| new.join(within)), copy);
    }
    let mut written = File::create_new(copy)?;
    if file.len() > MAX_TEXT_BYTES {
        io::copy(&mut File::open(source)?, &mut written)?;
    } else {
        let (bytes, old, mut from) = (fs::read(source)?, old.as_os_str().as_bytes(), 0);
        if !bytes.contains(&0) {
            for at in memchr::memmem::find_iter(&bytes, old) {
                written.write_all(&[&bytes[from..at], new.as_os_str().as_bytes()].concat())?;
                from = at + old.len();
            }
        }
        written.write_all(&bytes[from..])?;
    }
    written.set_permissions(file.permissions())?;
    written.set_modified(file.modified()?)
}

/// Whether the agent has left this copy of a prepared file as it was.
pub(super) fn is_untouched(copy: &Path, prepared: &Path) -> bool {
    let time = |path: &Path| path.symlink_metadata().ok().filter(fs::Metadata::is_file)?.modified().ok();
    time(prepared).is_some_and(|prepared| time(copy) == Some(prepared))
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().collect::<walkdir::Result<Vec<_>>>();
    let entries = entries.map_err(io::Error::from).at(folder)?;
    let files = entries.iter().filter(|entry| entry.file_type().is_file() || entry.file_type().is_symlink());
    Ok(files.filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_owned())).collect())
}

fn digest(folder: &Path, files: &[PathBuf]) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    for file in files {
        let path = folder.join(file);
        let content = match path.read_link() {
            Ok(target) => BlobId::of(target.as_os_str().as_bytes()),
            Err(_) => BlobId::of_file(&path).at(&path)?,
        };
        hasher.update(file.as_os_str().as_bytes()).update(format!("\0{content}").as_bytes());
    }
    Ok(hasher.finalize().to_string())
}
