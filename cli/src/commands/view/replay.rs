//! `scoreproof replay`.

use std::fmt::Write as _;
use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser as _};
use jiff::{Span, SpanRelativeTo, Timestamp};
use scoreproof_ledger::catalog::StreamInfo;
use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::{Entry, Evidence, StreamId, layout};
use scoreproof_replay::diagnostics::{Diagnostics, clock_zero, seconds_between};
use scoreproof_replay::timeline::{self, Filter, Moment, Narrator, State, Topic, metrics_in_words};
use scoreproof_replay::words::{count, duration, scope};
use scoreproof_rules::score::{ClaimResult, Reviewers, find_run, run_of};
use scoreproof_rules::{Run, Scorecard};
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, facts, one_line};

const LINE_BYTES: usize = 300;
const LINES_AT_ONCE: usize = 256;
const POLL: Duration = Duration::from_millis(200);

/// Show what happened in a run, and when
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof replay 3f2a
  scoreproof replay 3f2a --only claim,gate --claim E1
  scoreproof replay 3f2a --at 1h30m
  scoreproof replay 3f2a --follow")]
pub struct Arguments {
    /// The id of a run, an evaluation or any other stream, or the start of it
    run: String,
    /// Show the state at this moment: a time from the run's start (1h30m), a UTC timestamp, or `end`
    #[arg(long, value_name = "TIME", value_parser = parse_time, conflicts_with_all = ["follow", "until"])]
    at: Option<Time>,
    /// Keep printing new events until the run is sealed
    #[arg(long, short)]
    follow: bool,
    /// Keep only these topics
    #[arg(long, value_name = "TOPIC", value_delimiter = ',', ignore_case = true, value_parser = topics())]
    only: Vec<Topic>,
    /// Keep only this claim's events and gate findings, by its required id or the system's own name for it
    #[arg(long, value_name = "CLAIM", value_delimiter = ',')]
    claim: Vec<String>,
    /// Keep only events that hold this text, in any letter case
    #[arg(long, value_name = "TEXT")]
    grep: Option<String>,
    /// Leave out what came before this moment
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Time>,
    /// Leave out what came after this moment
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Time>,
    /// Cut no long line short, and show each entry's id
    #[arg(long)]
    full: bool,
}

#[derive(Clone, Copy)]
enum Time {
    Elapsed(f64),
    Instant(Timestamp),
    End,
}

fn parse_time(text: &str) -> std::result::Result<Time, &'static str> {
    let text = text.trim().to_lowercase();
    let span = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    match (span, text.parse()) {
        _ if text == "end" => Ok(Time::End),
        _ if text == "0" => Ok(Time::Elapsed(0.0)),
        (Ok(elapsed), _) if !elapsed.is_negative() => Ok(Time::Elapsed(elapsed.as_secs_f64())),
        (_, Ok(instant)) => Ok(Time::Instant(instant)),
        _ => Err("write it with its unit, like 90s, 1h30m or 01:30:00, or as 2027-01-31T14:00:00Z, or `end`"),
    }
}

fn topics() -> impl clap::builder::TypedValueParser<Value = Topic> {
    PossibleValuesParser::new(Topic::ALL.map(Topic::name)).map(|name| {
        let named = Topic::ALL.into_iter().find(|topic| topic.name().eq_ignore_ascii_case(&name));
        named.expect("only topics' names are possible")
    })
}

#[derive(Serialize)]
struct Replay {
    run: StreamId,
    sealed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<State>,
    events: Vec<Moment>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let evidence = context.evidence()?;
        let chosen = find_run(&evidence, &self.run, Purpose::is_a_run)?;
        let id = run_of(&evidence, chosen)?;
        let (_, info) = evidence.stream(id)?;
        let (run, other_entries) = match info.purpose.run() {
            Some(_) => (Some(Run::load(&evidence, id)?), Vec::new()),
            None if self.at.is_none() => (None, evidence.entries(id)?),
            None => {
                let message = format!("{} {} is no run, so it has no state", info.purpose.noun(), id.short());
                return Err(Failure::new(message).hint("--until shows its events up to a moment"));
            }
        };
        let entries = run.as_ref().map_or(&other_entries, |run| &run.entries);
        let zero = clock_zero(info.opened, entries.first().map(|entry| entry.time));
        let seconds = |time| match time {
            Time::Elapsed(seconds) => seconds,
            Time::Instant(instant) => seconds_between(zero, instant),
            Time::End => entries.last().map_or(0.0, |entry| seconds_between(zero, entry.time)),
        };
        let verdicts = match &run {
            Some(run) if self.at.is_some() || !self.claim.is_empty() => {
                Scorecard::of_run(&evidence, run, Some(chosen), Reviewers::Official)?.claims
            }
            _ => Vec::new(),
        };
        let state = run.as_ref().zip(self.at).map(|(run, at)| {
            Diagnostics::of(&evidence, run, &verdicts)
                .map(|diagnostics| State::at(run, &diagnostics, seconds(at)))
        });
        let mut replay =
            Replay { run: id, sealed: info.seal.is_some(), state: state.transpose()?, events: Vec::new() };
        let filter = Filter {
            topics: self.only.clone(),
            claims: self.claim_names(&verdicts),
            containing: self.grep.clone(),
            from_seconds: self.since.map(seconds),
            until_seconds: self.until.or(self.at).map(seconds),
            text_bytes: (!self.full && !context.json).then_some(LINE_BYTES),
            transcript_bytes: None,
        };
        let heading = heading(&evidence, info, zero);
        if self.follow {
            self.follow(context, &heading, Narrator::new(id, filter), &mut replay)?;
            return context.report(&replay, |_| String::new()).map(|()| Exit::Done);
        }
        if context.json {
            replay.events = timeline::moments(&evidence, id, entries, filter)?;
            terminal::print_json(&replay)?;
        } else if let Some(state) = &replay.state {
            terminal::print(&(heading + &render_state(state)))?;
        } else {
            terminal::print(&heading)?;
            self.print_as_told(Narrator::new(id, filter), &evidence, entries)?;
        }
        Ok(Exit::Done)
    }

    /// A transcript can be larger than the memory.
    fn print_as_told(&self, mut narrator: Narrator, evidence: &Evidence, entries: &[Entry]) -> Result<()> {
        let (mut batch, mut printed) = (Vec::new(), Ok(()));
        narrator.tell(evidence, entries, &mut |moment| {
            if batch.len() == LINES_AT_ONCE {
                let lines = self.lines(&std::mem::take(&mut batch));
                if printed.is_ok() {
                    printed = terminal::print(&lines);
                }
            }
            batch.push(moment);
        })?;
        printed?;
        terminal::print(&if batch.is_empty() { "No event matches.".into() } else { self.lines(&batch) })
    }

    /// Events have the system's own name for a claim, and findings have the task's id.
    fn claim_names(&self, verdicts: &[ClaimResult]) -> Vec<String> {
        let is_asked = |name: &String| self.claim.iter().any(|asked| asked.eq_ignore_ascii_case(name));
        let names = verdicts.iter().filter(|claim| is_asked(&claim.id)).flat_map(|claim| &claim.names);
        let ids = verdicts.iter().filter(|claim| claim.names.iter().any(is_asked)).map(|claim| &claim.id);
        names.chain(ids).chain(&self.claim).cloned().collect()
    }

    /// With `--json`, the live lines go to stderr, and stdout gets one object at the end.
    fn follow(
        &self,
        context: &Context,
        heading: &str,
        mut narrator: Narrator,
        replay: &mut Replay,
    ) -> Result<()> {
        let show = |text: &str| match context.json {
            true => {
                terminal::note(text.trim_end());
                Ok(())
            }
            false => terminal::print(text),
        };
        show(heading)?;
        let mut told_bytes = None;
        loop {
            let started = Instant::now();
            let evidence = context.evidence()?;
            let (ledger, info) = evidence.stream(replay.run)?;
            let bytes = ledger.files().size(&layout::stream(info.id));
            replay.sealed = info.seal.is_some();
            if std::mem::replace(&mut told_bytes, bytes) != bytes || replay.sealed {
                let mut news = Vec::new();
                narrator.tell(&evidence, &evidence.entries(info.id)?, &mut |moment| news.push(moment))?;
                if !news.is_empty() {
                    show(&self.lines(&news))?;
                }
                replay.events.extend(news.into_iter().filter(|_| context.json));
            }
            // A bundle does not grow.
            if replay.sealed || context.ledger.is_file() {
                return Ok(());
            }
            std::thread::sleep(POLL.max(started.elapsed() * 4));
        }
    }

    fn lines(&self, moments: &[Moment]) -> String {
        let mut text = String::new();
        for moment in moments {
            let id = if self.full { moment.entry.short() + "  " } else { String::new() };
            let (time, topic) = (duration(moment.seconds), moment.topic.name());
            let _ = writeln!(text, "{id}{time:>9}  {topic:<6} {}", one_line(&moment.text));
        }
        text
    }
}

fn heading(evidence: &Evidence, info: &StreamInfo, zero: Timestamp) -> String {
    let about = info.purpose.run().map(|run| {
        let task = evidence.task(run.task).map(|task| task.name.clone()).unwrap_or_default();
        let scope = scope(run.mode, run.stage.as_deref());
        format!(": {} on {task}, {scope}", run.system)
    });
    let live = if info.seal.is_some() { "" } else { ", not sealed" };
    let (noun, id, about) = (info.purpose.noun(), info.id.short(), about.unwrap_or_default());
    one_line(&format!("{noun} {id}{about}, from {zero:.0}{live}")) + "\n\n"
}

fn render_state(state: &State) -> String {
    let listed = |claims: &[String]| [claims.len().to_string(), claims.join(" ")].join("  ");
    let used = duration(state.used_seconds);
    let budget = state.budget_seconds.map(|limit| {
        let share = 100.0 * state.used_seconds / limit.max(1) as f64;
        format!("{used} of {} used ({share:.0}%)", duration(limit as f64))
    });
    let mut rows = vec![("at", format!("{}, {}", duration(state.seconds), state.phase))];
    rows.extend(budget.map(|budget| ("budget", budget)));
    rows.extend((!state.stages.is_empty()).then(|| ("stage", state.stages.join(" "))));
    rows.push(("reported", listed(&state.reported)));
    rows.push(("confirmed", state.confirmed.as_deref().map_or_else(|| "not judged".into(), listed)));
    rows.extend((!state.untouched.is_empty()).then(|| ("untouched", listed(&state.untouched))));
    rows.extend(state.gpus.iter().map(|sample| ("gpu", timeline::sample_in_words(sample))));
    let claims = state.claims.iter().map(|claim| {
        let attempts = count(claim.attempts as usize, "attempt");
        let (name, required) = (claim.name.clone(), claim.required.join(" "));
        vec![name, required, claim.state.to_string(), attempts, metrics_in_words(&claim.metrics)]
    });
    let header = ["Claim", "Counts for", "The system says", "So far", "Latest metrics"];
    let claims = (!state.claims.is_empty()).then(|| format!("\n{}", terminal::table(&header, claims, &[])));
    facts(rows) + &claims.unwrap_or_default()
}
