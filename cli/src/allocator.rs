//! The allocator. The system's is slow with the many small values that parsing makes on several threads.

use libmimalloc_sys::mi_option_t;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `mi_option_purge_delay`, for which the bindings have no name. mimalloc keeps the number of an option for good.
const PURGE_DELAY: mi_option_t = 15;
/// The default of a second adds up to a third to a command's peak memory. No delay at all adds a tenth to its time.
const PURGE_DELAY_MILLISECONDS: std::ffi::c_long = 10;

/// Call it before any thread is started.
#[allow(unsafe_code, reason = "mimalloc has no safe way to set an option")]
pub fn release_freed_memory_soon() {
    // SAFETY: it only stores a number, and there is no other thread to read it meanwhile.
    unsafe { libmimalloc_sys::mi_option_set_default(PURGE_DELAY, PURGE_DELAY_MILLISECONDS) }
}
