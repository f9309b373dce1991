//! A wrapped run: what it recorded, and the scores that follow.

use std::collections::BTreeSet;

use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::{
    AgentExited, AuditVerdict, ImportEvent, ImportedFile, RunEvent, Service, WrapEvent, WrapPurpose,
};
use scoreproof_ledger::task::Backend;
use scoreproof_ledger::{Entry, Event, Evidence, Fraction, Result, StreamId};

use super::rating::{Ratings, Rule, in_words};
use super::{External, Tie};
use crate::gateway::Call;
use crate::imported::{self, Detail, Readers, Results, Unread};
use crate::judge::wire::names;
use crate::score::other_host;
use crate::words::{count, name_key};

pub struct Wrapped {
    pub info: StreamInfo,
    pub purpose: WrapPurpose,
    pub entries: Vec<Entry>,
    pub calls: Vec<Call>,
}

pub struct Assessment {
    /// The rule's first, if there is one. Never empty.
    pub scores: Vec<External>,
    /// `None` without a rule. The error says why the rule is none.
    pub ratings: Option<Result<Ratings, String>>,
    /// By the name of each one's main file.
    pub results: Vec<(String, Result<Results, Unread>)>,
    /// `None` without result files that hold model calls.
    pub tie: Option<Tie>,
}

impl Wrapped {
    /// `None` if the stream is no wrapped run.
    pub fn load(evidence: &Evidence, id: StreamId) -> Result<Option<Self>> {
        let info = evidence.stream(id)?.1.clone();
        let Some(purpose) = info.purpose.wrap().cloned() else { return Ok(None) };
        let entries = evidence.entries(id)?;
        Ok(Some(Self { info, purpose, calls: Call::all(&entries), entries }))
    }

    pub fn exit(&self) -> Option<&AgentExited> {
        self.entries.iter().find_map(|entry| match &entry.event {
            Event::Run(RunEvent::AgentExited(exit)) => Some(exit),
            _ => None,
        })
    }

    /// The score by its rule, as a bundle states it.
    pub fn exact(&self, evidence: &Evidence) -> Result<Option<Fraction>> {
        let ratings = self.rate(evidence)?.and_then(Result::ok);
        Ok(ratings.and_then(|ratings| ratings.score(&self.calls).0?.exact))
    }

    fn rate(&self, evidence: &Evidence) -> Result<Option<Result<Ratings, String>>> {
        Ok(match self.purpose.rule.as_ref().map(Rule::new) {
            Some(Ok(rule)) => Some(Ok(rule.rate(evidence, &self.calls)?)),
            Some(Err(why)) => Some(Err(format!("its rating rule is of no use: {why}"))),
            None => None,
        })
    }

    fn result_files(&self) -> Vec<(&str, Vec<ImportedFile>)> {
        let mut sets = Vec::<(&str, Vec<_>)>::new();
        for entry in &self.entries {
            match (&entry.event, sets.last_mut()) {
                (Event::Wrap(WrapEvent::WrapResults(results)), _) => sets.push((&results.format, Vec::new())),
                (Event::Import(ImportEvent::ImportedFile(file)), Some((_, files))) => {
                    files.push(file.clone())
                }
                _ => {}
            }
        }
        sets
    }

    /// Why what it recorded may be only a part of its evaluation.
    fn unfinished(&self) -> Option<String> {
        match self.exit().filter(|_| self.info.is_complete()).map(|exit| exit.code) {
            Some(Some(0)) => None,
            Some(Some(code)) => Some(format!("its command failed with status {code}")),
            Some(None) => Some("its command was stopped by a signal".into()),
            None => Some("it was never finished".into()),
        }
    }

    /// Who answered `calls`, where that is not the provider and the model that were asked.
    fn servers<'a>(calls: impl Iterator<Item = &'a Call>, who: &str) -> BTreeSet<String> {
        let of_call = |call: &Call| {
            let backend =
                if call.request.service == Service::Anthropic { Backend::Anthropic } else { Backend::OpenAi };
            let host = other_host(backend, &call.upstream).map(|host| format!("{who} served by {host:.100}"));
            let models = call
                .request
                .model
                .as_ref()
                .zip(call.answer.as_ref().and_then(|answer| answer.model.as_ref()));
            let other = models.filter(|(asked, answered)| !names::is_same(asked, answered));
            host.into_iter().chain(other.map(|(asked, answered)| format!("{answered} answered for {asked}")))
        };
        calls.filter(|call| call.reply().is_some()).flat_map(of_call).collect()
    }

    fn by_rule(&self, ratings: &Result<Ratings, String>) -> Option<External> {
        let (rule, own) = (self.purpose.rule.as_ref()?, External::registered(&self.info));
        let own = External { rule: Some(in_words(rule)), ..own };
        let Ok(ratings) = ratings else { return Some(own.scored(Err(ratings.as_ref().err()?.clone()))) };
        let (main, mut caveats) = ratings.score(&self.calls);
        if rule.judge_prompt.is_none() && name_key(&rule.judge_model) == name_key(&self.purpose.system) {
            caveats.push("every call to the system's model counts as the judge's".into());
        }
        let judged = ratings.each.iter().map(|rating| &self.calls[rating.call]);
        // `me/llama-3` may be `llama-3` at a router, or another model.
        let names = BTreeSet::from_iter(judged.clone().filter_map(|call| call.request.model.as_deref()));
        if names.len() > 1 {
            let names = Vec::from_iter(names.into_iter().take(5)).join(" and ");
            caveats.push(format!("calls to {names} count alike as the judge's"));
        }
        caveats.extend(Self::servers(judged, "judge"));
        let why = || match ratings.each.len() {
            0 => format!("no reply of {} was recorded", rule.judge_model),
            replies => format!("the rule reads a rating in none of {}", count(replies, "reply")),
        };
        Some(External { caveats, ..own }.scored(main.ok_or_else(why)))
    }

    pub fn assess(&self, evidence: &Evidence, readers: Option<&dyn Readers>) -> Result<Assessment> {
        let (ratings, sets) = (self.rate(evidence)?, self.result_files());
        let read = |(format, files): &(&str, Vec<ImportedFile>)| {
            let name = files.first().map(|file| file.name.clone()).unwrap_or_default();
            (name, imported::read(evidence, readers, format, files, Detail::Samples))
        };
        let results: Vec<_> = sets.iter().map(read).collect();
        let readable = || results.iter().filter_map(|(_, results)| results.as_ref().ok());
        let logged = Vec::from_iter(readable().flat_map(|results| &results.calls));
        let can_be_tied = readable().any(|results| results.logs_calls);
        let tie = can_be_tied.then(|| Tie::of(evidence, &self.calls, logged)).transpose()?;
        let gaps = tie.as_ref().map(Tie::gaps).unwrap_or_default();
        let tasks = BTreeSet::from_iter(readable().map(|results| &results.summary.task));
        let models = BTreeSet::from_iter(readable().flat_map(|results| &results.summary.model));

        let mut scores = Vec::from_iter(ratings.as_ref().and_then(|ratings| self.by_rule(ratings)));
        for ((format, files), (_, results)) in sets.iter().zip(&results) {
            let mut own = External {
                tool: (*format).into(),
                content: Some(imported::content(files.iter())),
                ..External::registered(&self.info)
            };
            if let Ok(results) = results {
                own.task.extend((tasks.len() > 1).then(|| format!("/{}", results.summary.task)));
                own.system.extend(
                    results
                        .summary
                        .model
                        .iter()
                        .filter(|_| models.len() > 1)
                        .map(|model| format!("/{model}")),
                );
                own.caveats = gaps.clone();
                own.caveats.extend(
                    tie.is_none().then(|| "its files hold no model call to tie to the recording".into()),
                );
                own.caveats.extend(Self::servers(self.calls.iter(), "models"));
                own.open_choice = own
                    .open_choice
                    .or(tie.as_ref().filter(|tie| tie.only_recorded > 0).and(gaps.first().cloned()));
            }
            match tie.as_ref().and_then(Tie::contradiction) {
                Some(why) => {
                    scores.push(External { audit: Some(AuditVerdict::Mismatch), ..own }.scored(Err(why)))
                }
                None => scores.extend(own.of_results(results)),
            }
        }
        if scores.is_empty() {
            let why = if self.purpose.results {
                "its command wrote no result file"
            } else {
                "it has no rating rule, and no result files"
            };
            scores.push(External::registered(&self.info).scored(Err(why.into())));
        }
        // Without a reply or a result, there was nothing to choose by.
        let showed_nothing = sets.is_empty() && self.calls.iter().all(|call| call.reply().is_none());
        for score in &mut scores {
            if let Some(why) = self.unfinished() {
                score.caveats.insert(0, why.clone());
                score.open_choice.get_or_insert(why.clone());
                score.reason.get_or_insert(why);
            }
            score.open_choice.take_if(|_| showed_nothing);
        }
        Ok(Assessment { scores, ratings, results, tie })
    }
}
