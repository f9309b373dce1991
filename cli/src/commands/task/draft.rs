//! `task draft`

use std::path::PathBuf;

use scoreproof_ledger::StreamId;
use scoreproof_ledger::task::JudgeSpec;
use scoreproof_runner::judge::Drafter;
use scoreproof_tasks::Problem;
use scoreproof_tasks::draft::{self, Error, Request, UnfoundQuote};
use serde::Serialize;

use super::check::{Summary, problems_text};
use crate::commands::judge::reach::Reach;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;
use crate::words::{count, quoted};

/// Have a model draft a task from a paper, with every call on record
#[derive(clap::Args)]
#[command(
    after_help = "Keys come from OPENAI_API_KEY and ANTHROPIC_API_KEY. The paper and the code are sent to the model.

Examples:
  scoreproof task draft paper.pdf --code paper-repo --out my-task
  scoreproof task draft paper.md --model openai:my-model --base-url http://127.0.0.1:8080/v1

Run the same command again after a failure: finished calls are not paid for twice."
)]
pub struct Arguments {
    /// A PDF, or text such as Markdown
    paper: PathBuf,
    /// A folder with the paper's source code
    #[arg(long, value_name = "DIR")]
    code: Option<PathBuf>,
    /// A new or empty folder for the task [default: the paper's name, with -task]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// openai:MODEL, anthropic:MODEL or claude-code:MODEL. The draft pins it as its judge
    #[arg(long, visible_alias = "judge", default_value = "anthropic:claude-opus-5")]
    model: JudgeSpec,
    #[command(flatten)]
    reach: Reach,
}

#[derive(Serialize)]
struct Report {
    folder: String,
    /// The stream that holds the calls.
    draft: StreamId,
    calls: usize,
    reused_calls: usize,
    quotes: usize,
    quotes_not_found: Vec<UnfoundQuote>,
    code_left_out: Vec<String>,
    #[serde(flatten)]
    checked: Checked,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Checked {
    Valid(Box<Summary>),
    Invalid { valid: bool, problems: Vec<Problem> },
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let Self { paper, code, out, model, reach } = self;
        let folder =
            out.unwrap_or_else(|| format!("{}-task", paper.file_stem().unwrap_or_default().display()).into());
        let request = Request { paper, code, folder };
        let model = Drafter { ledger: context.ledger()?, spec: model, options: reach.options() };
        let draft = draft::draft(&model, &request, &mut |step, problems| match problems {
            0 => terminal::note(&format!("drafting {step}")),
            _ => terminal::note(&format!("mending {} in {step}", count(problems, "problem"))),
        })?;
        let exit = if draft.task.is_ok() { Exit::Done } else { Exit::Contradicted };
        let report = Report {
            folder: request.folder.display().to_string(),
            draft: draft.record.stream,
            calls: draft.record.calls,
            reused_calls: draft.record.reused_calls,
            quotes: draft.quotes,
            quotes_not_found: draft.unfound,
            code_left_out: draft.code_left_out,
            checked: match draft.task {
                Ok(task) => Checked::Valid(Box::new(Summary::of(task))),
                Err(problems) => Checked::Invalid { valid: false, problems },
            },
        };
        context.report(&report, |report| report.text(&request)).map(|()| exit)
    }
}

impl Report {
    fn text(&self, request: &Request) -> String {
        let reused =
            (self.reused_calls > 0).then(|| format!(", and {} from an earlier try", self.reused_calls));
        let mut text = format!(
            "Wrote {} after {}{} (draft {}).\n{} of {} are in their source.\n",
            self.folder,
            count(self.calls, "call"),
            reused.unwrap_or_default(),
            self.draft.short(),
            self.quotes - self.quotes_not_found.len(),
            count(self.quotes, "quote"),
        );
        for UnfoundQuote { entry, source, quote } in &self.quotes_not_found {
            text += &terminal::one_line(&format!("  {entry}: not in {source}: \"{quote:.200}\""));
            text.push('\n');
        }
        if !self.code_left_out.is_empty() {
            text +=
                &format!("The model had no room for {}.\n", count(self.code_left_out.len(), "source file"));
        }
        let checked = match &self.checked {
            Checked::Valid(summary) => summary.text(),
            Checked::Invalid { problems, .. } => {
                problems_text(&request.folder, problems) + " left to mend by hand\n"
            }
        };
        let folder = quoted(&request.folder);
        format!(
            "{text}\n{checked}\nNext, read every file against the paper and correct it. Then:\n  \
             scoreproof task data {folder}\n  scoreproof task check {folder}\n  scoreproof review sign-off {folder}"
        )
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (exit, hint) = match error {
            Error::Task(error) => return error.into(),
            Error::Model(error) => return error.into(),
            Error::Unreadable { .. } => {
                (Exit::CouldNotRun, "give the paper as Markdown or as a PDF with text, and --code a folder")
            }
        };
        Self::new(error).hint(hint).exit(exit)
    }
}
