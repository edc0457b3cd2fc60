//! Two snapshots in, a verdict out.

mod common;

use common::{cases, check_all, generate, mutate, recordings, shader};
use nirscope_core::bisect::{
    Judgement, Settings, Symptom, Verdict, judge_pair, judge_run, judge_step, reduce,
};
use nirscope_core::interp::{Component, evaluate};
use nirscope_core::passes::{Pipeline, Run};
use nirscope_core::print::text;
use std::sync::Arc;

fn described(judgement: &Judgement) -> String {
    let mut text = match &judgement.verdict {
        Verdict::SameCode => "same code".into(),
        Verdict::Same(_) if judgement.is_proven => "same results, proven".into(),
        Verdict::Same(_) => "same results, tried".into(),
        Verdict::Unknown(cause) if judgement.suspect.is_some() => format!("suspect: {cause}"),
        Verdict::Unknown(cause) => format!("unknown: {cause}"),
        Verdict::Differs(finding) => {
            let cause = finding.culprit.as_ref().map(|culprit| culprit.sentence.text.as_str());
            format!("differs: {}. {}", finding.symptom, cause.unwrap_or_default())
        }
    };
    text.extend(judgement.assumed.iter().map(|assumption| format!("\nassumed: {assumption}")));
    text.extend(judgement.uncompared.iter().map(|output| format!("\nnot compared: {output}")));
    text
}

/// A title that starts with a pass's name is logged under it.
fn judgement_of(title: &str, [before, after]: &[String; 2]) -> Judgement {
    let pass = title.split(' ').next().filter(|word| word.contains('_')).unwrap_or("nir_opt_test");
    let recordings = recordings(format!("{before}{pass}\n{after}"));
    judge_step(&recordings[0], 1, &Settings::default()).unwrap()
}

#[test]
fn constants_that_became_floats_without_a_snapshot_are_no_finding() {
    let text = "\n== constants\n-32 %0 = load_const (0x00000001)\n+32 %0 = load_const (0x3f800000)\n\
        32 %1 = load_const (0x00000000)\n@store_output (%0, %1) (base=0, wrmask=x, component=0, \
        src_type=int32, io location=FRAG_RESULT_DATA0 slots=1)";
    let [before, after] = &cases(text)[0].sides;
    let log = format!("{before}nir_lower_int_to_float\nnir_opt_algebraic\n{after}");
    let judgement = judge_step(&recordings(log)[0], 2, &Settings::default()).unwrap();
    assert!(described(&judgement).starts_with("suspect: nir_lower_int_to_float changes meaning"));
}

#[test]
fn most_runs_end_a_loop_over_a_whole_buffer() {
    let cases = cases(include_str!("verdicts/legal.txt"));
    let case = cases.iter().find(|case| case.title.contains("size in a buffer's")).unwrap();
    let verdict = judgement_of(&case.title, &case.sides).verdict;
    assert!(matches!(verdict, Verdict::Same(evidence) if evidence.inputs > 150), "{verdict:?}");
}

#[test]
fn a_pair_with_an_invalid_shader_gets_a_verdict() {
    let case = cases(
        "\n== sum
        32 %0 = load_const (0x00000000)
        32 %1 = @load_ubo (%0, %0) (access=none)
        32 %2 = iadd %1, %1
        @store_ssbo (%2, %0, %0) (wrmask=x, access=none)",
    );
    let valid = shader(&case[0].sides[0]);
    let mut invalid = valid.clone();
    let main = &mut Arc::make_mut(&mut invalid).functions[valid.entry_point().unwrap()];
    let sum = main.instrs().find(|&id| main[id].opcode() == "iadd").unwrap();
    main[sum].srcs.pop();

    let judge = |before, after| judge_pair(before, after, &Settings::default());
    let verdict = judge(&valid, &invalid).verdict;
    let finding = verdict.finding().unwrap();
    assert!(matches!(&finding.symptom, Symptom::Invalid(message) if message.starts_with("%2 ")));
    assert!(reduce(finding).is_none());
    for after in [&valid, &invalid] {
        let text = described(&judge(&invalid, after));
        assert!(text.starts_with("unknown: the earlier snapshot has an error at line"), "{text}");
    }
}

#[test]
fn verdicts() {
    insta::glob!("verdicts/*.txt", |path| {
        let cases = cases(&std::fs::read_to_string(path).unwrap());
        check_all(&cases, |case| described(&judgement_of(&case.title, &case.sides)));
    });
}

/// The verdict on a vertex shader that starts to negate its varying, while the fragment shader
/// goes from one opcode on that varying to another.
fn judgement_when_linked(consumer: [&str; 2]) -> String {
    let snapshot = |stage: &str, opcode: &str| {
        let [input, output] = match stage {
            "VERTEX" => ["VERT_ATTRIB_GENERIC0", "VARYING_SLOT_VAR0"],
            _ => ["VARYING_SLOT_VAR0", "FRAG_RESULT_DATA0"],
        };
        format!(
            "nir_opt_cse\nshader: MESA_SHADER_{stage}\nname: GLSL1\n\
            decl_function main () (entrypoint)\nimpl main {{\nblock b0:\n\
            32 %0 = load_const (0x00000000)\n\
            32 %1 = @load_input (%0) (base=0, component=0, dest_type=float32, io location={input} slots=1)\n\
            32 %2 = {opcode} %1\n\
            @store_output (%2, %0) (base=0, wrmask=x, component=0, src_type=float32, io location={output} slots=1)\n\
            block b1:\n}}\n"
        )
    };
    let log = [
        snapshot("VERTEX", "mov"),
        snapshot("FRAGMENT", consumer[0]),
        snapshot("VERTEX", "fneg"),
        snapshot("FRAGMENT", consumer[1]),
    ];
    described(&judge_step(&recordings(log.concat())[0], 1, &Settings::default()).unwrap())
}

#[test]
fn work_may_move_between_linked_stages() {
    let moved = judgement_when_linked(["fneg", "mov"]);
    assert!(moved.starts_with("same") && moved.contains("linked stages"), "{moved}");
    for consumer in [["mov", "mov"], ["fabs", "fabs"], ["fneg", "fabs"]] {
        let fault = judgement_when_linked(consumer);
        assert!(fault.starts_with("differs: VARYING_SLOT_VAR0.x"), "{consumer:?}: {fault}");
    }
}

#[test]
fn every_finding_replays_and_reduces() {
    for case in cases(include_str!("verdicts/faults.txt")) {
        let verdict = judgement_of(&case.title, &case.sides).verdict;
        let finding = verdict.finding().unwrap();
        let Some(reduced) = reduce(finding) else {
            assert!(finding.symptom.to_string().contains("invalid"), "{}", case.title);
            continue;
        };
        let [before, after] = [&finding.before, &finding.after].map(|shader| {
            let run = evaluate(&[shader], &finding.inputs).unwrap().remove(0);
            (run.stopped, Vec::from_iter(run.outputs.iter().map(|o| Component::list(&o.lanes))))
        });
        // A run on its own takes one order of invocations, which need not show a race.
        assert!(before != after || case.title == "a barrier is lost", "{}", case.title);
        assert!(reduced.before.size() <= finding.before.size(), "{}", case.title);
        let products = |shader| text(shader).matches("fmul").count();
        if case.title.contains("merged") {
            assert_eq!([&reduced.before, &reduced.after].map(products), [2, 1]);
        }
        let again = judgement_of(&case.title, &[&reduced.before, &reduced.after].map(text));
        assert!(again.verdict.finding().is_some(), "{}: {}", case.title, described(&again));
    }
}

/// Fails if a run changed the results, and gives whether they could be compared.
fn keeps_results(run: &Run, seed: u64) -> bool {
    let judgement = judge_run(run, &Settings::default());
    assert!(
        judgement.verdict.finding().is_none(),
        "{}, seed {seed}: {}",
        run.invocation,
        described(&judgement)
    );
    matches!(judgement.verdict, Verdict::Same(_))
}

#[test]
fn our_passes_keep_results_in_any_order_and_at_any_stop() {
    let mut passes = "vars_to_ssa remove_phis dead_cf peephole_select loop_unroll licm sink move \
        load_store_vectorize load_store_vectorize(model=amd) copy_prop"
        .split(' ')
        .collect::<Vec<_>>();
    let mut compared = std::collections::BTreeSet::new();
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        rng.shuffle(&mut passes);
        let (runs, failure) =
            passes.join(",").parse::<Pipeline>().unwrap().run(&shader(&generate(seed, 30)));
        assert_eq!(failure, None, "seed {seed}");
        for whole in runs.into_iter().filter(|run| run.made_progress()) {
            let part = whole
                .invocation
                .with_limit(rng.usize(1..=whole.rewrites))
                .run(&whole.before)
                .unwrap();
            for run in [whole, part] {
                if keeps_results(&run, seed) {
                    compared.insert(run.invocation.pass().name);
                }
            }
        }
    }
    assert_eq!(compared.len(), passes.len() - 1, "only {compared:?} were compared");
}

#[test]
fn our_passes_keep_results() {
    let passes = "lower_var_copies,lower_indirect_derefs(modes=uniform+function_temp),copy_prop,\
        constant_folding,cse,comparison_pre,lower_tex(txf_offset),dce,preamble,identities,from_ssa";
    let (pipeline, mut compared): (Pipeline, _) = (passes.parse().unwrap(), 0);
    for seed in 0..25 {
        for run in pipeline.run(&shader(&generate(seed, 30))).0 {
            compared += usize::from(keeps_results(&run, seed));
        }
    }
    assert!(compared > 100, "only {compared} steps were compared");
}

#[test]
fn most_mutations_are_caught_and_reduce() {
    let cleanup: Pipeline = "repeat(copy_prop,cse,dce)".parse().unwrap();
    let samples = [
        include_str!("../samples/cse.nir"),
        include_str!("../samples/copy_prop.nir"),
        include_str!("../samples/dce.nir"),
        include_str!("../samples/preamble.nir"),
        include_str!("../samples/comparison_pre.nir"),
    ];
    let mut caught = 0;
    for (seed, sample) in (0..60).zip(samples.iter().cycle()) {
        let before = cleanup.run_each(&recordings(*sample)[0].load(0).shader, &mut drop).unwrap();
        let Some(after) = mutate(&before, &mut fastrand::Rng::with_seed(seed)) else { continue };
        if let Some(finding) = judge_pair(&before, &after, &Settings::default()).verdict.finding() {
            let reduced = reduce(finding).unwrap();
            let [before, after] = [&reduced.before, &reduced.after].map(|side| shader(&text(side)));
            let settings = Settings { pinned: vec![reduced.inputs], ..Settings::default() };
            assert!(
                judge_pair(&before, &after, &settings).verdict.finding().is_some(),
                "seed {seed}"
            );
            caught += 1;
        }
    }
    assert!(caught >= 48, "only {caught} were caught");
}

/// Mesa adds the offset before it divides by the projector, and so does our pass.
#[test]
fn a_quirk_that_changes_results_is_narrowed_to_its_rewrite() {
    let case = cases(
        "\n== offsets
        decl_var uniform INTERP_MODE_NONE none sampler2D image (0, 0, 0)
        32 %0 = load_const (0x00000000)
        32x2 %1 = load_const (0x00000001, 0x00000002)
        32x2 %2 = @load_ubo (%0, %0) (access=none)
        32 %3 = load_const (0x40000000)
        32x4 %4 = (float32)tex %2 (coord), %1 (offset), 0 (texture), 0 (sampler)
        32x4 %5 = (float32)tex %2 (coord), %3 (projector), %1 (offset), 0 (texture), 0 (sampler)
        32x4 %6 = fadd %4, %5
        @store_ssbo (%6, %0, %0) (wrmask=xyzw, access=none)",
    );
    let pipeline: Pipeline = "lower_tex(filter=all)".parse().unwrap();
    let judgement = judge_run(&pipeline.run(&shader(&case[0].sides[0])).0[0], &Settings::default());
    assert_eq!(judgement.verdict.finding().unwrap().rewrite, Some(2));
}
