//! Has a model find a topic's core questions, and choose among the skills that match them.

use scoreproof_ledger::StreamId;
use scoreproof_rules::judge::schema::typed;
use serde::Deserialize;

use super::talk::{list_of, numbered, talk};
use super::{Error, Hit};
use crate::model::Model;

const CANDIDATES: usize = 30;

pub struct Reranked<'a> {
    pub questions: Vec<String>,
    /// The model's choices in its order, then the other candidates in theirs.
    pub hits: Vec<Hit<'a>>,
    pub stream: StreamId,
}

pub fn rerank<'a>(
    model: &dyn Model,
    topic: &str,
    search: &dyn Fn(&str) -> Result<Vec<Hit<'a>>, Error>,
) -> Result<Reranked<'a>, Error> {
    #[derive(Deserialize)]
    struct Questions {
        questions: Vec<String>,
    }
    #[derive(Deserialize)]
    struct Chosen {
        chosen: Vec<usize>,
    }
    let ((questions, hits), stream) = talk(model, "acs-search", |talk, prompts| {
        let Questions { questions } =
            talk.ask("questions", topic, &prompts.questions, list_of("questions", typed("string")))?;
        let query = format!("{topic}\n\nCore questions:\n{}", questions.join("\n"));
        let mut hits: Vec<(Hit, usize)> = search(&query)?.into_iter().zip(1..).collect();
        let candidates = numbered(hits.iter().take(CANDIDATES).map(|(hit, _)| hit.entry));
        if !hits.is_empty() {
            let material = format!("{query}\n\nSkills:\n{candidates}");
            let Chosen { chosen } =
                talk.ask("rerank", &material, &prompts.rerank, list_of("chosen", typed("integer")))?;
            let place =
                |number: &usize| chosen.iter().position(|chosen| chosen == number && *chosen <= CANDIDATES);
            hits.sort_by_key(|(_, number)| place(number).unwrap_or(usize::MAX));
        }
        Ok((questions, hits.into_iter().map(|(hit, _)| hit).collect()))
    })?;
    Ok(Reranked { questions, hits, stream })
}
