//! All that freezing a run's folder needs, kept on disk until the run is frozen, so that any later command can do it.
//!
//! It holds the credentials to scrub, so it is the user's alone, and out of every agent's reach.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write as _;
use std::os::unix::fs::OpenOptionsExt as _;
use std::path::{Path, PathBuf};

use scoreproof_ledger::task::{Check, Wording};
use scoreproof_ledger::{At as _, Home, Result, StreamId, disk, json};
use serde::{Deserialize, Serialize};

use super::folder::RunFolder;
use super::prepare::Stamp;
use super::{Limits, Prepared, installed};
use crate::sandbox::Exit;

#[derive(Serialize, Deserialize)]
pub(super) struct Pending {
    #[serde(skip)]
    pub file: PathBuf,
    pub folder: RunFolder,
    pub secrets: Vec<(String, Vec<u8>)>,
    pub data: Vec<(String, Stamp)>,
    pub limits: Limits,
    pub keep_workspace: bool,
    /// The files that the task's checks read.
    pub checked_paths: Vec<String>,
    /// A preset's.
    pub outputs: BTreeMap<String, String>,
    pub aliases: BTreeMap<String, Vec<String>>,
    pub logs: Option<Vec<String>>,
    /// In the agent's home: settings that the runner wrote, which may hold a credential.
    pub settings: Vec<String>,
    /// There too: those, caches, and the state of a preset's program.
    pub not_work: Vec<String>,
    /// What its home is a copy of.
    pub prepared_home: Option<PathBuf>,
    /// On a second line, once the agent has ended.
    #[serde(skip)]
    pub exit: Option<Exit>,
}

fn file(home: &Home, run: StreamId) -> PathBuf {
    home.data.join("pending").join(format!("{run}.jsonl"))
}

fn read_by(check: &Check) -> Vec<&str> {
    match check {
        Check::Exists { .. } | Check::Runs { .. } => Vec::new(),
        Check::Metric { path, minus: Some(other), .. } | Check::Agree { path, with: other, .. } => {
            vec![path, other]
        }
        other => vec![other.path()],
    }
}

impl Pending {
    /// Durably, before the run's folder is made.
    pub fn begin(prepared: &Prepared, run: StreamId, has_data: bool) -> Result<Self> {
        let Prepared { task, options, launch, .. } = prepared;
        let wording = task.package.blobs.get(task.package.task.wording);
        let wording: Wording =
            wording.and_then(|bytes| serde_json::from_slice(bytes).ok()).unwrap_or_default();
        let checks = wording.items.values().flat_map(|item| &item.checks);
        let preset = prepared.preset().cloned().unwrap_or_default();
        let logs = preset.logs.iter().filter_map(|path| path.strip_prefix("home/"));
        let own = preset.files.keys().chain(&preset.skills_home).map(String::as_str).chain(logs);
        // A program keeps its state in one hidden folder, with a file of the same name beside it.
        let state = |path: &str| match path
            .split_once('/')
            .filter(|(top, _)| top.starts_with('.') && *top != ".config")
        {
            Some((top, _)) => vec![top.to_owned(), format!("{top}.json")],
            None => vec![path.to_owned()],
        };
        let data = prepared.data.iter().filter(|_| has_data);
        let pending = Self {
            file: file(&launch.home, run),
            folder: RunFolder { root: launch.runs_folder.join(run.short()) },
            secrets: prepared.secrets.spellings.clone(),
            data: data.map(|file| (file.asset.path.clone(), file.source.clone())).collect(),
            limits: options.limits,
            keep_workspace: options.keep_workspace,
            checked_paths: checks.flat_map(read_by).map(Into::into).collect(),
            not_work: own.flat_map(state).chain(installed::IN_HOME.map(Into::into)).collect(),
            logs: prepared.preset().map(|preset| preset.logs.clone()),
            settings: preset.files.keys().cloned().collect(),
            outputs: preset.outputs,
            aliases: preset.aliases,
            prepared_home: launch.prepared_home.as_ref().map(|prepared| prepared.path.clone()),
            exit: None,
        };
        let (path, folder) = (&pending.file, pending.file.parent().expect("it lies in a folder"));
        if !folder.exists() {
            disk::create_folder(folder)?;
        }
        let created = File::options().write(true).create_new(true).mode(0o600).open(path);
        created
            .and_then(|mut file| file.write_all(&json::encode(&pending)).and_then(|()| file.sync_all()))
            .at(path)?;
        disk::sync_folder(folder).map(|()| pending)
    }

    /// Waits until no process of the agent is left. `None` if the run left no note in this home.
    pub fn find(home: &Home, run: StreamId) -> Option<Self> {
        let file = file(home, run);
        let text = File::options()
            .read(true)
            .write(true)
            .open(&file)
            .and_then(|open| open.lock().and_then(|()| std::io::read_to_string(open)))
            .ok()?;
        let mut lines = text.lines();
        let pending = serde_json::from_str(lines.next()?).ok()?;
        Some(Self { file, exit: lines.next().and_then(|line| serde_json::from_str(line).ok()), ..pending })
    }

    pub fn exited(&mut self, exit: Exit) {
        // Without it, a later freeze takes the run for interrupted.
        let line = [b"\n".into(), json::encode(&exit)].concat();
        let _ = File::options().append(true).open(&self.file).and_then(|mut file| file.write_all(&line));
        self.exit = Some(exit);
    }

    /// Removes what of the folder holds none of `unsaved`, and returns the folder if any of it is left.
    pub fn finish(self, home: &Home, run: StreamId, mut unsaved: Vec<PathBuf>) -> Option<PathBuf> {
        let is_in_place = |path: &Path| {
            path.parent().is_some_and(|above| above.canonicalize().is_ok_and(|real| real == above))
        };
        let settings = self.settings.iter().map(|path| self.folder.home().join(path));
        settings.filter(|path| is_in_place(path)).for_each(|path| drop(fs::remove_file(path)));
        unsaved.extend(self.keep_workspace.then(|| self.folder.workspace()));
        let kept = self.folder.clear(&unsaved) && self.folder.root.exists();
        if kept {
            // So that `checkout` finds one in another place. It fails for one in the usual place.
            let _ = std::os::unix::fs::symlink(&self.folder.root, home.run_folder(run));
        }
        let _ = fs::remove_file(&self.file);
        kept.then_some(self.folder.root)
    }
}
