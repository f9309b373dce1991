//! Salts a task's hidden files, so that a guess at one cannot be confirmed by its withheld hash.

use std::io::{self, Read};

use crate::BlobId;

const LINE: &[u8] = b"#scoreproof-salt ";
const LINE_BYTES: usize = LINE.len() + 65;
const COMMENT: &str = "\n<!-- Salt, of no meaning: ";
const COMMENT_END: &str = " -->\n";

/// Each file has its own, so that one which is seen gives away no other.
fn of(secret: &str, bytes: &[u8]) -> BlobId {
    let key = blake3::derive_key("scoreproof file salt v1", secret.as_bytes());
    BlobId(blake3::keyed_hash(&key, bytes).into())
}

/// For labels, programs and what is recorded of them: a first line, which [`after_line`] takes off again.
pub fn with_line(secret: &str, bytes: &[u8]) -> Vec<u8> {
    [LINE, format!("{}\n", of(secret, bytes)).as_bytes(), bytes].concat()
}

pub(crate) fn after_line(mut input: impl Read + Send) -> io::Result<impl Read + Send> {
    let mut head = Vec::new();
    input.by_ref().take(LINE_BYTES as u64).read_to_end(&mut head)?;
    if head.starts_with(LINE) {
        head.clear();
    }
    Ok(io::Cursor::new(head).chain(input))
}

/// For text that an agent or a judge reads, whose lines must keep their numbers: a comment at its end.
pub fn with_comment(secret: &str, bytes: &[u8]) -> Vec<u8> {
    [bytes, format!("{COMMENT}{}{COMMENT_END}", of(secret, bytes)).as_bytes()].concat()
}

pub fn without_comment(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memmem::rfind(bytes, COMMENT.as_bytes()).unwrap_or(bytes.len())]
}
