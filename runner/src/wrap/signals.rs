//! Lets a wrapped command have the signals that it would have had on its own.

use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Pid, Signal, getpgrp, kill_process};

const FROM_KEYS: [Signal; 2] = [Signal::INT, Signal::QUIT];
const OTHERS: [Signal; 4] = [Signal::TERM, Signal::HUP, Signal::USR1, Signal::USR2];

pub(super) struct Signals(Vec<(Signal, Arc<AtomicBool>)>);

impl Signals {
    /// One that is ignored, as under `nohup`, stays so for the command.
    pub fn catch() -> std::io::Result<Self> {
        let catch = |signal: Signal| {
            let came = Arc::<AtomicBool>::default();
            signal_hook::flag::register(signal.as_raw(), came.clone()).map(|_| (signal, came))
        };
        let heeded = FROM_KEYS.into_iter().chain(OTHERS).filter(|signal| !is_ignored(*signal));
        heeded.map(catch).collect::<Result<_, _>>().map(Self)
    }

    pub fn pass_on(&self, child: &Child) {
        for (signal, came) in &self.0 {
            // A terminal sends its keys' signals to the command itself.
            if came.swap(false, Ordering::Relaxed) && !(FROM_KEYS.contains(signal) && is_in_foreground()) {
                let _ = kill_process(Pid::from_child(child), *signal);
            }
        }
    }
}

fn is_in_foreground() -> bool {
    std::fs::File::open("/dev/tty")
        .is_ok_and(|terminal| rustix::termios::tcgetpgrp(terminal) == Ok(getpgrp()))
}

#[expect(unsafe_code)]
fn is_ignored(signal: Signal) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and without a new action the call only fills in the old.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal.as_raw(), std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
