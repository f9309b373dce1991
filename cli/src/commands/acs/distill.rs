//! `acs distill`

use std::path::PathBuf;

use scoreproof_ledger::task::JudgeSpec;
use scoreproof_runner::judge::Drafter;
use scoreproof_tasks::arac::skills::{self};
use serde_json::json;

use crate::commands::judge::reach::Reach;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

/// Have a model draw skills from papers with their reviews and rebuttals. Called again, it resumes
#[derive(clap::Args)]
#[command(after_help = "PAPERS has one folder for each paper, with .md, .txt, .tex, .json or .pdf files.
Those with review, rebuttal, response, comment, discussion, decision or forum in their path are its discussion.

Example:
  scoreproof acs distill papers --judge openai:gpt-5.2 --out more-skills.json")]
pub struct Arguments {
    papers: PathBuf,
    /// The new library's file
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// openai:MODEL, anthropic:MODEL or claude-code:MODEL
    #[arg(long)]
    judge: JudgeSpec,
    #[command(flatten)]
    reach: Reach,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let Self { papers, out, judge, reach } = self;
        // Found out before any call is paid for.
        let has_folder = out.parent().is_some_and(|folder| folder.as_os_str().is_empty() || folder.is_dir());
        if out.exists() || !has_folder {
            let message = format!("{} exists already, or its folder does not", out.display());
            return Err(Failure::new(message).hint("give --out a new file"));
        }
        let model = Drafter { ledger: context.ledger()?, spec: judge, options: reach.options() };
        let distilled =
            skills::distill(&model, &papers, &mut |step| terminal::note(&terminal::one_line(step)))?;
        let skills::Distilled { library, papers, duplicates, remarks, stream } = distilled;
        library.save(&out)?;
        let (skills, version) = (library.entries.len(), library.version());
        let report = json!({
            "library": out, "version": version, "skills": skills, "papers": papers, "duplicates": duplicates,
            "model_written": true, "remarks": remarks, "stream": stream,
        });
        context.report(&report, |_| {
            let notes: String = remarks.iter().map(|remark| format!("note: {}\n", terminal::one_line(remark))).collect();
            format!(
                "{notes}Wrote {}, version {}: model-written skills: {skills}, papers: {papers}, duplicates dropped: {duplicates}.\n\
                 The calls are in stream {}.",
                out.display(),
                version.short(),
                stream.short()
            )
        })?;
        Ok(Exit::Done)
    }
}
