//! Runs the Claude Code CLI on one request, isolated, beside a read-only checkout of what it may see.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use scoreproof_ledger::task::Call;
use scoreproof_ledger::{At as _, Ledger};
use scoreproof_rules::frozen::Frozen;
use scoreproof_rules::judge::wire::claude_code::{Invocation, without_tool_results};

use super::credentials::Credentials;
use super::{Error, Options, Received};
use crate::sandbox::{self, Output, Sandbox};

const CALL_TIMEOUT: Duration = Duration::from_secs(2 * 3600);

pub(super) struct ClaudeCode {
    pub version: String,
    program: PathBuf,
    endpoint: String,
    credentials: Credentials,
    options: Options,
    hidden: Vec<PathBuf>,
}

impl ClaudeCode {
    pub fn new(
        endpoint: &str,
        credentials: &Credentials,
        options: &Options,
        ledger: &Ledger,
    ) -> Result<Self, Error> {
        let program = sandbox::find_program("claude").ok_or(Error::NoClaudeCode)?;
        let hidden = [vec![ledger.root().into()], ledger.home().folders().into()].concat();
        let endpoint = endpoint.trim_end_matches("/v1").into();
        let mut client = Self {
            version: String::new(),
            program,
            endpoint,
            credentials: credentials.clone(),
            options: options.clone(),
            hidden,
        };
        let asked = Invocation {
            arguments: vec!["--version".into()],
            environment: Default::default(),
            stdin: String::new(),
        };
        let printed = String::from_utf8_lossy(&client.run(asked, None)?.stdout)
            .trim()
            .chars()
            .take(100)
            .collect::<String>();
        client.version = if options.isolate { printed } else { printed + ", not isolated" };
        Ok(client)
    }

    pub fn send(&self, body: &[u8], visible: Option<(&Frozen, &Call)>) -> Result<Received, Error> {
        let output =
            self.run(serde_json::from_slice(body).expect("a client's request is an invocation"), visible)?;
        // What it says on stderr explains a failure to start, and is no event of its own.
        let transcript = [output.stdout, output.stderr].join(&b'\n');
        let received = Received::new(output.exit.code.unwrap_or(-1), without_tool_results(&transcript));
        Ok(Received { transcript: Some(transcript), ..received })
    }

    fn run(&self, invocation: Invocation, visible: Option<(&Frozen, &Call)>) -> Result<Output, Error> {
        let scratch = tempfile::tempdir().at(std::env::temp_dir())?;
        let (files, home) = (scratch.path().join("files"), scratch.path().join("home"));
        [&files, &home].into_iter().try_for_each(|folder| fs::create_dir(folder).at(folder))?;
        if let Some((frozen, call)) = visible {
            check_out(frozen, call, &files)?;
        }
        let command = [self.program.display().to_string()].into_iter().chain(invocation.arguments).collect();
        let mut sandbox = Sandbox::new(command, &files);
        sandbox.environment = invocation.environment;
        let headers: Vec<_> =
            self.credentials.header_lines().map(|(name, value)| format!("{name}: {value}")).collect();
        sandbox
            .environment
            .extend(self.credentials.key.iter().map(|(name, key)| ((*name).into(), key.clone())));
        let own = [
            ("ANTHROPIC_CUSTOM_HEADERS", headers.join("\n")),
            ("ANTHROPIC_BASE_URL", self.endpoint.clone()),
            ("HOME", home.display().to_string()),
            ("TMPDIR", home.display().to_string()),
            ("PATH", std::env::var("PATH").unwrap_or_default()),
        ];
        sandbox.environment.extend(own.map(|(name, value)| (name.into(), value)));
        let installed = sandbox::installed([self.program.as_path()]);
        sandbox.readable = [installed.readable, vec![files]].concat();
        sandbox.writable = vec![home];
        sandbox.hidden = [installed.hidden, self.hidden.clone()].concat();
        sandbox.binary.clone_from(&self.options.binary);
        (sandbox.isolate, sandbox.stdin, sandbox.timeout) =
            (self.options.isolate, invocation.stdin.into(), CALL_TIMEOUT);
        Ok(sandbox.output()?)
    }
}

/// Plain files only: a link in a submission must not lead the client anywhere.
fn check_out(frozen: &Frozen, call: &Call, folder: &Path) -> Result<(), Error> {
    let safe = |path: &str| scoreproof_ledger::tree::is_safe_path(path) && frozen.is_visible(call, path);
    for (path, file) in frozen.files().filter(|(path, _)| safe(path)) {
        let Ok(bytes) = frozen.bytes(file)? else { continue };
        let target = folder.join(path);
        fs::create_dir_all(target.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&target, bytes))
            .at(&target)?;
    }
    Ok(())
}
