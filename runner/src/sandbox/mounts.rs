//! A sandbox's own view of the files, in a mount namespace: read-only but for what it may write, so that it
//! cannot change even a mode, and with a `/tmp` and a `/dev/shm` of its own.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::CWD;
use rustix::mount::{self, MountFlags, MoveMountFlags, OpenTreeFlags};
use rustix::process::{self, Pid, WaitOptions, getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::grants::{Grants, SHARED_MEMORY};

const TEMP: &str = "/tmp";

/// Enters a new namespace of `kind`. The user namespace needs no privilege, and leaves even root unable to go back.
#[allow(unsafe_code, reason = "`unshare` is unsafe only where it splits the table of open files")]
pub(crate) fn unshare(kind: UnshareFlags) -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    // SAFETY: `FILES` is not among the flags.
    unsafe { rustix::thread::unshare_unsafe((UnshareFlags::NEWUSER | kind) - UnshareFlags::FILES) }?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// Changes the view of this process, which must have one thread. Returns false where the kernel does not let it.
pub(super) fn enter(grants: &Grants, temp: Option<&Path>) -> io::Result<bool> {
    if !is_possible() {
        return Ok(false);
    }
    unshare(UnshareFlags::NEWNS)?;
    // One that the operator granted whole stays the machine's.
    let is_own = |folder: &str| {
        let mut granted = grants.readable.iter().chain(&grants.writable);
        Path::new(folder)
            .canonicalize()
            .is_ok_and(|real| real == Path::new(folder) && !granted.any(|path| real.starts_with(path)))
    };
    let (temp, own_memory) = (temp.filter(|_| is_own(TEMP)), is_own(SHARED_MEMORY));
    let is_covered = |path: &Path| {
        temp.is_some() && path.starts_with(TEMP) || own_memory && path.starts_with(SHARED_MEMORY)
    };
    // The temp folder and its neighbours share a mount, so that a file can be renamed from one to another.
    let shared = temp.and_then(Path::parent).filter(|parent| !is_covered(parent));
    let writable = grants
        .writable
        .iter()
        .map(|path| shared.filter(|&shared| path.parent() == Some(shared)).unwrap_or(path));
    let writable: BTreeSet<_> =
        writable.filter(|path| is_covered(path) || path.is_dir() || path.is_file()).collect();
    let readable = grants
        .readable
        .iter()
        .map(|path| &**path)
        .filter(|path| is_covered(path) && !writable.contains(path));
    let links = grants.links.iter().filter(|link| is_covered(link));
    let links: Vec<_> = links.filter_map(|link| Some((link, link.canonicalize().ok()?))).collect();

    let copy = |path: &Path| Ok::<_, io::Error>((path.to_owned(), path.is_dir(), copy_mounts(path)?));
    let mut kept = writable.iter().map(|path| copy(path)).collect::<io::Result<Vec<_>>>()?;
    let temp = temp.map(copy_mounts).transpose()?;
    make_all_read_only()?;
    // What lies inside another needs no mount of its own, and there may be thousands.
    let mut outer: Option<&Path> = None;
    for path in BTreeSet::from_iter(readable) {
        if !outer.is_some_and(|outer| path.starts_with(outer))
            && !writable.iter().any(|outer| path.starts_with(outer))
        {
            kept.push(copy(outer.insert(path))?);
        }
    }
    let has_temp = temp.map(|temp| attach(&temp, TEMP.as_ref())).transpose()?.is_some();
    if own_memory {
        mount::mount("tmpfs", SHARED_MEMORY, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, None)?;
    }
    // What leads to a mount is no part of that folder. It cannot be listed, so `rm -rf /tmp/*` stops there.
    let top = |path: &Path| {
        path.strip_prefix(TEMP)
            .ok()
            .filter(|rest| rest.iter().count() > 1)?
            .iter()
            .next()
            .map(|top| Path::new(TEMP).join(top))
    };
    for top in BTreeSet::from_iter(kept.iter().filter(|_| has_temp).filter_map(|(path, ..)| top(path))) {
        fs::create_dir_all(&top)?;
        mount::mount("tmpfs", &top, "tmpfs", MountFlags::empty(), c"mode=0111")?;
    }
    kept.sort_by(|one, other| one.0.cmp(&other.0));
    for (path, is_folder, copy) in kept {
        if !path.exists() {
            fs::create_dir_all(path.parent().filter(|_| !is_folder).unwrap_or(&path))?;
            (!is_folder).then(|| File::create(&path)).transpose()?;
        }
        attach(&copy, &path)?;
    }
    for (link, target) in links {
        // It fails for one that a mount has brought along.
        let _ = fs::create_dir_all(link.parent().unwrap_or(link))
            .and_then(|()| std::os::unix::fs::symlink(target, link));
    }
    Ok(true)
}

/// Tries in a child, since some systems give the namespace and then refuse every use of it, and there is no way back.
#[allow(unsafe_code, reason = "only `fork` gives a child that starts no program")]
fn is_possible() -> bool {
    // SAFETY: this process has one thread, so the child may do anything. It ends without running any destructor.
    let child = unsafe {
        match libc::fork() {
            0 => {
                libc::_exit(unshare(UnshareFlags::NEWNS).and_then(|()| make_all_read_only()).is_err().into())
            }
            child => child,
        }
    };
    let wait =
        |child| rustix::io::retry_on_intr(|| process::waitpid(Some(child), WaitOptions::empty())).ok()?;
    Pid::from_raw(child.max(0)).and_then(wait).is_some_and(|(_, status)| status.exit_status() == Some(0))
}

fn copy_mounts(path: &Path) -> io::Result<OwnedFd> {
    let flags =
        OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::AT_RECURSIVE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
    Ok(mount::open_tree(CWD, path, flags)?)
}

fn attach(copy: &OwnedFd, path: &Path) -> io::Result<()> {
    Ok(mount::move_mount(copy, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

#[allow(unsafe_code, reason = "rustix has no mount_setattr")]
fn make_all_read_only() -> io::Result<()> {
    let change =
        libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (root, size) = (c"/".as_ptr(), size_of_val(&change));
    // SAFETY: the call only reads the path and `change`, which has the size that is given.
    match unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            root,
            libc::AT_RECURSIVE,
            &raw const change,
            size,
        )
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
