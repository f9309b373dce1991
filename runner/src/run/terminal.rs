//! The terminal check: a normal exit, every required output, and the protected files unchanged.
//! Nothing that the recorder keeps counts for or against a run.

use scoreproof_ledger::event::{Outcome, TerminalChecked};
use scoreproof_ledger::tree::{Node, Tree};

use super::claim_log::is_kept_by_recorder;
use super::folder::RunFolder;
use super::workspace::Workspace;
use crate::sandbox::{Ending, Exit};

/// With paths cut short, this many problems fit an entry.
const MAX_PROBLEMS: usize = 20;

/// Without an `exit`, the runner died before the agent ended.
pub fn check(
    exit: Option<&Exit>,
    workspace: &Workspace,
    changed: Vec<String>,
    frozen: &Tree,
) -> TerminalChecked {
    let exit = exit.map_or((Ending::Stopped, None, None), |exit| (exit.ending, exit.code, exit.signal));
    let ending = match exit {
        (Ending::TimedOut, ..) => Some("the time limit was reached".into()),
        (Ending::Stopped, ..) => Some("the run was interrupted".into()),
        (Ending::Exited, Some(0), _) => None,
        (Ending::Exited, Some(code), _) => Some(format!("the agent exited with status {code}")),
        (Ending::Exited, None, Some(signal)) => Some(format!("the agent was killed by signal {signal}")),
        (Ending::Exited, None, None) => Some("the agent's supervisor was killed".into()),
    };
    let fault = |output: &str| {
        let mut nodes = frozen.within(output).filter(|(path, _)| !is_kept_by_recorder(path)).peekable();
        let fault = match nodes.peek() {
            None => "is missing",
            Some((path, Node::Link { .. } | Node::Special { .. })) if *path == output => {
                "is not a plain file or folder"
            }
            Some(_) => "is empty",
        };
        let filled = nodes.any(|(_, node)| node.is_filled());
        (!filled).then_some(fault)
    };
    let problems = at_most(ending.into_iter().chain(problems(workspace, changed, fault)).collect());
    let outcome = match exit.0 {
        Ending::TimedOut => Outcome::TimedOut,
        Ending::Stopped => Outcome::Interrupted,
        Ending::Exited if problems.is_empty() => Outcome::Accepted,
        Ending::Exited => Outcome::Rejected,
    };
    TerminalChecked { outcome, problems }
}

/// What [`check`] would find in the files, while the agent is still at work.
pub(crate) fn problems_so_far(workspace: &Workspace) -> Vec<String> {
    let fault = |output: &str| {
        let (start, root) = (workspace.root.join(output), &workspace.root);
        let own = |path: &std::path::Path| {
            path.strip_prefix(root).ok().and_then(|path| path.to_str()).is_some_and(is_kept_by_recorder)
        };
        let mut files =
            walkdir::WalkDir::new(&start).into_iter().flatten().filter(|entry| !own(entry.path()));
        let folder = RunFolder { root: root.parent().unwrap_or(root).into() };
        let is_filled =
            |real: std::path::PathBuf| real.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
        let filled = folder.resolve(&start).is_some_and(is_filled)
            || files.any(|entry| folder.resolve(entry.path()).is_some_and(is_filled));
        (!filled).then_some("is missing, empty or a link out of the run's folder")
    };
    at_most(problems(workspace, workspace.changed(), fault).collect())
}

fn problems(
    workspace: &Workspace,
    changed: Vec<String>,
    fault: impl Fn(&str) -> Option<&'static str>,
) -> impl Iterator<Item = String> {
    let required = workspace.stages.iter().flat_map(|stage| &stage.outputs).filter(|output| output.required);
    let missing = required.filter_map(move |output| {
        Some(format!("the required output {:.300} {}", output.path, fault(&output.path)?))
    });
    missing.chain(changed.into_iter().map(|path| format!("the protected file {path:.300} was changed")))
}

fn at_most(mut problems: Vec<String>) -> Vec<String> {
    if problems.len() > MAX_PROBLEMS {
        let rest = problems.split_off(MAX_PROBLEMS).len();
        problems.push(format!("and {rest} more"));
    }
    problems
}
