//! One run, from an empty stream to one that is ready to be sealed.

use std::path::PathBuf;
use std::time::Duration;

use scoreproof_ledger::event::{
    AgentDescribed, AgentExited, AgentStarted, BudgetAssigned, DataChecked, IsolationAdjusted,
    IsolationApplied, JobAssigned, RunPurpose, RunnerBuild, WorkspaceBuilt,
};
use scoreproof_ledger::tree::{Node, Tree};
use scoreproof_ledger::{At as _, Ledger, StreamWriter};
use serde_json::json;

use super::folder::RunFolder;
use super::freeze::{self, Frozen};
use super::journal::Journal;
use super::paths::impersonal;
use super::pending::Pending;
use super::prepare::Stamp;
use super::recording::Recorder;
use super::watch::{GpuWatch, Watch, Watched};
use super::workspace::{PROMPT, Workspace, write_new};
use super::{Agent, Error, Finished, Isolation, Prepared, Progress, Result, network};
use crate::gateway::Gateway;
use crate::presets::tokens::Counter;
use crate::presets::{Preset, Rendered};
use crate::recorder::{self, Budget};
use crate::sandbox::Sandbox;

impl Prepared<'_> {
    /// As [`Self::perform`], for a stream of `ledger`'s own. It is sealed, unless its files have yet to be frozen.
    pub(crate) fn perform_and_seal(
        &self,
        ledger: &Ledger,
        mut writer: StreamWriter,
        purpose: &RunPurpose,
    ) -> Result<Finished> {
        let performed = self.perform(&mut writer, purpose);
        if let Err(Error::Unfinished { .. }) = performed {
            return performed;
        }
        // A run that stays unsealed is sealed by whoever next looks at its slot.
        let sealed = ledger.seal(writer);
        performed.and_then(|run| Ok(sealed.map(|_| run)?))
    }

    /// Does the run that `writer`'s stream was opened for, with `purpose`. The caller seals it.
    pub fn perform(&self, writer: &mut StreamWriter, purpose: &RunPurpose) -> Result<Finished> {
        let (run, declared) =
            (writer.id(), self.task.package.task.workspace(purpose.mode, purpose.stage.as_deref()));
        let mut pending = Pending::begin(self, run, declared.is_some_and(|declared| declared.data))?;
        let (root, mut agent_ran) = (pending.folder.root.clone(), false);
        let mut journal = Journal::new(writer, &self.secrets);
        journal.folder = Some(&root);
        match self.perform_in(&mut pending, &mut journal, purpose, &mut agent_ran) {
            Ok((finished, unsaved)) => Ok(finished.keeping(pending.finish(&self.launch.home, run, unsaved))),
            Err(cause) if agent_ran => Err(Error::Unfinished { cause: cause.into(), workspace: root }),
            Err(cause) => {
                Pending { keep_workspace: false, ..pending }.finish(&self.launch.home, run, Vec::new());
                Err(cause)
            }
        }
    }

    pub(super) fn preset(&self) -> Option<&Preset> {
        if let Agent::Preset(preset) = &self.options.agent { Some(preset) } else { None }
    }

    /// It also returns what of the agent's work is not in the ledger.
    fn perform_in(
        &self,
        pending: &mut Pending,
        journal: &mut Journal,
        purpose: &RunPurpose,
        agent_ran: &mut bool,
    ) -> Result<(Finished, Vec<PathBuf>)> {
        let (folder, data) =
            (&RunFolder::create(pending.folder.root.clone(), &self.options.binary)?, pending.data.clone());
        let (options, run) = (self.options, journal.writer.id());
        let door = recorder::Door::open(&folder.root).at(folder.socket())?;
        let mut gateway = self.gateway.as_ref().map(network::start).transpose()?;
        let (workspace, budget, mut sandbox) =
            self.set_up(folder, &data, journal, purpose, gateway.as_ref())?;
        sandbox.lock = Some(pending.file.clone());
        gateway.iter_mut().try_for_each(|gateway| gateway.record(journal))?;
        let recorder = Recorder::new(door, &workspace, budget, &options.observer);
        let gpus = GpuWatch::new(self.lease, self.task.package.task.resources.gpu_memory_mib);

        let (running, stdout, stderr) = sandbox.spawn()?;
        *agent_ran = true;
        self.record_start(journal, &sandbox, &running.enforced)?;
        let (stage, limit_seconds) = (purpose.stage.as_deref(), budget.limit_seconds);
        (options.observer)(Progress::Started { run, stage, workspace: &workspace.root, limit_seconds });
        let mut counter = Counter::new(self.preset().and_then(|preset| preset.transcript));
        let watch =
            Watch { journal, recorder, counter: &mut counter, options, gpus, gateway: gateway.as_mut() };
        let Watched { exit, stderr_tail, claim_events } =
            watch.until_exit(running, [stdout.into(), stderr.into()])?;
        pending.exited(exit.clone());

        let traffic = gateway.map(|gateway| gateway.finish(journal)).transpose()?.unwrap_or_default();
        journal.stage(AgentExited::from(&exit))?;
        let logs = freeze::logs(journal, pending, &mut counter)?;
        let tokens = counter.total(self.preset().is_some_and(|preset| !preset.partial_usage));
        let tokens = traffic.tokens(tokens);
        journal.stage(tokens.clone())?;
        journal.commit()?;

        let Frozen { checked, files, left_out, unsaved } =
            freeze::submission(journal, pending, &workspace, None)?;
        let finished = Finished {
            run,
            system: purpose.system.clone(),
            stage: purpose.stage.clone(),
            retry_of: purpose.retry_of,
            outcome: checked.outcome,
            problems: checked.problems,
            isolation: self.launch.isolation,
            wall_milliseconds: exit.wall.as_millis() as u64,
            claim_events,
            tokens,
            gateway: traffic.held_to(self.task.package.task.literature_cutoff),
            frozen_files: files,
            left_out,
            workspace: None,
            kept: None,
            stderr_tail,
        };
        Ok((finished, [unsaved, logs].concat()))
    }

    /// Builds the workspace and the agent's home, and records what the run is given.
    fn set_up<'a>(
        &'a self,
        folder: &RunFolder,
        data: &'a [(String, Stamp)],
        journal: &mut Journal,
        purpose: &'a RunPurpose,
        gateway: Option<&Gateway>,
    ) -> Result<(Workspace<'a>, Budget, Sandbox)> {
        let (package, options, stage) = (&self.task.package, self.options, purpose.stage.as_deref());
        let declared = package.task.workspace(purpose.mode, stage).ok_or(Error::NoSuchMode(purpose.mode))?;
        let stages = package.task.stages_of(stage).collect();
        let mut workspace = Workspace::build(folder, package, declared.tree, stages, data)?;
        let (declared_seconds, limit_seconds) =
            (package.task.budget_seconds(stage), options.limit_seconds(&package.task, stage));

        let text = |path: &str| {
            let bytes =
                workspace.tree.0.get(path).and_then(Node::blob).and_then(|blob| package.blobs.get(blob));
            String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
        };
        let upstream = workspace.tree.within("inputs/upstream").map(|(path, _)| path.as_str());
        let documents = upstream.filter(|path| path.ends_with(".md")).chain(["TASK.md", "RESOURCES.md"]);
        let (prompt, documents) = (text(PROMPT), documents.map(text).collect::<Vec<_>>().join("\n"));
        let rendered = network::redirected(options, gateway)
            .map(|preset| preset.render(&prompt, &documents, &folder.root, limit_seconds))
            .transpose()?;
        let receipt = self
            .preset()
            .zip(rendered.as_ref())
            .map(|(preset, rendered)| self.install(folder, journal, preset, rendered))
            .transpose()?;
        let Rendered { prompt: sent, arguments, environment, .. } = rendered.unwrap_or_default();
        let command = [self.launch.command.clone(), arguments].concat();
        let mut sandbox = self.launch.sandbox(folder, command, Duration::from_secs(limit_seconds));
        sandbox.readable.extend(data.iter().map(|(_, source)| source.path.clone()));
        sandbox.writable.extend(self.lease.device_paths());
        for (name, value) in environment {
            sandbox.environment.entry(name).or_insert(value);
        }
        if let Some(gateway) = gateway {
            network::route(options, gateway, folder, &mut sandbox)?;
        }
        if self.launch.isolation != Isolation::Wrapper {
            sandbox.let_pip_install(&folder.home(), options.wrapper.len()).at(folder.home())?;
        }
        // A login shell, which some agents use, takes its `PATH` from the system's profile and then from this.
        let path = sandbox.environment["PATH"].replace('\'', r"'\''");
        write_new(&folder.home().join(".profile"), format!("export PATH='{path}'\n").as_bytes(), 0o644)?;
        let prepared_home = self.launch.prepared_home.as_ref();
        prepared_home.map(|prepared| prepared.copy_to(&folder.home())).transpose()?;

        let budget = Budget::starting_now(limit_seconds);
        let own = [
            ("CUDA_VISIBLE_DEVICES", Some(self.lease.uuids())),
            ("SCOREPROOF_BIN", Some(folder.bin().join("scoreproof").display().to_string())),
            ("SCOREPROOF_BUDGET_SECONDS", Some(limit_seconds.to_string())),
            ("SCOREPROOF_DEADLINE", Some(budget.deadline.as_second().to_string())),
            ("SCOREPROOF_MODE", Some(purpose.mode.to_string())),
            ("SCOREPROOF_RUN", Some(journal.writer.id().to_string())),
            ("SCOREPROOF_STAGE", purpose.stage.clone()),
            ("SCOREPROOF_STOP_LINE", Some(budget.stop_line.as_second().to_string())),
            ("SCOREPROOF_WORKSPACE", Some(workspace.root.display().to_string())),
        ];
        sandbox.environment.extend(own.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));

        let build = RunnerBuild {
            version: env!("CARGO_PKG_VERSION").into(),
            binary: self.launch.binary_hash,
            platform: format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS),
        };
        let command: Vec<_> = sandbox.command.iter().map(|word| impersonal(word, &folder.root)).collect();
        let mut record = json!({
            "runner": build, "task": purpose.task, "mode": purpose.mode, "stage": stage,
            "declared_tree": declared.tree, "files": workspace.hashes(), "command": command,
        });
        if let Some(prepared) = prepared_home {
            record["prepared_home"] = prepared.digest.as_str().into();
        }
        let mut files = vec![
            ("build_record.json", format!("{record:#}\n")),
            ("budget.json", format!("{:#}\n", json!(budget))),
        ];
        files.extend((!sent.is_empty() && sent != prompt).then_some(("sent_prompt.md", sent)));
        for (name, text) in files {
            let text = journal.text(format_args!("file operator/{name}"), &text);
            journal.writer.blobs().put(text.as_bytes())?;
            workspace.add(name, text.as_bytes())?;
        }
        journal.stage(build)?;
        journal.stage(WorkspaceBuilt {
            declared: declared.tree,
            tree: journal.writer.blobs().put_tree(&workspace.tree)?,
        })?;
        if !data.is_empty() {
            journal.stage(DataChecked {
                files: data.len() as u64,
                bytes: self.data.iter().map(|file| file.asset.size).sum(),
            })?;
        }
        journal.stage(BudgetAssigned { limit_seconds, declared_seconds })?;
        slurm_job().map(|job| journal.stage(job)).transpose()?;
        journal.stage(self.lease.assignment())?;
        receipt.map(|receipt| journal.stage(receipt)).transpose()?;
        Ok((workspace, budget, sandbox))
    }

    /// Puts a preset's settings and skills in the agent's home, and returns its receipt.
    fn install(
        &self,
        folder: &RunFolder,
        journal: &Journal,
        preset: &Preset,
        rendered: &Rendered,
    ) -> Result<AgentDescribed> {
        for (path, text) in &rendered.files {
            write_new(&folder.home().join(path), text.as_bytes(), 0o600)?;
        }
        let mut skills = Tree::default();
        for (path, source) in preset.skill_files()? {
            let bytes = std::fs::read(&source).at(&source)?;
            write_new(&folder.home().join(&path), &bytes, 0o755)?;
            let stored = journal.store(format_args!("skill {path}"), bytes.as_slice(), bytes.len() as u64)?;
            let (blob, size) = stored.at(&source)?;
            skills.0.insert(path, Node::File { size, blob, executable: false });
        }
        let (version, binary) = self.launch.identity.clone().expect("a preset's version has been asked");
        Ok(AgentDescribed {
            preset: preset.name.clone(),
            version: version.map(|version| journal.text("version", &version)),
            model: preset.model.clone(),
            effort: preset.effort.clone(),
            context_tokens: preset.context_tokens,
            binary,
            skills: (!skills.0.is_empty()).then(|| journal.writer.blobs().put_tree(&skills)).transpose()?,
        })
    }

    fn record_start(&self, journal: &mut Journal, sandbox: &Sandbox, enforced: &[String]) -> Result<()> {
        let options = self.options;
        let enforced = match self.launch.isolation {
            Isolation::Wrapper => vec!["files".into()],
            Isolation::Landlock | Isolation::None => enforced.into(),
        };
        journal.stage(IsolationApplied { method: self.launch.isolation.to_string(), enforced })?;
        let (wrapper, command) = sandbox.command.split_at(options.wrapper.len());
        // Only a whole path can be known for a personal one.
        let whole = |path: &PathBuf| path.canonicalize().as_ref().unwrap_or(path).display().to_string();
        let paths = |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(whole));
        if !(wrapper.is_empty() && options.readable.is_empty() && options.writable.is_empty()) {
            journal.stage(IsolationAdjusted {
                readable: journal.fit("readable paths", &paths(&options.readable)),
                writable: journal.fit("writable paths", &paths(&options.writable)),
                wrapper: journal.fit("wrapper", wrapper),
            })?;
        }
        journal.stage(AgentStarted {
            command: journal.fit("command", command),
            environment: journal.fit("environment", &sandbox.environment.keys().cloned().collect::<Vec<_>>()),
            scripted: matches!(options.agent, Agent::Command { scripted: true, .. }),
        })?;
        Ok(journal.commit()?)
    }
}

fn slurm_job() -> Option<JobAssigned> {
    let variable = |name| std::env::var(name).ok().map(|value| format!("{value:.200}"));
    let in_array = variable("SLURM_ARRAY_JOB_ID").zip(variable("SLURM_ARRAY_TASK_ID"));
    Some(JobAssigned {
        cluster: variable("SLURM_CLUSTER_NAME"),
        job: in_array.map(|(array, index)| format!("{array}_{index}")).or(variable("SLURM_JOB_ID"))?,
        partition: variable("SLURM_JOB_PARTITION"),
        node: variable("SLURMD_NODENAME"),
        gpus: variable("SLURM_STEP_GPUS").or(variable("SLURM_JOB_GPUS")),
    })
}
