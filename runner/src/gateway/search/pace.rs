//! Keeps all the gateways of a machine, whoever runs them, within each search service's published limit.
//!
//! They share a file for each service, which holds the time from which the next request may go.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt as _;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use reqwest::Url;
use scoreproof_ledger::event::Service;

use crate::machine;

/// No wait is longer, whatever a service or the file says.
pub const MAX_PAUSE: Duration = Duration::from_secs(60);

fn interval(service: Service) -> Duration {
    Duration::from_millis(match service {
        Service::Arxiv => 3000,
        Service::SemanticScholar => 1000,
        Service::Openalex | Service::Anthropic | Service::Openai => 10,
    })
}

/// Nobody else asks the service while this is held. arXiv allows only one connection.
pub struct Turn {
    file: File,
    service: Service,
}

impl Turn {
    /// Waits for those who came earlier.
    pub async fn take(service: Service, upstream: &Url) -> io::Result<Self> {
        let (host, port) = (upstream.host_str().unwrap_or_default(), upstream.port_or_known_default());
        let path = machine::shared_folder()
            .join(format!("scoreproof-{service}-{host}-{}.pace", port.unwrap_or_default()));
        let named = |error: io::Error| io::Error::other(format!("{}: {error}", path.display()));
        let file = machine::shared_file(&path, true).map_err(named)?;
        let file = tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await?.map_err(named)?;
        Ok(Self { file, service })
    }

    /// Waits until a request may go.
    pub async fn wait(&self) {
        let mut next = [0; 8];
        if self.file.read_exact_at(&mut next, 0).is_ok() {
            let wait = Duration::from_micros(u64::from_le_bytes(next)).saturating_sub(now());
            tokio::time::sleep(wait.min(MAX_PAUSE)).await;
        }
        self.pause(Duration::ZERO);
    }

    /// Holds the next request back for this long, or for the service's interval if that is longer.
    pub fn pause(&self, pause: Duration) {
        let next = (now() + pause.max(interval(self.service))).as_micros() as u64;
        // On a full disk the requests still go one at a time.
        let _ = self.file.write_all_at(&next.to_le_bytes(), 0);
    }
}

fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}
