//! `log`

use std::io::{self, BufWriter, Write};

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};
use scoreproof_ledger::chain::Chain;
use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::index::{Filter, Listing};
use scoreproof_ledger::{Entry, Event, json};
use scoreproof_rules::score::find_run;

use super::entry::Shown;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

const BODY_CHARACTERS: usize = 120;

/// List entries: the catalog's, then each stream's in the order of their opening
#[derive(clap::Args)]
#[command(after_help = "Examples:
  scoreproof log catalog
  scoreproof log 3f2a --kind claim --since 2h
  scoreproof log --kind judge.failed --json")]
pub struct Arguments {
    /// Only these streams, each an id or `catalog`
    #[arg(value_name = "STREAM")]
    streams: Vec<String>,
    /// The same as STREAM
    #[arg(long, value_delimiter = ',')]
    stream: Vec<String>,
    /// Only these kinds, or families of them such as `judge`
    #[arg(long, value_delimiter = ',')]
    kind: Vec<String>,
    /// From this time on: 2026-03-01, "2026-03-01 14:00" (UTC unless it has an offset), or 90m for that long ago
    #[arg(long, value_name = "TIME", value_parser = |text: &str| parse_time(text, Time::MIN))]
    since: Option<Timestamp>,
    /// Up to and with this time or day
    #[arg(long, value_name = "TIME", value_parser = |text: &str| parse_time(text, Time::MAX))]
    until: Option<Timestamp>,
    /// Stop after this many entries
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u64>,
}

fn parse_time(text: &str, for_a_day: Time) -> std::result::Result<Timestamp, &'static str> {
    let text = text.trim().trim_end_matches(" UTC").replacen('/', "-", 2);
    let civil = || match text.contains(['T', 't', ' ']) {
        true => text.parse::<DateTime>(),
        false => text.parse::<Date>().map(|day| day.to_datetime(for_a_day)),
    };
    let ago = || {
        let span = text.parse::<Span>()?.abs().to_duration(SpanRelativeTo::days_are_24_hours())?;
        Timestamp::now().checked_sub(span)
    };
    text.parse().or_else(|_| TimeZone::UTC.to_timestamp(civil()?)).or_else(|_| ago()).map_err(
        |_| "write a time with the year first, as in 2026-03-01 or 2026-03-01T14:00:00Z, or as in 90m",
    )
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result {
        let evidence = context.evidence()?;
        let chain = |name: &String| match name.trim().eq_ignore_ascii_case("catalog") {
            true => Ok(Chain::Catalog),
            false => Ok(Chain::Stream(find_run(&evidence, name, Purpose::is_a_run)?)),
        };
        let filter = Filter {
            chains: self.streams.iter().chain(&self.stream).map(chain).collect::<Result<_>>()?,
            kinds: self.kind.iter().map(|kind| kind.trim().to_lowercase()).collect(),
            since: self.since,
            until: self.until,
        };
        let listing = Listing::new(&evidence, &filter, &crate::context::index(&evidence));
        let unknown = |wanted: &&String| !Event::kinds().iter().any(|kind| Filter::names(wanted, kind));
        if let Some(kind) = filter.kinds.iter().find(unknown) {
            // A later release may have written kinds that this one does not know.
            let mut found = false;
            listing.visit(|entry| {
                found = Filter::names(kind, entry.event.kind());
                !found
            })?;
            if !found {
                let hint = format!("the kinds are {}", Event::kinds().join(", "));
                return Err(Failure::new(format!("no entry is of the kind `{kind}`")).hint(hint));
            }
        }
        match print(&listing, self.limit.unwrap_or(u64::MAX), context.json)? {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                return Err(Failure::new(format!("stdout: {error}")));
            }
            _ => {}
        }
        let as_text = Context { json: false, ..context.clone() };
        let exits: Vec<_> =
            listing.unreadable.into_iter().map(|error| as_text.show(Failure::from(error))).collect();
        Ok(exits.into_iter().min_by_key(|&exit| exit as u8).unwrap_or(Exit::Done))
    }
}

/// Entry by entry, since there may be millions, and no further than anyone reads.
fn print(listing: &Listing, limit: u64, as_json: bool) -> Result<io::Result<()>> {
    let mut out = BufWriter::with_capacity(64 * 1024, io::stdout().lock());
    let mut written = if as_json { write!(out, "{{\"entries\":[") } else { Ok(()) };
    let mut count = 0;
    if limit > 0 {
        listing.visit(|entry| {
            written = match as_json {
                true => {
                    write!(out, "{}\n{}", if count > 0 { "," } else { "" }, json_line(&Shown::from(entry)))
                }
                false => writeln!(out, "{}", text_line(entry)),
            };
            count += 1;
            written.is_ok() && count < limit
        })?;
    }
    if as_json {
        let problems: Vec<_> = listing.unreadable.iter().map(ToString::to_string).collect();
        written = written.and_then(|()| writeln!(out, "\n],\"problems\":{}}}", json_line(&problems)));
    }
    Ok(written.and_then(|()| out.flush()))
}

fn json_line(value: &impl serde::Serialize) -> String {
    terminal::inert_json(&String::from_utf8_lossy(&json::encode(value)))
}

fn text_line(entry: &Entry) -> String {
    let chain = match entry.chain {
        Chain::Catalog => "catalog".into(),
        Chain::Stream(id) => id.short(),
    };
    let body = json::encode(&entry.event);
    let body = String::from_utf8_lossy(&body);
    let more = if body.chars().nth(BODY_CHARACTERS).is_some() { "…" } else { "" };
    let (id, time, seq, kind) = (entry.id, entry.time, entry.seq, entry.event.kind());
    terminal::one_line(&format!(
        "{id:.12}  {time:.3}  {chain:12} {seq:>5}  {kind:17}  {body:.BODY_CHARACTERS$}{more}"
    ))
}
