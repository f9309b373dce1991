//! This process's descendants, as `/proc` shows them.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use rustix::process::{self, Pid, Signal};

pub(crate) struct Process {
    pid: i32,
    parent: i32,
    group: i32,
    pub memory_kib: u64,
}

/// The numbers that name the entries of a folder in `/proc`.
fn numbered(folder: &str) -> impl Iterator<Item = i32> {
    std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

fn read(pid: i32) -> Option<Process> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name, in brackets, may hold anything. Field 3 of proc_pid_stat(5) follows it.
    let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let field = |number: usize| after_name.split_ascii_whitespace().nth(number - 3);
    let pages: u64 = field(24)?.parse().ok()?;
    Some(Process {
        pid,
        parent: field(4)?.parse().ok()?,
        group: field(5)?.parse().ok()?,
        memory_kib: pages * rustix::param::page_size() as u64 / 1024,
    })
}

pub fn descendants() -> Vec<Process> {
    let mut by_parent: HashMap<i32, Vec<Process>> = HashMap::new();
    for found in numbered("/proc").filter_map(read) {
        by_parent.entry(found.parent).or_default().push(found);
    }
    let mut found = by_parent.remove(&process::getpid().as_raw_pid()).unwrap_or_default();
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        found.extend(by_parent.remove(&parent.pid).unwrap_or_default());
        next += 1;
    }
    found
}

/// Signals whole process groups, which a process cannot outrun by forking. This process leads its
/// own session, so a descendant's group holds only descendants, unless it is this process's own.
pub(crate) fn signal_descendants(command: Pid, signal: Signal) {
    // Without `/proc`, the command's own group is all that can be found.
    if cfg!(not(target_os = "linux")) {
        let _ = process::kill_process_group(command, signal);
    }
    let own_group = process::getpgrp().as_raw_pid();
    let mut signalled = BTreeSet::new();
    for found in descendants() {
        // A failure means that it has ended since it was seen.
        let _ = if found.group == own_group {
            Pid::from_raw(found.pid).map(|pid| process::kill_process(pid, signal))
        } else if found.group > 1 && signalled.insert(found.group) {
            Pid::from_raw(found.group).map(|group| process::kill_process_group(group, signal))
        } else {
            None
        };
    }
}

/// The CPU time of every descendant that has ended, and the peak memory of the largest in KiB.
#[allow(unsafe_code, reason = "rustix has no getrusage")]
pub(crate) fn usage_of_children() -> (Duration, u64) {
    // SAFETY: all zeroes is a valid `rusage`, and the call writes only to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    (
        duration(usage.ru_utime) + duration(usage.ru_stime),
        usage.ru_maxrss as u64 / if cfg!(target_os = "macos") { 1024 } else { 1 },
    )
}

/// A file that the operator's shell left open would be a way round the isolation.
#[allow(unsafe_code, reason = "these descriptors have no Rust owner to ask")]
pub(crate) fn close_inherited_files_on_exec() {
    for descriptor in numbered(if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" })
        .filter(|&descriptor| descriptor > 2)
    {
        // SAFETY: it only sets a flag, and fails harmlessly on a descriptor that has been closed.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}
