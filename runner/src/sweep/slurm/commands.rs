//! Slurm's command-line clients.

use std::collections::HashMap;
use std::io::Write as _;
use std::process::{Command, Stdio};

use super::batch::Batch;

/// On top of a run's budget and a twentieth of it, for checking the data and freezing the files.
const MARGIN_SECONDS: u64 = 15 * 60;
/// Any other state, such as one that a later Slurm adds, is waited out.
const FINAL_STATES: [&str; 9] = [
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot start `{program}`: {cause}")]
    NoClient { program: &'static str, cause: std::io::Error },
    #[error("`{program}` failed: {message}")]
    Failed { program: &'static str, message: String },
    #[error("`{0}` is an option that jobs could not be followed with")]
    Unfollowable(String),
    #[error("{0}")]
    Job(String),
}

/// What each job asks for.
pub struct Request<'a> {
    pub gpus: u32,
    pub limit_seconds: u64,
    pub options: &'a [String],
}

pub struct Array<'a> {
    pub batch: &'a Batch,
    pub jobs: usize,
    pub at_once: Option<usize>,
    pub command: &'a [String],
}

impl Request<'_> {
    /// The last of an option wins, so the operator's may replace these.
    fn arguments(&self) -> Vec<String> {
        let minutes = (self.limit_seconds + self.limit_seconds / 20 + MARGIN_SECONDS).div_ceil(60);
        let own =
            ["--nodes=1".into(), "--ntasks=1".into(), "--export=ALL".into(), format!("--time={minutes}")];
        let asks_for_gpus =
            self.options.iter().any(|option| option.starts_with("--gpus") || option.starts_with("-G"));
        let gpus = (self.gpus > 0 && !asks_for_gpus).then(|| format!("--gres=gpu:{}", self.gpus));
        own.into_iter().chain(gpus).chain(self.options.iter().cloned()).collect()
    }
}

/// Asks whether such a job would be accepted, and submits nothing.
pub(crate) fn try_request(request: &Request) -> Result<(), Error> {
    let unfollowable = |option: &&String| {
        let name = option.split('=').next().unwrap_or_default();
        ["--clusters", "--cluster", "--wait", "--wrap", "--test-only"].contains(&name)
            || name.starts_with("-M")
            || name == "-W"
    };
    match request.options.iter().find(unfollowable) {
        Some(option) => Err(Error::Unfollowable(option.clone())),
        None => call("sbatch", &[request.arguments(), vec!["--test-only".into()]].concat(), "#!/bin/sh\n")
            .map(drop),
    }
}

/// Returns the array's job id.
pub(crate) fn submit_held(
    request: &Request,
    Array { batch, jobs, at_once, command }: &Array,
) -> Result<String, Error> {
    let folder = batch.folder.display().to_string();
    let line = shlex::try_join(command.iter().chain([&folder]).map(String::as_str));
    let line = line.map_err(|error| Error::Job(format!("the job's command cannot be quoted: {error}")))?;
    let throttle = at_once.map(|at_once| format!("%{at_once}")).unwrap_or_default();
    // A job that ran twice would be a second run in one stream.
    let own = ["--parsable", "--hold", "--no-requeue"].map(String::from).into_iter().chain([
        format!("--array=0-{}{throttle}", jobs - 1),
        format!("--job-name={}", batch.name()),
        format!("--output={}", batch.log_pattern()),
        format!("--error={}", batch.log_pattern()),
    ]);
    let arguments: Vec<_> = request.arguments().into_iter().chain(own).collect();
    let printed = call("sbatch", &arguments, &format!("#!/bin/sh\nexec {line}\n"))?;
    Ok(printed.lines().last().and_then(|line| line.split(';').next()).unwrap_or_default().into())
}

pub fn release(name: &str) -> Result<(), Error> {
    call("scontrol", &["release".into(), format!("jobname={name}")], "").map(drop)
}

pub(crate) fn cancel(name: &str) -> Result<(), Error> {
    call("scancel", &[format!("--name={name}")], "").map(drop)
}

/// The state of each job that Slurm still knows, by its array's name and its index.
pub fn states(names: &[String]) -> Result<HashMap<(String, usize), String>, Error> {
    let arguments = ["--noheader", "--all", "--array", "--states=all", "--format=%j %K %T"].map(String::from);
    let printed =
        call("squeue", &[arguments.as_slice(), &[format!("--name={}", names.join(","))]].concat(), "")?;
    let job = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [name, index, state] => Some(((name.into(), index.parse().ok()?), state.into())),
        _ => None,
    };
    Ok(printed.lines().filter_map(job).collect())
}

pub fn is_final(state: &str) -> bool {
    FINAL_STATES.contains(&state)
}

fn call(program: &'static str, arguments: &[String], stdin: &str) -> Result<String, Error> {
    let mut command = Command::new(program);
    // A filter of the operator's would make a running job look lost.
    let is_filter = |name: &std::ffi::OsString| {
        [b"SQUEUE_".as_slice(), b"SCANCEL_"].iter().any(|start| name.as_encoded_bytes().starts_with(start))
    };
    for name in std::env::vars_os().map(|(name, _)| name).filter(is_filter) {
        command.env_remove(name);
    }
    // Ctrl-C is for the coordinator, which stops between two calls.
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let output = command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .and_then(|mut child| {
            // A client that refuses its options reads nothing, and says why.
            let _ = child.stdin.take().map(|mut pipe| pipe.write_all(stdin.as_bytes()));
            child.wait_with_output()
        });
    let output = output.map_err(|cause| Error::NoClient { program, cause })?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into());
    }
    let message = String::from_utf8_lossy(&output.stderr).trim().lines().collect::<Vec<_>>().join("; ");
    Err(Error::Failed { program, message: format!("{message:.2000}") })
}
