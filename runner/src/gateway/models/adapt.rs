//! Lets a system that was written for older models call a newer one.
//!
//! Only a setting that the provider has refused is changed, and that refusal is on record before the change.

use std::collections::BTreeSet;
use std::sync::Mutex;

use scoreproof_ledger::json;
use serde_json::Value;

use super::body::{Fields, value};
use crate::gateway::exchange::Call;

const SAMPLING: [&str; 2] = ["temperature", "top_p"];
const OLD_CAP: &str = "max_tokens";
const NEW_CAP: &str = "max_completion_tokens";

/// The settings that have been refused, so that each costs one request.
#[derive(Default)]
pub struct Adaptations(Mutex<BTreeSet<String>>);

/// A model may take one value and not another, or take it only while it does not reason.
fn circumstances(fields: &Fields, name: &str) -> String {
    let around = ["model", "reasoning", "reasoning_effort", "thinking"].map(|name| value(fields, name));
    format!("{name} {around:?} {:?}", (name != OLD_CAP).then(|| value(fields, name)))
}

impl Adaptations {
    /// Takes note of the setting that a reply of status 400 refuses, and says whether there is one.
    pub fn learn(&self, call: &Call, reply: &[u8]) -> bool {
        let (Ok(fields), Ok(reply)) =
            (json::parse::<Fields>(&call.body), serde_json::from_slice::<Value>(reply))
        else {
            return false;
        };
        let message = reply["error"]["message"].as_str().unwrap_or_default();
        let names = |name: &&str| {
            message.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| word == *name)
        };
        let mut settings = SAMPLING.into_iter().chain(names(&NEW_CAP).then_some(OLD_CAP));
        let refused = settings.find(|name| fields.contains_key(*name) && names(name));
        refused.map(|name| self.refused().insert(circumstances(&fields, name))).is_some()
    }

    pub fn apply(&self, call: &mut Call) {
        let refused = self.refused().clone();
        let fields = (!refused.is_empty()).then(|| json::parse::<Fields>(&call.body).ok());
        let Some(mut fields) = fields.flatten() else { return };
        for name in SAMPLING.into_iter().chain([OLD_CAP]) {
            let is_refused = refused.contains(&circumstances(&fields, name));
            let Some(given) = is_refused.then(|| fields.remove(name)).flatten() else { continue };
            if name == OLD_CAP {
                fields.entry(NEW_CAP.into()).or_insert(given);
                call.changes.push(format!("sent `{OLD_CAP}` as `{NEW_CAP}`, as the model asks"));
            } else {
                call.changes.push(format!("removed `{name}` {:.20}, which the model refuses", given.get()));
            }
            call.body = json::encode(&fields).into();
        }
    }

    fn refused(&self) -> std::sync::MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().expect("no panic while they are locked")
    }
}
