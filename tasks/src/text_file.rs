//! Reads a document that a person saved.

use std::path::Path;

const MAX_MIB: u64 = 16;

/// Its text with `\n` line endings, or what follows its name in a message.
pub(crate) fn read(path: &Path) -> Result<String, String> {
    read_within(path, MAX_MIB)
}

pub(crate) fn read_within(path: &Path, limit_mib: u64) -> Result<String, String> {
    let unreadable = |error| format!("cannot be read ({error})");
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > limit_mib << 20 {
        return Err(format!("is not a plain file of at most {limit_mib} MiB"));
    }
    let bytes = std::fs::read(path).map_err(unreadable)?;
    let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
    match damaged || text.contains('\0') {
        true => Err("is not UTF-8 text".into()),
        false => Ok(text.replace("\r\n", "\n")),
    }
}
