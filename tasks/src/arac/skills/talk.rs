//! What the library asks of a model. Every request and reply is recorded in the ledger.

use scoreproof_ledger::event::DraftFinished;
use scoreproof_ledger::{BlobId, StreamId};
use scoreproof_rules::judge::ordered::Json;
use scoreproof_rules::judge::schema::{list, record};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Entry, Error};
use crate::model::{Conversation, Model};

#[derive(Deserialize)]
pub(super) struct Prompts {
    system: String,
    pub questions: String,
    pub rerank: String,
    pub extract: String,
    pub merge: String,
}

pub(super) struct Talk<'a> {
    caller: Box<dyn Conversation + 'a>,
}

/// Runs `work` in a stream of its own. If it fails, the next of this name reuses its replies.
pub(super) fn talk<T>(
    model: &dyn Model,
    name: &str,
    work: impl FnOnce(&mut Talk, &Prompts) -> Result<T, Error>,
) -> Result<(T, StreamId), Error> {
    let prompts: Prompts =
        toml::from_str(scoreproof_fixtures::arac::PROMPTS).expect("the built-in prompts are valid");
    let opening = "The material comes first, and then what is asked of you.".into();
    let mut talk = Talk { caller: model.open(name, &prompts.system, opening)? };
    let result = work(&mut talk, &prompts);
    let record = talk.caller.close(result.is_ok().then_some(DraftFinished { task: None }))?;
    Ok((result?, record.stream))
}

impl Talk<'_> {
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        step: &str,
        material: &str,
        request: &str,
        schema: Json,
    ) -> Result<T, Error> {
        // The material cannot hold its own hash, so it cannot close the fence.
        let fence = BlobId::of(material.as_bytes()).short();
        let prompt = format!(
            "===== BEGIN {fence}\n{material}\n===== END {fence}\n\n{request}\n\nThe schema:\n{schema}"
        );
        Ok(self.caller.ask(step, prompt, schema)?)
    }
}

/// The schema of an object whose one field is a list.
pub(super) fn list_of(field: &str, element: Json) -> Json {
    record(vec![(field, list(element))])
}

/// Entries for a model to choose among, by numbers from 1.
pub(super) fn numbered<'a>(entries: impl Iterator<Item = &'a Entry>) -> String {
    let text = |(entry, number): (&Entry, usize)| {
        format!("{number}. {}\n{}\n\n", entry.principle.title, entry.principle.definition)
    };
    entries.zip(1..).map(text).collect()
}
