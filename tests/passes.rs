//! Each file in `passes/` starts with `// run: PIPELINE` lines. Its snapshot holds their reasons
//! and results.

mod common;

use nirscope_core::ir::{Function, InstrId, Role, Target, validate};
use nirscope_core::passes::{Decision, Invocation, PASSES, Pass, Pipeline};
use nirscope_core::print::text;
use std::fmt::Write;
use std::sync::Arc;

#[test]
fn cases() {
    insta::glob!("passes/*.nir", |path| {
        let file = std::fs::read_to_string(path).unwrap();
        let start = file.find("shader:").unwrap();
        let shader = common::shader(&file[start..]);
        let mut report = String::new();
        for pipeline in file[..start].lines().map(|line| line.trim_start_matches("// run: ")) {
            writeln!(report, "== {pipeline}").unwrap();
            let (runs, failure) = pipeline.parse::<Pipeline>().unwrap().run(&shader);
            if let Some(failure) = failure {
                writeln!(report, "failure: {failure}").unwrap();
            }
            let Some(run) = runs.last() else { continue };
            for decision in &run.decisions {
                let Decision { outcome, code, .. } = decision;
                if !matches!(*code, "out-of-scope" | "limit") {
                    writeln!(report, "{outcome:?} {code}: {}", run.explain(decision)).unwrap();
                }
            }
            if run.made_progress() {
                writeln!(report, "\n{}", text(&run.after).trim_end()).unwrap();
            }
            report.push('\n');
        }
        insta::assert_snapshot!(report);
    });
}

fn case(text: &str) -> Arc<nirscope_core::ir::Shader> {
    common::shader(&text[text.find("shader:").unwrap()..])
}

#[test]
fn moving_a_bindless_handle_breaks_only_the_agx_rule() {
    let shader = case(include_str!("passes/preamble_bindless.nir"));
    for (pipeline, faults) in [("preamble", 0), ("preamble(avoid_bindless_handles=false)", 1)] {
        let after = pipeline.parse::<Pipeline>().unwrap().run_each(&shader, &mut drop).unwrap();
        assert_eq!(validate(&after, Target::Agx).len(), faults, "{pipeline}");
    }
}

#[test]
fn the_offset_filter_can_be_any_predicate() {
    let shader = case(include_str!("passes/lower_tex.nir"));
    let is_unit_2 =
        |function: &Function, id: InstrId| function[id].tex().unwrap().texture == Some(2);
    let invocation =
        Invocation::new(Pass::named("lower_tex").unwrap()).with_offset_filter(Arc::new(is_unit_2));
    let after = invocation.run(&shader).unwrap().after;
    let (_, main) = after.bodies().next().unwrap();
    let offsets =
        main.instrs().filter_map(|id| Some(main[id].tex()?.roles.contains(&Role::Offset)));
    assert_eq!(offsets.collect::<Vec<_>>(), [true, false, true, true]);
}

#[test]
fn a_pipeline_prints_as_it_reads() {
    let pipeline: Pipeline =
        " nir_opt_cse , lower_tex(filter = tg4+txf, txf_offset), repeat(dce(),cse(limit=2))"
            .parse()
            .unwrap();
    let printed = "cse,lower_tex(txf_offset=true,filter=tg4+txf),repeat(dce,cse(limit=2))";
    assert_eq!(pipeline.to_string(), printed);
    assert_eq!(printed.parse(), Ok(pipeline));
}

#[test]
fn a_bad_pipeline_says_what_is_wrong() {
    for (text, message) in [
        ("", "expected the name of a pass at the end"),
        ("gvn", "there is no pass `gvn`; the passes are cse, "),
        ("cse dce", "expected `,` before `dce`"),
        ("dce(fast)", "dce has no option `fast`; it has limit"),
        ("cse(limit=-1)", "limit of cse takes a number or none, not `-1`"),
        ("preamble(model=radv)", "takes one of agx, ir3, none"),
        ("repeat(cse", "expected `,` or `)` at the end"),
        (&"repeat(".repeat(100_000), "repeat nests at most 3 deep"),
        ("cse,\u{1b}[2J", "before `\\u{1b}[2J`"),
    ] {
        let error = text.parse::<Pipeline>().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_repeat_that_never_settles_fails() {
    let shader = case(include_str!("passes/lower_drawpixels.nir"));
    let (runs, failure) = "repeat(lower_drawpixels)".parse::<Pipeline>().unwrap().run(&shader);
    assert_eq!(runs.len(), nirscope_core::passes::MAX_ROUNDS);
    assert!(failure.unwrap().message.contains("still changes the shader"));
}

#[test]
fn deep_nesting_needs_no_deep_stack() {
    const DEPTH: usize = 5000;
    let mut nir = String::from(
        "shader: MESA_SHADER_COMPUTE\ndecl_function main (0 params)\nimpl main {\nblock b0:\n",
    );
    nir += "32 %0 = @load_work_dim\n1 %1 = ieq %0, %0\n";
    for block in 1..=DEPTH {
        writeln!(nir, "if %1 {{\nblock b{block}:").unwrap();
    }
    nir += "32 %2 = @load_ubo (%0, %0) (access=none)\n@store_shared (%2, %0) (base=0)\n";
    for block in (DEPTH + 1..3 * DEPTH).step_by(2) {
        writeln!(nir, "}} else {{\nblock b{block}:\n}}\nblock b{}:", block + 1).unwrap();
    }
    let shader = common::shader(&format!("{nir}block b{}:\n}}\n", 3 * DEPTH + 1));
    let runs: Vec<_> =
        PASSES.iter().map(|pass| Invocation::new(pass).run(&shader).unwrap()).collect();
    assert!(runs.iter().all(|run| run.invalid.is_empty()));
    let moved = runs.iter().find(|run| run.invocation.pass().name == "preamble").unwrap();
    let layouts: Vec<_> = moved.after.bodies().map(|(_, function)| function.layout.len()).collect();
    assert_eq!(layouts, [6 * DEPTH + 1; 2], "the preamble rebuilds every if around the load");
}

#[test]
fn the_reference_names_every_pass_and_option() {
    let reference =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/passes.md")).unwrap();
    for pass in PASSES {
        assert!(reference.contains(&format!("## {}\n", pass.name)), "{}", pass.name);
        for spec in pass.all_options() {
            assert!(reference.contains(&format!("`{}", spec.key)), "{}", spec.key);
        }
    }
}
