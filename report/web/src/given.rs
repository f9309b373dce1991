//! The files that a reader has given, sorted by what they are for.

use std::path::Path;

use scoreproof_audit::GivenFile;
use scoreproof_ledger::bundle::Source;
use scoreproof_ledger::tlog::{KeyKind, MAX_POLICY_BYTES, Policy, PolicyKey};
use scoreproof_verify::{Open, Options};
use serde::Serialize;

use crate::Result;

#[derive(Clone)]
pub struct Given {
    /// Its name, after those of the folders that were given with it.
    pub path: String,
    /// The files of one drop share it, and later drops have higher ones.
    pub batch: u32,
    pub file: GivenFile,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Role {
    Bundle,
    Audited,
    Policy,
    /// A time-stamping authority's certificate.
    Authority,
}

/// Each file with its role, or with none where a later drop has taken its place.
pub(crate) struct Sorted<'a>(Vec<(&'a Given, Option<Role>)>);

impl Open for Given {
    fn open(&self) -> scoreproof_ledger::Result<Source> {
        Source::from_bytes(&self.path, self.file.content.clone(), self.file.size)
    }
}

impl Given {
    fn start(&self, bytes: usize) -> std::io::Result<Vec<u8>> {
        let mut start = vec![0; self.file.size.min(bytes as u64) as usize];
        self.file.content.read_exact_at(&mut start, 0).map(|()| start)
    }

    fn role(&self) -> Role {
        // What comes in somebody's folder is never trust.
        if self.path.contains('/') {
            return Role::Audited;
        }
        let ending = Path::new(&self.path).extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let start = self.start(64 << 10).unwrap_or_default();
        let has_line = |word: &str| {
            String::from_utf8_lossy(&start).lines().any(|line| line.trim_start().starts_with(word))
        };
        match &*ending {
            "zip" => Role::Bundle,
            "policy" => Role::Policy,
            "pem" | "der" | "crt" | "cer" => Role::Authority,
            _ if start.starts_with(b"PK") && self.open().is_ok() => Role::Bundle,
            _ if has_line("log ") && has_line("quorum ") => Role::Policy,
            _ => Role::Audited,
        }
    }
}

impl<'a> Sorted<'a> {
    /// New evidence takes the place of the earlier evidence, and a new policy that of the earlier policy.
    pub fn new(files: &'a [Given]) -> Self {
        let roles = Vec::from_iter(files.iter().map(Given::role));
        let group = |role| if role == Role::Audited { Role::Bundle } else { role } as usize;
        let mut latest = [0; 4];
        files
            .iter()
            .zip(&roles)
            .for_each(|(file, role)| latest[group(*role)] = file.batch.max(latest[group(*role)]));
        let current =
            |(file, role): (&'a Given, Role)| (file, (file.batch == latest[group(role)]).then_some(role));
        Self(files.iter().zip(roles).map(current).collect())
    }

    pub fn roles(&self) -> Vec<Option<Role>> {
        self.0.iter().map(|(_, role)| *role).collect()
    }

    pub fn with(&self, role: Role) -> Vec<Given> {
        self.0.iter().filter(|(_, own)| *own == Some(role)).map(|(file, _)| (*file).clone()).collect()
    }

    /// `key` is trusted beside the policy's, and the policy's witnesses are still required.
    pub fn trust(&self, key: &str) -> Result<Options> {
        let (mut options, policies) = (Options::default(), self.with(Role::Policy));
        let key = key.strip_prefix("log ").unwrap_or(key).trim_end_matches("quorum none").trim();
        let pinned = match key {
            "" => String::new(),
            key => format!(
                "\nlog {}\n",
                PolicyKey::parse(key, KeyKind::Log).map_err(|why| format!("the key: {why}"))?
            ),
        };
        options.policy = match &policies[..] {
            [] if key.is_empty() => None,
            [] => Some(Policy::parse(format!("{pinned}quorum none\n").as_bytes())?),
            [policy] => {
                let mut text = policy.start(MAX_POLICY_BYTES + 1)?;
                // A policy may not name a key twice.
                if !String::from_utf8_lossy(&text).contains(key) {
                    text.extend(pinned.bytes());
                }
                Some(Policy::parse(&text).map_err(|error| format!("{}: {error}", policy.path))?)
            }
            _ => return Err("give one trust policy, not several".into()),
        };
        for authority in self.with(Role::Authority) {
            let added = options.authorities.add(&authority.start(MAX_POLICY_BYTES)?);
            added.map_err(|error| format!("{}: {error}", authority.path))?;
        }
        Ok(options)
    }
}
