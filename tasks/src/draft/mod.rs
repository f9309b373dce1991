//! Has a model draft a task package from a paper, one step at a time, with every call on record.
//!
//! The draft is checked like any other package, and a step whose files have problems is asked again.

mod files;
mod replies;
mod sources;

use std::collections::BTreeMap;
use std::path::PathBuf;

use files::Drafted;
use replies::{Plan, Step};
use scoreproof_fixtures::tasks::Files;
use scoreproof_ledger::event::DraftFinished;
use serde::Serialize;
use sources::Sources;

use super::source::Source;
use super::{LoadedTask, Problem, TaskError, assemble, scaffold};
use crate::model::{self, Conversation, Model, Record};

const OUTLINE: &str = "outline";
const REVISION_ROUNDS: usize = 2;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Task(#[from] TaskError),
    #[error(transparent)]
    Model(#[from] model::Error),
    #[error("{}: {reason}", path.display())]
    Unreadable { path: PathBuf, reason: String },
}

pub struct Request {
    /// A PDF, or text such as Markdown.
    pub paper: PathBuf,
    pub code: Option<PathBuf>,
    /// A new or empty folder for the package.
    pub folder: PathBuf,
}

pub struct Draft {
    pub record: Record,
    pub quotes: usize,
    pub unfound: Vec<UnfoundQuote>,
    /// Source files that were too much to send.
    pub code_left_out: Vec<String>,
    /// The package as it was written, or the problems that the model did not mend.
    pub task: Result<LoadedTask, Vec<Problem>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct UnfoundQuote {
    pub entry: String,
    pub source: String,
    pub quote: String,
}

/// The draft pins `model` as its judge. `watch` hears of each step as it starts, and of how many problems it is asked to mend.
pub fn draft(
    model: &dyn Model,
    request: &Request,
    watch: &mut dyn FnMut(&str, usize),
) -> Result<Draft, Error> {
    scaffold::require_unused(&request.folder)?;
    let sources = Sources::read(request, model)?;
    let (name, plan) = (scaffold::name_of(&request.folder), Plan::built_in());
    let caller = model.open(&name, &plan.system, sources.prompt())?;
    let mut work = Work { caller, plan: &plan, drafted: Drafted::new(name, model.spec()), watch };
    let finished = work.run(&sources).and_then(|files| {
        scaffold::write(&request.folder, &files)?;
        match super::load(&request.folder) {
            Ok(task) => Ok(Ok(task)),
            Err(TaskError::Invalid(problems)) => Ok(Err(problems)),
            Err(error) => Err(error.into()),
        }
    });
    let id = finished.as_ref().ok().map(|task| task.as_ref().ok().map(|task| task.package.task.id()));
    let record = work.caller.close(id.map(|task| DraftFinished { task }))?;
    let (quotes, unfound) = work.drafted.quotes(&sources);
    Ok(Draft { record, quotes, unfound, code_left_out: sources.left_out, task: finished? })
}

struct Work<'a> {
    caller: Box<dyn Conversation + 'a>,
    plan: &'a Plan,
    drafted: Drafted<'a>,
    watch: &'a mut dyn FnMut(&str, usize),
}

impl<'a> Work<'a> {
    fn run(&mut self, sources: &Sources) -> Result<Files, Error> {
        let steps = || [None].into_iter().chain(self.plan.steps.iter().map(Some));
        let steps: Vec<Option<&'a Step>> = steps().collect();
        for step in &steps {
            self.ask(*step, &[])?;
        }
        for _ in 0..REVISION_ROUNDS {
            let by_step = self.drafted.files(sources);
            let owners: BTreeMap<_, _> = by_step
                .iter()
                .zip(0..)
                .flat_map(|(files, step)| files.keys().map(move |path| (path, step)))
                .collect();
            let files: Files =
                by_step.iter().flatten().map(|(path, bytes)| (path.clone(), bytes.clone())).collect();
            let Err(TaskError::Invalid(problems)) = assemble::task(&Source::Memory(files.clone())) else {
                break;
            };
            let mut faults = vec![Vec::new(); steps.len()];
            for problem in &problems {
                let step = self.drafted.step_to_mend(problem).or(owners.get(&problem.file).copied());
                faults[step.unwrap_or(0)].push(with_its_line(problem, &files));
            }
            for (step, faults) in steps.iter().zip(faults).filter(|(_, faults)| !faults.is_empty()) {
                self.ask(*step, &faults)?;
            }
        }
        Ok(self.drafted.files(sources).into_iter().flatten().collect())
    }

    /// `None` is the outline. A step sees the replies to those before it, and its own if it is to mend that.
    fn ask(&mut self, step: Option<&'a Step>, faults: &[String]) -> Result<(), Error> {
        let id = step.map_or(OUTLINE, |step| &step.id);
        (self.watch)(id, faults.len());
        let mut prompt = self.drafted.replies_up_to(id);
        prompt += &format!("\n# Step {id}\n\n{}", step.map_or(&self.plan.outline, |step| &step.instructions));
        if !faults.is_empty() {
            prompt +=
                "\nYour draft of this step, above, has these problems. Send all of it again, mended:\n- ";
            prompt += &faults.join("\n- ");
        }
        match step {
            None => self.drafted.outline = self.caller.ask(id, prompt, replies::outline_schema())?,
            Some(step) => self.drafted.set(step, self.caller.ask(id, prompt, step.schema())?),
        }
        Ok(())
    }
}

/// The model never saw the files, so it is shown the line's text in place of its number.
fn with_its_line(problem: &Problem, files: &Files) -> String {
    let text = files.get(&problem.file).map(|bytes| String::from_utf8_lossy(bytes)).unwrap_or_default();
    let line: String = text.lines().nth(problem.line - 1).unwrap_or_default().chars().take(300).collect();
    format!("{} (in {}, at `{line}`)", problem.message, problem.file)
}
