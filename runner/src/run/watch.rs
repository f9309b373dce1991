//! Attends to a running agent: its output, its recorder, its GPUs and the operator's interrupt.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read as _;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use scoreproof_ledger::event::{Channel, GpuExceeded};

use super::journal::Journal;
use super::recording::Recorder;
use super::transcript::Transcript;
use super::{Options, Progress, Result};
use crate::gateway::Gateway;
use crate::gpu::Lease;
use crate::presets::tokens::Counter;
use crate::sandbox::{self, Ending, Exit, Running};

/// How soon an interrupt is noticed.
const TICK: Duration = Duration::from_millis(250);
const SECOND: Duration = Duration::from_secs(1);
/// Output is made durable every second at first, and every so often as the run grows old.
const LONGEST_OUTPUT_INTERVAL: Duration = Duration::from_secs(30);
const GPU_READING_INTERVAL: Duration = Duration::from_secs(5);
const GPU_RECORDING_INTERVAL: Duration = Duration::from_secs(60);

pub struct Watch<'a, 'j> {
    pub journal: &'a mut Journal<'j>,
    pub recorder: Recorder<'a>,
    pub counter: &'a mut Counter,
    pub options: &'a Options,
    pub gpus: GpuWatch<'a>,
    pub gateway: Option<&'a mut Gateway>,
}

pub(crate) struct Watched {
    pub exit: Exit,
    pub stderr_tail: String,
    pub claim_events: u64,
}

impl Watch<'_, '_> {
    /// Returns when no process of the agent is left, with all that it said staged.
    pub(crate) fn until_exit(mut self, running: Running, pipes: [OwnedFd; 2]) -> Result<Watched> {
        let transcript =
            |channel| Transcript::new(channel, self.journal.secrets, self.options.limits.output_bytes);
        let mut transcripts = [Channel::Stdout, Channel::Stderr].map(transcript);
        let mut pipes = pipes.map(|pipe| Some(File::from(pipe)));
        let (started, mut buffer) = (Instant::now(), vec![0; 64 << 10]);
        let mut next_commit = started + SECOND;
        // Set when the supervisor has spoken. A process that escaped it could keep a pipe full for ever.
        let mut ended: Option<Instant> = None;
        loop {
            let open = pipes.iter().flatten().map(File::as_fd);
            let files: Vec<_> =
                [running.as_fd(), self.recorder.door.listener.as_fd()].into_iter().chain(open).collect();
            let files = [files, Vec::from_iter(self.gateway.as_deref().map(Gateway::as_fd))].concat();
            let mut ready = sandbox::readable(&files, TICK).map_err(sandbox::Error::from)?;
            if let Some(gateway) = self.gateway.as_mut().filter(|_| ready.pop() == Some(true)) {
                gateway.record(self.journal)?;
            }
            let (mut has_output, mut due) = (ready[2..].iter(), ready[1] || Instant::now() >= next_commit);
            for (index, slot) in pipes.iter_mut().enumerate() {
                let Some(pipe) = slot.as_mut().filter(|_| has_output.next() == Some(&true)) else { continue };
                match pipe.read(&mut buffer) {
                    Ok(0) => *slot = None,
                    Ok(read) => {
                        due |= transcripts[index].add(&buffer[..read]);
                        if index == 0 {
                            self.counter.add_output(&buffer[..read]);
                        }
                    }
                    Err(_) => {}
                }
            }
            if due {
                transcripts.iter_mut().try_for_each(|transcript| transcript.stage(self.journal))?;
                self.recorder.serve(self.journal)?;
                self.recorder.log.glance(self.journal)?;
                self.journal.commit()?;
                next_commit =
                    Instant::now() + (started.elapsed() / 1000).clamp(SECOND, LONGEST_OUTPUT_INTERVAL);
            }
            self.gpus.attend(self.journal, self.options, false)?;
            if self.options.interrupt.load(Ordering::Relaxed) {
                running.stop();
            }
            if ended.is_some_and(|ended| !ready[2..].contains(&true) || ended.elapsed() > 5 * SECOND) {
                break;
            }
            ended = ended.or(ready[0].then(Instant::now));
        }
        let exit = self.settle(running.wait().ok(), started.elapsed());
        let [stdout, stderr] = transcripts;
        stdout.finish(self.journal)?;
        let stderr_tail = stderr.finish(self.journal)?;
        self.recorder.log.check(self.journal)?;
        self.gpus.attend(self.journal, self.options, true)?;
        Ok(Watched { exit, stderr_tail, claim_events: self.recorder.log.events })
    }

    fn settle(&self, exit: Option<Exit>, wall: Duration) -> Exit {
        let unknown = Exit {
            ending: Ending::Exited,
            code: None,
            signal: None,
            wall,
            cpu: Duration::ZERO,
            peak_memory_kib: 0,
        };
        let mut exit = exit.unwrap_or(unknown);
        // A scheduler signals every process of a job at once, so the agent may die of it first.
        let terminated = exit.signal == Some(libc::SIGTERM) || exit.code == Some(128 + libc::SIGTERM);
        if exit.ending == Ending::Exited && terminated && !self.options.interrupt.load(Ordering::Relaxed) {
            std::thread::sleep(2 * TICK);
        }
        if exit.ending == Ending::Exited
            && exit.code != Some(0)
            && self.options.interrupt.load(Ordering::Relaxed)
        {
            exit.ending = Ending::Stopped;
        }
        exit
    }
}

pub(crate) struct GpuWatch<'a> {
    lease: &'a Lease,
    limit_mib: Option<u64>,
    energy_at_start: Vec<Option<u64>>,
    exceeded: BTreeSet<String>,
    next_reading: Instant,
    next_recording: Instant,
}

impl<'a> GpuWatch<'a> {
    pub fn new(lease: &'a Lease, limit_mib: Option<u64>) -> Self {
        let energy_at_start = lease.sample().iter().map(|sample| sample.energy_millijoules).collect();
        let soon = Instant::now() + SECOND;
        Self {
            lease,
            limit_mib,
            energy_at_start,
            exceeded: BTreeSet::new(),
            next_reading: soon,
            next_recording: soon,
        }
    }

    fn attend(&mut self, journal: &mut Journal, options: &Options, last: bool) -> Result<()> {
        let now = Instant::now();
        if now < self.next_reading && !last {
            return Ok(());
        }
        self.next_reading = now + GPU_READING_INTERVAL;
        let record = last || now >= self.next_recording;
        if record {
            self.next_recording = now + GPU_RECORDING_INTERVAL;
        }
        for (mut sample, start) in self.lease.sample().into_iter().zip(&self.energy_at_start) {
            sample.energy_millijoules =
                sample.energy_millijoules.zip(*start).and_then(|(now, start)| now.checked_sub(start));
            let over = sample.memory_mib.zip(self.limit_mib).filter(|(used, limit)| used > limit);
            let over = over.filter(|_| self.exceeded.insert(sample.uuid.clone()));
            let uuid = sample.uuid.clone();
            if record || over.is_some() {
                journal.stage(sample)?;
            }
            if let Some((memory_mib, limit_mib)) = over {
                (options.observer)(Progress::Warning(format!(
                    "{uuid} holds {memory_mib} MiB, above the task's {limit_mib}"
                )));
                journal.stage(GpuExceeded { uuid, memory_mib, limit_mib })?;
            }
        }
        Ok(())
    }
}
