//! What the verifier page runs: the verifier, the audit and the report's views, over the files that it is given.
//!
//! The page sends a [`Request`] as JSON, and gets named chunks back.

mod given;
#[cfg(target_arch = "wasm32")]
mod host;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

pub use given::Given;
use given::{Role, Sorted};
use scoreproof_audit::{Audit, NamedProfile, Readers, Store};
use scoreproof_report::{Checked, Chunk, Views};
use scoreproof_verify::verify_and_open;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// Gives `given`, and then `verdict`, `audit` or both.
    Check {
        /// A log's key, trusted beside any policy. It may be empty.
        key: String,
        /// A published figure, to hold against a result file's score. It may be empty.
        expect: String,
    },
    /// A chunk of the report.
    Open(String),
}

pub struct Session {
    files: Vec<Given>,
    verified: Option<(scoreproof_ledger::Evidence, Checked, usize)>,
    views: Option<Views>,
}

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

impl Session {
    pub fn new(files: Vec<Given>) -> Self {
        Self { files, verified: None, views: None }
    }

    /// An error means what exit status 2 does: nothing could be checked.
    pub fn answer(&mut self, request: Request, send: &mut dyn FnMut(Chunk)) -> Result {
        match request {
            Request::Check { key, expect } => self.check(key.trim(), expect.trim(), send),
            Request::Open(name) => self.open(&name, send),
        }
    }

    fn check(&mut self, key: &str, expect: &str, send: &mut dyn FnMut(Chunk)) -> Result {
        let sorted = Sorted::new(&self.files);
        send(Chunk::of("given", &sorted.roles()));
        let bundles = sorted.with(Role::Bundle);
        let mut options = sorted.trust(key)?;
        if !bundles.is_empty() {
            options.readers = Some(Arc::new(Readers));
            let (verdict, evidence) = verify_and_open(&bundles, &options)?;
            let checked =
                Checked::of_verdict(&evidence, &verdict, &Vec::from_iter(bundles.iter().map(|it| &it.path)));
            let codes = Vec::from_iter(verdict.problems.iter().map(|problem| problem.code));
            send(Chunk::of("verdict", &json!({ "checked": checked, "codes": codes })));
            let withheld = verdict.withheld.iter().filter(|blob| !blob.supplied).count();
            self.verified = (!evidence.ledgers().is_empty()).then_some((evidence, checked, withheld));
        }
        let audited = sorted.with(Role::Audited);
        if !audited.is_empty() {
            send(audit(&audited, expect));
        }
        Ok(())
    }

    fn open(&mut self, name: &str, send: &mut dyn FnMut(Chunk)) -> Result {
        let Some((evidence, checked, withheld)) = &self.verified else { return Ok(()) };
        let views = match &self.views {
            Some(views) => views,
            None => self.views.insert(Views::new(evidence.clone(), Default::default())?),
        };
        match name {
            "index" => send(views.index(checked, *withheld)),
            _ => views.open(name)?.into_iter().for_each(send),
        }
        Ok(())
    }
}

/// As `scoreproof audit` does for each file and folder.
fn audit(files: &[Given], expect: &str) -> Chunk {
    let store =
        Store::Given(Arc::new(files.iter().map(|it| (it.path.clone().into(), it.file.clone())).collect()));
    let options = scoreproof_audit::Options { known: NamedProfile::built_in(), store, ..Default::default() };
    let (mut audits, mut refused) = (Vec::new(), Vec::new());
    for name in BTreeSet::from_iter(files.iter().filter_map(|it| it.path.split('/').next())) {
        match scoreproof_audit::audit(Path::new(name), &options) {
            Ok(audit) => audits.push(audit),
            Err(error) => refused.push(error.to_string()),
        }
    }
    let (mut audit, mut seen) = (Audit::joined(audits), BTreeSet::new());
    // A file of samples leads to the results that it belongs to.
    audit.sources.retain(|source| seen.insert(source.path.clone()));
    if !expect.is_empty() {
        refused.extend(audit.expect(expect).err().map(|error| error.to_string()));
    }
    scoreproof_report::audit::chunk(&audit, &refused)
}
