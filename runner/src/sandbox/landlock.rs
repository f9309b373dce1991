//! The Landlock rules of a sandbox. Whatever is not granted is denied.

use std::io;

use landlock::{
    ABI, Access as _, AccessFs, LandlockStatus, Ruleset, RulesetAttr as _, RulesetCreated,
    RulesetCreatedAttr as _, RulesetStatus, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::grants::Grants;
use super::{Error, Sandbox, mounts};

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

pub struct Rules {
    ruleset: RulesetCreated,
    has_mounts: bool,
}

fn deny_all() -> io::Result<RulesetCreated> {
    Ruleset::default()
        .handle_access(AccessFs::from_all(TARGET))
        .and_then(|ruleset| ruleset.scope(Scope::from_all(TARGET)))
        .and_then(Ruleset::create)
        .map_err(io::Error::other)
}

/// Whether a process started from here can be isolated. It tries, on a thread that then ends.
pub(crate) fn check_available() -> Result<(), Error> {
    let attempt = std::thread::spawn(|| enter(Rules { ruleset: deny_all()?, has_mounts: false }))
        .join()
        .expect("the probe does not panic");
    attempt.map(drop).map_err(|error| Error::Unavailable(error.to_string()))
}

/// Gives this process its own view of the files where it can, and returns the rules for the command.
pub fn build(sandbox: &Sandbox) -> io::Result<Rules> {
    let grants = Grants::of(sandbox);
    let has_mounts = mounts::enter(&grants, sandbox.temp.as_deref())?;
    let writable = grants.writable.into_iter().chain(grants.devices);
    let all_but_new_devices = AccessFs::from_all(TARGET) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let ruleset = deny_all()?
        .add_rules(path_beneath_rules(grants.readable, AccessFs::from_read(TARGET)))
        .and_then(|ruleset| ruleset.add_rules(path_beneath_rules(grants.listable, AccessFs::ReadDir)))
        .and_then(|ruleset| ruleset.add_rules(path_beneath_rules(writable, all_but_new_devices)));
    Ok(Rules { ruleset: ruleset.map_err(io::Error::other)?, has_mounts })
}

/// Confines this thread and all that it starts, and names what the kernel accepted.
pub fn enter(Rules { ruleset, has_mounts }: Rules) -> io::Result<Vec<String>> {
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
    Ok(enforced
        .chain(status.no_new_privs.then_some("privileges"))
        .chain(has_mounts.then_some("mounts"))
        .map(Into::into)
        .collect())
}
