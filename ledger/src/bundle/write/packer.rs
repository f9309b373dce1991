//! Writes a zip's members, and keeps the SHA-256 of each for the manifests.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek as _, Write};
use std::path::Path;

use rayon::prelude::*;
use sha2::Digest as _;
use zip::write::{PreparedZipFile, SimpleFileOptions};
use zip::{CompressionMethod, ZipWriter};

use crate::files::{Files, is_under};
use crate::{At as _, BatchSize, Result, Sha256, layout};

/// Up to this size, members are compressed on all cores. Larger blobs are stored, to be hashed at full speed.
const SMALL_BYTES: u64 = 4 << 20;
const MEMBERS_AT_ONCE: BatchSize = BatchSize { bytes: 8 << 20, items: 4096 };
const SAMPLE_BYTES: usize = 8 << 10;
const LEVEL: i64 = 2;

pub(super) struct Packer<'a> {
    zip: ZipWriter<BufWriter<&'a File>>,
    /// For messages.
    target: &'a Path,
    compress: bool,
    /// Each member's digest and size.
    pub members: BTreeMap<String, (Sha256, u64)>,
}

impl<'a> Packer<'a> {
    pub fn new(file: &'a File, target: &'a Path, compress: bool) -> Self {
        let zip = ZipWriter::new(BufWriter::with_capacity(1 << 18, file));
        Self { zip, target, compress, members: BTreeMap::new() }
    }

    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let prepared = prepare(name.into(), bytes, self.compress).at(self.target)?;
        self.push(prepared)
    }

    /// Adds all of `files` under `folder`.
    pub(crate) fn add_all(&mut self, folder: &str, files: &dyn Files) -> Result<()> {
        let paths = files.list("").at(files.location())?;
        let sized = paths.iter().filter_map(|path| Some((path.as_str(), files.size(path)?)));
        let (large, small): (Vec<_>, Vec<_>) = sized.partition(|(_, size)| *size > SMALL_BYTES);
        for (path, size) in large {
            self.stream(format!("{folder}/{path}"), files, path, size)?;
        }
        MEMBERS_AT_ONCE
            .split(&small, |(_, size)| *size)
            .try_for_each(|batch| self.add_batch(folder, files, batch))
    }

    fn add_batch(&mut self, folder: &str, files: &dyn Files, batch: &[(&str, u64)]) -> Result<()> {
        let (compress, target) = (self.compress, self.target);
        let prepare = |&(path, size): &(&str, u64)| {
            let mut bytes = Vec::with_capacity(size as usize);
            let read = files.open(path).and_then(|mut input| input.read_to_end(&mut bytes));
            read.at(files.location().join(path))?;
            prepare(format!("{folder}/{path}"), &bytes, compress).at(target)
        };
        let prepared: Vec<Prepared> = batch.par_iter().map(prepare).collect::<Result<_>>()?;
        prepared.into_iter().try_for_each(|prepared| self.push(prepared))
    }

    fn push(&mut self, Prepared { name, file, digest, size }: Prepared) -> Result<()> {
        self.members.insert(name, (digest, size));
        self.zip.add_prepared_file(file).map_err(io::Error::from).at(self.target)
    }

    fn stream(&mut self, name: String, files: &dyn Files, path: &str, size: u64) -> Result<()> {
        let options = options(self.compress && !is_under(path, layout::BLOBS)).large_file(size >= 1 << 31);
        self.zip.start_file(&name, options).map_err(io::Error::from).at(self.target)?;
        let source = files.location().join(path);
        let mut input = files.open(path).at(&source)?;
        let (mut buffer, mut hasher) = (vec![0; 1 << 20], sha2::Sha256::new());
        while let read @ 1.. = input.read(&mut buffer).at(&source)? {
            let (zip, bytes) = (&mut self.zip, &buffer[..read]);
            rayon::join(|| zip.write_all(bytes), || hasher.update(bytes)).0.at(self.target)?;
        }
        self.members.insert(name, (Sha256(hasher.finalize().into()), size));
        Ok(())
    }

    /// Returns the zip's size.
    pub fn finish(self) -> Result<u64> {
        let mut file = self.zip.finish().map_err(io::Error::from).at(self.target)?;
        file.flush().and_then(|()| file.stream_position()).at(self.target)
    }
}

struct Prepared {
    name: String,
    file: PreparedZipFile,
    digest: Sha256,
    size: u64,
}

fn prepare(name: String, bytes: &[u8], compress: bool) -> io::Result<Prepared> {
    let file = PreparedZipFile::from_data(&name, options(compress && is_compressible(bytes)?), bytes)?;
    Ok(Prepared { name, file, digest: Sha256::of(bytes), size: bytes.len() as u64 })
}

/// A zip's own headers outweigh any gain on a tiny file, and a sample spares deflating noise.
fn is_compressible(bytes: &[u8]) -> io::Result<bool> {
    if bytes.len() <= 4 * SAMPLE_BYTES {
        return Ok(bytes.len() > 512);
    }
    let sample = &bytes[bytes.len() / 2..][..SAMPLE_BYTES];
    let mut encoder = flate2::read::DeflateEncoder::new(sample, flate2::Compression::new(LEVEL as u32));
    Ok(io::copy(&mut encoder, &mut io::sink())? < SAMPLE_BYTES as u64 * 7 / 8)
}

/// Every member has the zip format's earliest date, so that the same ledger always gives the same file.
fn options(compress: bool) -> SimpleFileOptions {
    let options = SimpleFileOptions::DEFAULT.unix_permissions(0o644);
    match compress {
        true => options.compression_method(CompressionMethod::Deflated).compression_level(Some(LEVEL)),
        false => options.compression_method(CompressionMethod::Stored),
    }
}
