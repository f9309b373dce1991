//! A loopback proxy between a program and its model APIs and literature search.
//!
//! It holds the keys, lets only pinned models and permitted sources through, and records each
//! exchange. It serves on threads of its own, and hands its records to whoever writes the stream:
//! a request is durable before it is sent, and a reply before its caller sees the end of it.

mod certificates;
#[cfg_attr(not(target_os = "linux"), path = "unconfined.rs")]
mod confine;
mod exchange;
mod models;
mod proxy;
mod records;
mod search;
mod server;
mod settings;

use std::io::{self, Read as _};
use std::net::TcpListener;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

pub(crate) use certificates::ROOTS_VARIABLES;
pub use confine::Confinement;
pub use reqwest::Url;
use scoreproof_ledger::StreamWriter;
use scoreproof_ledger::event::Service;
use scoreproof_rules::gateway::Traffic;
pub use settings::{KEY_VARIABLES, Key, Settings, Token, Upstream, default_url, parse_url};
pub(crate) use settings::{base_variable, without_token};

use self::records::Record;
use self::server::Server;
use crate::run::Journal;
use crate::sandbox;

/// How long exchanges get to leave their last record.
const PATIENCE: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(20);

pub struct Gateway {
    /// `None` only while it is dropped.
    runtime: Option<tokio::runtime::Runtime>,
    server: Arc<Server>,
    records: mpsc::Receiver<Record>,
    /// Readable while records wait.
    bell: UnixStream,
    address: std::net::SocketAddr,
    confinement: Option<Confinement>,
    traffic: Traffic,
}

impl Gateway {
    /// Where the settings confine, it does not serve on `listener`, but on the same port inside
    /// each process that enters [`Self::confinement`].
    pub fn start(settings: Arc<Settings>, listener: TcpListener) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let ((bell, ringer), (sender, records)) = (UnixStream::pair()?, mpsc::channel());
        bell.set_nonblocking(true)?;
        ringer.set_nonblocking(true)?;
        let (address, _within) = (listener.local_addr()?, runtime.enter());
        let server = Arc::new(Server::new(settings, sender, ringer).map_err(io::Error::other)?);
        server.note(server.settings.rules());
        if let Some(folder) = server.settings.kept_searches.clone() {
            runtime.spawn_blocking(move || search::remove_expired(&folder));
        }
        let confinement = match server.settings.confined {
            true => Some(Confinement::open(server.clone(), address.port())?),
            false => server.clone().serve(listener).map(|()| None)?,
        };
        drop(_within);
        Ok(Self {
            runtime: Some(runtime),
            server,
            records,
            bell,
            address,
            confinement,
            traffic: Traffic::default(),
        })
    }

    /// What a client takes as the service's base address. It holds the token.
    pub fn url(&self, service: Service) -> String {
        self.url_of(service, "")
    }

    /// As [`Self::url`], for one of the settings' `others`.
    pub(crate) fn other_url(&self, place: usize) -> String {
        self.url_of(self.server.settings.others[place].0, &format!("-{place}"))
    }

    fn url_of(&self, service: Service, suffix: &str) -> String {
        let version = if service == Service::Openai { "/v1" } else { "" };
        format!("http://{}/{}/{service}{suffix}{version}", self.address, self.server.settings.token.text())
    }

    /// The variables that point common clients at this gateway.
    pub fn environment(&self) -> Vec<(String, String)> {
        let settings = &self.server.settings;
        let services = settings.upstreams.keys().map(|&service| (base_variable(service), self.url(service)));
        let mut variables: Vec<_> = services.map(|(name, url)| (name.to_owned(), url)).collect();
        if settings.confined {
            let proxy = format!("http://{}:{}@{}", proxy::USER, settings.token.text(), self.address);
            for (name, value) in
                [("HTTP_PROXY", &*proxy), ("HTTPS_PROXY", &proxy), ("NO_PROXY", "localhost,127.0.0.1,::1")]
            {
                variables.extend([(name.into(), value.into()), (name.to_lowercase(), value.into())]);
            }
            // Its libraries take a proxy's refusal for an error, and would not turn to a prepared home's cache.
            if !settings.hosts.iter().any(|named| named.admits("huggingface.co", 443)) {
                variables.push(("HF_HUB_OFFLINE".into(), "1".into()));
            }
        }
        variables
    }

    /// In PEM, the roots that a confined agent must trust.
    pub(crate) fn roots(&self) -> Option<String> {
        Some(self.server.certificates.as_ref()?.roots(!self.server.settings.hosts.is_empty()))
    }

    pub fn confinement(&self) -> Option<Confinement> {
        self.confinement.clone()
    }

    /// Makes the waiting records durable, and lets their exchanges go on.
    pub(crate) fn record(&mut self, journal: &mut Journal) -> scoreproof_ledger::Result<()> {
        while self.bell.read(&mut [0; 256]).is_ok_and(|read| read > 0) {}
        let mut waiting = Vec::new();
        for record in self.records.try_iter().take(server::MAX_EXCHANGES * 4) {
            let (event, durable) = record.store(journal, self.server.settings.token.text())?;
            self.traffic.add(&event);
            journal.stage(scoreproof_ledger::Event::Gateway(event))?;
            waiting.push(durable);
        }
        if !waiting.is_empty() {
            journal.writer.blobs().commit_burst()?;
            journal.commit()?;
        }
        waiting.into_iter().flatten().for_each(|durable| _ = durable.send(()));
        Ok(())
    }

    /// Ends the exchanges that are under way, and records how far they got.
    pub(crate) fn finish(mut self, journal: &mut Journal) -> scoreproof_ledger::Result<Traffic> {
        self.server.stop();
        let deadline = Instant::now() + PATIENCE;
        loop {
            let idle = self.server.is_idle() || Instant::now() > deadline;
            self.record(journal)?;
            if idle && !self.wait(Duration::ZERO) {
                return Ok(std::mem::take(&mut self.traffic));
            }
            self.wait(TICK / 10);
        }
    }

    /// Records into a stream of its own until `stop` is set.
    pub fn record_until(
        self,
        writer: &mut StreamWriter,
        stop: &AtomicBool,
    ) -> scoreproof_ledger::Result<Traffic> {
        let secrets = crate::secrets::Secrets::new(self.server.settings.secrets());
        self.record_while(&mut Journal::new(writer, &secrets), || !stop.load(Ordering::Relaxed))
    }

    pub(crate) fn record_while(
        mut self,
        journal: &mut Journal,
        mut goes_on: impl FnMut() -> bool,
    ) -> scoreproof_ledger::Result<Traffic> {
        while goes_on() {
            self.record(journal)?;
            self.wait(TICK);
        }
        self.finish(journal)
    }

    fn wait(&self, timeout: Duration) -> bool {
        sandbox::readable(&[self.as_fd()], timeout).is_ok_and(|ready| ready[0])
    }
}

/// Readable when [`Gateway::record`] has something to do.
impl AsFd for Gateway {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}

/// A name look-up that hangs must not hold up the run's end.
impl Drop for Gateway {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}
