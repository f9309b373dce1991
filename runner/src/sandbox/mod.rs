//! Runs a command under Landlock and a supervisor, so that it sees only what it is given and
//! nothing of it outlives its time.
//!
//! The supervisor is the `scoreproof` binary, started again as `scoreproof supervise`. It ends the
//! whole process tree at the timeout, when the command exits, and when its caller stops or dies.

#[cfg(target_os = "linux")]
pub(crate) mod apparmor;
#[cfg(target_os = "linux")]
mod grants;
#[cfg(target_os = "linux")]
pub(crate) mod mounts;
mod private;
mod processes;
mod programs;
mod python;
#[cfg_attr(target_os = "linux", path = "landlock.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod rules;
mod supervisor;

use std::collections::BTreeMap;
use std::io::{self, BufRead as _, BufReader, Read, Write as _};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};
use std::time::Duration;

pub use programs::{Installed, installed};
pub(crate) use programs::{find_program, search_path};
pub(crate) use rules::check_available;
use scoreproof_ledger::event::AgentExited;
use serde::{Deserialize, Serialize};
pub use supervisor::supervise;

use crate::gateway::Confinement;

/// The subcommand that calls [`supervise`].
pub const SUPERVISE: &str = "supervise";
/// For each channel of [`Sandbox::output`].
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("file isolation is unavailable: {0}")]
    Unavailable(String),
    #[error("cannot start `{program}`: {reason}")]
    NotStarted { program: String, reason: String },
    #[error("the process supervisor failed: {0}")]
    Supervisor(#[from] io::Error),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sandbox {
    /// The `scoreproof` binary.
    pub binary: PathBuf,
    pub command: Vec<String>,
    /// The working folder. It needs its place in `readable` or `writable`.
    pub folder: PathBuf,
    /// The whole environment: nothing is inherited.
    pub environment: BTreeMap<String, String>,
    /// Without it the command is only supervised, and the lists of paths mean nothing.
    pub isolate: bool,
    /// Beside the system's own folders. [`installed`] gives what an installed program needs.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Cut out of any readable or writable folder above them. A path granted inside one stays granted.
    pub hidden: Vec<PathBuf>,
    /// One of `writable`, which it also sees as `/tmp` where the kernel allows.
    pub temp: Option<PathBuf>,
    /// A file that is locked for as long as any of its processes lives.
    pub lock: Option<PathBuf>,
    /// Leaves it no network but a gateway's.
    pub confinement: Option<Confinement>,
    #[serde(skip)]
    pub stdin: Vec<u8>,
    pub timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// The command ended by itself.
    Exited,
    TimedOut,
    /// Its caller or a signal to the supervisor stopped it.
    Stopped,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exit {
    pub ending: Ending,
    pub code: Option<i32>,
    pub signal: Option<i32>,
    pub wall: Duration,
    /// Of the whole process tree.
    pub cpu: Duration,
    /// The larger of the largest process's peak and the tree's largest sampled sum.
    pub peak_memory_kib: u64,
}

impl From<&Exit> for AgentExited {
    fn from(exit: &Exit) -> Self {
        let measured = exit.code.or(exit.signal).is_some();
        Self {
            code: exit.code,
            signal: exit.signal,
            wall_milliseconds: exit.wall.as_millis() as u64,
            cpu_milliseconds: measured.then_some(exit.cpu.as_millis() as u64),
            peak_memory_kib: measured.then_some(exit.peak_memory_kib),
        }
    }
}

#[derive(Debug)]
pub struct Output {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// What was dropped after a channel's first 64 MiB.
    pub dropped_bytes: u64,
    pub enforced: Vec<String>,
}

/// What the supervisor tells its caller, one JSON line each.
#[derive(Serialize, Deserialize)]
enum Message {
    Confined(Vec<String>),
    Started,
    NotStarted(String),
    Exited(Exit),
}

impl Sandbox {
    /// An isolated command with an empty environment and an hour to run.
    pub fn new(command: Vec<String>, folder: impl Into<PathBuf>) -> Self {
        Self {
            binary: own_binary(),
            command,
            folder: folder.into(),
            environment: BTreeMap::new(),
            isolate: true,
            readable: Vec::new(),
            writable: Vec::new(),
            hidden: Vec::new(),
            temp: None,
            lock: None,
            confinement: None,
            stdin: Vec::new(),
            timeout: Duration::from_secs(3600),
        }
    }

    /// Runs the command to its end.
    pub fn output(&self) -> Result<Output, Error> {
        let (mut running, stdout, stderr) = self.spawn()?;
        let (stdout, stderr) = std::thread::scope(|scope| {
            let stderr = scope.spawn(|| read_limited(stderr));
            (read_limited(stdout), stderr.join().expect("reading does not panic"))
        });
        let ((stdout, dropped_out), (stderr, dropped_err)) = (stdout?, stderr?);
        let enforced = std::mem::take(&mut running.enforced);
        Ok(Output {
            exit: running.wait()?,
            stdout,
            stderr,
            dropped_bytes: dropped_out + dropped_err,
            enforced,
        })
    }

    /// Returns once the command has started.
    pub fn spawn(&self) -> Result<(Running, ChildStdout, ChildStderr), Error> {
        if self.isolate {
            check_available()?;
        }
        let (control, theirs) = UnixStream::pair()?;
        let mut supervisor = Command::new(&self.binary)
            .arg(SUPERVISE)
            .env_clear()
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let pipes = supervisor.stdout.take().zip(supervisor.stderr.take()).expect("both are piped");
        // One byte at a time, so that no message waits in a buffer where `poll` cannot see it.
        let mut running =
            Running { supervisor, control: BufReader::with_capacity(1, control), enforced: Vec::new() };
        let mut order = serde_json::to_vec(&(self, self.stdin.len())).map_err(io::Error::from)?;
        order.push(b'\n');
        running.control.get_mut().write_all(&order)?;
        running.control.get_mut().write_all(&self.stdin)?;
        loop {
            match running.message()? {
                Message::Confined(enforced) => running.enforced = enforced,
                Message::Started => return Ok((running, pipes.0, pipes.1)),
                Message::NotStarted(reason) => {
                    let program = self.command.first().cloned().unwrap_or_default();
                    return Err(Error::NotStarted { program, reason });
                }
                Message::Exited(_) => return Err(out_of_turn()),
            }
        }
    }
}

/// The path of this program.
pub fn own_binary() -> PathBuf {
    std::env::current_exe().unwrap_or_else(|_| "scoreproof".into())
}

fn read_limited(mut input: impl Read) -> io::Result<(Vec<u8>, u64)> {
    let mut bytes = Vec::new();
    input.by_ref().take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok((bytes, io::copy(&mut input, &mut io::sink())?))
}

fn out_of_turn() -> Error {
    io::Error::other("it spoke out of turn").into()
}

/// A supervised command. Dropping it ends the command's whole process tree.
pub struct Running {
    supervisor: Child,
    control: BufReader<UnixStream>,
    /// The restrictions that the kernel accepted.
    pub enforced: Vec<String>,
}

impl Running {
    /// Asks for the tree to be ended: SIGTERM, and SIGKILL a few seconds later.
    pub fn stop(&self) {
        // It fails only if the supervisor has already gone.
        let _ = self.control.get_ref().shutdown(Shutdown::Write);
    }

    /// Returns when no process of the tree is left.
    pub fn wait(mut self) -> Result<Exit, Error> {
        match self.message()? {
            Message::Exited(exit) => Ok(exit),
            Message::Confined(_) | Message::Started | Message::NotStarted(_) => Err(out_of_turn()),
        }
    }

    fn message(&mut self) -> io::Result<Message> {
        let mut line = String::new();
        match self.control.read_line(&mut line)? {
            0 => Err(io::Error::other("it ended without a word")),
            _ => Ok(serde_json::from_str(&line)?),
        }
    }
}

/// Readable when [`Running::wait`] would not block.
impl AsFd for Running {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.control.get_ref().as_fd()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
        let _ = self.supervisor.wait();
    }
}

/// Waits until one of `files` can be read or has ended, and says which. A signal ends the wait early.
pub(crate) fn readable(files: &[BorrowedFd], timeout: Duration) -> io::Result<Vec<bool>> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let mut polled: Vec<_> = files.iter().map(|file| PollFd::new(file, PollFlags::IN)).collect();
    match poll(&mut polled, Timespec::try_from(timeout).ok().as_ref()) {
        Ok(_) | Err(rustix::io::Errno::INTR) => {
            Ok(polled.iter().map(|file| !file.revents().is_empty()).collect())
        }
        Err(error) => Err(error.into()),
    }
}
