//! A list of files: one line of JSON each, sorted by the bytes of their paths.

use std::collections::BTreeMap;
use std::io::{BufRead, Read as _};
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use crate::{BlobId, TreeId, json};

const MAX_LINE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Node {
    File {
        size: u64,
        blob: BlobId,
        executable: bool,
    },
    /// Recorded, never followed.
    Link {
        target: String,
    },
    /// A file that was hashed but not stored, such as a large checkpoint.
    LeftOut {
        size: u64,
        hash: BlobId,
    },
    /// Something without readable content: a FIFO, a socket, a device, a file that could not be opened.
    Special {
        what: String,
    },
}

impl Node {
    pub fn file(bytes: &[u8]) -> Self {
        Self::File { size: bytes.len() as u64, blob: BlobId::of(bytes), executable: false }
    }

    /// It is a file with something in it, stored or not.
    pub fn is_filled(&self) -> bool {
        matches!(self, Self::File { size: 1.., .. } | Self::LeftOut { size: 1.., .. })
    }

    /// The stored content, if there is any.
    pub fn blob(&self) -> Option<BlobId> {
        match self {
            Self::File { blob, .. } => Some(*blob),
            Self::Link { .. } | Self::LeftOut { .. } | Self::Special { .. } => None,
        }
    }
}

/// Paths are relative, with `/` between their parts. Folders are implied.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree(pub BTreeMap<String, Node>);

#[derive(Serialize, Deserialize)]
struct Row<Path, Content> {
    path: Path,
    #[serde(flatten)]
    node: Content,
}

/// Whether `path` stays inside the folder that it is joined to.
pub fn is_safe_path(path: &str) -> bool {
    !path.contains('\0') && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

/// Whether `path` is `root` or lies under it.
pub fn is_within(path: &str, root: &str) -> bool {
    path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Tree {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (path, node) in &self.0 {
            bytes.extend(json::encode(&Row { path, node }));
            bytes.push(b'\n');
        }
        bytes
    }

    /// Refuses any tree that could not be written out safely, such as a file beneath a link.
    pub fn decode(bytes: &[u8]) -> Result<Self, String> {
        Self::read(bytes)
    }

    /// As [`Self::decode`], a line at a time.
    pub(crate) fn read(mut input: impl BufRead) -> Result<Self, String> {
        let (mut nodes, mut line) = (BTreeMap::<String, Node>::new(), Vec::new());
        // The lengths of the earlier paths that the current one starts with.
        let mut prefixes: Vec<usize> = Vec::new();
        loop {
            let number = nodes.len() + 1;
            let at = |reason: &dyn std::fmt::Display| format!("line {number}: {reason}");
            line.clear();
            match (&mut input)
                .take(MAX_LINE_BYTES as u64)
                .read_until(b'\n', &mut line)
                .map_err(|error| at(&error))?
            {
                0 => return Ok(Self(nodes)),
                MAX_LINE_BYTES => return Err(at(&"it is past the limit of 1 MiB")),
                _ => {}
            }
            let Row::<String, Node> { path, node } = json::parse(&line).map_err(|error| at(&error))?;
            let last = nodes.last_key_value().map_or("", |(last, _)| last);
            let shared = last.bytes().zip(path.bytes()).take_while(|(one, other)| one == other).count();
            prefixes.retain(|&length| length <= shared);
            if !is_safe_path(&path)
                || prefixes.iter().any(|&length| path.as_bytes().get(length) == Some(&b'/'))
            {
                return Err(at(&format_args!("the path {path:?} is not safe")));
            }
            if last >= path.as_str() {
                return Err(at(&"paths are repeated or out of order"));
            }
            prefixes.push(path.len());
            nodes.insert(path, node);
        }
    }

    pub fn id(&self) -> TreeId {
        TreeId(BlobId::of(&self.encode()).0)
    }

    pub fn blobs(&self) -> impl Iterator<Item = BlobId> + '_ {
        self.0.values().filter_map(Node::blob)
    }

    /// The file at `root`, or the files under it.
    pub fn within<'a>(&'a self, root: &'a str) -> impl Iterator<Item = (&'a String, &'a Node)> {
        let from_root = self.0.range::<str, _>((Bound::Included(root), Bound::Unbounded));
        from_root
            .take_while(move |(path, _)| path.starts_with(root))
            .filter(move |(path, _)| is_within(path, root))
    }
}
