//! What rules 1 does otherwise than rules 2. It is released, and its vectors pin it: change nothing here.
//!
//! The smaller differences stand where they apply, each behind a test for [`crate::Rules::V1`].

pub(crate) mod metrics;
mod schema;

pub(crate) use schema::answer_schema;
use scoreproof_ledger::event::{Api, Delivery, Enforcement};
use scoreproof_ledger::task::{Backend, JudgeSpec};

use crate::frozen::File;
use crate::judge::pin::Pin;
use crate::judge::tools;
use crate::literature::{address, bare, words};

/// No delivery is recorded, so each back end has one.
pub(crate) fn delivery(Pin { judge, settings }: Pin) -> Option<Delivery> {
    let JudgeSpec::Model(backend, model) = judge else { return None };
    Some(Delivery {
        api: match backend {
            Backend::OpenAi => Api::Chat,
            Backend::Anthropic => Api::Messages,
            Backend::ClaudeCode => Api::ClaudeCode,
        },
        model: model.clone(),
        max_output_tokens: Some(settings.max_output_tokens),
        schema: Enforcement::Full,
        pdf: settings.pdf,
        cache: true,
    })
}

/// The first files by path, those of the submission before the rest.
pub(crate) fn listing(mut files: Vec<(&str, &File)>) -> String {
    files.sort_by_key(|(path, _)| !path.starts_with("submission/"));
    tools::listing(&files, 0)
}

/// Whether the words of the identifier `forbidden` stand in `logged`.
pub(crate) fn holds_identifier(logged: &str, forbidden: &str) -> bool {
    // `lab/model` must not match `lab/model-tools`, so a hyphen is part of a word here.
    let joined = |text: &str| words(&text.replace(['-', '_'], "0"));
    let whole = joined(address(forbidden))
        .split(' ')
        .rfind(|word| !word.is_empty())
        .is_some_and(|last| joined(logged).contains(&format!(" {last} ")));
    let bare = bare(forbidden);
    bare.len() > 1 && words(logged).contains(&bare) && whole
}
