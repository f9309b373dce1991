//! `verify`.

use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use scoreproof_ledger::tlog::Policy;
use scoreproof_ledger::{At as _, Error, Evidence, bundle};
use scoreproof_verify::{Earlier, Options, Verdict, verify_and_open};

use super::verdict;
use crate::commands::audit::against;
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::progress;
use crate::terminal::one_line;

/// Policies and certificates are far smaller. This only keeps a wrong path from filling the memory.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// Check a bundle or a ledger, and compute its scores again
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof verify evidence.zip --key example.org/lab+1a2b3c4d+AbCd
  scoreproof verify evidence.zip --trust trust.policy
  scoreproof verify evidence.zip review.zip --trust trust.policy --since last-year.zip
  scoreproof verify evidence.zip --trust trust.policy --against table2.tex")]
pub struct Arguments {
    /// Bundles, unpacked bundles or ledger folders, read as one [default: the ledger]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    trust: Trust,
    /// An earlier checkpoint or bundle, to prove that the ledger has only grown since
    #[arg(long, value_name = "FILE")]
    since: Vec<PathBuf>,
    /// Withheld blobs that were handed over later: a file, a folder of files or another bundle
    #[arg(long, value_name = "PATH")]
    supply: Vec<PathBuf>,
    #[command(flatten)]
    tables: against::Arguments,
}

/// Whom the reader believes.
#[derive(clap::Args)]
pub struct Trust {
    /// The policy that names the keys and witnesses you trust (`scoreproof key policy` prints one)
    #[arg(long, value_name = "FILE")]
    trust: Option<PathBuf>,
    /// A key that you trust, as its owner published it. It needs no policy file
    #[arg(long, value_name = "KEY", conflicts_with = "trust")]
    key: Vec<String>,
    /// The root certificate of a time-stamping authority that you trust
    #[arg(long, value_name = "FILE")]
    authority: Vec<PathBuf>,
}

impl Trust {
    pub fn options(&self) -> Result<Options> {
        let mut options =
            Options { readers: Some(Arc::new(scoreproof_audit::Readers)), ..Options::default() };
        let parse = |place: &dyn std::fmt::Display, text: &[u8], hint| {
            Policy::parse(text).map_err(|error| Failure::new(format!("{place}: {error}")).hint(hint))
        };
        let keys = String::from_iter(
            self.key.iter().map(|key| format!("log {}\n", one_line(key.trim().trim_start_matches("log ")))),
        );
        if !keys.is_empty() {
            let hint = "a key looks like NAME+1a2b3c4d+AbCd…, as `scoreproof key policy` prints it after `log`; a file goes after --trust";
            options.policy = Some(parse(&"--key", format!("{keys}quorum none\n").as_bytes(), hint)?);
        }
        if let Some(path) = &self.trust {
            let hint =
                "a policy has a `log KEY` line for each ledger, and one `quorum` line, such as `quorum none`";
            let text = read(path)
                .map_err(|failure| failure.hint("--trust takes a policy's file; a key goes after --key"))?;
            options.policy = Some(parse(&path.display(), &text, hint)?);
        }
        for path in &self.authority {
            options.authorities.add(&read(path)?).map_err(|error| {
                Failure::new(format!("{}: {error}", path.display()))
                    .hint("give the authority's certificate, as PEM or DER")
            })?;
        }
        Ok(options)
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)).at(path)?;
    Ok(bytes)
}

impl Arguments {
    pub fn run(mut self, context: &Context) -> Result {
        if self.paths.is_empty() {
            self.paths.push(context.ledger.clone());
        }
        let mut options = self.trust.options()?;
        for path in &self.since {
            let hint = "--since takes a ledger's `checkpoint` file exactly as it was, or a bundle";
            options.since.push(Earlier::open(path).map_err(|error| Failure::new(error).hint(hint))?);
        }
        for path in &self.supply {
            options.supplied.push(bundle::supplied(path)?);
        }
        let (verdict, evidence) = check(&self.paths, &options)?;
        if let Some(exit) = self.tables.report(context, &verdict, &evidence)? {
            return Ok(exit);
        }
        context.report(&verdict, verdict::render)?;
        Ok(verdict::exit(verdict.status))
    }
}

pub fn check(paths: &[PathBuf], options: &Options) -> Result<(Verdict, Evidence)> {
    let checked = progress::bar("checking", &options.progress, || verify_and_open(paths, options));
    checked.map_err(|error| match error {
        Error::NoLedger(path) if !path.exists() => Failure::new(format!("{} does not exist", path.display()))
            .hint("name a bundle or a ledger folder"),
        Error::NoLedger(_) => {
            Failure::new(error).hint("name a bundle, an unpacked bundle or a ledger folder")
        }
        error => error.into(),
    })
}
