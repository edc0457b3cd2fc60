//! A tiny shader cannot make a pass exhaust time or memory.
//!
//! Each file in `passes/growth/` starts with a `// run: PIPELINE` line. The last pass has to refuse
//! something as too large, unless a `// fails: TEXT` line says that the pipeline fails.

mod common;

use nirscope_core::ir::Shader;
use nirscope_core::passes::{Outcome, Pipeline};

/// The limit for a shader of some dozen instructions, with slack for one last small rewrite.
const MAX_INSTRS: usize = 40_500;

fn instr_count(shader: &Shader) -> usize {
    shader.bodies().map(|(_, function)| function.instrs().count()).sum()
}

#[test]
fn passes_stop_at_the_growth_limit() {
    insta::glob!("passes/growth/*.nir", |path| {
        let file = std::fs::read_to_string(path).unwrap();
        let (header, nir) = file.split_at(file.find("shader:").unwrap());
        let directive = |prefix| header.lines().find_map(|line| line.strip_prefix(prefix));
        let pipeline: Pipeline = directive("// run: ").unwrap().parse().unwrap();
        let name = path.display();

        let mut last_run = None;
        let result = pipeline.run_each(&common::shader(nir), &mut |run| {
            assert!(instr_count(&run.after) <= MAX_INSTRS, "{name}: {}", run.invocation);
            last_run = Some(run);
        });
        if let Some(expected) = directive("// fails: ") {
            let message = result.err().map(|failure| failure.message).unwrap_or_default();
            assert!(message.contains(expected), "{name}: {message}");
            return;
        }
        assert_eq!(result.err(), None, "{name}");
        let run = last_run.unwrap();
        let refusal = run.decisions.iter().find(|decision| decision.code == "too-large");
        let refusal = refusal.unwrap_or_else(|| panic!("{name}: nothing is too large"));
        assert_eq!(refusal.outcome, Outcome::Refused, "{name}");
        assert!(run.explain(refusal).text.contains("40000 instructions"), "{name}");
    });
}

#[test]
fn a_large_shader_is_lowered_in_full() {
    const COPIES: usize = 25_000;
    let nir = format!(
        "shader: MESA_SHADER_FRAGMENT\ndecl_var shader_in float x\ndecl_var shader_out float y\n\
         impl main {{\nblock b0:\n%x = deref_var &x\n%y = deref_var &y\n{}}}\n",
        "@copy_deref (%y, %x)\n".repeat(COPIES)
    );
    let pipeline: Pipeline = "lower_var_copies".parse().unwrap();
    let lowered = pipeline.run_each(&common::shader(&nir), &mut drop).unwrap();
    assert_eq!(instr_count(&lowered), 2 + 2 * COPIES);
}
