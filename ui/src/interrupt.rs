//! Lets a long job end in good order at Ctrl-C.

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

/// While this lives, the first Ctrl-C is only noted. A second one ends the process as usual.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn catch() -> io::Result<Self> {
        Self::catch_signals(&[SIGINT])
    }

    /// Takes `kill` and a closed terminal as Ctrl-C too.
    pub fn catch_with_termination() -> io::Result<Self> {
        Self::catch_signals(&[SIGINT, SIGTERM, SIGHUP])
    }

    fn catch_signals(signals: &[i32]) -> io::Result<Self> {
        // Handlers stay for good, so every job has to share the first one's flag.
        static FLAG: OnceLock<Arc<AtomicBool>> = OnceLock::new();
        let is_first = FLAG.get().is_none();
        let is_raised = FLAG.get_or_init(Arc::default).clone();
        is_raised.store(false, SeqCst);
        if is_first {
            // `timeout` sends its signal twice, so only a second Ctrl-C ends the process at once.
            flag::register_conditional_default(SIGINT, is_raised.clone())?;
        }
        for &signal in signals {
            flag::register(signal, is_raised.clone())?;
        }
        Ok(Self(is_raised))
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(SeqCst)
    }
}

impl Drop for Interrupt {
    /// Removing a handler would not bring the default back, so the next Ctrl-C counts as a second.
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}
