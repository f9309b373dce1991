//! The Landlock rules of a sandbox. Whatever is not granted is denied.

use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, LandlockStatus, Ruleset, RulesetAttr as _, RulesetCreated,
    RulesetCreatedAttr as _, RulesetStatus, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::{Error, Sandbox};

/// The newest version whose rights have been considered here. An older kernel enforces what it can.
const TARGET: ABI = ABI::V9;

/// What the kernel enforces from each version on, by the name that the record gives it.
const RESTRICTIONS: [(ABI, &str); 6] = [
    (ABI::V1, "files"),
    (ABI::V1, "ptrace"),
    (ABI::V3, "truncation"),
    (ABI::V6, "signals"),
    (ABI::V6, "abstract-sockets"),
    (ABI::V9, "unix-sockets"),
];

/// Programs, libraries and settings. `resolv.conf` is often a link into `/run`.
const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    "/etc/resolv.conf",
    "/gnu",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix",
    "/opt",
    "/proc",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/var/lib/texmf",
];

/// Harmless devices, and the sockets that look up users and hosts.
const SHARED: &[&str] = &[
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/shm",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
    "/run/nscd/socket",
    "/run/systemd/resolve/io.systemd.Resolve",
    "/var/lib/sss/pipes/nss",
];

fn deny_all() -> io::Result<RulesetCreated> {
    Ruleset::default()
        .handle_access(AccessFs::from_all(TARGET))
        .and_then(|ruleset| ruleset.scope(Scope::from_all(TARGET)))
        .and_then(Ruleset::create)
        .map_err(io::Error::other)
}

/// Whether a process started from here can be isolated. It tries, on a thread that then ends.
pub(crate) fn check_available() -> Result<(), Error> {
    let attempt = std::thread::spawn(|| deny_all().and_then(enter)).join().expect("the probe does not panic");
    attempt.map(drop).map_err(|error| Error::Unavailable(error.to_string()))
}

pub fn build(sandbox: &Sandbox) -> io::Result<RulesetCreated> {
    let hidden: Vec<_> = sandbox.hidden.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let grant = |ruleset: RulesetCreated, defaults: &[&str], own: &[PathBuf], access: BitFlags<AccessFs>| {
        let mut granted = Vec::new();
        let paths = defaults.iter().map(Path::new).chain(own.iter().map(PathBuf::as_path));
        for path in paths.filter_map(|path| path.canonicalize().ok()) {
            around_hidden(path, &hidden, &mut granted);
        }
        ruleset.add_rules(path_beneath_rules(granted, access)).map_err(io::Error::other)
    };
    let ruleset = grant(deny_all()?, SYSTEM, &sandbox.readable, AccessFs::from_read(TARGET))?;
    let all_but_new_devices = AccessFs::from_all(TARGET) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    grant(ruleset, SHARED, &sandbox.writable, all_but_new_devices)
}

/// Landlock has no rule that denies. So a folder above a hidden path is granted child by child.
fn around_hidden(path: PathBuf, hidden: &[PathBuf], granted: &mut Vec<PathBuf>) {
    if !hidden.iter().any(|hidden| hidden.starts_with(&path)) {
        granted.push(path);
    } else if !hidden.contains(&path) {
        for entry in path.read_dir().into_iter().flatten().flatten() {
            // A rule on a link would be a rule on its target.
            if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                around_hidden(entry.path(), hidden, granted);
            }
        }
    }
}

/// Confines this thread and all that it starts, and names what the kernel accepted.
pub fn enter(ruleset: RulesetCreated) -> io::Result<Vec<String>> {
    let status = ruleset.restrict_self().map_err(io::Error::other)?;
    let version = match status.landlock {
        LandlockStatus::Available { effective_abi, .. } if status.ruleset != RulesetStatus::NotEnforced => {
            effective_abi
        }
        _ => {
            return Err(io::Error::other("this kernel has no Landlock, or does not let this process use it"));
        }
    };
    // With `no_new_privs`, which Landlock sets, not even root gets these back from an exec.
    let none = CapabilitySet::empty();
    rustix::thread::set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )?;
    let enforced = RESTRICTIONS.iter().filter(|(since, _)| version >= *since).map(|(_, name)| *name);
    Ok(enforced.chain(status.no_new_privs.then_some("privileges")).map(Into::into).collect())
}
