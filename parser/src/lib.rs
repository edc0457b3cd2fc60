//! Reads NIR's text: one dump into the IR, or a whole log into an index of its snapshots.

mod body;
mod builder;
mod by_hand;
mod call;
mod cleaning;
mod declaration;
mod dump;
mod instruction;
mod intrinsic;
mod mistakes;
mod omissions;
mod operand;
mod outdated;
mod prefix;
mod quote;
mod registers;
mod scan;
mod syntax;

pub use dump::{parse, parse_at, parse_edit};
pub use scan::Scanner;
#[doc(hidden)]
pub use scan::{SkimmedDump, Skimmer};

/// The longest line that is read, in bytes. Only a large array's initializer comes near it.
pub const MAX_LINE: usize = 4 << 20;

/// The largest snapshot that is read, in bytes.
pub const MAX_SNAPSHOT: usize = 64 << 20;

/// The deepest nesting of ifs and loops that is read.
pub const MAX_NESTING: usize = 20_000;
