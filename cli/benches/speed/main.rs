//! Times scoreproof beside its peers and the machine's own limits. `bench/run` installs the peers, and runs this.
//!
//! All inputs are synthetic, but for ARAC-Bench's tasks. Every signature is checked, and every sync is done.

mod arac;
mod arac_campaign;
mod auditing;
mod checking;
mod growth;
mod inputs;
mod lab;
#[allow(dead_code)]
#[path = "../../tests/support/mock_judge.rs"]
mod mock_judge;
mod release;
mod running;
mod verifying;
mod viewing;
mod wrapping;
mod writing;

type Result<T = (), E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;
type Group = (&'static str, fn() -> Result);

const GROUPS: [Group; 19] = [
    ("entries", verifying::entries),
    ("artifacts", verifying::artifacts),
    ("paper", verifying::paper_sized_run),
    ("page", verifying::page),
    ("record", writing::record),
    ("append", writing::append),
    ("freeze", writing::freeze),
    ("lookups", viewing::lookups),
    ("views", viewing::views),
    ("inspect", auditing::inspect),
    ("readers", auditing::readers),
    ("checks", checking::predictions),
    ("runner", running::runner),
    ("arac", arac::campaign),
    ("release", release::beside),
    ("one-more", running::one_more),
    ("gateway", wrapping::gateway),
    ("growth", growth::commands),
    ("sweep", running::sweep),
];

fn main() -> Result {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [word, calls] = &chosen[..]
        && word == wrapping::EVALUATE
    {
        return wrapping::evaluate(&std::env::var("OPENAI_BASE_URL")?, calls.parse()?)
            .map(|rate| println!("{rate}"));
    }
    let names = GROUPS.map(|(name, _)| name);
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("no group is named {unknown}; there are {}", names.join(", ")).into());
    }
    lab::heading(["Work", "Measured", "Beside", "Target"]);
    let wanted = |(name, _): &Group| chosen.is_empty() || chosen.iter().any(|one| one == name);
    GROUPS.into_iter().filter(wanted).try_for_each(|(_, group)| group())
}
