//! Open enumerations: Mesa adds names all the time, so each enum can also hold one it lacks.

use rustc_hash::FxHashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

/// A name that is in no table. It is interned, which keeps the enums `Copy` and small.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub struct Symbol(&'static String);

impl Symbol {
    pub(crate) fn new(name: &str) -> Self {
        static SYMBOLS: LazyLock<Mutex<FxHashMap<&str, Symbol>>> = LazyLock::new(Mutex::default);
        let mut symbols = SYMBOLS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&symbol) = symbols.get(name) {
            return symbol;
        }
        let symbol = Symbol(Box::leak(Box::new(name.to_owned())));
        symbols.insert(symbol.as_str(), symbol);
        symbol
    }

    pub(crate) fn as_str(self) -> &'static str {
        self.0
    }
}

macro_rules! names {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum $name {
            $($variant,)*
            Other($crate::ir::Symbol),
        }

        impl $name {
            #[doc(hidden)]
            pub const NAMES: &[&str] = &[$($text),*];

            /// The variant that Mesa prints as `name`, if there is one.
            pub fn known(name: &str) -> Option<Self> {
                // A `match` would try in turn all names of one length, of which opcodes have dozens.
                static VARIANTS: std::sync::LazyLock<rustc_hash::FxHashMap<&str, $name>> =
                    std::sync::LazyLock::new(|| {
                        $name::NAMES.iter().copied().zip([$($name::$variant),*]).collect()
                    });
                VARIANTS.get(name).copied()
            }

            /// The variant that Mesa prints as `name`, or else `Other`.
            pub fn named(name: &str) -> Self {
                Self::known(name).unwrap_or_else(|| Self::Other($crate::ir::Symbol::new(name)))
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Other(symbol) => symbol.as_str(),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use names;
