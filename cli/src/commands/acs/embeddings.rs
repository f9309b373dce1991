//! The options that add a ranking by embeddings.

use scoreproof_ledger::Home;
use scoreproof_runner::judge::Options;
use scoreproof_runner::judge::embeddings::Embeddings;
use scoreproof_tasks::arac::Similarity;
use scoreproof_tasks::arac::skills::Library;

use crate::failure::Result;

#[derive(clap::Args)]
pub struct EmbeddingsOptions {
    /// Also rank by this model of an OpenAI-compatible embeddings endpoint
    #[arg(long, value_name = "MODEL")]
    embeddings: Option<String>,
    /// That endpoint [default: OPENAI_BASE_URL, or OpenAI]
    #[arg(long, value_name = "URL", requires = "embeddings")]
    embeddings_url: Option<String>,
}

impl EmbeddingsOptions {
    pub fn of(&self, library: &Library) -> Result<Option<Similarity<'static>>> {
        let Some(model) = &self.embeddings else { return Ok(None) };
        let options = Options { base_url: self.embeddings_url.clone(), ..Options::default() };
        let embeddings = Embeddings::new(library, model, &options, &Home::from_environment()?.cache)?;
        Ok(Some(Box::new(move |query| embeddings.similarity(query))))
    }
}
