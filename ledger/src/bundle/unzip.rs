//! Reads an untrusted zip in place, from many threads. Nothing is unpacked to disk.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use rawzip::ReaderAt;
use rawzip::extra_fields::ExtraFieldId;
use rawzip::{
    CompressionMethod, FileReader, ZipArchive, ZipArchiveEntryWayfinder, ZipFileHeaderRecord, ZipLocator,
};

use super::BundleFault;
use crate::files::{Files, is_under};
use crate::tree::is_safe_path;
use crate::{At as _, Error, Result};

const MAX_MEMBERS: u64 = 4_000_000;
const MAX_NAME_BYTES: usize = 1024;
/// Room for a member's name and the extra fields that zip tools write.
const LOCAL_HEADER_BYTES: usize = 4096;
const FIXED_HEADER_BYTES: u64 = 30;
/// Windows' own tool turns to Deflate64 for large files.
const METHODS: [CompressionMethod; 3] =
    [CompressionMethod::STORE, CompressionMethod::DEFLATE, CompressionMethod::DEFLATE64];

/// The most that a zip of `bytes` may unpack to, so that the work stays in proportion to the file.
pub(super) fn unpacked_limit(bytes: u64) -> u64 {
    bytes.saturating_mul(100).saturating_add(256 << 20)
}

pub(super) type Content = Arc<dyn ReaderAt + Send + Sync>;

pub(super) struct Zipped {
    path: PathBuf,
    archive: ZipArchive<Content>,
    members: BTreeMap<Box<str>, (ZipArchiveEntryWayfinder, CompressionMethod)>,
}

impl Zipped {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).at(path)?;
        let bytes = file.metadata().at(path)?.len();
        Self::new(path, Arc::new(FileReader::from(file)), bytes)
    }

    /// `path` only names it.
    pub fn new(path: &Path, content: Content, bytes: u64) -> Result<Self> {
        Self::index(path, content, bytes).map_err(|fault| Error::Bundle { path: path.into(), fault })
    }

    fn index(path: &Path, content: Content, bytes: u64) -> Result<Self, BundleFault> {
        let not_a_zip = |error: rawzip::Error| BundleFault::NotAZip(error.to_string());
        let mut buffer = vec![0; rawzip::MAX_CENTRAL_DIRECTORY_RECORD_SIZE];
        let archive = ZipLocator::new()
            .locate_in_reader(content, &mut buffer, bytes)
            .map_err(|(_, error)| not_a_zip(error))?;
        let (mut members, mut count, mut unpacked) = (BTreeMap::new(), 0, 0u64);
        let mut records = archive.entries(&mut buffer);
        while let Some(record) = records.next_entry().map_err(not_a_zip)? {
            count += 1;
            if count.max(archive.entries_hint()) > MAX_MEMBERS {
                return Err(BundleFault::PastLimit("4,000,000 members"));
            }
            let Some(name) = admit(&record)? else { continue };
            unpacked = unpacked.saturating_add(record.uncompressed_size_hint());
            let member = (record.wayfinder(), record.compression_method());
            if members.insert(name.as_str().into(), (member, record.local_header_offset())).is_some() {
                return Err(BundleFault::Duplicate(name));
            }
        }
        if unpacked > unpacked_limit(bytes) {
            return Err(BundleFault::Bomb { unpacked, limit: unpacked_limit(bytes) });
        }
        let mut spans: Vec<(u64, u64, &Box<str>)> = Vec::with_capacity(members.len());
        spans.extend(members.iter().map(|(name, ((way, _), at))| (*at, way.compressed_size_hint(), name)));
        spans.sort_unstable();
        let end =
            |&(start, size, _): &(u64, u64, _)| start.saturating_add(size).saturating_add(FIXED_HEADER_BYTES);
        if let Some([_, second]) = spans.array_windows().find(|[first, second]| end(first) > second.0) {
            return Err(BundleFault::Overlap(second.2.to_string()));
        }
        let members = members.into_iter().map(|(name, (member, _))| (name, member)).collect();
        Ok(Self { path: path.into(), archive, members })
    }
}

/// Some Windows tools write backslashes, and `tar` starts every name with `./`.
fn tidy(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(name).replace('\\', "/");
    name.strip_prefix("./").unwrap_or(&name).into()
}

/// `unzip` prefers the name in this extra field. Honest tools only spell a top folder otherwise there.
fn is_renamed(record: &ZipFileHeaderRecord, member: &str) -> bool {
    const NAME_OFFSET: usize = 5;
    let below_top = |name: &str| name.split_once('/').map(|(_, rest)| rest.to_owned());
    let fields = record.extra_fields().filter(|(id, _)| *id == ExtraFieldId::INFO_ZIP_UNICODE_PATH);
    let mut names = fields.filter_map(|(_, field)| field.get(NAME_OFFSET..)).filter(|name| !name.is_empty());
    names.any(|name| {
        let name = tidy(name);
        name != member
            && (member.is_ascii() || below_top(&name).is_none_or(|rest| Some(rest) != below_top(member)))
    })
}

/// The member's name, or `None` for a folder's own entry.
fn admit(record: &ZipFileHeaderRecord) -> Result<Option<String>, BundleFault> {
    let raw = record.file_path();
    if raw.as_ref().len() > MAX_NAME_BYTES {
        return Err(BundleFault::PastLimit("1,024 bytes for a member's name"));
    }
    let member = tidy(raw.as_ref());
    let has_drive = member.as_bytes().get(1) == Some(&b':');
    let method = record.compression_method();
    if member.is_empty() && record.uncompressed_size_hint() == 0 {
        Ok(None)
    } else if has_drive || !is_safe_path(member.strip_suffix('/').unwrap_or(&member)) {
        Err(BundleFault::UnsafePath(member))
    } else if is_renamed(record, &member) {
        Err(BundleFault::TwoNames(member))
    } else if record.mode().is_symlink() {
        Err(BundleFault::Link(member))
    } else if member.ends_with('/') && record.uncompressed_size_hint() == 0 {
        Ok(None)
    } else if record.flags().is_encrypted() {
        Err(BundleFault::Unsupported { member, how: "encrypted".into() })
    } else if !METHODS.contains(&method) {
        Err(BundleFault::Unsupported { member, how: format!("compressed with method {method}") })
    } else {
        Ok(Some(member))
    }
}

impl Files for Zipped {
    fn open(&self, path: &str) -> io::Result<Box<dyn Read + Send + '_>> {
        let &(way, method) = self.members.get(path).ok_or(io::ErrorKind::NotFound)?;
        let entry = self.archive.get_entry(way).map_err(io::Error::other)?;
        let mut buffer = [0; LOCAL_HEADER_BYTES];
        let local = entry.local_header(&mut buffer).map_err(io::Error::other)?;
        // Tools that read a zip from its start would see another file than the one checked here.
        if tidy(local.file_path().as_ref()) != path || local.compression_method() != method {
            return Err(io::Error::other("its two headers in the zip disagree"));
        }
        let size = way.uncompressed_size_hint();
        let packed = entry.reader();
        let buffered = |packed| BufReader::with_capacity(size.clamp(1 << 10, 64 << 10) as usize, packed);
        let input: Box<dyn Read + Send> = match method {
            CompressionMethod::DEFLATE => Box::new(flate2::bufread::DeflateDecoder::new(buffered(packed))),
            CompressionMethod::DEFLATE64 => Box::new(deflate64::Deflate64Decoder::new(packed)),
            _ => Box::new(packed),
        };
        Ok(Box::new(Exact { input, left: size }))
    }

    fn size(&self, path: &str) -> Option<u64> {
        self.members.get(path).map(|(way, _)| way.uncompressed_size_hint())
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        Ok(self.members.keys().filter(|path| is_under(path, folder)).map(|path| path.to_string()).collect())
    }

    fn location(&self) -> &Path {
        &self.path
    }
}

/// Holds a member to the size that the zip declares, which the limits were checked against.
struct Exact<R> {
    input: R,
    left: u64,
}

impl<R: Read> Read for Exact<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        match self.left.checked_sub(read as u64) {
            Some(left) if read > 0 || left == 0 || buffer.is_empty() => self.left = left,
            _ => return Err(io::Error::other("it does not unpack to the size that the zip declares")),
        }
        Ok(read)
    }
}
