//! The protocol and score levels for wrapped runs.

use rayon::prelude::*;
use scoreproof_ledger::{Error, Evidence, Result, StreamId};
use scoreproof_rules::external::{External, Tie, Wrapped};
use scoreproof_rules::gateway::{Call, Reading, Traffic};
use scoreproof_rules::imported::Readers;

use crate::integrity::Intact;
use crate::report::{Report, StreamReport};
use crate::{Level, Problem, imported};

pub(crate) fn check(intact: &Intact, readers: Option<&dyn Readers>, report: &Report) -> Vec<External> {
    let evidence = intact.evidence();
    let here =
        evidence.streams().filter(|(ledger, info)| info.purpose.wrap().is_some() && ledger.includes(info.id));
    let check = |id| {
        let unreadable = |error| report.add(Problem::unreadable(Level::Score, &error).in_stream(id));
        check_one(evidence, id, readers, report).map_err(unreadable).unwrap_or_default()
    };
    Vec::from_iter(here.map(|(_, info)| info.id)).into_par_iter().flat_map_iter(check).collect()
}

fn check_one(
    evidence: &Evidence,
    id: StreamId,
    readers: Option<&dyn Readers>,
    report: &Report,
) -> Result<Vec<External>> {
    let Some(wrapped) = Wrapped::load(evidence, id)? else { return Ok(Vec::new()) };
    let (on, add) = (report.on(id), |problem: Problem| report.add(problem.in_stream(id)));
    Traffic::of_entries(&wrapped.entries).summary().into_iter().for_each(|line| on.note("gateway", line));
    wrapped.calls.par_iter().try_for_each(|call| check_call(evidence, call, on))?;
    let assessment = wrapped.assess(evidence, readers)?;
    if let Some(Err(why)) = &assessment.ratings {
        add(Problem::incomplete(Level::Score, "unknown-rules", why));
    }
    for (name, results) in &assessment.results {
        match results.as_ref().map(|results| results.contradiction()) {
            Ok(Some(check)) => {
                let message =
                    format!("{name} contradicts itself, in {} {}: {}", check.row, check.column, check.how);
                add(Problem::failed(Level::Score, "results-contradicted", message));
            }
            Ok(None) => {}
            Err(why) => add(imported::unread(why)),
        }
    }
    if let Some(message) = assessment.tie.as_ref().and_then(Tie::contradiction) {
        add(Problem::failed(Level::Score, "reply-differs", message));
    } else if let Some(message) = assessment.tie.as_ref().and_then(Tie::doubt) {
        add(Problem::incomplete(Level::Score, "replies-untied", message));
    }
    Ok(assessment.scores)
}

/// An entry's model decides whether a reply counts, so it must be its request's.
fn check_call(evidence: &Evidence, call: &Call, report: StreamReport) -> Result<()> {
    let exchange = call.request.exchange;
    match call.body(evidence) {
        Ok(body)
            if body["model"].as_str().filter(|model| model.len() <= 200) != call.request.model.as_deref() =>
        {
            report.fail(
                "request-differs",
                format!("call {exchange} is recorded under another model than its request names"),
            );
        }
        Err(Error::MissingBlob(_)) => report.unchecked("what its models were asked"),
        body => drop(body?),
    }
    if let Some((reply, answer)) = call.reply().zip(call.answer.as_ref())
        && answer.usage != Some(Reading::of(&evidence.blob_within(reply, Reading::MAX_BYTES)?).usage())
    {
        report.fail("token-account", format!("call {exchange} has other token counts than its reply"));
    }
    Ok(())
}
