//! Runs somebody's own evaluation as it is, with its model calls led through the gateway.

mod provenance;
mod routes;
mod signals;

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt as _;
use std::process::{Command, Stdio};
use std::time::Instant;

use regex::Regex;
use scoreproof_ledger::bundle::Fingerprints;
use scoreproof_ledger::event::{AgentExited, Purpose, RunnerBuild, WrapPurpose, WrapStarted};
use scoreproof_ledger::{At as _, BlobId, Ledger, StreamWriter};

use self::routes::Routes;
use self::signals::Signals;
use crate::gateway::without_token;
use crate::run::{Journal, impersonal, is_credential, looks_secret};
use crate::secrets::Secrets;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Address(String),
    #[error("cannot start `{0}`: {1}")]
    Start(String, std::io::Error),
    #[error(transparent)]
    Ledger(#[from] scoreproof_ledger::Error),
}

/// The environment, over what a `.env` file adds to it. Programs read that file only for what is not set.
fn variables() -> BTreeMap<String, String> {
    let from_file = dotenvy::dotenv_iter().into_iter().flatten().flatten();
    let set = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    from_file.chain(set).filter(|(_, value)| !value.trim().is_empty()).collect()
}

/// By name: those in variables, those that the command gives to an option or a header, and any that start like a key.
fn credentials(variables: &BTreeMap<String, String>, command: &[String]) -> Vec<(String, String)> {
    let [option, shape] = [
        r#"(?i)([a-z_-]*(?:key|token|secret|password|auth|authorization))["']?(?:=|\x00|: ?| +)["']?(?:(?:bearer|basic) +)?([^\s,;"'\x00]+)"#,
        r"\b(?:sk|hf|gsk|xai)[-_][\w-]{16,}",
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"));
    let words = command.join("\0");
    let given = option
        .captures_iter(&words)
        .filter(|found| !found[2].starts_with(['$', '-']))
        .map(|found| (found[1].trim_start_matches('-').replace('-', "_"), found[2].into()));
    let shaped = shape.find_iter(&words).map(|found| found.as_str()).filter(|word| looks_secret(word));
    let all =
        variables.clone().into_iter().chain(given).chain(shaped.map(|word| ("key".into(), word.into())));
    all.filter(|(name, value)| is_credential(name, value)).collect()
}

/// Registers the run, and records `command` until it ends. The stream is left open, for its result files.
pub fn record(
    ledger: &Ledger,
    purpose: WrapPurpose,
    command: &[String],
    stdout: Stdio,
) -> Result<StreamWriter, Error> {
    let program = command.first().map_or("", String::as_str);
    let cannot_start = |error| Error::Start(program.into(), error);
    let is_found = |path: std::path::PathBuf| path.is_file();
    let folders = std::env::var_os("PATH").unwrap_or_default();
    if !(program.contains('/') && is_found(program.into())
        || std::env::split_paths(&folders).any(|folder| is_found(folder.join(program))))
    {
        return Err(cannot_start(std::io::Error::new(
            std::io::ErrorKind::NotFound,
            "there is no such program",
        )));
    }
    let variables = variables();
    let (routes, credentials) = (Routes::find(&variables, command)?, credentials(&variables, command));
    Fingerprints::remember(ledger.home(), &Vec::from_iter(credentials.iter().map(|(_, value)| &**value)))?;
    let secrets = Secrets::new(credentials).and(Secrets::new(routes.settings.secrets()));
    let (gateway, variables, routed) = routes.serve(command).at("the gateway")?;
    let binary =
        std::env::current_exe().and_then(|path| BlobId::of_file(&path)).at("the scoreproof binary")?;
    let ((commit, changes), (packages, gpus)) = rayon::join(
        || (provenance::commit(), provenance::changes()),
        || (provenance::packages(program), crate::gpu::Settings::from_environment().inventory()),
    );

    let signals = Signals::catch().at("signals")?;
    let mut writer = ledger.open_stream(Purpose::Wrap(purpose))?;
    let mut journal = Journal::new(&mut writer, &secrets);
    let platform = format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS);
    journal.stage(RunnerBuild { version: env!("CARGO_PKG_VERSION").into(), binary, platform })?;
    let words = Vec::from_iter(command.iter().map(|word| impersonal(&without_token(word), "\0".as_ref())));
    let packages = packages.map(|lines| journal.writer.blobs().put(lines.as_bytes())).transpose()?;
    journal.stage(WrapStarted { command: journal.fit("command", &words), commit, changes, packages })?;
    journal.stage(gpus)?;
    journal.commit()?;

    let started = Instant::now();
    let mut child = match Command::new(program)
        .args(&routed[1..])
        .envs(variables)
        .envs(bypass_proxies())
        .stdout(stdout)
        .spawn()
    {
        Ok(child) => child,
        Err(error) => return Err(ledger.seal(writer).map_or_else(Error::from, |_| cannot_start(error))),
    };
    let mut ended = None;
    let recorded = gateway.record_while(&mut journal, || {
        signals.pass_on(&child);
        ended = child.try_wait().transpose().map(|status| (status, started.elapsed()));
        ended.is_none()
    });
    // Without the gateway its calls fail, but it still gets to save its work.
    let (status, took) = ended.unwrap_or_else(|| (child.wait(), started.elapsed()));
    let status = recorded.and(status.at(program))?;
    journal.stage(AgentExited {
        code: status.code(),
        signal: status.signal(),
        wall_milliseconds: took.as_millis() as u64,
        cpu_milliseconds: None,
        peak_memory_kib: None,
    })?;
    journal.commit()?;
    Ok(writer)
}

/// A proxy of the user's could not reach the gateway.
fn bypass_proxies() -> Vec<(&'static str, String)> {
    let set = |name: &str| std::env::var(name).or(std::env::var(name.to_lowercase())).ok();
    let others = set("NO_PROXY").map(|hosts| hosts + ",").unwrap_or_default();
    let has_proxy = others != "*," && ["HTTP_PROXY", "ALL_PROXY"].into_iter().any(|name| set(name).is_some());
    Vec::from_iter(
        ["NO_PROXY", "no_proxy"]
            .into_iter()
            .filter(|_| has_proxy)
            .map(|name| (name, format!("{others}127.0.0.1"))),
    )
}
