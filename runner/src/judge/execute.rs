//! Runs the checks that execute a submission, each in a sandbox with a fresh copy of the frozen files.

use std::fs;
use std::path::Path;
use std::time::Duration;

use scoreproof_ledger::event::CheckExecuted;
use scoreproof_ledger::task::salt;
use scoreproof_ledger::tree::{Node, Tree, is_safe_path};
use scoreproof_ledger::{At as _, BlobId, Ledger, checkout};
use scoreproof_rules::frozen::Frozen;
use scoreproof_rules::judge::checks::Execution;

use super::{Error, Options};
use crate::sandbox::{self, Ending, Sandbox};

/// Of each channel, so that a chatty program cannot swell the ledger.
const MAX_KEPT_BYTES: usize = 1 << 20;

/// How this machine reaches the network. A value with a password in it is left out.
const NETWORK_SETTINGS: [&str; 11] = [
    "HF_ENDPOINT",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "PIP_INDEX_URL",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// What is to be recorded, with the blobs that it names.
pub(super) struct Executed {
    pub event: CheckExecuted,
    pub blobs: [Vec<u8>; 2],
}

/// A program that is missing or cannot be confined is the evaluator's failure: an error, and never a zero.
pub(super) fn run(
    frozen: &Frozen,
    execution: &Execution,
    ledger: &Ledger,
    options: &Options,
) -> Result<Executed, Error> {
    let program = execution.program;
    let name = program.command.first().cloned().unwrap_or_default();
    let reason = format!("it is not on PATH, and item `{}` is rated by running it", execution.item);
    let found = sandbox::find_program(&name).filter(|_| !name.contains('/'));
    let found = found.ok_or(sandbox::Error::NotStarted { program: name, reason })?;

    let scratch = tempfile::tempdir().at(std::env::temp_dir())?;
    let (files, home) = (scratch.path().join("files"), scratch.path().join("home"));
    fs::create_dir(&home).at(&home)?;
    check_out(frozen, &program.files, &files)?;

    let command = [found.display().to_string()].into_iter().chain(program.command[1..].iter().cloned());
    let mut sandbox = Sandbox::new(command.collect(), &files);
    let inherited = NETWORK_SETTINGS.into_iter().chain(["PATH"]);
    let inherited = inherited.filter_map(|name| Some((name, std::env::var(name).ok()?)));
    let own = ["HOME", "TMPDIR"].map(|name| (name, home.display().to_string()));
    let environment = inherited.filter(|(name, value)| *name == "PATH" || !value.contains('@')).chain(own);
    sandbox.environment = environment.map(|(name, value)| (name.into(), value)).collect();
    let installed = sandbox::installed([found.as_path()]);
    sandbox.writable = vec![files.join("submission"), home.clone()];
    sandbox.readable = [installed.readable, vec![files]].concat();
    sandbox.hidden = [installed.hidden, vec![ledger.root().into()], ledger.home().folders().into()].concat();
    sandbox.temp = Some(home.clone());
    sandbox.binary.clone_from(&options.binary);
    (sandbox.isolate, sandbox.timeout) = (options.isolate, Duration::from_secs(program.seconds.into()));
    sandbox.let_pip_install(&home, 0).at(&home)?;
    let mut output = sandbox.output()?;

    output.stdout.truncate(MAX_KEPT_BYTES);
    output.stderr.drain(..output.stderr.len().saturating_sub(MAX_KEPT_BYTES));
    if !frozen.run.task.public {
        // To a reader of TAP, the line is a comment.
        for printed in [&mut output.stdout, &mut output.stderr] {
            *printed = salt::with_line(&frozen.wording()?.salt, printed);
        }
    }
    let event = CheckExecuted {
        item: execution.item.into(),
        check: execution.check,
        code: output.exit.code,
        timed_out: output.exit.ending == Ending::TimedOut,
        wall_milliseconds: output.exit.wall.as_millis().try_into().unwrap_or(u64::MAX),
        enforced: output.enforced,
        stdout: BlobId::of(&output.stdout),
        stderr: BlobId::of(&output.stderr),
    };
    match output.exit.ending {
        Ending::Stopped => Err(sandbox::Error::Supervisor(std::io::ErrorKind::Interrupted.into()).into()),
        Ending::Exited | Ending::TimedOut => Ok(Executed { event, blobs: [output.stdout, output.stderr] }),
    }
}

/// The plain files of the submission, and the evaluator's files that the check names.
fn check_out(frozen: &Frozen, held_back: &[String], folder: &Path) -> Result<(), Error> {
    let handed_in =
        frozen.run.frozen().map(|tree| frozen.evidence.tree(tree)).transpose()?.unwrap_or_default();
    let mut tree = Tree(handed_in.0);
    tree.0.retain(|path, node| path.starts_with("submission/") && matches!(node, Node::File { .. }));
    let written = checkout::checkout(frozen.evidence, &tree, folder)?;
    for (path, blob) in &frozen.run.task.held_back {
        if held_back.contains(path) && is_safe_path(path) {
            let (mut input, target) = (frozen.evidence.open_held_back(*blob)?, folder.join(path));
            let file = fs::create_dir_all(target.parent().unwrap_or(folder))
                .and_then(|()| fs::File::create(&target));
            file.and_then(|mut file| std::io::copy(&mut input, &mut file)).at(&target)?;
        }
    }
    match written.missing.iter().chain(&written.damaged).next().map(|path| &tree.0[path]) {
        Some(Node::File { blob, .. }) => Err(scoreproof_ledger::Error::MissingBlob(*blob).into()),
        _ => Ok(()),
    }
}
