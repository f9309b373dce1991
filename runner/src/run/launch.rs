//! How the agent is started: its program, its environment, and what it may reach.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use scoreproof_ledger::bundle::Fingerprints;
use scoreproof_ledger::{At as _, BlobId, Home, layout};

use super::environment::Environment;
use super::folder::RunFolder;
use super::options::{missing_script, script_index};
use super::prepare::Stamp;
use super::prepared_home::PreparedHome;
use super::{Agent, Error, Isolation, Options, Result};
use crate::presets::{Checkout, Preset};
use crate::sandbox::{self, Sandbox};
use crate::secrets::Secrets;

const TRIAL_TIMEOUT: Duration = Duration::from_secs(120);

/// A checked agent, for any number of runs.
pub struct Launch<'a> {
    pub(super) options: &'a Options,
    /// A preset's holds only its program.
    pub(super) command: Vec<String>,
    pub(super) isolation: Isolation,
    pub(super) secrets: Secrets,
    pub(super) home: Home,
    pub(super) runs_folder: PathBuf,
    /// Of the `scoreproof` binary.
    pub(super) binary_hash: BlobId,
    /// A preset's version, and the hash of its program.
    pub(super) identity: Option<(Option<String>, BlobId)>,
    pub(super) prepared_home: Option<PreparedHome>,
    /// Of those two programs.
    pub(super) stamps: Vec<Stamp>,
    /// What the operator and the preset add to the runner's own.
    pub(super) environment: BTreeMap<String, String>,
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
}

impl<'a> Launch<'a> {
    /// The ledger, `home` and `task_folders` are only hidden from the agent.
    pub fn new(
        ledger_root: &Path,
        home: &Home,
        task_folders: &[PathBuf],
        options: &'a Options,
    ) -> Result<Self> {
        let runs_folder = options.runs_folder.clone().unwrap_or_else(|| home.runs_folder());
        std::fs::create_dir_all(home.runs_folder()).at(home.runs_folder())?;
        let runs_folder = std::fs::create_dir_all(&runs_folder)
            .and_then(|()| runs_folder.canonicalize())
            .at(&runs_folder)?;
        let private = [ledger_root, &home.config, &home.data, &home.cache, &runs_folder];
        let private = private.into_iter().chain(task_folders.iter().map(PathBuf::as_path));
        // A repository's history holds the evaluator's files too.
        let histories =
            task_folders.iter().flat_map(|folder| folder.ancestors()).map(|folder| folder.join(".git"));
        let hidden = private.map(PathBuf::from).chain(histories.collect::<BTreeSet<_>>());
        let hidden = hidden.filter_map(|path| path.canonicalize().ok()).collect();
        let mut launch = Self::resolve(options, home, runs_folder, hidden)?;
        if launch.isolation == Isolation::Wrapper {
            let key = home.keys_folder().read_dir().into_iter().flatten().flatten().next();
            let private =
                key.map(|entry| entry.path()).into_iter().chain([ledger_root.join(layout::CATALOG)]);
            launch.try_wrapper(private.chain(task_folders.iter().map(|folder| folder.join("task.toml"))))?;
        }
        if let Agent::Preset(preset) = &options.agent {
            let checkout = preset.checkout()?;
            checkout.as_ref().map(|checkout| outside(&checkout.folder, &launch.hidden)).transpose()?;
            launch.ask_version(preset, checkout.as_ref())?;
            launch.prepared_home = PreparedHome::of(&launch, preset, checkout.as_ref())?;
        }
        Ok(launch)
    }

    fn resolve(
        options: &'a Options,
        home: &Home,
        runs_folder: PathBuf,
        mut hidden: Vec<PathBuf>,
    ) -> Result<Self> {
        let isolation = match (options.isolation, &options.agent) {
            (Isolation::Landlock, Agent::Command { scripted: true, .. })
                if sandbox::check_available().is_err() =>
            {
                Isolation::None
            }
            (Isolation::Landlock, _) => sandbox::check_available().map(|()| Isolation::Landlock)?,
            (Isolation::Wrapper, _) if options.wrapper.is_empty() => return Err(Error::NoWrapper),
            (chosen, _) => chosen,
        };
        let (mut command, helpers) = match &options.agent {
            Agent::Command { command, .. } => (command.clone(), [].as_slice()),
            Agent::Preset(preset) => {
                preset.skill_files().map(|_| (vec![preset.program.clone()], preset.also_runs.as_slice()))?
            }
        };
        if let Some(script) = missing_script(&command).filter(|_| isolation != Isolation::Wrapper) {
            return Err(Error::NoScript(script.clone()));
        }
        let mut programs = vec![options.binary.clone()];
        if let Some(index) = script_index(&command) {
            programs.push(std::path::absolute(&command[index]).at(&command[index])?);
            command[index] = programs[1].display().to_string();
        }
        let program = command.first_mut().ok_or(Error::NoProgram(String::new()))?;
        match sandbox::find_program(program) {
            Some(found) => *program = programs.push_mut(found).display().to_string(),
            // It may be inside the wrapper's image.
            None if isolation == Isolation::Wrapper && matches!(options.agent, Agent::Command { .. }) => {}
            None => return Err(Error::NoProgram(program.clone())),
        }
        for name in helpers.iter().chain(options.wrapper.first()) {
            programs.push(sandbox::find_program(name).ok_or_else(|| Error::NoProgram(name.clone()))?);
        }
        let granted =
            |paths: &[PathBuf]| paths.iter().map(|path| outside(path, &hidden)).collect::<Result<Vec<_>>>();
        let (mut readable, writable) = (granted(&options.readable)?, granted(&options.writable)?);
        let stamps = vec![Stamp::take(options.binary.clone())];
        let (installed, binary_hash) = std::thread::scope(|scope| {
            let hashing = scope.spawn(|| BlobId::of_file(&options.binary).at(&options.binary));
            (
                sandbox::installed(programs.iter().map(PathBuf::as_path)),
                hashing.join().expect("hashing does not panic"),
            )
        });
        hidden.extend(
            installed.hidden.into_iter().filter(|path| !readable.contains(path) && !writable.contains(path)),
        );
        readable.extend(installed.readable);
        let Environment { variables: environment, credentials } = Environment::of(options)?;
        Fingerprints::remember(home, &Vec::from_iter(credentials.values().map(String::as_str)))?;
        let secrets = Secrets::new(credentials);
        Ok(Self {
            options,
            command,
            isolation,
            secrets,
            home: home.clone(),
            runs_folder,
            binary_hash: binary_hash?,
            identity: None,
            prepared_home: None,
            stamps,
            environment,
            readable,
            writable,
            hidden,
        })
    }

    /// The sandbox for `command` in `folder`, short of what only a real run has.
    pub(super) fn sandbox(&self, folder: &RunFolder, command: Vec<String>, timeout: Duration) -> Sandbox {
        let options = self.options;
        let text = |path: &Path| path.display().to_string();
        let fill = |word: &String| {
            let word =
                word.replace("{run}", &text(&folder.root)).replace("{workspace}", &text(&folder.workspace()));
            word.replace("{binary}", &text(&options.binary))
        };
        let mut wrapper: Vec<_> = options.wrapper.iter().map(fill).collect();
        if let Some(program) = wrapper.first_mut() {
            *program = sandbox::find_program(program).as_deref().map_or(program.clone(), text);
        }
        let search_path = sandbox::search_path().into_iter().map(|folder| text(&folder));
        let own = [
            ("PATH", [text(&folder.bin())].into_iter().chain(search_path).collect::<Vec<_>>().join(":")),
            ("HOME", text(&folder.home())),
            ("TMPDIR", text(&folder.temp())),
            ("LANG", "C.UTF-8".into()),
        ];
        let own = own.map(|(name, value)| (name.to_owned(), value));
        let private = [folder.workspace(), folder.home(), folder.temp(), folder.socket()];
        Sandbox {
            binary: options.binary.clone(),
            environment: own.into_iter().chain(self.environment.clone()).collect(),
            isolate: self.isolation == Isolation::Landlock,
            readable: self.readable.iter().cloned().chain([folder.root.clone()]).collect(),
            writable: self.writable.iter().cloned().chain(private).collect(),
            hidden: self.hidden.clone(),
            temp: Some(folder.temp()),
            timeout,
            ..Sandbox::new([wrapper, command].concat(), folder.workspace())
        }
    }

    pub(super) fn hides(&self, path: &Path) -> bool {
        self.hidden.iter().any(|hidden| path.starts_with(hidden))
    }

    /// Runs a short command as the agent would be run, in a folder that is then removed.
    fn trial(&self, command: Vec<String>) -> Result<sandbox::Output> {
        let (options, runs_folder) = (self.options, &self.runs_folder);
        let scratch = tempfile::Builder::new().prefix("trial-").tempdir_in(runs_folder).at(runs_folder)?;
        let folder = RunFolder::create(scratch.path().join("run"), &options.binary)?;
        let mut sandbox = self.sandbox(&folder, command, TRIAL_TIMEOUT);
        super::network::hide_keys(options, &mut sandbox.environment);
        Ok(sandbox.output()?)
    }

    /// Refuses a wrapper through which any of the `private` files, or another run, can be read.
    fn try_wrapper(&self, private: impl Iterator<Item = PathBuf>) -> Result<()> {
        const SCRIPT: &str = r#"for file; do (exec <"$file") 2>/dev/null && echo "$file"; done; echo tried"#;
        let other_run = tempfile::Builder::new()
            .prefix("other-run-")
            .tempfile_in(&self.runs_folder)
            .at(&self.runs_folder)?;
        let files = private.chain([other_run.path().into()]).filter_map(|file| file.canonicalize().ok());
        let command = ["/bin/sh", "-c", SCRIPT, "sh"].map(String::from).into_iter();
        let output = self.trial(command.chain(files.map(|file| file.display().to_string())).collect())?;
        let text = |bytes| String::from_utf8_lossy(&self.secrets.scrub(bytes).0).trim().to_owned();
        match text(&output.stdout).lines().collect::<Vec<_>>().as_slice() {
            ["tried"] => Ok(()),
            [first, .., "tried"] => Err(Error::WrapperFails(format!("{first} can be read through it"))),
            _ => Err(Error::WrapperFails(format!("it did not run /bin/sh: {:.500}", text(&output.stderr)))),
        }
    }

    /// Finds what a preset's receipt says about its program.
    fn ask_version(&mut self, preset: &Preset, checkout: Option<&Checkout>) -> Result<()> {
        let mut version = None;
        if !preset.version_arguments.is_empty() {
            let output = self.trial([self.command.as_slice(), &preset.version_arguments].concat())?;
            let text = |bytes| String::from_utf8_lossy(&self.secrets.scrub(bytes).0).trim().to_owned();
            if output.exit.code != Some(0) {
                let reason = format!("asked for its version, it failed: {:.500}", text(&output.stderr));
                return Err(sandbox::Error::NotStarted { program: preset.program.clone(), reason }.into());
            }
            version = text(&output.stdout).lines().next().map(|line| format!("{line:.200}"));
        }
        if let Some(Checkout { commit, .. }) = checkout {
            version = Some(format!(
                "commit {commit}{}",
                version.map_or(String::new(), |own| format!(", on {own}"))
            ));
        }
        let program = self.stamps.push_mut(Stamp::take(preset.real_program(Path::new(&self.command[0]))));
        self.identity = Some((version, BlobId::of_file(&program.path).at(&program.path)?));
        Ok(())
    }
}

/// `path` in full, unless it lies in something hidden.
fn outside(path: &Path, hidden: &[PathBuf]) -> Result<PathBuf> {
    let path = path.canonicalize().at(path)?;
    match hidden.iter().find(|hidden| path.starts_with(hidden)) {
        Some(hidden) => Err(Error::Hidden { path, hidden: hidden.clone() }),
        None => Ok(path),
    }
}
