//! The next step for each way in which a run or the recorder can fail.

use scoreproof_runner::{gpu, presets, recorder, run, sandbox, sweep};

use crate::failure::{Exit, Failure};

impl From<run::Error> for Failure {
    fn from(error: run::Error) -> Self {
        match error {
            run::Error::Ledger(error) => error.into(),
            run::Error::InterruptedEarly => Self::new(error).exit(Exit::NotEstablished),
            error => Self::new(&error).hint(next_step(&error)),
        }
    }
}

impl From<sweep::Error> for Failure {
    fn from(error: sweep::Error) -> Self {
        use sweep::Error as E;
        use sweep::slurm::Error as Slurm;
        let hint = match error {
            E::Ledger(error) => return error.into(),
            E::Run(error) => return error.into(),
            E::Task(error) => return error.into(),
            E::Judge(error) => {
                return Self::from(error).hint(
                    "set up the judge as `scoreproof judge --help` says, or give --no-judge and judge later",
                );
            }
            E::About { ref cause, .. } => next_step(cause),
            E::SameName(_) => "give each its own model (PRESET/MODEL) or name (NAME=COMMAND)",
            E::TooLarge => "split it by task, with a ledger for each part",
            E::Slurm(Slurm::NoClient { .. }) => {
                "run this on a host that submits Slurm jobs, or leave out --executor slurm"
            }
            E::Slurm(Slurm::Failed { .. }) => {
                "check --sbatch, or lower --queue if it is a limit on jobs; then run the same command again. Submitted jobs go on"
            }
            E::Slurm(Slurm::Unfollowable(_)) => "leave it out; to choose a cluster, export SLURM_CLUSTERS",
            E::Slurm(Slurm::Job(_)) => "run the sweep's command again",
        };
        Self::new(error).hint(hint)
    }
}

fn next_step(error: &run::Error) -> &'static str {
    use run::Error as E;
    match error {
        E::Preset(error) => preset_step(error),
        E::Network(error) => crate::commands::remote::network::next_step(error),
        E::Ledger(_) | E::InterruptedEarly => "mend the cause and run the same command again",
        E::Sandbox(sandbox::Error::Unavailable(_)) => {
            "use Linux 5.13 or later with Landlock on, or --wrapper, or --isolation none, which is shown beside the score"
        }
        E::Sandbox(sandbox::Error::NotStarted { .. }) => {
            "if it needs files outside the system's folders, grant them with --read DIR"
        }
        E::Sandbox(sandbox::Error::Supervisor(_)) => {
            "check that the scoreproof binary is still in place, then run this again"
        }
        E::Gpu(gpu::Error::NoDriver(_)) => {
            "run on a machine with an NVIDIA driver, or give --gpus 0, which is recorded"
        }
        E::Gpu(gpu::Error::NotFree { .. }) => "wait for a GPU to be free, or ask for fewer with --gpus",
        E::Gpu(gpu::Error::Lease { .. }) => {
            "set SCOREPROOF_GPU_LEASES to a folder that every user of this machine can write"
        }
        E::NoSuchMode(_) => "leave out --mode and --stage",
        E::NoSuchStage { .. } => "name one of those",
        E::StageEndToEnd => "give --mode stagewise, or leave the stage out",
        E::BadSystemName => "name it with --system in a run, or as NAME=COMMAND in a sweep",
        E::NoProgram(_) => {
            "install it and put it on PATH, or give the path of a file that is executable (chmod +x)"
        }
        E::NoScript(_) => "give its path from the current folder",
        E::UnsetVariable(_) => "export it first, or give a plain value with --env NAME=VALUE",
        E::ReservedVariable(_) => {
            "leave it out: PATH is handed on, and the home and temp folders are private"
        }
        E::NoCredential { .. } => "export it: its value is handed to the agent and kept out of the ledger",
        E::Hidden { .. } => "move what the agent needs elsewhere, or declare it as an input of the task",
        E::RootWithGpu => "run as an ordinary user, or allow it with --write /proc, which is recorded",
        E::NoWrapper => "give one with --wrapper",
        E::WrapperFails(_) => "mount only {run}, {binary}, the data and the system's folders in it",
        E::NoDataFolder | E::DataUnreadable(_) => "name the folder that holds the task's data with --data",
        E::TellingPath { .. } => "rename that folder, or move the data elsewhere and name it with --data",
        E::Touched(_) => "run the same command again, which checks and records what is there now",
        E::DataChanged { .. } => {
            "restore the data, or freeze it anew with `scoreproof task data --update`, which makes a new task"
        }
        E::NotRetryable { .. } => {
            "only an interrupted run is retried, with the same task and system; leave out --retry for a new one"
        }
        E::OutOfReach { .. } => {
            "bring that folder back and try again; if it is gone for good, `scoreproof seal RUN --without-files`"
        }
        E::Unfinished { .. } => {
            "mend the cause, then run the same command or `scoreproof seal --all`: either freezes those files"
        }
    }
}

impl From<presets::Error> for Failure {
    fn from(error: presets::Error) -> Self {
        Self::new(&error).hint(preset_step(&error))
    }
}

fn preset_step(error: &presets::Error) -> &'static str {
    match error {
        presets::Error::Unknown(_) => {
            "name one of those or a .toml file, or give a command: after `--` in a run, as NAME=COMMAND in a sweep"
        }
        presets::Error::Invalid { .. } => "docs/agents.md describes a preset's keys",
        presets::Error::NoSkills { .. } | presets::Error::BadSkills { .. } => {
            "give --skills the folder that holds them"
        }
        presets::Error::NoCheckout { .. } | presets::Error::BadCheckout { .. } => {
            "`git clone` the system's repository, and give that folder to --checkout"
        }
        presets::Error::Unprepared { .. } => {
            "install the system's requirements, or hand on a proxy's variables with --pass-env; then run this again"
        }
    }
}

impl From<recorder::Error> for Failure {
    fn from(error: recorder::Error) -> Self {
        let hint = match &error {
            recorder::Error::NoRun => "`claim` is for an agent that `scoreproof run` has started",
            recorder::Error::Unreachable(_) => {
                "the run may have ended, or a sandbox of the agent's own may block Unix sockets"
            }
            recorder::Error::Refused(refusal) => &refusal.remedy,
        };
        Self::new(&error).hint(hint)
    }
}
