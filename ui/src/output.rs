//! Standard output that outlives its reader.
//!
//! A command whose reader has gone, as after `| head`, must still end with its own exit code.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Discards what is written once the pipe has closed.
struct Stdout(anstream::Stdout);

pub fn stdout() -> impl Write {
    io::BufWriter::new(Stdout(anstream::stdout()))
}

/// Whether nobody reads the results any more, so that only the exit code is left to work out.
pub fn is_closed() -> bool {
    IS_CLOSED.load(Relaxed)
}

/// Writes to standard output, and takes a closed pipe as success.
pub fn unless_closed(operation: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    if is_closed() {
        return Ok(());
    }
    match operation() {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            IS_CLOSED.store(true, Relaxed);
            Ok(())
        }
        result => result,
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(|| self.0.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(|| self.0.flush())
    }
}
