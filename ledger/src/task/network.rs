//! What a task lets an agent reach over the network.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    /// The agent reaches nothing but the gateway, and through it `hosts`.
    pub confine: bool,
    pub hosts: Vec<Host>,
    /// The only models that a system may call. Empty where each system brings its own.
    pub models: Vec<String>,
}

impl Network {
    pub fn is_open(&self) -> bool {
        *self == Self::default()
    }
}

/// `example.org` or `*.example.org`, on ports 80 and 443, or either with one `:PORT`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Host {
    name: String,
    port: Option<u16>,
}

impl Host {
    pub fn admits(&self, host: &str, port: u16) -> bool {
        let host = host.to_ascii_lowercase();
        let named = self.name.strip_prefix('*').map_or(host == self.name, |domain| host.ends_with(domain));
        named && self.port.map_or(matches!(port, 80 | 443), |own| own == port)
    }
}

impl std::str::FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid =
            || format!("`{text}` is not a host: write it like pypi.org, *.hf.co or data.example.org:8443");
        let lower = text.trim().to_ascii_lowercase();
        let bare = lower.trim_start_matches("https://").trim_start_matches("http://").trim_end_matches('/');
        let (name, port) = match bare.split_once(':') {
            Some((name, port)) => (name, Some(port.parse().map_err(|_| invalid())?)),
            None => (bare, None),
        };
        let is_label = |label: &str| {
            !label.is_empty()
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let valid = name.len() <= 253 && name.strip_prefix("*.").unwrap_or(name).split('.').all(is_label);
        valid.then(|| Self { name: name.into(), port }).ok_or_else(invalid)
    }
}

impl std::fmt::Display for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

crate::json::serde_as_text!(Host);
