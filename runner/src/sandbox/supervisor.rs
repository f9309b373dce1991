//! The process between the runner and a command. It stays outside the isolation, adopts every
//! orphan of the command, and watches a socket that closes when the runner stops or dies.

use std::io::{self, BufRead as _, BufReader, Read as _, Seek as _, Write as _};
use std::os::fd::AsFd as _;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt as _;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

use super::{Ending, Exit, Message, Sandbox, processes, readable, rules};
use crate::gateway::Confinement;

/// Between SIGTERM and SIGKILL: time for an agent to write out its session log.
const GRACE: Duration = Duration::from_secs(3);
const MEMORY_INTERVAL: Duration = Duration::from_secs(2);
/// On a host with many processes, sampling slows down to stay within this share of a core.
const SAMPLING_SHARE: u32 = 500;

/// The whole work of `scoreproof supervise`. The process must have no other thread.
pub fn supervise() -> io::Result<()> {
    let control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // Out of reach of the terminal's Ctrl-C, and of a signal to the runner's process group.
    process::setsid()?;
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    let (children, stops) = (signal_pipe(&[SIGCHLD])?, signal_pipe(&[SIGTERM, SIGINT, SIGHUP])?);
    let (sandbox, stdin) = read_order(&control)?;
    let lock = sandbox.lock.as_ref().map(std::fs::File::open).transpose()?;
    lock.iter().try_for_each(std::fs::File::lock_shared)?;
    let started = Instant::now();
    let mut tree = match start(&sandbox, stdin, &control) {
        Ok(command) => Tree { command, status: None, children },
        Err(error) => return send(&control, &Message::NotStarted(error.to_string())),
    };
    let mut peak_kib = 0;
    let ending = send(&control, &Message::Started)
        .and_then(|()| tree.watch(started + sandbox.timeout, [&control, &stops], &mut peak_kib));
    let wall = started.elapsed();
    tree.end();
    drop(lock);
    let (cpu, largest_kib) = processes::usage_of_children();
    let exit = Exit {
        ending: ending?,
        code: tree.status.and_then(|status| status.exit_status()),
        signal: tree.status.and_then(|status| status.terminating_signal()),
        wall,
        cpu,
        peak_memory_kib: peak_kib.max(largest_kib),
    };
    send(&control, &Message::Exited(exit))
}

fn signal_pipe(signals: &[i32]) -> io::Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    reader.set_nonblocking(true)?;
    for &signal in signals {
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    Ok(reader)
}

fn send(mut control: &UnixStream, message: &Message) -> io::Result<()> {
    control.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

fn read_order(control: &UnixStream) -> io::Result<(Sandbox, Stdio)> {
    let (mut input, mut line) = (BufReader::new(control), String::new());
    input.read_line(&mut line)?;
    let (sandbox, stdin_bytes): (Sandbox, u64) = serde_json::from_str(&line)?;
    if stdin_bytes == 0 {
        return Ok((sandbox, Stdio::null()));
    }
    #[cfg(target_os = "linux")]
    let mut stdin = std::fs::File::from(rustix::fs::memfd_create("stdin", rustix::fs::MemfdFlags::CLOEXEC)?);
    #[cfg(not(target_os = "linux"))]
    let mut stdin = tempfile::tempfile()?;
    if io::copy(&mut input.take(stdin_bytes), &mut stdin)? < stdin_bytes {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    stdin.rewind()?;
    Ok((sandbox, stdin.into()))
}

#[allow(unsafe_code, reason = "the child is confined between fork and exec, which only `pre_exec` reaches")]
fn start(sandbox: &Sandbox, stdin: Stdio, control: &UnixStream) -> io::Result<Pid> {
    let (program, arguments) = sandbox.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let network = sandbox.confinement.as_ref().map(Confinement::enter).transpose()?.map(|()| "network");
    let mut rules = sandbox.isolate.then(|| rules::build(sandbox)).transpose()?;
    let control = control.try_clone()?;
    processes::close_inherited_files_on_exec();
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&sandbox.folder).env_clear().envs(&sandbox.environment);
    command.stdin(stdin).process_group(0);
    let confine = move || {
        let mut enforced = rules.take().map(rules::enter).transpose()?.unwrap_or_default();
        enforced.extend(network.map(String::from));
        #[cfg(target_os = "linux")]
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        send(&control, &Message::Confined(enforced))
    };
    // SAFETY: this process has one thread, so no lock is held in the forked child, and it may allocate.
    unsafe { command.pre_exec(confine) };
    Ok(Pid::from_child(&command.spawn()?))
}

/// The command and all that it has started.
struct Tree {
    command: Pid,
    status: Option<WaitStatus>,
    /// Readable after a SIGCHLD.
    children: UnixStream,
}

impl Tree {
    fn watch(
        &mut self,
        deadline: Instant,
        stops: [&UnixStream; 2],
        peak_kib: &mut u64,
    ) -> io::Result<Ending> {
        let mut next_sample = Instant::now() + MEMORY_INTERVAL / 4;
        loop {
            self.reap();
            let now = Instant::now();
            if self.status.is_some() {
                return Ok(Ending::Exited);
            } else if now >= deadline {
                return Ok(Ending::TimedOut);
            } else if now >= next_sample {
                *peak_kib =
                    processes::descendants().iter().map(|found| found.memory_kib).sum::<u64>().max(*peak_kib);
                next_sample =
                    now + (now.elapsed() * SAMPLING_SHARE).clamp(MEMORY_INTERVAL, 30 * MEMORY_INTERVAL);
            }
            let files = [stops[0].as_fd(), stops[1].as_fd(), self.children.as_fd()];
            if readable(&files, deadline.min(next_sample).saturating_duration_since(now))?[..2]
                .contains(&true)
            {
                return Ok(Ending::Stopped);
            }
        }
    }

    /// Returns only when no descendant is left. Each that dies hands its children to this process.
    fn end(&mut self) {
        if !self.reap() {
            return;
        }
        processes::signal_descendants(self.command, Signal::TERM);
        let patience = Instant::now() + GRACE;
        while self.reap() {
            let mut wait = patience.saturating_duration_since(Instant::now());
            if wait.is_zero() {
                processes::signal_descendants(self.command, Signal::KILL);
                wait = Duration::from_millis(20);
            }
            let _ = readable(&[self.children.as_fd()], wait);
        }
    }

    /// Collects the children that have ended, and says whether any is left.
    fn reap(&mut self) -> bool {
        while self.children.read(&mut [0; 256]).is_ok_and(|read| read > 0) {}
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.command => drop(self.status.get_or_insert(status)),
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }
}
