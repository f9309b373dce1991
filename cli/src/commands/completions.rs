//! `completions`.

use crate::context::Context;
use crate::failure::{Exit, Result};
use crate::terminal;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof completions bash > ~/.local/share/bash-completion/completions/scoreproof
  scoreproof completions fish > ~/.config/fish/completions/scoreproof.fish")]
pub struct Arguments {
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

impl Arguments {
    pub fn run(self, _: &Context) -> Result {
        let (mut script, mut grammar) = (Vec::new(), <crate::Arguments as clap::CommandFactory>::command());
        clap_complete::generate(self.shell, &mut grammar, "scoreproof", &mut script);
        terminal::write(&script).map(|()| Exit::Done)
    }
}
