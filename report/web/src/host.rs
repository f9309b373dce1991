//! The calls between this module and `page/worker.js`, which runs it.
#![expect(unsafe_code, reason = "WebAssembly's imports and exports are foreign functions")]

use std::cell::RefCell;
use std::io;
use std::sync::Arc;

use scoreproof_audit::GivenFile;
use scoreproof_ledger::bundle::ReaderAt;
use scoreproof_report::Chunk;

use crate::{Given, Result, Session};

#[link(wasm_import_module = "worker")]
unsafe extern "C" {
    /// Writes the waiting message, whose length the worker has given.
    fn receive(into: *mut u8);
    /// Writes at most `length` bytes of a file, and returns how many. It throws where it cannot.
    fn read_file(file: u32, offset: f64, into: *mut u8, length: usize) -> usize;
    fn send(name: *const u8, name_length: usize, bytes: *const u8, length: usize);
}

thread_local! {
    static SESSION: RefCell<Session> = RefCell::new(Session::new(Vec::new()));
}

/// Its place among the worker's files.
struct HostFile(u32);

impl ReaderAt for HostFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        // SAFETY: the worker writes only within `buffer`.
        Ok(unsafe { read_file(self.0, offset as f64, buffer.as_mut_ptr(), buffer.len()) })
    }
}

fn send_chunk(Chunk { name, bytes }: Chunk) {
    // SAFETY: the worker copies both before it returns.
    unsafe { send(name.as_ptr(), name.len(), bytes.as_ptr(), bytes.len()) }
}

fn send_error(error: impl ToString) {
    send_chunk(Chunk::of("error", &error.to_string()));
}

fn message<T: serde::de::DeserializeOwned>(length: usize) -> Result<T> {
    let mut bytes = vec![0; length];
    // SAFETY: the worker writes exactly `length` bytes.
    unsafe { receive(bytes.as_mut_ptr()) };
    Ok(serde_json::from_slice(&bytes)?)
}

/// The message lists each file's path, batch and size.
#[unsafe(no_mangle)]
extern "C" fn begin(length: usize) {
    std::panic::set_hook(Box::new(|panic| send_error(panic)));
    let given = |((path, batch, size), place)| Given {
        path,
        batch,
        file: GivenFile { content: Arc::new(HostFile(place)), size },
    };
    match message::<Vec<(String, u32, u64)>>(length) {
        Ok(files) => SESSION.set(Session::new(files.into_iter().zip(0..).map(given).collect())),
        Err(error) => send_error(error),
    }
}

/// The message is a [`crate::Request`].
#[unsafe(no_mangle)]
extern "C" fn answer(length: usize) {
    let answer = |request| SESSION.with_borrow_mut(|session| session.answer(request, &mut send_chunk));
    message(length).and_then(answer).unwrap_or_else(send_error);
}
