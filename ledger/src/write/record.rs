//! Records another harness's JSON lines into a stream, at the speed of signing.
//!
//! Three threads form a pipeline: one reads and links, one signs on all cores, and the caller's
//! writes whatever is ready with one sync. A line that is no JSON object is kept as it came, marked
//! as rejected: stopping would close the pipe on a harness that may have days of work ahead.

use std::io::{self, BufRead as _, BufReader, Read, Write as _};
use std::sync::Arc;
use std::sync::mpsc::sync_channel;

use encoding_rs_io::DecodeReaderBytesBuilder;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::RawValue;

use super::blobs::BlobBatch;
use crate::chain::Head;
use crate::entry::{MAX_LINE_BYTES, Unsigned};
use crate::event::{Recorded, RecordedBlob, RecordedRejection};
use crate::{At as _, Event, PublicKey, Result, StreamWriter, json, parallel};

pub const MAX_INPUT_LINE_BYTES: usize = 64 << 20;
/// The rest of an entry takes less than 1 KiB.
const MAX_INLINE_BYTES: usize = MAX_LINE_BYTES - 1024;
const BATCH_BYTES: usize = 1 << 20;
const BATCH_LINES: usize = 2048;
const BATCHES_PER_SYNC: usize = 8;
const INPUT: &str = "the input";

pub enum Progress<'a> {
    /// So many lines of input are on disk, blank and rejected ones included.
    Durable(u64),
    Rejected(&'a RecordedRejection),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub lines: u64,
    pub events: u64,
    pub rejected: u64,
}

/// Reads `input` to its end. The stream is the caller's to seal.
pub fn record(
    writer: &mut StreamWriter,
    input: impl Read + Send + 'static,
    mut report: impl FnMut(Progress),
) -> Result<Counts> {
    writer.commit()?;
    let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut linker = Linker {
        input: BufReader::with_capacity(BATCH_BYTES, input),
        blobs: writer.blobs.clone(),
        signer: writer.key.public(),
        head: writer.head,
        counts: Counts::default(),
    };
    let (to_signer, linked) = sync_channel(1);
    let (to_writer, signed) = sync_channel(BATCHES_PER_SYNC);
    let key = writer.key.clone();
    // Not scoped: a failed write must be reported even while the input stays silent.
    let threads = [
        std::thread::spawn(move || {
            while let Some(batch) = linker.next_batch().transpose() {
                let failed = batch.is_err();
                if to_signer.send(batch).is_err() || failed {
                    break;
                }
            }
        }),
        std::thread::spawn(move || {
            let sign = |(entries, batch): (Vec<_>, Batch)| (Unsigned::sign_all(&entries, &key), batch);
            let _ = linked.iter().try_for_each(|batch| to_writer.send(batch.map(sign)).map_err(drop));
        }),
    ];

    let mut counts = Counts::default();
    while let Ok(first) = signed.recv() {
        let (mut lines, mut batches, mut failure) = (Vec::new(), Vec::new(), Ok(()));
        for ready in std::iter::once(first).chain(signed.try_iter().take(BATCHES_PER_SYNC)) {
            match ready {
                Ok((signed, batch)) => {
                    lines.push(signed);
                    batches.push(batch);
                }
                Err(error) => failure = Err(error),
            }
        }
        if let Some(last) = batches.last() {
            writer.write(&lines)?;
            (writer.head, counts) = (last.head, last.counts);
            batches
                .iter()
                .flat_map(|batch| &batch.rejections)
                .for_each(|line| report(Progress::Rejected(line)));
            report(Progress::Durable(counts.lines));
        }
        failure?;
    }
    threads.into_iter().for_each(|thread| thread.join().expect("the pipeline does not panic"));
    Ok(counts)
}

/// Where things stand after a batch.
struct Batch {
    head: Head,
    counts: Counts,
    rejections: Vec<RecordedRejection>,
}

struct Linker<R> {
    input: BufReader<R>,
    blobs: Arc<BlobBatch>,
    signer: PublicKey,
    head: Head,
    counts: Counts,
}

enum Verdict {
    Blank,
    Inline(Box<RawValue>),
    Blob,
    Rejected(String),
}

impl<R: Read> Linker<R> {
    fn next_batch(&mut self) -> Result<Option<(Vec<Unsigned>, Batch)>> {
        let lines = self.read_lines().at(INPUT)?;
        let judge = |lines: &[Vec<u8>]| lines.iter().map(|line| classify(line)).collect::<Vec<_>>();
        let verdicts = parallel::map_chunks(&lines, 256, *parallel::CORES, judge);
        let (time, mut entries, mut rejections) = (Timestamp::now(), Vec::new(), Vec::new());
        for (line, verdict) in lines.iter().zip(verdicts.into_iter().flatten()) {
            self.counts.lines += 1;
            let event: Event = match verdict {
                Verdict::Blank => continue,
                Verdict::Inline(object) => Recorded(object).into(),
                Verdict::Blob => {
                    RecordedBlob { blob: self.blobs.put(trim(line))?, size: trim(line).len() as u64 }.into()
                }
                Verdict::Rejected(reason) => rejections.push_mut(self.reject(line, reason)?).clone().into(),
            };
            let next = self.head.next(time, self.signer, event)?;
            self.head.follow(&next.entry, self.signer).map_err(|fault| self.head.damaged(fault))?;
            entries.push(next);
        }
        self.counts.rejected += rejections.len() as u64;
        self.counts.events += (entries.len() - rejections.len()) as u64;
        Ok((!lines.is_empty())
            .then_some((entries, Batch { head: self.head, counts: self.counts, rejections })))
    }

    /// Waits for one line, and takes those after it only if they have already arrived.
    /// A line past the limit is cut there, and is the last.
    fn read_lines(&mut self) -> io::Result<Vec<Vec<u8>>> {
        let mut lines = Vec::new();
        loop {
            let mut line = Vec::new();
            if (&mut self.input).take(MAX_INPUT_LINE_BYTES as u64).read_until(b'\n', &mut line)? == 0 {
                return Ok(lines);
            }
            let cut = is_cut(lines.push_mut(line));
            if cut || lines.len() == BATCH_LINES || memchr::memchr(b'\n', self.input.buffer()).is_none() {
                return Ok(lines);
            }
        }
    }

    fn reject(&mut self, line: &[u8], reason: String) -> Result<RecordedRejection> {
        let mut blob = self.blobs.writer()?;
        blob.write_all(line).at(INPUT)?;
        let (mut rest, mut cut) = (Vec::new(), is_cut(line));
        while cut {
            rest.clear();
            let read = (&mut self.input).take(BATCH_BYTES as u64).read_until(b'\n', &mut rest).at(INPUT)?;
            blob.write_all(&rest).at(INPUT)?;
            cut = read > 0 && !rest.ends_with(b"\n");
        }
        let (blob, size) = blob.finish();
        Ok(RecordedRejection { line: self.counts.lines, reason, blob, size })
    }
}

fn is_cut(line: &[u8]) -> bool {
    line.len() == MAX_INPUT_LINE_BYTES && !line.ends_with(b"\n")
}

/// Files that were joined end to end have a byte order mark at each joint.
fn trim(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

fn classify(line: &[u8]) -> Verdict {
    if is_cut(line) {
        return Verdict::Rejected("it is past the limit of 64 MiB".into());
    }
    let line = trim(line);
    match line.first() {
        None => return Verdict::Blank,
        Some(b'{') => {}
        Some(_) => return Verdict::Rejected("it is not a JSON object".into()),
    }
    match json::parse::<&RawValue>(line) {
        Ok(object) if line.len() <= MAX_INLINE_BYTES && can_nest(line) => Verdict::Inline(object.to_owned()),
        Ok(_) => Verdict::Blob,
        Err(_) if str::from_utf8(line).is_err() => Verdict::Rejected("it is not UTF-8".into()),
        Err(error) if stops_at_non_finite(line, &error) => Verdict::Rejected(format!(
            "JSON has no NaN or Infinity, so quote the one at column {}",
            error.column()
        )),
        Err(error) => Verdict::Rejected(format!("{:.200}", error.to_string().replace(" line 1 ", " "))),
    }
}

/// Python's `json.dumps` writes these unless it is told not to.
fn stops_at_non_finite(line: &[u8], error: &serde_json::Error) -> bool {
    let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    rest.starts_with(b"NaN") || rest.starts_with(b"Infinity")
}

/// Whether the object stays within the limit on nesting once an entry is around it.
fn can_nest(object: &[u8]) -> bool {
    memchr::memchr2_iter(b'{', b'[', object).count() < 100
        || json::parse::<&RawValue>(&[b"[", object, b"]"].concat()).is_ok()
}
