//! Lets a long job end in good order at Ctrl-C.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// While this lives, the first Ctrl-C is only noted. A second one ends the process as usual.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn catch() -> io::Result<Self> {
        let is_raised = Arc::new(AtomicBool::new(false));
        #[cfg(unix)]
        {
            use signal_hook::{consts::SIGINT, flag};
            flag::register_conditional_default(SIGINT, is_raised.clone())?;
            flag::register(SIGINT, is_raised.clone())?;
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
