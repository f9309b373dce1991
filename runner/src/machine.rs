//! The files by which all the users of a machine share its GPUs and its share of the search services.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt as _, PermissionsExt as _};
use std::path::{Path, PathBuf};

/// Not `TMPDIR`, which differs from user to user and from job to job.
pub(crate) fn shared_folder() -> PathBuf {
    std::env::var_os("SCOREPROOF_GPU_LEASES").map_or("/tmp".into(), Into::into)
}

/// Opens a file that any user may have made, or makes it.
pub(crate) fn shared_file(path: &Path, writable: bool) -> io::Result<File> {
    if let Ok(created) = File::create_new(path) {
        created.set_permissions(Permissions::from_mode(if writable { 0o666 } else { 0o644 }))?;
    }
    File::options().read(true).write(writable).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}
