//! Opens archives, compressed files and Git's objects, however they are nested, so that they can be searched.
//!
//! A damaged one is evidence like any other, so what unpacks of it is all that is searched.

use std::io::{self, BufRead, BufReader, Read, Seek, Write as _};

use base64::prelude::BASE64_STANDARD;
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

use crate::bundle::unzip::unpacked_limit;

const MAX_DEPTH: usize = 8;
const HEAD_BYTES: u64 = 512;
/// A larger archive waits in a temporary file.
const IN_MEMORY_BYTES: usize = 8 << 20;

#[derive(Clone, Copy)]
enum Packing {
    Gzip,
    /// As a loose Git object is.
    Zlib,
    Zstandard,
    Bzip2,
    Xz,
    Zip,
    Tar,
    /// Of gzip or of a zip.
    Base64,
    /// A pack, or a bundle, which is some lines and then a pack.
    Git,
}

impl Packing {
    fn of(head: &[u8]) -> Option<Self> {
        Some(match head {
            [0x1f, 0x8b, 8, ..] => Self::Gzip,
            [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => Self::Zlib,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Self::Zstandard,
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Self::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            // A Python zipapp.
            [b'#', b'!', ..] if memchr::memmem::find(head, b"\nPK\x03\x04").is_some() => Self::Zip,
            [b'H', b'4', b's', b'I', ..] | [b'U', b'E', b's', b'D', b'B', ..] => Self::Base64,
            [b'P', b'A', b'C', b'K', 0, 0, 0, 2 | 3, ..] => Self::Git,
            _ if head.get(4..).is_some_and(|rest| rest.starts_with(b" git bundle\n")) => Self::Git,
            _ if head.get(257..).is_some_and(|rest| rest.starts_with(b"ustar")) => Self::Tar,
            _ => return None,
        })
    }
}

type Search<'a> = dyn FnMut(Option<&str>, &mut dyn Read) -> io::Result<()> + 'a;

/// Gives `search` all of `input`, which has `size` bytes, and then each thing inside it, with its name if it has one.
/// Returns false if it unpacks too far, or is nested too deeply, for all of it to be searched.
pub(super) fn search_all(mut input: impl Read, size: u64, search: &mut Search) -> io::Result<bool> {
    let mut unpacking = Unpacking { search, room: unpacked_limit(size), whole: true };
    unpacking.layer(&mut input, None, 0).map(|()| unpacking.whole)
}

struct Unpacking<'a, 's> {
    search: &'a mut Search<'s>,
    room: u64,
    whole: bool,
}

impl Unpacking<'_, '_> {
    fn layer(&mut self, input: &mut dyn Read, name: Option<&str>, depth: usize) -> io::Result<()> {
        let mut head = Vec::new();
        input.take(HEAD_BYTES).read_to_end(&mut head)?;
        // A loose Git object is its type and size, and then the file.
        let start =
            head.strip_prefix(b"blob ").and_then(|_| memchr::memchr(0, &head)).map_or(0, |end| end + 1);
        let Some(packing) = Packing::of(&head[start..]) else {
            return (self.search)(name, &mut head.chain(input));
        };
        let mut copy = tempfile::spooled_tempfile(IN_MEMORY_BYTES);
        io::copy(&mut head[start..].chain(input), &mut copy)?;
        copy.rewind().and_then(|()| (self.search)(name, &mut copy)).and_then(|()| copy.rewind())?;
        let mut copy = BufReader::with_capacity(64 << 10, copy);
        let mut inner = |input: &mut dyn Read, own: Option<&[u8]>| {
            let own = own.map(String::from_utf8_lossy);
            self.inner(input, name.or(own.as_deref()), depth + 1)
        };
        match packing {
            Packing::Gzip => inner(&mut MultiGzDecoder::new(copy), None),
            Packing::Zlib => inner(&mut ZlibDecoder::new(copy), None),
            Packing::Zstandard => inner(&mut zstd::Decoder::with_buffer(copy)?, None),
            Packing::Bzip2 => inner(&mut bzip2::bufread::MultiBzDecoder::new(copy), None),
            Packing::Xz => inner(&mut lzma_rust2::XzReader::new(copy, true), None),
            Packing::Base64 => {
                let mut joined = tempfile::spooled_tempfile(IN_MEMORY_BYTES);
                let mut writer = io::BufWriter::new(&mut joined);
                copy.split(b'\n').try_for_each(|line| writer.write_all(line?.trim_ascii()))?;
                writer.into_inner()?.rewind()?;
                inner(&mut base64::read::DecoderReader::new(joined, &BASE64_STANDARD), None)
            }
            Packing::Zip => {
                let Ok(mut zip) = zip::ZipArchive::new(&mut copy) else {
                    // Its directory is at its end, which a killed writer never got to.
                    copy.rewind()?;
                    while let Ok(Some(mut member)) = zip::read::read_zipfile_from_stream(&mut copy) {
                        inner(&mut member, None)?;
                    }
                    return Ok(());
                };
                (0..zip.len()).try_for_each(|index| {
                    let Ok(mut member) = zip.by_index(index) else { return Ok(()) };
                    let name = member.name_raw().to_vec();
                    inner(&mut member, Some(&name))
                })
            }
            Packing::Tar => {
                tar::Archive::new(copy).entries()?.map_while(Result::ok).try_for_each(|mut member| {
                    let name = member.path_bytes().into_owned();
                    inner(&mut member, Some(&name))
                })
            }
            Packing::Git => {
                let Ok(objects) = git_objects(&mut copy) else { return Ok(()) };
                for _ in 0..objects {
                    if skip_git_header(&mut copy).is_err() {
                        break;
                    }
                    inner(&mut ZlibDecoder::new(&mut copy), None)?;
                }
                Ok(())
            }
        }
    }

    fn inner(&mut self, input: &mut dyn Read, name: Option<&str>, depth: usize) -> io::Result<()> {
        if depth > MAX_DEPTH || self.room == 0 {
            self.whole = false;
            return Ok(());
        }
        let allowed = self.room;
        let mut input = UntilError(input.take(allowed));
        self.layer(&mut input, name, depth)?;
        self.room = self.room.saturating_sub(allowed - input.0.limit());
        self.whole &= self.room > 0;
        Ok(())
    }
}

/// Reads up to a pack's first object, and returns how many it has. See gitformat-pack(5) and gitformat-bundle(5).
fn git_objects(input: &mut impl BufRead) -> io::Result<u32> {
    if input.fill_buf()?.starts_with(b"#") {
        while input.skip_until(b'\n')? > 1 {}
    }
    let mut header = [0; 12];
    input.read_exact(&mut header)?;
    let [.., a, b, c, d] = header;
    Ok(u32::from_be_bytes([a, b, c, d]))
}

/// An object starts with its type and size, and a delta goes on with its base.
fn skip_git_header(input: &mut impl BufRead) -> io::Result<()> {
    const OFFSET_DELTA: u8 = 6;
    const NAMED_DELTA: u8 = 7;
    let kind = input.fill_buf()?.first().map(|first| first >> 4 & 7);
    for _ in 0..=u8::from(kind == Some(OFFSET_DELTA)) {
        let mut byte = [0x80];
        while byte[0] & 0x80 != 0 {
            input.read_exact(&mut byte)?;
        }
    }
    if kind == Some(NAMED_DELTA) { input.read_exact(&mut [0; 20]) } else { Ok(()) }
}

struct UntilError<R>(R);

impl<R: Read> Read for UntilError<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.read(buffer).unwrap_or(0))
    }
}
