//! A pipeline reads back as itself, and runs on any valid shader and explains each decision.
//! The input is a case as in `tests/passes/`: `// run: PIPELINE`, then the shader.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use nirscope_core::diff::Diff;
use nirscope_core::passes::Pipeline;
use nirscope_core::print;

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    nirscope_fuzz::mutate(data, size, max_size, seed)
});

fuzz_target!(|text: &str| {
    let (first, code) = text.split_once('\n').unwrap_or((text, ""));
    let Ok(pipeline) = first.trim_start_matches("// run:").parse::<Pipeline>() else { return };
    let again = pipeline.to_string().parse::<Pipeline>().expect("a printed pipeline reads");
    assert_eq!(again.to_string(), pipeline.to_string());
    let Some(shader) = nirscope_fuzz::valid(code) else { return };
    for run in pipeline.run(&shader).0 {
        for decision in &run.decisions {
            run.explain(decision);
        }
        Diff::of_run(&run.before, &run.after).counts();
        print::text(&run.after);
    }
});
