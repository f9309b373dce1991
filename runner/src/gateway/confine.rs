//! Leaves a process with no network but the gateway.
//!
//! The process enters a network namespace that has only a loopback device, listens there, and hands
//! that socket out. The gateway accepts on it from outside, so nothing has to relay in between.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::os::fd::{AsFd as _, AsRawFd as _, OwnedFd};
use std::os::linux::net::SocketAddrExt as _;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::Arc;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};
use rustix::process::geteuid;
use rustix::thread::UnshareFlags;
use serde::{Deserialize, Serialize};
use tokio::io::Interest;

use super::Token;
use super::server::Server;

/// The default one has no gateway behind it, and so no network at all.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Confinement {
    /// The abstract socket that takes the listener, and the port to listen on.
    door: Option<(String, u16)>,
}

impl Confinement {
    pub(super) fn open(server: Arc<Server>, port: u16) -> io::Result<Self> {
        let name = format!("scoreproof-{}", Token::generate().text());
        let door = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        door.set_nonblocking(true)?;
        let door = tokio::net::UnixListener::from_std(door)?;
        tokio::spawn(async move {
            while let Ok((caller, _)) = door.accept().await {
                if caller.peer_cred().is_ok_and(|caller| caller.uid() == geteuid().as_raw())
                    && let Ok(listener) = caller.async_io(Interest::READABLE, || receive(&caller)).await
                {
                    // If this fails, the agent's connections are refused, which it reports.
                    let _ = server.clone().serve(listener.into());
                }
            }
        });
        Ok(Self { door: Some((name, port)) })
    }

    /// Confines this process, which must have one thread, and all that it starts.
    pub fn enter(&self) -> io::Result<()> {
        let connect = |(name, port): &(String, u16)| {
            UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?).map(|door| (door, *port))
        };
        let door = self.door.as_ref().map(connect).transpose()?;
        let refused = |error: io::Error| {
            let remedy = crate::sandbox::apparmor::remedy().unwrap_or_default();
            io::Error::other(format!("no network namespace can be made: {error}{remedy}"))
        };
        crate::sandbox::mounts::unshare(UnshareFlags::NEWNET)
            .and_then(|()| raise_loopback())
            .map_err(refused)?;
        let Some((door, port)) = door else { return Ok(()) };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let (files, mut space) =
            ([listener.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&files));
        rustix::net::sendmsg(&door, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
        Ok(())
    }
}

fn receive(caller: &tokio::net::UnixStream) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(caller, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let file = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    file.ok_or(io::ErrorKind::InvalidData.into())
}

#[allow(unsafe_code, reason = "a device's flags are set only by an ioctl")]
fn raise_loopback() -> io::Result<()> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    let mut ifr_name = [0; libc::IFNAMSIZ];
    ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
    let ifr_ifru = libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as libc::c_short };
    let request = libc::ifreq { ifr_name, ifr_ifru };
    // SAFETY: the request is an `ifreq`, which is what this call reads, and it outlives the call.
    match unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
