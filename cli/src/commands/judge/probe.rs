//! `scoreproof judge --probe`, and the pointer to it.

use std::path::Path;

use scoreproof_ledger::Ledger;
use scoreproof_ledger::event::{Enforcement, Usage};
use scoreproof_ledger::task::{JudgeSpec, PdfHandling};
use scoreproof_rules::judge::pin::Pins;
use scoreproof_runner::judge::Options;
use scoreproof_runner::judge::probe::{self, Probed};
use scoreproof_tasks::{self as task, LoadedTask};

use crate::context::Context;
use crate::failure::{Exit, Result};
use crate::terminal;
use crate::words::count;

pub(super) fn run(context: &Context, task: &Path, options: &Options) -> Result {
    let task = task::load(task)?.package.task;
    context.report(&probe::probe(&context.ledger()?, &task, options)?, render)?;
    Ok(Exit::Done)
}

fn render(probed: &Probed) -> String {
    let Probed { judge, delivery, usage: Usage { input_tokens, output_tokens }, .. } = probed;
    let tools = match probed.called_a_tool {
        Some(true) => "it called one, and took the result",
        Some(false) => "it called none when asked to, so it may rate only what the first turn quotes",
        None => "not tried",
    };
    let pdf = match (delivery.pdf, probed.read_the_pdf) {
        (PdfHandling::Native, true) => "it read the file",
        (PdfHandling::Native, false) => "the server took the file, but the model did not give the word in it",
        (PdfHandling::Text, _) => "sent as text, without figures",
    };
    let schemas = match delivery.schema {
        Enforcement::Off => "none is enforced; each reply is checked here".into(),
        _ => format!("the server takes the task's {}", count(probed.schemas, "schema")),
    };
    let api = serde_json::json!(delivery.api);
    let mut facts = vec![
        ("answered as", probed.model.clone().unwrap_or_default()),
        ("server", format!("{}, through the {api} API", probed.endpoint.as_deref().unwrap_or_default())),
        ("schemas", schemas),
        ("tools", tools.into()),
        ("PDF", pdf.into()),
        (
            "cost",
            format!(
                "{}, {input_tokens} tokens in and {output_tokens} out",
                count(probed.requests, "request")
            ),
        ),
    ];
    let changes = probed.changes.join(", ");
    facts.extend((!changes.is_empty()).then(|| ("changed", format!("{changes}; `judge` does so by itself"))));
    let table = terminal::table(&[], facts.into_iter().map(|(label, fact)| vec![label.into(), fact]), &[]);
    format!("{} answers\n{table}", terminal::one_line(&judge.to_string()))
}

/// A judge that cannot answer should be heard of before the runs, and not days later.
pub fn suggest<'a>(ledger: &Ledger, tasks: impl IntoIterator<Item = &'a LoadedTask>) -> Result<()> {
    let (evidence, mut seen) = (ledger.evidence()?, Vec::new());
    for LoadedTask { package, folder, .. } in tasks {
        let task = &package.task;
        let judge = Pins { catalog: evidence.ledgers()[0].catalog(), id: task.id(), task }.current().judge;
        if *judge != JudgeSpec::Checks
            && !seen.contains(&judge)
            && !probe::has_answered(&evidence, seen.push_mut(judge))?
        {
            let name =
                folder.as_ref().map_or_else(|| task.name.clone(), |folder| folder.display().to_string());
            let name = shlex::try_quote(&name).unwrap_or_default();
            terminal::note(&terminal::one_line(&format!(
                "hint: {judge} has never answered in this ledger; `scoreproof judge --probe {name}` tries it for a few cents"
            )));
        }
    }
    Ok(())
}
