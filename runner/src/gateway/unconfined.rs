//! Stands where a network namespace would, on a system that has none.

use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::server::Server;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Confinement {}

impl Confinement {
    pub(super) fn open(_: Arc<Server>, _port: u16) -> io::Result<Self> {
        Self {}.enter().map(|()| Self {})
    }

    pub fn enter(&self) -> io::Result<()> {
        Err(io::Error::other("confining the network needs Linux"))
    }
}
