//! The one place where HTTP clients are set up.
//!
//! They follow no redirects, since a request may carry a key that is meant for one host only.
//! They have no overall time limit: each caller sets its own on each request.

use std::error::Error;
use std::time::Duration;

use reqwest::redirect::Policy;

const USER_AGENT: &str = concat!("scoreproof/", env!("CARGO_PKG_VERSION"));
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without cmake")]
pub(crate) fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub(crate) fn async_builder() -> reqwest::ClientBuilder {
    // It fails only where a provider is already installed.
    let _ = cryptography().install_default();
    reqwest::Client::builder()
        .user_agent(USER_AGENT)
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
}

/// A blocking client must be built, used and dropped outside any async task.
pub fn builder() -> reqwest::blocking::ClientBuilder {
    reqwest::blocking::ClientBuilder::from(async_builder()).timeout(None)
}

/// The innermost cause, such as `Connection refused`. The outer ones say only that a request failed.
pub fn describe(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
