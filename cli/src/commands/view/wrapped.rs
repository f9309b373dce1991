//! `score` and `explain`, for wrapped runs.

use scoreproof_audit::{Check, Readers};
use scoreproof_ledger::event::{ImportEvent, RunEvent, WrapEvent, WrapStarted};
use scoreproof_ledger::{Event, Evidence, StreamId};
use scoreproof_replay::external::Reply;
use scoreproof_replay::words::{duration, shortened};
use scoreproof_rules::external::{Assessment, External, Tie, Wrapped};
use scoreproof_rules::gateway::Traffic;
use serde::Serialize;

use crate::commands::audit::imported::{self, Request};
use crate::commands::audit::render;
use crate::commands::audit::samples::{SHORT, Samples, quote};
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, one_line};
use crate::words::{count, section};

#[derive(Serialize)]
pub struct Shown<'a> {
    #[serde(flatten)]
    first: &'a External,
    /// With those of any further result files.
    scores: &'a [External],
    #[serde(flatten)]
    started: Option<&'a WrapStarted>,
    seconds: Option<f64>,
    gpus: Vec<&'a str>,
    /// What passed through the gateway.
    traffic: Vec<String>,
    tie: Option<&'a Tie>,
    checks: Vec<&'a Check>,
    #[serde(flatten)]
    samples: Option<Samples<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replies: Vec<Reply>,
}

impl<'a> Shown<'a> {
    pub fn of(wrapped: &'a Wrapped, assessment: &'a Assessment) -> Self {
        let events = || wrapped.entries.iter().map(|entry| &entry.event);
        let gpus = events().filter_map(|event| {
            if let Event::Run(RunEvent::GpuAssigned(assigned)) = event { Some(&assigned.gpus) } else { None }
        });
        Self {
            first: &assessment.scores[0],
            scores: &assessment.scores,
            started: events().find_map(|event| {
                if let Event::Wrap(WrapEvent::WrapStarted(started)) = event { Some(started) } else { None }
            }),
            seconds: wrapped.exit().map(|exit| exit.wall_milliseconds as f64 / 1000.0),
            gpus: gpus.flatten().map(|gpu| &*gpu.model).collect(),
            traffic: Traffic::of_entries(&wrapped.entries).summary(),
            tie: assessment.tie.as_ref(),
            checks: assessment
                .results
                .iter()
                .flat_map(|(_, results)| results)
                .flat_map(|results| &results.checks)
                .collect(),
            samples: None,
            replies: Vec::new(),
        }
    }

    pub fn exit(&self) -> Exit {
        let is_contradicted =
            self.tie.is_some_and(|tie| !tie.differing.is_empty()) || self.wrong().next().is_some();
        match self.scores.iter().all(|score| score.ranked().is_some()) {
            _ if is_contradicted => Exit::Contradicted,
            true if self.tie.and_then(Tie::doubt).is_none() => Exit::Done,
            _ => Exit::NotEstablished,
        }
    }

    fn wrong(&self) -> impl Iterator<Item = &'a Check> {
        self.checks.iter().copied().filter(|check| check.verdict == scoreproof_audit::Verdict::Mismatch)
    }

    pub fn text(&self) -> String {
        let mut facts = vec![(
            "run",
            format!(
                "{}  {} on {}, {}",
                self.first.run.short(),
                self.first.system,
                self.first.task,
                self.first.date
            ),
        )];
        for score in self.scores {
            let about = if self.scores.len() > 1 {
                format!(" ({} on {})", score.system, score.task)
            } else {
                String::new()
            };
            facts.push((
                "score",
                match (&score.reason, &score.main) {
                    (None, Some(main)) => {
                        let exact = main
                            .exact
                            .as_ref()
                            .filter(|exact| exact.to_decimal().is_none())
                            .map(|exact| format!(", exactly {exact}"));
                        let (value, samples) =
                            (score.score.as_deref().unwrap_or_default(), count(main.samples.len(), "sample"));
                        format!(
                            "{value}{}: the {} of {samples}, from {}{about}",
                            exact.unwrap_or_default(),
                            main.metric,
                            main.basis.in_words()
                        )
                    }
                    (reason, _) => format!("no score{about}: {}", reason.as_deref().unwrap_or_default()),
                },
            ));
            facts.extend(score.rule.iter().map(|rule| ("rule", rule.clone())));
            facts.extend(
                score
                    .caveats
                    .iter()
                    .filter(|caveat| score.reason.as_ref() != Some(caveat))
                    .map(|caveat| ("note", caveat.clone())),
            );
        }
        facts.extend(self.tie.map(|tie| {
            (
                "tied",
                format!("{} in its result files to the recording", count(tie.same + tie.counted, "call")),
            )
        }));
        if let Some(WrapStarted { command, commit, changes, packages }) = self.started {
            let took =
                self.seconds.map(|seconds| format!(", which took {}", duration(seconds))).unwrap_or_default();
            facts.push(("command", command.join(" ") + &took));
            let changes = changes
                .map(|hash| format!(", with uncommitted changes {}", hash.short()))
                .unwrap_or_default();
            facts.extend(commit.iter().map(|commit| ("commit", format!("{commit:.12}{changes}"))));
            facts.extend(
                packages.map(|blob| ("packages", format!("`scoreproof show {}` lists them", blob.short()))),
            );
        }
        facts.extend((!self.gpus.is_empty()).then(|| ("GPUs", self.gpus.join(", "))));
        facts.extend(self.traffic.iter().map(|line| ("calls", line.clone())));
        let differing = self.tie.iter().flat_map(|tie| tie.differing.clone());
        terminal::facts(facts)
            + &section("Replies that differ from the recording", differing)
            + &render::table(&Vec::from_iter(self.wrong()))
    }

    fn reply_list(&self, all: bool) -> String {
        if self.replies.is_empty() {
            return String::new();
        }
        let row =
            |reply: &Reply| vec![reply.call.to_string(), reply.verdict(), shortened(reply.said.clone(), 90)];
        let (id, most) = (self.first.run.short(), if all { usize::MAX } else { SHORT });
        let more = (self.replies.len() > most)
            .then(|| format!("and {} more, which `score {id} --items` lists\n", self.replies.len() - most));
        let asked = words(&self.replies[0]);
        let first = if all { String::new() } else { asked };
        let table =
            terminal::table(&["call", "rating", "reply"], self.replies.iter().take(most).map(row), &[0, 1]);
        format!(
            "\n{table}{}{first}\n`explain {id} call-N` shows what was asked and said in any call\n",
            more.unwrap_or_default()
        )
    }
}

fn words(reply: &Reply) -> String {
    let model = reply.model.as_deref().unwrap_or("the model");
    let asked = reply
        .asked
        .as_ref()
        .map(|turns| String::from_iter(turns.iter().map(|turn| quote(&turn.role, &turn.text))));
    let rating = if reply.is_judges { format!("  rating: {}\n", reply.verdict()) } else { String::new() };
    let asked = asked.unwrap_or("  the request is withheld\n".into());
    format!(
        "\ncall {} to {}\n{asked}{}{rating}",
        reply.call,
        one_line(model),
        quote(&format!("reply of {model}"), &reply.said)
    )
}

/// `None` if the stream is neither a wrapped run nor an import.
pub fn show(context: &Context, evidence: &Evidence, id: StreamId, request: Request) -> Result<Option<Exit>> {
    let Some(wrapped) = Wrapped::load(evidence, id)? else {
        return imported::show(context, evidence, id, request);
    };
    let assessment = wrapped.assess(evidence, Some(&Readers))?;
    let (mut shown, has_files) = (Shown::of(&wrapped, &assessment), !assessment.results.is_empty());
    let named = if let Request::Explain(Some(item)) = request { Some(item.trim()) } else { None };
    let call = named.and_then(|item| item.strip_prefix("call").or((!has_files).then_some(item)));
    let places = match (call, &assessment.ratings) {
        (Some(number), _) => {
            let number = number.trim_start_matches([' ', '-', ':']);
            let place = wrapped.calls.iter().position(|call| call.request.exchange.to_string() == number);
            let missing = || Failure::new(format!("run {} has no call `{}`", id.short(), one_line(number)));
            vec![place.ok_or_else(|| {
                missing().hint(format!("`scoreproof score {} --items` lists its calls", id.short()))
            })?]
        }
        _ if named.is_some() || matches!(request, Request::Score { items: false }) => Vec::new(),
        (_, Some(Ok(ratings))) => {
            ratings.each.chunk_by(|a, b| a.call == b.call).map(|same| same[0].call).collect()
        }
        _ => (0..wrapped.calls.len()).filter(|_| !has_files).collect(),
    };
    for place in places {
        shown.replies.extend(Reply::all(evidence, &wrapped, &assessment, place)?);
    }
    if has_files && call.is_none() {
        shown.samples = Samples::asked(
            assessment.results.iter().flat_map(|(_, results)| results).flat_map(|results| &results.samples),
            id,
            request,
        )?;
    }
    let files = wrapped.entries.iter().filter_map(|entry| {
        if let Event::Import(ImportEvent::ImportedFile(file)) = &entry.event { Some(file) } else { None }
    });
    let all = matches!(request, Request::Score { .. });
    context.report(&shown, |shown| {
        shown.text()
            + &match (named, &shown.samples) {
                (Some(_), Some(samples)) => samples.words(&Vec::from_iter(files)),
                (Some(_), None) => shown.replies.iter().map(words).collect(),
                (None, samples) => {
                    shown.reply_list(all)
                        + &samples.as_ref().map(|samples| samples.list(id, all)).unwrap_or_default()
                }
            }
    })?;
    Ok(Some(shown.exit()))
}
