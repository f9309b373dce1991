//! The recorder, as the agent meets it: a socket beside the workspace, which the runner answers.
//!
//! The runner checks each event, captures its file, makes it durable in the ledger and adds it to
//! the claim log before it replies.

pub mod parse;
pub(crate) mod state;

use std::fs::File;
use std::io::{self, Read as _, Write as _};
use std::net::Shutdown;
use std::os::fd::AsRawFd as _;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use scoreproof_ledger::event::Report;
use scoreproof_ledger::json;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use state::{ClaimState, Claims, Standing};

pub(crate) const STATUS_FILE: &str = "submission/status.json";
pub(crate) const DIAGNOSTICS: &str = "submission/diagnostics";
/// In the run's folder, which also holds the workspace.
pub(crate) const SOCKET: &str = "recorder.sock";
/// Beside the socket. Older kernels let any process connect to that, but only the run's own read this.
const PASSWORD: &str = "recorder.password";
/// An event, as the claim log spells it. With its captured file's name it fits one ledger entry.
pub(crate) const MAX_EVENT_BYTES: usize = 48 << 10;
/// An event as the agent spells it, white space included.
pub const MAX_REQUEST_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this is not the workspace of a running agent")]
    NoRun,
    #[error("cannot reach the runner: {0}")]
    Unreachable(#[from] io::Error),
    #[error("the event was not recorded: {}", .0.reason)]
    Refused(Refusal),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    pub reason: String,
    /// What the agent can do about it.
    pub remedy: String,
}

impl Refusal {
    pub(crate) fn new(reason: impl ToString, remedy: impl ToString) -> Self {
        Self { reason: reason.to_string(), remedy: remedy.to_string() }
    }

    pub(crate) fn too_large() -> Self {
        Self::new(
            "an event is at most 48 KiB",
            "report the values that decide the claim, and leave the rest in the result file",
        )
    }
}

/// What `operator/budget.json` holds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Budget {
    pub limit_seconds: u64,
    /// 90% of the limit: the agent should start no new attempt after it.
    pub stop_line_seconds: u64,
    pub started: Timestamp,
    pub stop_line: Timestamp,
    pub deadline: Timestamp,
}

impl Budget {
    pub(crate) fn starting_now(limit_seconds: u64) -> Self {
        let (started, stop_line_seconds) = (Timestamp::now(), limit_seconds * 9 / 10);
        let after = |seconds| started + SignedDuration::from_secs(seconds as i64);
        Self {
            limit_seconds,
            stop_line_seconds,
            started,
            stop_line: after(stop_line_seconds),
            deadline: after(limit_seconds),
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Clock {
    pub used_seconds: u64,
    pub past_stop_line: bool,
    pub budget: Budget,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Recorded {
    pub number: u64,
    /// As it was stored, with its attempt named and its paths from the workspace's root.
    pub report: Report,
    pub clock: Clock,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub events: u64,
    pub claims: Claims,
    pub clock: Clock,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Validation {
    /// What would have the run rejected if it ended now.
    pub problems: Vec<String>,
    /// What is amiss in the diagnostic records, which never decide that.
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// `folder` is the caller's, and `event` its own JSON text.
    Record {
        folder: PathBuf,
        event: String,
    },
    Status,
    Validate,
}

/// The runner's end.
pub(crate) struct Door {
    pub listener: UnixListener,
    pub password: String,
}

impl Door {
    pub fn open(run_folder: &Path) -> io::Result<Self> {
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(io::Error::other)?;
        let password = blake3::Hash::from_bytes(random).to_string();
        std::fs::write(run_folder.join(PASSWORD), &password)?;
        let listener = with_socket(run_folder, UnixListener::bind)?;
        listener.set_nonblocking(true).map(|()| Self { listener, password })
    }
}

/// Calls `use_path` with a path to the socket in `run_folder` that fits a socket address.
fn with_socket<T>(run_folder: &Path, use_path: impl FnOnce(String) -> io::Result<T>) -> io::Result<T> {
    if cfg!(not(target_os = "linux")) {
        return use_path(run_folder.join(SOCKET).display().to_string());
    }
    let folder = File::open(run_folder)?;
    use_path(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()))
}

pub struct Client {
    run_folder: PathBuf,
}

impl Client {
    /// The recorder of the run that this process is part of.
    pub fn find() -> Result<Self, Error> {
        // Some agents clear the environment of their tools.
        let starts =
            [std::env::var_os("SCOREPROOF_WORKSPACE").map(PathBuf::from), std::env::current_dir().ok()];
        let mut folders = starts.iter().flatten().flat_map(|start| start.ancestors());
        let found = folders.find(|folder| folder.join(SOCKET).exists()).ok_or(Error::NoRun)?;
        Ok(Self { run_folder: found.into() })
    }

    pub fn record(&self, report: &Report) -> Result<Recorded, Error> {
        self.record_json(String::from_utf8(json::encode(report)).expect("JSON is text"))
    }

    pub fn record_json(&self, event: String) -> Result<Recorded, Error> {
        let folder = std::env::current_dir().ok().filter(|folder| folder.to_str().is_some());
        self.ask(&Request::Record { folder: folder.unwrap_or_default(), event })
    }

    pub fn status(&self) -> Result<Status, Error> {
        self.ask(&Request::Status)
    }

    pub fn validate(&self) -> Result<Validation, Error> {
        self.ask(&Request::Validate)
    }

    fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T, Error> {
        let request = json::encode(&(std::fs::read_to_string(self.run_folder.join(PASSWORD))?, request));
        if request.len() as u64 > MAX_REQUEST_BYTES {
            return Err(Error::Refused(Refusal::too_large()));
        }
        let mut socket = with_socket(&self.run_folder, UnixStream::connect)?;
        socket.write_all(&request)?;
        socket.shutdown(Shutdown::Write)?;
        let mut reply = Vec::new();
        socket.read_to_end(&mut reply)?;
        serde_json::from_slice::<Result<T, Refusal>>(&reply).map_err(io::Error::from)?.map_err(Error::Refused)
    }
}
