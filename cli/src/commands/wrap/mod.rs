//! `scoreproof wrap`.

mod rule;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::SystemTime;

use scoreproof_audit::{Readers, ResultFile};
use scoreproof_ledger::event::WrapPurpose;
use scoreproof_rules::external::Wrapped;
use scoreproof_runner::wrap;

use super::view::wrapped::Shown;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, one_line};
use crate::words::name;

/// Run your own evaluation unchanged, record its model calls, and score it from them
#[derive(clap::Args)]
#[command(after_help = r"Examples:
  scoreproof wrap --task quiz --system model-a --judge-model gpt-5.5 --rating 'Rating: (\d)' -- python evaluate.py
  scoreproof wrap --task qa --system model-a --results logs -- inspect eval qa.py --model openai/model-a")]
pub struct Arguments {
    /// What is evaluated on. Runs are ranked by task
    #[arg(long, value_name = "NAME", value_parser = name)]
    task: String,
    /// What is evaluated
    #[arg(long, value_name = "NAME", value_parser = name)]
    system: String,
    /// A file or folder where the command writes its results, in any format that `import` reads
    #[arg(long, value_name = "PATH")]
    results: Vec<PathBuf>,
    /// The evaluation, as you would start it
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    rule: rule::Options,
}

/// When each file below `paths` was last changed.
fn changed(paths: &[PathBuf]) -> BTreeMap<PathBuf, SystemTime> {
    let entries = paths.iter().flat_map(walkdir::WalkDir::new).flatten();
    entries
        .filter_map(|entry| Some((entry.path().into(), entry.path().metadata().ok()?.modified().ok()?)))
        .collect()
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let purpose = WrapPurpose {
            task: self.task,
            system: self.system,
            rule: self.rule.rule()?,
            results: !self.results.is_empty(),
        };
        let (ledger, before) = (context.ledger()?, changed(&self.results));
        // With --json, stdout holds one object and nothing else.
        let stdout = if context.json { Stdio::from(std::io::stderr()) } else { Stdio::inherit() };
        let mut writer = wrap::record(&ledger, purpose, &self.command, stdout)?;
        let (after, mut seen) = (changed(&self.results), BTreeSet::new());
        let mut is_new = |path: &Path| before.get(path) != after.get(path) && seen.insert(path.to_owned());
        for file in self
            .results
            .iter()
            .flat_map(|path| ResultFile::find(path).unwrap_or_else(|error| vec![Err(error)]))
        {
            match file.and_then(|file| if is_new(&file.paths()[0]) { file.prepare(false) } else { Ok(None) })
            {
                Ok(prepared) => prepared.map_or(Ok(()), |prepared| prepared.add_to(&mut writer))?,
                Err(error) => {
                    terminal::note(&format!("warning: not archived: {}", one_line(&error.to_string())))
                }
            }
        }
        let id = writer.id();
        ledger.seal(writer)?;

        let evidence = ledger.evidence()?;
        let wrapped = Wrapped::load(&evidence, id)?.expect("it was opened as a wrapped run");
        let assessment = wrapped.assess(&evidence, Some(&Readers))?;
        let shown = Shown::of(&wrapped, &assessment);
        if context.json {
            terminal::print_json(&shown)?;
        } else {
            terminal::note(&format!("\n{}", shown.text().trim_end()));
        }
        let has_failed = wrapped.exit().is_none_or(|exit| exit.code != Some(0));
        match advice(&wrapped, assessment.results.is_empty(), &self.command) {
            Some(advice) => terminal::note(&format!("hint: {advice}")),
            None if !context.json => terminal::note(&format!(
                "\nNext\n  scoreproof explain {}\n  scoreproof export --out evidence.zip",
                id.short()
            )),
            None => {}
        }
        Ok(if has_failed { Exit::Contradicted } else { shown.exit() })
    }
}

/// The likely cause, where it recorded less than it was meant to.
fn advice(wrapped: &Wrapped, has_no_results: bool, command: &[String]) -> Option<String> {
    let (purpose, models) = (
        &wrapped.purpose,
        BTreeSet::from_iter(wrapped.calls.iter().filter_map(|call| call.request.model.as_deref())),
    );
    let is_lm_eval = command.iter().any(|word| word.replace('-', "_").ends_with("lm_eval"));
    let lacks_results = purpose.results && has_no_results;
    Some(match &purpose.rule {
        // Without a rule, the score is to come from the result files, so their lack is the news.
        rule if wrapped.calls.is_empty() && (rule.is_some() || !lacks_results) => {
            let cause = match is_lm_eval {
                true => {
                    "lm-eval takes its address only from `base_url=` in --model_args, so give it there, even for OpenAI; a model that it loads itself makes no call"
                }
                false => {
                    "it may set its base URL in code (read OPENAI_BASE_URL or ANTHROPIC_BASE_URL instead), answer from a cache, or load its model itself"
                }
            };
            format!("the command made no call through the gateway: {cause}")
        }
        Some(rule) if !wrapped.calls.iter().any(|call| call.is_to(&rule.judge_model)) => one_line(&format!(
            "--judge-model must be one of the models that it called: {}",
            Vec::from_iter(models).join(", ")
        )),
        _ if lacks_results => {
            let samples = if is_lm_eval { "; lm-eval needs --output_path and --log_samples" } else { "" };
            format!(
                "--results must name where the command writes; files that it did not change are passed over{samples}"
            )
        }
        None if !purpose.results => "give --judge-model and --rating, or --results, to get a score".into(),
        _ => return None,
    })
}

impl From<wrap::Error> for Failure {
    fn from(error: wrap::Error) -> Self {
        match error {
            wrap::Error::Ledger(error) => error.into(),
            wrap::Error::Address(_) => {
                Self::new(error).hint("a base URL looks like https://api.example.org/v1")
            }
            wrap::Error::Start(..) => {
                Self::new(error).hint("after `--`, give the command as you would type it")
            }
        }
    }
}
