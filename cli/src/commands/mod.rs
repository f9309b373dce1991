//! The commands, in groups that each have a folder. Those that act on the world need the `runner` feature.

#[cfg(feature = "runner")]
mod acs;
mod archive;
mod audit;
mod completions;
#[cfg(feature = "runner")]
mod judge;
mod ledger;
#[cfg(feature = "runner")]
mod remote;
#[cfg(feature = "runner")]
mod run;
#[cfg(feature = "runner")]
mod task;
mod view;
#[cfg(feature = "runner")]
mod witness;
#[cfg(feature = "runner")]
mod wrap;

subcommands!(Command {
    ["runner"] Demo(task::demo::Arguments),
    #[command(name = scoreproof_fixtures::demo::ScriptedAgent::SUBCOMMAND, hide = true)]
    ["runner"] ScriptedAgent(task::demo::Act),
    ["runner"] Wrap(Box<wrap::Arguments>),
    /// Write, check and freeze task packages
    #[command(subcommand)]
    ["runner"] Task(task::Command),
    /// Run an agent on a task: build its workspace, isolate it, record it, freeze what it hands in
    #[command(after_help = run::start::EXAMPLES)]
    ["runner"] Run(Box<run::start::Arguments>),
    /// Plan, run and judge a matrix of systems and tasks, here or on Slurm. Called again, it resumes
    #[command(after_help = run::sweep::EXAMPLES)]
    ["runner"] Sweep(Box<run::sweep::Arguments>),
    /// Record a claim event. An agent calls this inside its workspace
    #[command(subcommand, after_help = run::claim::EXAMPLES)]
    ["runner"] Claim(Box<run::claim::Command>),
    #[command(name = scoreproof_runner::sandbox::SUPERVISE, hide = true)]
    ["runner"] Supervise(run::Supervise),
    ["runner"] Judge(judge::evaluate::Arguments),
    /// Record a person's finding, spot check or sign-off, under their own key
    #[command(subcommand)]
    ["runner"] Review(judge::review::Command),
    #[command(name = scoreproof_runner::judge::pdf::READ_PDF, hide = true)]
    ["runner"] ReadPdf(judge::ReadPdf),
    Runs(view::runs::Arguments),
    Retract(ledger::retract::Arguments),
    Score(view::score::Arguments),
    Explain(view::explain::Arguments),
    Leaderboard(view::leaderboard::Arguments),
    Compare(view::compare::Arguments),
    Replay(view::replay::Arguments),
    Report(view::report::Arguments),
    Verify(archive::verify::Arguments),
    Export(archive::export::Arguments),
    Import(archive::import::Arguments),
    Audit(audit::Arguments),
    Init(ledger::init::Arguments),
    /// Print the policy that readers should pin, or change the ledger's key
    #[command(subcommand)]
    Key(ledger::key::Command),
    Record(ledger::record::Arguments),
    Log(ledger::log::Arguments),
    Show(ledger::show::Arguments),
    Checkout(ledger::checkout::Arguments),
    Seal(ledger::seal::Arguments),
    ["runner"] Publish(remote::publish::Arguments),
    ["runner"] Fetch(remote::fetch::Arguments),
    /// Record any program's model calls and literature searches
    #[command(subcommand)]
    ["runner"] Gateway(remote::Gateway),
    /// Have others vouch for what the ledger held and when, or vouch for theirs
    #[command(subcommand)]
    ["runner"] Witness(witness::Command),
    /// Search and extend ARAC-Bench's library of Academic Cognition Skills
    #[command(subcommand)]
    ["runner"] Acs(acs::Command),
    Completions(completions::Arguments),
});
