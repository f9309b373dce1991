//! Asks witnesses and authorities to sign a ledger's latest checkpoint, and keeps what they sign.

use std::collections::HashMap;
use std::io::Read as _;
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use reqwest::blocking::Client;
use scoreproof_ledger::tlog::merkle::encode_hash;
use scoreproof_ledger::tlog::{
    Attestation, Note, PolicyKey, Reply, SignatureLine, SignedCheckpoint, TimestampRequest, parse_size,
};
use scoreproof_ledger::{Ledger, Reader};

use super::{Party, login};
use crate::http;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: u64 = 40 * 1024;
/// Each time that another writer of the same ledger gets in first costs one attempt.
const ATTEMPTS: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum AttestError {
    #[error("no answer: {0}")]
    Unreachable(String),
    #[error("no answer within {} s", .0.as_secs())]
    TimedOut(Duration),
    #[error("it does not know this ledger")]
    UnknownLedger,
    #[error("it does not accept this ledger's key")]
    UnknownKey,
    #[error("rollback: it has cosigned {seen} entries of this ledger, and the catalog holds only {present}")]
    Rollback { seen: u64, present: u64 },
    #[error("fork: the {seen} entries that it has cosigned are not this catalog's first {seen}")]
    Fork { seen: u64 },
    #[error("it answered with status {0}")]
    Status(u16),
    #[error("its answer cannot be used: {0}")]
    BadReply(String),
    #[error(transparent)]
    Ledger(#[from] scoreproof_ledger::Error),
}

fn bad_reply(reason: impl ToString) -> AttestError {
    AttestError::BadReply(reason.to_string())
}

/// The size of the checkpoint that a party signed and the time that it gave, or why it did not.
pub type Outcome = Result<(u64, Timestamp), AttestError>;

#[derive(Clone, Default)]
pub struct Attestor {
    client: Arc<OnceLock<Result<Client, String>>>,
    /// The size that each witness is thought to have seen, which saves a request.
    seen: Arc<Mutex<HashMap<(String, String), u64>>>,
}

impl Attestor {
    /// Asks all parties at once, and returns within `patience` whatever they do.
    /// An answer that comes later is still kept, if the process lives that long.
    pub fn ask(&self, ledger: &Ledger, parties: &[Party], patience: Duration) -> Vec<Outcome> {
        let deadline = Instant::now() + patience;
        let start = |party: &Party| {
            let (attestor, ledger, party) = (self.clone(), ledger.clone(), party.clone());
            let (sender, answer) = mpsc::channel();
            // A thread that cannot be started counts as no answer.
            let _ = std::thread::Builder::new().spawn(move || {
                let url = login::restore(ledger.home(), party.url());
                let _ = sender.send(match party.key() {
                    Some(key) => attestor.cosign(&ledger, key, &url),
                    None => attestor.stamp(&ledger, &url),
                });
            });
            answer
        };
        let answers: Vec<_> = parties.iter().map(start).collect();
        let wait = |answer: mpsc::Receiver<_>| {
            answer.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        };
        answers
            .into_iter()
            .map(|answer| wait(answer).unwrap_or(Err(AttestError::TimedOut(patience))))
            .collect()
    }

    fn cosign(&self, ledger: &Ledger, key: &PolicyKey, url: &str) -> Outcome {
        let endpoint = format!("{}/add-checkpoint", url.trim_end_matches('/'));
        let seen_sizes = || self.seen.lock().expect("no panic while the sizes are locked");
        let pair = (ledger.root().display().to_string(), endpoint.clone());
        let mut seen = seen_sizes().get(&pair).copied().unwrap_or(0);
        // After a rotation a checkpoint has several signatures. Sigsum's witness refuses more than one,
        // so each is then offered alone.
        let mut alone: Option<usize> = None;
        for _ in 0..ATTEMPTS {
            // Taken anew each time: the witness may have heard from another writer since.
            let (signed, request) = add_checkpoint_request(&ledger.reader()?, seen, alone)?;
            let (signatures, next) = (signed.note.signatures.len(), alone.map_or(0, |line| line + 1));
            let (status, reply) = self.post(&endpoint, "text/plain; charset=utf-8", request.into())?;
            let reply = String::from_utf8_lossy(&reply);
            match (status, parse_size(reply.trim())) {
                (200, _) => {
                    seen_sizes().insert(pair, signed.checkpoint.size);
                    return keep_cosignature(ledger, signed, key, &reply);
                }
                (409, Some(size)) if size != seen => seen = size,
                (409 | 422, _) => return Err(AttestError::Fork { seen }),
                (400 | 403, _) if signatures > 1 && next < signatures => alone = Some(next),
                (403, _) => return Err(AttestError::UnknownKey),
                (404, _) => return Err(AttestError::UnknownLedger),
                (status, _) => return Err(AttestError::Status(status)),
            }
        }
        Err(AttestError::Status(409))
    }

    fn stamp(&self, ledger: &Ledger, url: &str) -> Outcome {
        let checkpoint = latest(&ledger.reader()?).clone();
        let (size, note) = (checkpoint.checkpoint.size, checkpoint.to_string());
        let request = TimestampRequest(note.as_bytes());
        let reply = match self.post(url, "application/timestamp-query", request.to_der())? {
            (200 | 201, reply) => reply,
            (status, _) => return Err(AttestError::Status(status)),
        };
        let time = request.check_reply(&reply).map_err(bad_reply)?;
        ledger.add_attestation(&Attestation { checkpoint, timestamp: Some(Reply(reply)) })?;
        Ok((size, time))
    }

    fn post(&self, url: &str, content_type: &str, body: Vec<u8>) -> Result<(u16, Vec<u8>), AttestError> {
        let client =
            self.client.get_or_init(|| http::builder().build().map_err(|error| http::describe(&error)));
        let client = client.as_ref().map_err(|reason| AttestError::Unreachable(reason.clone()))?;
        let request =
            client.post(url).header("content-type", content_type).body(body).timeout(REQUEST_TIMEOUT);
        let response = request.send().map_err(|error| AttestError::Unreachable(http::describe(&error)))?;
        let (status, mut reply) = (response.status().as_u16(), Vec::new());
        let read = response.take(MAX_REPLY_BYTES + 1).read_to_end(&mut reply);
        match read.map_err(|error| AttestError::Unreachable(http::describe(&error)))? as u64 {
            ..=MAX_REPLY_BYTES => Ok((status, reply)),
            _ => Err(bad_reply("it is past the limit of 40 KiB")),
        }
    }
}

fn latest(ledger: &Reader) -> &SignedCheckpoint {
    ledger.checkpoint().expect("a writer's snapshot has its checkpoint")
}

fn add_checkpoint_request(
    ledger: &Reader,
    seen: u64,
    alone: Option<usize>,
) -> Result<(SignedCheckpoint, String), AttestError> {
    let (signed, tree) = (latest(ledger), ledger.catalog().tree());
    let proof = if seen == 0 { Some(Vec::new()) } else { tree.consistency_proof(seen, tree.size()) };
    let proof = proof.ok_or(AttestError::Rollback { seen, present: tree.size() })?;
    let proof: String = proof.into_iter().map(|hash| encode_hash(hash) + "\n").collect();
    let mut note = signed.note.clone();
    if let Some(line) = alone.and_then(|line| signed.note.signatures.get(line)) {
        note.signatures = vec![line.clone()];
    }
    Ok((signed.clone(), format!("old {seen}\n{proof}\n{note}")))
}

/// Keeps the one line that is by `key` and holds. Whatever else the witness sent is dropped.
fn keep_cosignature(
    ledger: &Ledger,
    mut checkpoint: SignedCheckpoint,
    key: &PolicyKey,
    reply: &str,
) -> Outcome {
    for line in SignatureLine::parse_all(reply).map_err(bad_reply)? {
        let alone = Note { text: checkpoint.note.text.clone(), signatures: vec![line] };
        if let Some(time) = key.verify(&alone).transpose().map_err(bad_reply)?.flatten() {
            let size = checkpoint.checkpoint.size;
            checkpoint.note.signatures.extend(alone.signatures);
            ledger.add_attestation(&Attestation { checkpoint, timestamp: None })?;
            return Ok((size, time));
        }
    }
    Err(bad_reply("it holds no cosignature under the key that was given for this witness"))
}
