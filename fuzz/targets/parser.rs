//! Whatever is read can be printed and compared, and valid code reads back as itself.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use nirscope_core::diff::Diff;
use nirscope_core::print;
use nirscope_parser::{parse, parse_at};

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    nirscope_fuzz::mutate(data, size, max_size, seed)
});

fuzz_target!(|bytes: &[u8]| {
    let first = parse_at(bytes, 1);
    let second = parse(&print::text(&first.shader));
    let counts = Diff::between(&first.shader, &second.shader).counts();
    if first.diagnostics.is_empty() && second.diagnostics.is_empty() {
        assert_eq!(counts.code(), 0, "printing changed the code: {counts}");
    }
});
