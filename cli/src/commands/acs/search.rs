//! `acs search`

use std::path::PathBuf;

use scoreproof_ledger::task::JudgeSpec;
use scoreproof_ledger::{BlobId, StreamId};
use scoreproof_runner::judge::{Drafter, Options};
use scoreproof_tasks::arac::skills::{self, Hit, Index, Library, themes};
use serde::Serialize;

use super::embeddings::EmbeddingsOptions;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

/// Find the skills that a proposal on a topic should be held to
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof acs search --library tasks \"credit assignment for long-horizon tool use\"
  scoreproof acs search --library tasks --file topic.md --judge openai:gpt-5.2")]
pub struct Arguments {
    /// The topic, in a phrase or in paragraphs
    #[arg(required_unless_present = "file", conflicts_with = "file")]
    topic: Vec<String>,
    /// A file that holds the topic
    #[arg(long)]
    file: Option<PathBuf>,
    /// A library, or a folder of imported tasks. Several are searched as one
    #[arg(long, value_name = "PATH", default_value = ".")]
    library: Vec<PathBuf>,
    /// Only this theme: LLM, MM, Diffusion, RL or DL
    #[arg(long)]
    theme: Option<String>,
    /// How many skills to show
    #[arg(long, value_name = "N", default_value_t = skills::TOP)]
    top: usize,
    /// Show each skill's definition and criteria
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    embeddings: EmbeddingsOptions,
    /// A model that finds the topic's core questions and reranks. Its calls are recorded in the ledger
    #[arg(long)]
    judge: Option<JudgeSpec>,
    /// That model's server [default: OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or the provider]
    #[arg(long, value_name = "URL", requires = "judge")]
    base_url: Option<String>,
}

#[derive(Serialize)]
struct Found<'a> {
    library: BlobId,
    entries: usize,
    questions: Vec<String>,
    stream: Option<StreamId>,
    skills: Vec<Hit<'a>>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let topic = self.file.as_deref().map_or(Ok(self.topic.join(" ")), skills::read_topic)?;
        let library = Library::open(&self.library)?;
        let theme = self.theme.as_deref().map(themes::id);
        if let Some(theme) =
            theme.as_ref().filter(|theme| library.entries.iter().all(|entry| entry.theme != **theme))
        {
            return Err(Failure::new(format!("the library has no skill of the theme `{theme}`"))
                .hint("leave out --theme"));
        }
        let (index, embeddings) = (Index::new(&library), self.embeddings.of(&library)?);
        let search = |query: &str| {
            let mut hits = match &embeddings {
                Some(similarity) => index.search_with(query, similarity(query)?),
                None => index.search(query),
            };
            hits.retain(|hit| theme.as_ref().is_none_or(|theme| hit.entry.theme == *theme));
            Ok(hits)
        };
        let (questions, stream, mut skills) = match &self.judge {
            None => (Vec::new(), None, search(&topic)?),
            Some(spec) => {
                let options = Options { base_url: self.base_url.clone(), ..Options::default() };
                let reranked = skills::rerank(
                    &Drafter { ledger: context.ledger()?, spec: spec.clone(), options },
                    &topic,
                    &search,
                )?;
                (reranked.questions, Some(reranked.stream), reranked.hits)
            }
        };
        skills.truncate(self.top);
        let found =
            Found { library: library.version(), entries: library.entries.len(), questions, stream, skills };
        context.report(&found, |found| text(found, self.full))?;
        Ok(if found.skills.is_empty() { Exit::NotEstablished } else { Exit::Done })
    }
}

fn text(found: &Found, full: bool) -> String {
    let mut lines: Vec<String> =
        found.questions.iter().map(|question| format!("Core question: {question}")).collect();
    for (Hit { score, entry }, rank) in found.skills.iter().zip(1..) {
        let sub_theme = entry.sub_theme.as_ref().map(|name| format!(", {name}")).unwrap_or_default();
        let author =
            entry.written_by.as_ref().map(|model| format!("; model-written by {model}")).unwrap_or_default();
        lines.push(format!("{rank}. {}", entry.principle.title));
        lines.push(format!("   {score:.2}  {}{sub_theme}; from {}{author}", entry.theme, entry.source));
        if full {
            lines.extend(entry.principle.text().lines().skip(1).map(|line| format!("   {line}")));
        }
    }
    let outcome = if found.skills.is_empty() { "Nothing matches among the" } else { "Of the" };
    lines.push(format!("{outcome} {} skills in library {}.", found.entries, found.library.short()));
    lines.iter().map(|line| terminal::one_line(line) + "\n").collect()
}
