//! The options of every command that calls a model.

use scoreproof_runner::judge::{Change, Options};

#[derive(clap::Args)]
pub struct Reach {
    /// The model server [default: the one on record, OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or the provider]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Change how requests reach the model, with the keys that `judge --help` lists. This is recorded
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',')]
    delivery: Vec<Change>,
    /// How often a failed request is sent again, for each call
    #[arg(long, value_name = "N", default_value_t = Options::default().max_resends)]
    max_resends: u32,
    /// Run the Claude Code CLI, and checks that execute a submission, without file isolation. This is recorded
    #[arg(long)]
    no_isolation: bool,
}

impl Reach {
    pub fn options(self) -> Options {
        let Self { base_url, delivery, max_resends, no_isolation } = self;
        Options { base_url, delivery, max_resends, isolate: !no_isolation, ..Options::default() }
    }
}
