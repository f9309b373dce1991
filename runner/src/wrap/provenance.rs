//! The code and the packages that a command runs with.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::Read as _;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use scoreproof_ledger::BlobId;

/// A larger file that Git does not track is data, and counts by its name and size.
const MAX_HASHED_BYTES: u64 = 16 << 20;

fn output(program: impl AsRef<OsStr>, arguments: &[&str]) -> Option<Vec<u8>> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output().ok()?;
    output.status.success().then_some(output.stdout)
}

pub(super) fn commit() -> Option<String> {
    Some(String::from_utf8(output("git", &["rev-parse", "HEAD"])?).ok()?.trim().into())
}

/// `None` outside a repository, and where all is committed.
pub(super) fn changes() -> Option<BlobId> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&output("git", &["diff", "HEAD", "--binary", "--no-ext-diff", "--no-textconv"])?);
    for name in
        output("git", &["ls-files", "-z", "--others", "--exclude-standard", ":/"])?.split(|byte| *byte == 0)
    {
        let path = Path::new(OsStr::from_bytes(name));
        let Some(size) = path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len()) else {
            continue;
        };
        let content = (size <= MAX_HASHED_BYTES).then(|| BlobId::of_file(path).ok()).flatten();
        hasher.update(name).update(&size.to_be_bytes()).update(&content.map_or([0; 32], |blob| blob.0));
    }
    (hasher.count() > 0).then(|| BlobId(hasher.finalize().into()))
}

/// The Python that `program` is or starts with, or else the project's, or else the usual one.
fn python(program: &str) -> PathBuf {
    let is_python =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"python"));
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&folders).map(|folder| folder.join(program));
    let found = found.chain([program.into()]).find(|path| path.is_file());
    let interpreter = found.as_ref().and_then(|path| {
        let mut head = Vec::new();
        std::fs::File::open(path).ok()?.take(256).read_to_end(&mut head).ok()?;
        Some(OsStr::from_bytes(head.strip_prefix(b"#!")?.split(u8::is_ascii_whitespace).next()?).into())
    });
    let project = Some(PathBuf::from(".venv/bin/python")).filter(|path| path.exists());
    [found, interpreter, project].into_iter().flatten().find(is_python).unwrap_or("python3".into())
}

/// A line for each, as `pip freeze` writes it.
pub(super) fn packages(program: &str) -> Option<String> {
    let said =
        output(python(program), &["-c", "import sys; print(sys.version.split()[0], *sys.path, sep='\\n')"])?;
    let said = String::from_utf8(said).ok()?;
    let (version, folders) = said.split_once('\n')?;
    let entries =
        folders.lines().flat_map(|folder| Path::new(folder).read_dir().into_iter().flatten().flatten());
    let line = |name: String| Some(name.strip_suffix(".dist-info")?.replacen('-', "==", 1) + "\n");
    let lines: BTreeSet<_> =
        entries.filter_map(|entry| line(entry.file_name().into_string().ok()?)).collect();
    Some(format!("python=={version}\n") + &String::from_iter(lines))
}
