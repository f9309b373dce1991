//! What goes out of a ledger: choosing it, and telling its operator.

use std::collections::BTreeMap;

use scoreproof_ledger::bundle::{Choice, Revealed, Stop};
use scoreproof_ledger::event::Purpose;
use scoreproof_ledger::{Evidence, StreamId};
use scoreproof_report::bundle::Contents;
use scoreproof_rules::score::find_run;
use scoreproof_verify::Problem;

use crate::commands::view::filter::Narrowed;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;
use crate::words::{count, section, size};

/// What goes out, for every command that sends evidence somewhere.
#[derive(clap::Args)]
pub struct SelectionOptions {
    /// The runs to include, each with all its evaluations and reviews [default: all but drafts]
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    #[command(flatten)]
    filter: Narrowed,
    /// Include evaluator-only text (rubrics, references, labels) even if its task is not public
    #[arg(long)]
    disclose: bool,
    /// Keep back the file with this id. Readers then get `incomplete`, and see your reason
    #[arg(long, value_name = "BLOB", requires = "reason")]
    withhold: Vec<String>,
    /// Why, in words that are signed: one for all the withheld blobs, or one for each
    #[arg(long, value_name = "TEXT", requires = "withhold")]
    reason: Vec<String>,
    /// Keep back what wrapped runs asked their models. Their scores can still be checked, from the replies
    #[arg(long)]
    withhold_requests: bool,
    /// Let something through that stopped the export, by the id that was printed
    #[arg(long, value_name = "ID")]
    allow: Vec<String>,
}

impl SelectionOptions {
    /// Empty for all.
    fn streams(&self, evidence: &Evidence) -> Result<Vec<StreamId>> {
        let named = self.runs.iter().map(|run| find_run(evidence, run, Purpose::is_a_run));
        let mut streams = named.collect::<scoreproof_ledger::Result<Vec<_>>>()?;
        if let Some(kept) = self.filter.runs(evidence)? {
            streams = if streams.is_empty() {
                kept
            } else {
                streams.into_iter().filter(|run| kept.contains(run)).collect()
            };
            if streams.is_empty() {
                return Err(
                    Failure::new("no run fits all of those options").hint("`scoreproof runs` lists the runs")
                );
            }
        }
        Ok(streams)
    }

    pub fn choice(&self, evidence: &Evidence) -> Result<Choice> {
        let counts_match = self.reason.len() == self.withhold.len() || self.reason.len() == 1;
        if !counts_match || self.reason.iter().any(|reason| reason.trim().is_empty()) {
            return Err(Failure::new("a withheld blob needs a reason")
                .hint("give --reason once, or once for each --withhold"));
        }
        Ok(Choice {
            streams: self.streams(evidence)?,
            disclose: self.disclose,
            withhold_requests: self.withhold_requests,
            withhold: self.withhold.iter().cloned().zip(self.reason.iter().cloned().cycle()).collect(),
            allow: self.allow.clone(),
            ..Choice::default()
        })
    }
}

/// Nothing has gone out.
pub fn stopped(stops: &[Stop]) -> Failure {
    const SHOWN: usize = 50;
    let lines = stops.iter().take(SHOWN).map(|stop| {
        let withhold = stop.blob.map(|blob| format!("--withhold {} --reason TEXT, or ", blob.short()));
        format!(
            "\n  {}: {}\n    {}--allow {}",
            stop.what,
            terminal::one_line(&stop.place),
            withhold.unwrap_or_default(),
            stop.allow
        )
    });
    let more = (stops.len() > SHOWN).then(|| format!("\n  and {} more", stops.len() - SHOWN));
    let places: String = lines.chain(more).collect();
    Failure::new(format!("nothing was written, because the evidence holds what may be a secret:{places}"))
        .hint("revoke a real credential, then withhold its blob or leave its run out; allow what is harmless")
        .exit(Exit::Contradicted)
}

/// It starts with the streams, to follow a few words on where they went.
pub fn render(contents: &Contents) -> String {
    let list = |kinds: &BTreeMap<&str, Vec<StreamId>>| {
        let counts: Vec<_> = kinds.iter().rev().map(|(kind, streams)| count(streams.len(), kind)).collect();
        if counts.is_empty() { "nothing".into() } else { counts.join(", ") }
    };
    let mut text = format!("{}\n", list(&contents.included));
    if !contents.left_out.is_empty() {
        text += &format!("Left out, which readers will see: {}\n", list(&contents.left_out));
    }
    let revealed = contents.revealed.iter().map(|(kind, Revealed { blobs, bytes, evaluator_only })| {
        let secret = (*evaluator_only > 0).then(|| format!("; {evaluator_only} of them evaluator-only"));
        format!(
            "{} ({}, {}{})",
            describe(kind),
            count(*blobs, "file"),
            size(*bytes),
            secret.unwrap_or_default()
        )
    });
    text += &section(
        "It reveals",
        ["the list of all runs in this ledger, and the whole record of these".into()]
            .into_iter()
            .chain(revealed),
    );

    if contents.has_wrapped_runs && !contents.withholds_requests {
        text += "  Requests of wrapped runs hold your prompts and questions; --withhold-requests keeps them back.\n";
    }

    let by_id = contents
        .withheld
        .iter()
        .filter_map(|kept| Some(format!("blob {}: {}", kept.blob.short(), kept.reason.as_ref()?)));
    let secret = contents.withheld.iter().filter(|kept| kept.reason.is_none()).count();
    let what = if contents.withholds_requests {
        "requests and evaluator-only text"
    } else {
        "evaluator-only text, which --disclose includes"
    };
    let secret = (secret > 0).then(|| format!("{} of {what}", count(secret, "file")));
    text += &section("It withholds", secret.into_iter().chain(by_id));

    let unsealed =
        contents.unsealed.iter().map(|stream| format!("incomplete: {} was never finished", stream.short()));
    let kept_back = contents.lacks_evidence.then(|| "incomplete: evidence is withheld".to_owned());
    text += &section(
        "Readers will be told",
        contents.problems.iter().map(Problem::line).chain(unsealed).chain(kept_back),
    );
    text
}

fn describe(kind: &str) -> String {
    match kind {
        "task.frozen" => "the task: its structure, prompts and inputs",
        "plan.made" => "plans",
        "workspace.built" => "workspace files",
        "agent.output" => "the agent's transcript",
        "claim.recorded" => "result files that claims point to",
        "submission.frozen" => "frozen files",
        "judge.requested" => "parts of judge requests",
        "judge.responded" => "judge replies, with rationales that may quote the rubric",
        "judge.tool-answered" => "what the judge's tools read",
        "gateway.requested" => "requests to models and searches",
        "wrap.started" => "lists of installed packages",
        "import.file" => "result files, whole",
        "gateway.answered" => "replies of models and searches",
        other => return format!("what `{other}` entries name"),
    }
    .into()
}
