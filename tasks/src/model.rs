//! What drafting and skills ask of a model. The runner supplies one, and records every call.

use scoreproof_ledger::StreamId;
use scoreproof_ledger::event::DraftFinished;
use scoreproof_ledger::task::JudgeSpec;
use scoreproof_rules::judge::ordered::Json;
use serde::de::DeserializeOwned;

/// The model's own, passed on as it is.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

pub trait Model {
    fn spec(&self) -> &JudgeSpec;

    /// `shared` goes before each prompt. If an earlier conversation of this name did not finish, its replies are reused.
    fn open(&self, name: &str, system: &str, shared: String) -> Result<Box<dyn Conversation + '_>, Error>;

    /// The text of each page, or `None` for a file that cannot be read as a PDF.
    fn read_pdf(&self, bytes: Vec<u8>) -> Result<Option<Vec<String>>, Error>;
}

pub type Reads<'a> = &'a dyn Fn(&str) -> serde_json::Result<()>;

pub trait Conversation {
    /// Asks until `reads` takes a reply, and returns its text.
    fn ask_until(&mut self, step: &str, prompt: String, schema: Json, reads: Reads) -> Result<String, Error>;

    fn close(self: Box<Self>, finished: Option<DraftFinished>) -> Result<Record, Error>;
}

pub struct Record {
    pub stream: StreamId,
    /// Requests that were sent, resends included.
    pub calls: usize,
    /// Calls that an earlier conversation of the same name had already paid for.
    pub reused_calls: usize,
}

impl dyn Conversation + '_ {
    pub(crate) fn ask<T: DeserializeOwned>(
        &mut self,
        step: &str,
        prompt: String,
        schema: Json,
    ) -> Result<T, Error> {
        let text = self.ask_until(step, prompt, schema, &|text| serde_json::from_str::<T>(text).map(drop))?;
        Ok(serde_json::from_str(&text)?)
    }
}
