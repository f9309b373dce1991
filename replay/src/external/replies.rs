//! What a wrapped run asked its models, and what they said.

use scoreproof_ledger::{BlobId, Error, Evidence, Fraction, Result};
use scoreproof_rules::external::{Assessment, Wrapped, printed};
use scoreproof_rules::gateway::text::{Turn, asked};
use serde::Serialize;

/// One choice of one call.
#[derive(Serialize)]
pub struct Reply {
    pub call: u64,
    pub model: Option<String>,
    pub is_judges: bool,
    pub rating: Option<Fraction>,
    /// The same request had been answered before.
    pub is_repeat: bool,
    /// `None` where the request is withheld.
    pub asked: Option<Vec<Turn>>,
    pub said: String,
    /// Exactly what was received, whether or not it is of use.
    pub bytes: Option<BlobId>,
}

impl Reply {
    /// Each choice of the call at `place` among the run's.
    pub fn all(
        evidence: &Evidence,
        wrapped: &Wrapped,
        assessment: &Assessment,
        place: usize,
    ) -> Result<Vec<Self>> {
        let ratings = assessment.ratings.iter().flatten().next().map_or(&[][..], |ratings| &ratings.each);
        let call = &wrapped.calls[place];
        let body = match call.body(evidence) {
            Err(Error::MissingBlob(_)) => None,
            body => Some(body?),
        };
        let said =
            Some(call.said(evidence)?).filter(|said| !said.is_empty()).unwrap_or(vec!["(no reply)".into()]);
        let reply = |(choice, said)| {
            let found = ratings.binary_search_by_key(&(place, choice), |rating| (rating.call, rating.choice));
            let rating = found.ok().map(|at| &ratings[at]);
            Self {
                call: call.request.exchange,
                model: call.request.model.clone(),
                is_judges: rating.is_some(),
                rating: rating.and_then(|rating| rating.value.clone()),
                is_repeat: rating.is_some_and(|rating| rating.is_repeat),
                asked: body.as_ref().map(asked),
                said,
                bytes: call.answer.as_ref().and_then(|answer| answer.reply),
            }
        };
        Ok(said.into_iter().enumerate().map(reply).collect())
    }

    /// Its rating, in words.
    pub fn verdict(&self) -> String {
        let rating =
            self.rating.as_ref().map_or(if self.is_judges { "unreadable" } else { "-" }.into(), printed);
        rating + if self.is_repeat { " (again)" } else { "" }
    }
}
