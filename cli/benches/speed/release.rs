//! This build beside release 0.1.0, on the same evidence, which follows rules 1.

use scoreproof_rules::Rules;

use crate::lab::{BUNDLE, LEDGER, Lab, row, target};
use crate::mock_judge::{MockJudge, Request, Said};
use crate::{Result, arac, inputs};

pub fn beside() -> Result {
    let verify = |place| format!("verify {place} --trust trust.policy");
    let reading = [("`verify`, folder", verify(LEDGER)), ("`verify`, bundle", verify(BUNDLE))];
    let export = ("`export`", "export --out again.zip".to_owned());
    let all = [&reading[..], std::slice::from_ref(&export)].concat();
    compare("a run of 99 items and 50 MB", 11, &all, |lab| {
        let keyed = |request: &Request| Said { text: request.answer(|_| 3).to_string(), ..Said::default() };
        let judge = MockJudge::start(move |request, _| Some(request.stream(&keyed(request))));
        lab.run(&format!("judge {} --base-url {}", inputs::paper_sized_run(lab, 1)?, judge.url)).map(drop)
    })?;
    let report = ("`report`", "report --out report.html".to_owned());
    compare("a run of 100,000 events", 3, &[report, export], |lab| inputs::long_run(lab, 100_000).map(drop))?;
    compare("the ARAC campaign", 1, &all, |lab| arac::fill(lab, Rules::V1))
}

fn compare(input: &str, times: usize, commands: &[(&str, String)], fill: impl Fn(&Lab) -> Result) -> Result {
    let mut lab = Lab::new()?;
    let mut other = std::mem::replace(&mut lab.binary, std::env::var("SCOREPROOF_RELEASED")?.into());
    fill(&lab)?;
    lab.export()?;
    for (name, arguments) in commands {
        let [released, ours] = [(); 2].map(|()| {
            let cost = lab.median(times, arguments);
            std::mem::swap(&mut lab.binary, &mut other);
            cost
        });
        let (released, ours) = (released?, ours?);
        let lead = released.seconds / ours.seconds;
        let beside = format!("{lead:.1}× as fast as 0.1.0's {released}");
        row(format!("{name}, {input}"), ours, beside, target("2×", lead >= 2.0));
    }
    Ok(())
}
