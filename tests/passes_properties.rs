//! What holds for every pass on generated shaders.

mod common;

use common::{generate, shader};
use nirscope_core::diff::fingerprint;
use nirscope_core::ir::{Shader, Target, validate};
use nirscope_core::passes::{Invocation, Outcome, PASSES, Pipeline, Run, replay};
use nirscope_core::print::{Side, text};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Every pass, with options that make it act.
const INVOCATIONS: &str = "cse,copy_prop,dce,constant_folding,comparison_pre,lower_var_copies,\
    lower_indirect_derefs(modes=uniform+function_temp),lower_tex(filter=all),\
    lower_tex(saturate_s=1,texture_scaling),lower_drawpixels(scale_and_bias,pixel_maps),\
    preamble,preamble(storage_size=12),preamble(model=ir3),remove_phis,dead_cf,peephole_select,\
    loop_unroll,vars_to_ssa,licm,sink,move,load_store_vectorize,load_store_vectorize(model=amd),\
    identities,identities(inexact),from_ssa";

fn invocations() -> Vec<Invocation> {
    let mut pipeline: Pipeline = INVOCATIONS.parse().unwrap();
    pipeline.invocations_mut().into_iter().map(|invocation| invocation.clone()).collect()
}

fn valid_run(invocation: &Invocation, before: &Arc<Shader>) -> Run {
    let run = invocation.run(before).unwrap();
    assert_eq!(run.failure(), None, "{}", text(before));
    run
}

#[test]
fn every_limit_leaves_valid_ir() {
    let mut acted = BTreeSet::new();
    for seed in 0..40 {
        let before = shader(&generate(seed, 30));
        for invocation in invocations() {
            let full = valid_run(&invocation, &before);
            for limit in 0..=full.rewrites {
                let run = valid_run(&invocation.with_limit(limit), &before);
                assert_eq!(run.rewrites, limit, "{invocation}, seed {seed}");
                assert_eq!(
                    text(&run.after) == text(&full.after),
                    limit == full.rewrites,
                    "{invocation}, seed {seed}"
                );
            }
            if full.made_progress() {
                acted.insert(invocation.pass().name);
            }
        }
    }
    assert_eq!(acted.len(), PASSES.len(), "only {acted:?} found anything to do");
}

#[test]
fn passes_in_any_order_give_text_that_reads_back() {
    for seed in 0..100 {
        let mut current = shader(&generate(seed, 40));
        let mut order = invocations();
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        for invocation in order {
            current = valid_run(&invocation, &current).after;
            let reread = shader(&text(&current));
            assert_eq!(fingerprint(&reread), fingerprint(&current), "{invocation}, seed {seed}");
            assert_eq!(text(&shader(&text(&reread))), text(&reread), "{invocation}, seed {seed}");
        }
    }
}

#[test]
fn every_instruction_has_a_reason_that_fits_its_fate() {
    for seed in 0..40 {
        let before = shader(&generate(seed, 40));
        let (id, function) = before.bodies().next().unwrap();
        for invocation in invocations().iter().flat_map(|full| [full.clone(), full.with_limit(2)]) {
            let run = valid_run(&invocation, &before);
            for instr in function.instrs_and_heads() {
                let decision = run.decision(id, instr).unwrap();
                let sentence = run.explain(decision);
                assert!(sentence.text.ends_with('.'), "{sentence}");
                let is_gone = run.after.functions[id].block_of(instr).is_none();
                assert!(!is_gone || decision.outcome == Outcome::Acted, "{invocation}: {sentence}");
                for (side, line) in &sentence.mentions {
                    let shown = if *side == Side::Before { &run.before } else { &run.after };
                    let (function, instr) = line.instr().unwrap();
                    assert!(shown.functions[function].block_of(instr).is_some(), "{sentence}");
                }
            }
        }
    }
}

#[test]
fn cleanup_reaches_a_fixed_point() {
    let cleanup: Pipeline = "repeat(copy_prop,constant_folding,cse,dce)".parse().unwrap();
    for seed in 0..40 {
        let clean = cleanup.run_each(&shader(&generate(seed, 60)), &mut drop).unwrap();
        let (runs, failure) = cleanup.run(&clean);
        assert_eq!((runs.len(), failure), (4, None), "seed {seed}");
    }
}

#[test]
fn a_replay_infers_the_options_of_a_step() {
    let steps = [
        ("nir_opt_cse", "cse"),
        ("nir_opt_dce", "dce"),
        ("nir_lower_tex", "lower_tex(txf_offset)"),
        ("nir_lower_indirect_derefs", "lower_indirect_derefs(modes=uniform)"),
        ("nir_lower_drawpixels", "lower_drawpixels(pixel_maps,pixelmap_sampler=3)"),
        ("agx_nir_opt_preamble", "preamble(start_offset=6)"),
        ("ir3_nir_opt_preamble", "preamble(model=ir3)"),
        ("nir_opt_peephole_select", "peephole_select(max_cost=2)"),
        ("nir_opt_loop_unroll", "loop_unroll"),
        ("nir_opt_licm", "licm(speculate=false)"),
        ("nir_opt_sink", "sink(kinds=constants+copies)"),
        ("nir_opt_load_store_vectorize", "load_store_vectorize(modes=buffer)"),
    ];
    for seed in 0..20 {
        let before = shader(&generate(seed, 40));
        for (name, pipeline) in steps {
            let made = pipeline.parse::<Pipeline>().unwrap().run_each(&before, &mut drop).unwrap();
            let replay = replay(name, &before, Some(&shader(&text(&made)))).unwrap();
            assert!(replay.agrees, "{name}, seed {seed}");
        }
    }
}

/// Damages a shader line by line. Much of what results is still valid, in ways that Mesa never
/// prints.
#[test]
fn damaged_shaders_are_refused_or_handled() {
    let mut refused = 0;
    let mut handled = 0;
    for seed in 0..600 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut lines: Vec<_> = generate(seed, 12).lines().map(String::from).collect();
        let index = rng.usize(..lines.len());
        let other = rng.usize(..lines.len());
        match seed % 5 {
            0 => lines.truncate(index),
            1 => drop(lines.remove(index)),
            2 => lines.swap(index, other),
            3 => lines[index] = lines[index].replace(" = ", " = odd_").replace('@', "@odd_"),
            _ => {
                if let Some(line) = lines[index..].iter_mut().find(|line| line.starts_with('}')) {
                    line.insert_str(0, "return\n");
                }
            }
        }
        let damaged = nirscope_parser::parse(&lines.join("\n")).shader;
        for invocation in invocations() {
            let outcome = invocation.run(&damaged);
            assert_eq!(outcome.is_ok(), validate(&damaged, Target::Any).is_empty(), "seed {seed}");
            match outcome {
                Ok(run) => {
                    assert!(run.decisions.iter().all(|d| run.explain(d).text.ends_with('.')));
                    handled += 1;
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 500 && handled > 500, "{refused} refused, {handled} handled");
}
