//! `publish`.

use scoreproof_report::bundle::Contents;
use scoreproof_runner::remote::{self, Published, Remote, Sending};
use scoreproof_verify::Progress;
use serde::Serialize;

use crate::commands::archive::outgoing::{self, SelectionOptions};
use crate::commands::witness;
use crate::context::Context;
use crate::failure::{Exit, Result};
use crate::words::{count, size};

/// Send the ledger to S3 or a folder, from where anyone can fetch and check it
///
/// It withholds what `export` withholds. Run again, it sends only what is new.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof publish s3://lab-evidence/arac
  scoreproof publish /var/www/evidence 3fa9c1

S3 takes AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and, for another provider, AWS_ENDPOINT_URL.")]
pub struct Arguments {
    /// s3://BUCKET/PREFIX, file:///PATH or a folder
    url: String,
    #[command(flatten)]
    selection: SelectionOptions,
    /// Read back all that is there, and send again what is damaged
    #[arg(long)]
    repair: bool,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    published: Published,
    #[serde(flatten)]
    contents: Contents,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let ledger = context.existing_ledger()?;
        let (choice, progress) = (self.selection.choice(&ledger.evidence()?)?, Progress::default());
        witness::warn_of_any_behind(&ledger.reader()?, context)?;
        let sending = Sending { choice: &choice, repair: self.repair, progress: &progress };
        let remote = Remote::for_writing(&self.url)?;
        let (published, selection) =
            crate::progress::bar("sending", &progress, || remote::publish(&ledger, &remote, &sending))?;
        let contents = Contents::of(&selection, &choice, |stream| published.new_streams.contains(&stream));
        context.report(&Report { published, contents }, render)?;
        Ok(Exit::Done)
    }
}

fn render(Report { published, contents }: &Report) -> String {
    let address = &published.address;
    if !published.changed {
        return format!("Nothing new: {address} is as of checkpoint {}", contents.checkpoint);
    }
    let mut sent = format!("Sent {} for {}", size(published.sent_bytes), count(published.new_files, "file"));
    if published.resumed_packs > 0 {
        sent += &format!(", beside {} from an interrupted attempt", count(published.resumed_packs, "pack"));
    }
    if published.repaired_packs > 0 {
        sent += &format!(", replacing {}", count(published.repaired_packs, "damaged pack"));
    }
    format!(
        "{sent}\nPublished at {address}: {}\nPublish your policy (`scoreproof key policy`) apart from it. Readers then run\n  scoreproof fetch {address} DIR --trust POLICY",
        outgoing::render(contents)
    )
}
