//! Whether a run goes through the gateway, and with which keys and rules.
//!
//! The gateway takes over the keys and base addresses that the agent would have been given.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, OnceLock};

use reqwest::Url;
use scoreproof_ledger::event::Service;
use scoreproof_ledger::task::{Host, TaskPackage, Wording};
use scoreproof_ledger::{At as _, json};

use super::folder::RunFolder;
use super::{Agent, Isolation, Launch, Options, Result};
use crate::gateway::{self, Confinement, Gateway, KEY_VARIABLES, Key, Settings, Token, Upstream};
use crate::presets::Preset;
use crate::sandbox::Sandbox;

/// What stands in a key's variable, since clients refuse to start without one.
const STAND_IN: &str = "held-by-the-gateway";
/// Claude Code calls these for chores and subagents.
const MODEL_ALIASES: [&str; 3] =
    ["ANTHROPIC_DEFAULT_HAIKU_MODEL", "ANTHROPIC_DEFAULT_SONNET_MODEL", "ANTHROPIC_DEFAULT_OPUS_MODEL"];

/// The operator's selecting. Any of them, or a task's network rules, starts the gateway.
#[derive(Clone, Default, PartialEq)]
pub struct Network {
    pub gateway: bool,
    /// In place of the task's.
    pub confine: Option<bool>,
    /// Beside the preset's.
    pub models: Vec<String>,
    /// Beside the task's.
    pub hosts: Vec<Host>,
    pub upstreams: BTreeMap<Service, Url>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum NetworkError {
    #[error("the agent's network is to be confined, and {0}")]
    CannotConfine(String),
    #[error("this task pins the models to {pinned}, and `{model}` is not among them")]
    OtherModel { model: String, pinned: String },
    #[error("a confined agent may call only pinned models, and none is pinned")]
    NoModel,
    #[error("the gateway needs the address of the model API that `{0}` calls")]
    NoUpstream(String),
    #[error("{0}")]
    BadUpstream(String),
    #[error("the network is open, so there is no host to allow")]
    NothingToAllow,
    #[error("a gateway takes at most 100 hosts and 100 models, each model in 200 bytes")]
    TooMany,
}

fn preset(options: &Options) -> Option<&Preset> {
    if let Agent::Preset(preset) = &options.agent { Some(preset) } else { None }
}

/// The variables that may hold a key. A preset's unknown ones are for an OpenAI-style API.
fn key_variables(options: &Options) -> impl Iterator<Item = (&str, Service)> {
    let known =
        |name: &str| KEY_VARIABLES.iter().find(|(known, _)| *known == name).map(|(_, service)| *service);
    let own = preset(options).into_iter().flat_map(|preset| &preset.credentials);
    own.map(move |name| (name.as_str(), known(name).unwrap_or(Service::Openai))).chain(KEY_VARIABLES)
}

/// The API that a preset's `base_url` is of.
fn preset_service(options: &Options) -> Option<Service> {
    let preset = preset(options)?;
    let own = key_variables(options).take(preset.credentials.len()).map(|(_, service)| service);
    own.chain(preset.base_url.as_ref().map(|_| Service::Openai)).find(|service| service.is_model())
}

/// Puts a stand-in wherever `environment` holds a key that a gateway would keep.
pub(super) fn hide_keys(options: &Options, environment: &mut BTreeMap<String, String>) {
    let keys: Vec<_> =
        key_variables(options).filter_map(|(name, _)| environment.get(name).cloned()).collect();
    environment.values_mut().filter(|value| keys.contains(value)).for_each(|value| *value = STAND_IN.into());
}

/// `None` where the run has no gateway.
pub(super) fn settings(
    package: &TaskPackage,
    launch: &Launch,
) -> Result<Option<Arc<Settings>>, NetworkError> {
    let (task, selecting) = (&package.task, &launch.options.network);
    let rules = &task.resources.network;
    let aliases = preset(launch.options).into_iter().flat_map(|preset| {
        preset.model_aliases.iter().filter_map(|alias| Some((alias.clone(), preset.model.clone()?)))
    });
    let model_aliases = BTreeMap::from_iter(aliases);
    if rules.is_open()
        && model_aliases.is_empty()
        && (Network { confine: selecting.confine.filter(|confine| *confine), ..selecting.clone() })
            == Network::default()
    {
        return Ok(None);
    }
    let wanted = selecting.confine.unwrap_or(rules.confine);
    let confined = wanted
        && match (can_confine(launch), &launch.options.agent) {
            (Err(_), Agent::Command { scripted: true, .. }) => false,
            (able, _) => able.map(|()| true)?,
        };
    if !wanted && !selecting.hosts.is_empty() {
        return Err(NetworkError::NothingToAllow);
    }
    let upstreams = upstreams(launch)?;
    let own =
        preset(launch.options).and_then(|preset| preset.model.as_ref()).into_iter().chain(&selecting.models);
    let mut models = rules.models.clone();
    for model in own {
        match models.contains(model) {
            true => {}
            false if rules.models.is_empty() => models.push(model.clone()),
            false => {
                return Err(NetworkError::OtherModel { model: model.clone(), pinned: models.join(", ") });
            }
        }
    }
    // Some models search the web by themselves.
    if confined && models.is_empty() && upstreams.keys().any(|service| service.is_model()) {
        return Err(NetworkError::NoModel);
    } else if models.len().max(selecting.hosts.len()) > 100 || models.iter().any(|model| model.len() > 200) {
        return Err(NetworkError::TooMany);
    }
    let wording = package.blobs.get(task.wording).and_then(|bytes| json::parse::<Wording>(bytes).ok());
    let settings = Settings {
        upstreams,
        models,
        model_aliases,
        adapts: preset(launch.options).is_some(),
        cutoff: task.literature_cutoff,
        forbidden: wording.expect("a loaded task has its wording").forbidden,
        confined,
        hosts: rules.hosts.iter().chain(&selecting.hosts).filter(|_| confined).cloned().collect(),
        evaluator_only: !task.paper_derived.is_empty(),
        ..Settings::open([], Token::generate())
    };
    Ok(Some(Arc::new(settings.keeping_searches(&launch.home))))
}

/// A model's API is there only if the agent was given its key or its address.
fn upstreams(launch: &Launch) -> Result<BTreeMap<Service, Upstream>, NetworkError> {
    let (options, given, mut upstreams) = (launch.options, &launch.environment, BTreeMap::new());
    for service in Service::ALL {
        let key = key_variables(options)
            .filter(|(_, own)| *own == service)
            .find_map(|(name, _)| Some(Key { variable: name.into(), value: given.get(name)?.trim().into() }));
        let preset = preset(options).filter(|_| preset_service(options) == Some(service));
        let written =
            given.get(gateway::base_variable(service)).or(preset.and_then(|own| own.base_url.as_ref()));
        let url = match (options.network.upstreams.get(&service), written, preset) {
            (Some(url), ..) => url.clone(),
            (None, Some(url), _) => gateway::parse_url(url).map_err(NetworkError::BadUpstream)?,
            // Its key is for some provider that we do not know, and must not go to OpenAI.
            (None, None, Some(preset)) if service == Service::Openai => {
                return Err(NetworkError::NoUpstream(preset.name.clone()));
            }
            _ if key.as_ref().is_some_and(|key| key.variable == "KIMI_MODEL_API_KEY") => {
                return Err(NetworkError::NoUpstream("KIMI_MODEL_API_KEY".into()));
            }
            _ if service.is_model() && key.is_none() => continue,
            _ => gateway::default_url(service),
        };
        upstreams.insert(service, Upstream { url, key });
    }
    Ok(upstreams)
}

/// Without Landlock an agent could leave through a Unix socket, and a wrapper may start it anywhere.
fn can_confine(launch: &Launch) -> Result<(), NetworkError> {
    static TRIAL: OnceLock<Result<(), NetworkError>> = OnceLock::new();
    if launch.isolation != Isolation::Landlock {
        return Err(NetworkError::CannotConfine("that needs the default isolation".into()));
    }
    let trial = || {
        let sandbox = Sandbox {
            binary: launch.options.binary.clone(),
            confinement: Some(Confinement::default()),
            ..Sandbox::new(vec!["/bin/sh".into(), "-c".into(), ":".into()], "/")
        };
        sandbox.output().map(drop).map_err(|error| match error {
            crate::sandbox::Error::NotStarted { reason, .. } => NetworkError::CannotConfine(reason),
            error => NetworkError::CannotConfine(error.to_string()),
        })
    };
    TRIAL.get_or_init(trial).clone()
}

pub(super) fn start(settings: &Arc<Settings>) -> Result<Gateway> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    Ok(listener.and_then(|listener| Gateway::start(settings.clone(), listener)).at("the gateway")?)
}

/// The preset, with the gateway as its model's API.
pub(super) fn redirected(options: &Options, gateway: Option<&Gateway>) -> Option<Preset> {
    let preset = preset(options)?.clone();
    let url = gateway.zip(preset_service(options)).map(|(gateway, service)| gateway.url(service));
    Some(Preset { base_url: url.or(preset.base_url), ..preset })
}

/// Takes the keys out of `sandbox`, and points it at the gateway.
pub(super) fn route(
    options: &Options,
    gateway: &Gateway,
    folder: &RunFolder,
    sandbox: &mut Sandbox,
) -> Result<()> {
    hide_keys(options, &mut sandbox.environment);
    sandbox.environment.extend(gateway.environment());
    sandbox.confinement = gateway.confinement();
    let model = preset(options).and_then(|preset| preset.model.as_ref());
    if let Some(model) = model.filter(|_| preset_service(options) == Some(Service::Anthropic)) {
        MODEL_ALIASES
            .iter()
            .for_each(|name| _ = sandbox.environment.entry((*name).into()).or_insert(model.clone()));
    }
    let Some(roots) = gateway.roots() else { return Ok(()) };
    let file = folder.root.join("roots.pem");
    let replace = |name: &str| sandbox.environment.insert(name.into(), file.display().to_string());
    let operators = BTreeSet::from_iter(gateway::ROOTS_VARIABLES.into_iter().filter_map(replace));
    let operators = operators.iter().filter_map(|path| std::fs::read_to_string(path).ok());
    Ok(std::fs::write(&file, Vec::from_iter(operators.chain([roots])).join("\n")).at(&file)?)
}
