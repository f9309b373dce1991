//! Reads an Inspect log, as one JSON file or as an `.eval` zip, holding one sample's text at a time.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;

use rayon::prelude::*;
use zip::{CompressionMethod, ZipArchive};

use super::buffered::Buffered;
use super::grades::Graders;
use super::sample::Sample;
use crate::results::json::{self, Json, JsonExt as _, MAX_VALUE_BYTES, Stream, TOO_LARGE};
use crate::results::{Detail, Files};
use crate::{Fault, ZIP_MAGIC, open_zip};

pub(super) const HEADERS: [&str; 2] = ["header.json", "_journal/start.json"];
/// An archive may unpack to this, and this many times its own size more.
const UNPACKED_BYTES: u64 = 4 << 30;
const UNPACKED_RATIO: u64 = 2000;

pub(super) struct Log {
    pub header: Json,
    /// By id, then epoch.
    pub samples: Vec<Sample>,
    pub summaries: Vec<Sample>,
    pub reductions: Vec<Reduction>,
}

#[derive(Default)]
pub(super) struct Reduction {
    pub scorer: String,
    pub reducer: Option<String>,
    /// By sample id.
    pub values: Vec<(String, Json)>,
}

type Archive = ZipArchive<Buffered>;

impl Log {
    pub fn read(files: &Files, detail: Detail) -> Result<Self, Fault> {
        let mut magic = Vec::new();
        files.open(&files.main)?.take(ZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
        let mut log = if magic == ZIP_MAGIC {
            Self::from_archive(files, detail)?
        } else {
            Self::from_json(files.open(&files.main)?, detail)?
        };
        // Whole numbers sort as numbers this way.
        log.samples.sort_by(|a, b| (a.id.len(), &a.id, a.epoch).cmp(&(b.id.len(), &b.id, b.epoch)));
        match log.samples.windows(2).find(|pair| (&pair[0].id, pair[0].epoch) == (&pair[1].id, pair[1].epoch))
        {
            Some(pair) => Err(Fault::Damaged(format!("it holds {:.100} twice", pair[0].label()))),
            None => Ok(log),
        }
    }

    fn from_json(file: impl Read, detail: Detail) -> Result<Self, Fault> {
        let (mut header, mut samples, mut reductions) = (Vec::new(), Vec::new(), Vec::new());
        let mut stream = Stream::new(file)?;
        stream.members(|stream, key| {
            match key.as_str() {
                "samples" => {
                    samples =
                        read_samples(stream, detail, &Graders::of(&Json::Object(Arc::new(header.clone()))))?
                }
                "reductions" => reductions = read_reductions(stream)?,
                _ => header.push((key.into(), stream.tree()?)),
            }
            Ok(())
        })?;
        stream.finish()?;
        Ok(Self { header: Json::Object(Arc::new(header)), samples, summaries: Vec::new(), reductions })
    }

    fn from_archive(files: &Files, detail: Detail) -> Result<Self, Fault> {
        let (file, size) = files.open_seekable()?;
        let room = size.saturating_mul(UNPACKED_RATIO).saturating_add(UNPACKED_BYTES);
        let mut archive = open_zip(Buffered::new(file))?;
        if archive.decompressed_size().is_some_and(|size| size > room.into()) {
            return Err(Fault::TooLarge("4 GiB and 2,000 times its own size, unpacked"));
        }
        // The last member of a name wins.
        let members: BTreeMap<Vec<u8>, usize> = archive.file_names_raw().map(Vec::from).zip(0..).collect();
        let header = HEADERS.iter().find_map(|name| members.get(name.as_bytes())).ok_or(Fault::NotResults)?;
        let header = Packed::take(&mut archive, *header)?.streamed(|stream| stream.tree())?;
        let graders = Graders::of(&header);
        let mut copy = |name: &str| {
            members.get(name.as_bytes()).map(|index| Packed::take(&mut archive, *index)).transpose()
        };
        let (summaries, reductions) = (copy("summaries.json")?, copy("reductions.json")?);
        let mut indexes: Vec<usize> =
            members.iter().filter(|(name, _)| is_sample(name)).map(|(_, index)| *index).collect();
        indexes.sort_unstable();
        let copies = || -> Result<_, Fault> {
            let summaries = summaries.map(|member| {
                member.streamed(|stream| read_samples(stream, Detail::Checks, &Graders::default()))
            });
            #[expect(
                clippy::redundant_closure,
                reason = "the function alone is not general over its lifetime"
            )]
            let reductions = reductions.map(|member| member.streamed(|stream| read_reductions(stream)));
            Ok((summaries.transpose()?.unwrap_or_default(), reductions.transpose()?.unwrap_or_default()))
        };
        let samples = || -> Result<Vec<Sample>, Fault> {
            let packed = indexes.into_iter().map(|index| Packed::take(&mut archive, index));
            packed
                .par_bridge()
                .map_init(Unpacker::default, |unpacker, member| unpacker.sample(&member?, detail, &graders))
                .collect()
        };
        let (copies, samples) = rayon::join(copies, samples);
        let (summaries, reductions) = copies?;
        Ok(Self { header, samples: samples?, summaries, reductions })
    }
}

/// `samples/ID_epoch_N.json`.
fn is_sample(name: &[u8]) -> bool {
    let stem =
        name.strip_prefix(b"samples/").and_then(|name| name.strip_suffix(b".json")).unwrap_or_default();
    let digits = stem.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    digits > 0 && stem[..stem.len() - digits].ends_with(b"_epoch_")
}

fn read_samples(
    stream: &mut Stream<impl Read>,
    detail: Detail,
    graders: &Graders,
) -> Result<Vec<Sample>, Fault> {
    let mut samples = Vec::new();
    stream.items(|stream| {
        stream.value(|json| Sample::read(json, detail, graders)).map(|sample| samples.push(sample))
    })?;
    Ok(samples)
}

fn read_reductions(stream: &mut Stream<impl Read>) -> Result<Vec<Reduction>, Fault> {
    let entry = |json: &mut jiter::Jiter| {
        let (mut id, mut value) = (Json::Null, Json::Null);
        json::pick(json, &["sample_id", "value"], |json, key| {
            *if key == "value" { &mut value } else { &mut id } = json.next_value_owned()?;
            Ok(())
        })?;
        Ok((id.spelled(), value))
    };
    let mut reductions = Vec::new();
    stream.items(|stream| {
        let reduction = reductions.push_mut(Reduction::default());
        stream.members(|stream, key| match key.as_str() {
            "scorer" => stream.tree().map(|name| reduction.scorer = name.spelled()),
            "reducer" => stream.tree().map(|name| reduction.reducer = name.text().map(Into::into)),
            "samples" => stream.items(|stream| stream.value(entry).map(|entry| reduction.values.push(entry))),
            _ => stream.skip(),
        })
    })?;
    Ok(reductions)
}

/// A member as the archive stores it. One thread takes members out, and all of them unpack.
struct Packed {
    name: String,
    method: CompressionMethod,
    bytes: Vec<u8>,
    size: u64,
    checksum: u32,
}

impl Packed {
    fn take(archive: &mut Archive, index: usize) -> Result<Self, Fault> {
        let mut member = archive.by_index_raw(index).map_err(|error| Fault::Damaged(error.to_string()))?;
        if member.compressed_size() > MAX_VALUE_BYTES as u64 {
            return Err(TOO_LARGE);
        }
        let mut bytes = Vec::with_capacity(member.compressed_size() as usize);
        member.read_to_end(&mut bytes)?;
        let name = String::from_utf8_lossy(member.name_raw()).into();
        Ok(Self { name, method: member.compression(), bytes, size: member.size(), checksum: member.crc32() })
    }

    fn stream(&self) -> Result<flate2::CrcReader<impl Read>, Fault> {
        let unpacked: Box<dyn Read> = match self.method {
            CompressionMethod::Stored => Box::new(&self.bytes[..]),
            CompressionMethod::Deflated => Box::new(flate2::bufread::DeflateDecoder::new(&self.bytes[..])),
            CompressionMethod::Zstd => Box::new(zstd::Decoder::with_buffer(&self.bytes[..])?),
            other => return Err(self.damaged(format!("it is compressed with {other}"))),
        };
        Ok(flate2::CrcReader::new(unpacked.take(self.size)))
    }

    fn streamed<T>(
        &self,
        read: impl FnOnce(&mut Stream<Box<dyn Read + '_>>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut input = self.stream()?;
        let value = Stream::new(Box::new(&mut input) as Box<dyn Read>).and_then(|mut stream| {
            let value = read(&mut stream)?;
            stream.finish().map(|()| value)
        });
        let value = value.map_err(|fault| self.damaged(fault))?;
        self.check(input.crc().sum()).map(|()| value)
    }

    fn check(&self, checksum: u32) -> Result<(), Fault> {
        if checksum == self.checksum { Ok(()) } else { Err(self.damaged("its checksum does not hold")) }
    }

    fn damaged(&self, why: impl std::fmt::Display) -> Fault {
        Fault::Damaged(format!("member {:.100}: {why}", self.name))
    }
}

/// Making a zstd context costs more than unpacking a small sample, so each thread keeps one.
#[derive(Default)]
struct Unpacker {
    zstd: zstd::bulk::Decompressor<'static>,
    text: Vec<u8>,
}

impl Unpacker {
    fn sample(&mut self, member: &Packed, detail: Detail, graders: &Graders) -> Result<Sample, Fault> {
        if member.size > MAX_VALUE_BYTES as u64 {
            return Err(TOO_LARGE);
        }
        self.text.clear();
        self.text.reserve(member.size as usize);
        let unpacked = match member.method {
            CompressionMethod::Zstd => self.zstd.decompress_to_buffer(&member.bytes, &mut self.text),
            _ => member.stream()?.into_inner().read_to_end(&mut self.text),
        };
        unpacked.map_err(|error| member.damaged(error))?;
        member.check(crc32fast::hash(&self.text))?;
        let mut json = json::parser(&self.text);
        let sample =
            Sample::read(&mut json, detail, graders).and_then(|sample| json.finish().map(|()| sample));
        sample.map_err(|error| member.damaged(json::fault(&error, 0)))
    }
}
