//! A few lines of NIR in; the shader that they stand for out. Any stretch of a shader is an excerpt.

mod common;

use common::{generate, recordings, shader};
use nirscope_core::bisect::{Settings, judge_pair, judge_run};
use nirscope_core::diff::Diff;
use nirscope_core::passes::{PASSES, Pipeline};
use nirscope_core::print::{squeezed, text};

/// The lines of code that a text is read as, without labels and comments on blocks.
fn code(pasted: &str) -> Vec<String> {
    let parsed = recordings(pasted)[0].load(0);
    assert_eq!(parsed.errors().next(), None, "{pasted}");
    let frame = ["decl_function", "impl", "block ", "// succs"];
    let mut lines = Vec::from_iter(text(&parsed.shader).lines().map(squeezed));
    lines.retain(|line| !line.is_empty() && !frame.iter().any(|start| line.starts_with(start)));
    lines.pop();
    lines
}

#[test]
fn inputs_have_the_sizes_that_their_uses_imply() {
    for (pasted, input) in [
        ("16x2 %2 = fneg %1", "16x2 %1 = ..."),
        ("32 %2 = fneg %1.z", "32x3 %1 = ..."),
        ("32x2 %2 = mov %1.xy", "32x3 %1 = ..."),
        ("32 %2 = fdot4 %1, %1", "32x4 %1 = ..."),
        ("32 %2 = unpack_64_2x32_split_x %1", "64 %1 = ..."),
        ("32 %4 = bcsel %1, %2, %3", "1 %1 = ..."),
        ("32 %2 = b2f32 %1", "1 %1 = ..."),
        ("1 %3 = ilt %1, %2\n64 %4 = ineg %2", "64 %1 = ..."),
        ("32 %2 = @load_global (%1) (access=none)", "64 %1 = ..."),
        ("@store_output (%1, %2) (wrmask=xyz, src_type=float16)", "16x3 %1 = ..."),
        ("@terminate_if (%1)", "1 %1 = ..."),
        ("32x4 %3 = (float32)tex %1 (coord), 0 (texture), 0 (sampler)", "32x2 %1 = ..."),
        ("32 %1.count = ...\n32 %2 = ineg %1.count", "32 %1.count = ..."),
        ("32 %2 = ineg %1.count", "32 %1.count = ..."),
        (
            "vec2 32 ssa_2 = fneg abs(ssa_1.yw)\nvec1 32 ssa_3 = fadd -ssa_1.x, ssa_1.x",
            "32x4 %1 = ...",
        ),
        ("%2 = fneg %1\n16 %3 = fabs %2", "16 %1 = ..."),
        ("vec3 32 ssa_3 = fadd ssa_2, -ssa_1.xyz", "32x4 %1 = ..."),
    ] {
        assert_eq!(code(pasted)[0], input, "{pasted}");
    }
}

#[test]
fn a_constant_that_was_printed_inline_is_a_constant() {
    for (pasted, constant) in [
        ("32 %3 = iadd %1 (0x4), %2", "32 %1 = load_const (0x00000004)"),
        ("16 %3 = fmul %1 (0.500000), %2", "16 %1 = load_const (0x3800 = 0.500000)"),
        ("32 %3 = bcsel %1 (true), %2, %2", "1 %1 = load_const (true)"),
        ("32 %3 = iadd %1 (0x1, 0x2).y, %2", "32x2 %1 = load_const (0x00000001, 0x00000002)"),
        (
            "vec1 32 ssa_3 = iadd ssa_1 /*(0x00000002 = 0.000000)*/, ssa_2",
            "32 %1 = load_const (0x00000002)",
        ),
        (
            "32x2 %1 = load_const (0x1, 0x0) = (0.000000, 0.000000) = (1, 0) <- here",
            "32x2 %1 = load_const (0x00000001, 0x00000000)",
        ),
        ("32 %1 = load_const (-2.0)", "32 %1 = load_const (0xc0000000 = -2.000000)"),
    ] {
        assert_eq!(code(pasted)[0], constant, "{pasted}");
    }
}

#[test]
fn quoting_changes_nothing() {
    let lines = ["if %1 {", "32 %3 = iadd %2, %2", "...", "@demote", "}"];
    let plain = code(&lines.join("\n"));
    assert_eq!(plain.len(), 9, "{plain:?}");
    for (left, right) in
        [("> ", ""), ("> > ", "\r"), ("- `", "`"), (" * ", ""), ("1. ", ""), ("  \"\\t", "\\n\"")]
    {
        let quoted: String = lines.iter().map(|line| format!("{left}{line}{right}\n")).collect();
        assert_eq!(code(&format!("Look:\n\n{quoted}\nThat is wrong.\n")), plain, "{quoted}");
    }
    let annotated = "  9\t32 %3 = iadd %2, %2   <--- this one\n 10\t@demote  # and this\n";
    assert_eq!(code(annotated), code("32 %3 = iadd %2, %2\n@demote"));
    assert_eq!(code("// It is:\n// 32 %3 = iadd %2, %2\n// @demote"), code(annotated));
    assert_eq!(code("impl main {\n@demote\n}"), ["@demote"]);
    let logged = "[12.5] gpu: 32 %3 = iadd %2, %2\n[12.75] gpu: @demote\n";
    assert_eq!(code(logged), code("32 %3 = iadd %2, %2\n@demote"));
    let wrapped = "32 %3 = @load_ssbo (%1, %2) (access=none,\nalign_mul=4, align_offset=0)\n";
    assert_eq!(code(wrapped), code(&wrapped.replacen('\n', " ", 1)));
}

#[test]
fn control_flow_may_be_open_at_either_end() {
    let ends_in_loop = "loop {\n32 %2 = phi b0: %1, b7: %3\n32 %3 = iadd %2, %2";
    let expected = [
        "loop {",
        "32 %2 = ... // phi b0: %1, b7: %3",
        "32 %3 = iadd %2, %2",
        "... = %3",
        "...",
        "}",
    ];
    assert_eq!(code(ends_in_loop), expected);
    let starts_in_if = "32 %2 = ineg %1\n} else {\n32 %3 = iabs %1\n}\n32 %4 = phi b5: %2, b6: %3";
    assert_eq!(code(starts_in_if)[1..4], ["1 %5 = ...", "if %5 {", "32 %2 = ineg %1"]);
    assert_eq!(code(starts_in_if)[7], "32 %4 = phi b5: %2, b6: %3");
}

#[test]
fn a_goto_may_lead_out_of_an_excerpt() {
    assert_eq!(code("block b3:\n@demote\ngoto b9"), ["@demote", "goto b9", "..."]);
}

#[test]
fn old_spellings_are_read_as_todays() {
    let old = "vec1 32 ssa_2 = flt ssa_1, ssa_1.y\nvec1 32 ssa_3 = b2f ssa_2";
    assert_eq!(code(old)[..3], ["32x2 %1 = ...", "32 %2 = flt32 %1.x, %1.y", "32 %3 = b2f32 %2"]);
    assert!(
        code("decl_var  INTERP_MODE_NONE float t\ndecl_reg vec1 32 r0\nvec1 32 ssa_1 = fneg r0")[0]
            .ends_with("float t")
    );
    assert!(code("vec1 32 ssa_1 = fneg r0\n} else {\nr0 = mov ssa_2")[1].contains("@decl_reg"));
    assert!(code("vec2 32 ssa_2 = fneg r0")[1].starts_with("32x2 %4 = @load_reg"));
}

#[test]
fn an_if_on_a_wide_boolean_is_flattened_with_a_wide_select() {
    let pasted = "32 %2 = ilt32 %0, %1\nif %2 {\n} else {\n}\n32 %3 = phi b1: %0, b2: %1";
    let (runs, failure) = "peephole_select".parse::<Pipeline>().unwrap().run(&shader(pasted));
    assert!(failure.is_none() && text(&runs[0].after).contains("b32csel %2, %0, %1"));
}

#[test]
fn verdicts_on_a_before_and_an_after() {
    let store = |offset| {
        format!("@store_shared (%1, %2) (base={offset}, wrmask=x, align_mul=4, align_offset=0)")
    };
    let member = |name| {
        format!(
            "32 %3 = deref_struct &%1->{name} (ssbo uint)\n32 %4 = @load_deref (%3) (access=none)"
        )
    };
    let mut wrong = Vec::new();
    for (before, after, verdict) in [
        ("32 %3 = imul %1, %2 (0x2)", "32 %7 = iadd %1, %1", "same"),
        ("32 %3 = isub %1, %2", "32 %3 = isub %2, %1", "differs"),
        // What a pass has replaced stays behind, unread.
        ("32 %3 = ineg %1\n32 %4 = iadd %2, %3", "32 %3 = ineg %1\n32 %5 = isub %2, %1", "same"),
        ("32 %3 = ineg %1\n32 %4 = iabs %1", "32 %4 = iabs %1\n32 %3 = ineg %1", "same"),
        ("32 %3 = ineg %1\n32 %4 = iabs %1", "32 %3 = inot %1\n32 %4 = iabs %1", "differs"),
        ("32 %3 = ineg %1\n32 %4 = ineg %1", "32 %3 = ineg %1\n... = %3\n... = %3", "same"),
        (
            "32 %3 = load_const (0x1)\n32 %4 = iadd %1 (0x1), %1 (0x1)\n32 %5 = ineg %2",
            "32 %3 = load_const (0x1)\n32 %6 = load_const (0x2)\n32 %5 = ineg %2",
            "same",
        ),
        // The inputs have been renumbered, or are other values.
        ("32 %7 = isub %4, %6", "32 %5 = isub %3, %4", "same"),
        ("32 %7 = isub %4, %6", "32 %5 = isub %4, %3", "unknown"),
        ("32 %3 = imul %1, %2", "32 %2 = load_const (0x00000002)\n32 %3 = iadd %1, %1", "same"),
        ("32 %3 = fdiv %1, %2 (3.000000)", "32 %5 = fmul %1, %4 (0.333333)", "same"),
        ("32 %3 = fdiv %1, %2 (3.000000)", "32 %5 = fmul %1, %4 (0.333000)", "differs"),
        ("32 %2 = ineg %1", "16 %3 = i2i16 %1", "unknown"),
        (&store(0), &store(4), "differs"),
        (&store(0), "32 %3 = ineg %1", "unknown"),
        (&member("a"), &member("b"), "unknown"),
        ("if %1 {\nbreak\n}", "1 %2 = inot %1\nif %2 {\nbreak\n}", "differs"),
        ("32 %2 = @read_first_invocation (%1)", "32 %2 = mov %1", "differs"),
    ] {
        let found = judge_pair(&shader(before), &shader(after), &Settings::default()).verdict;
        if found.word() != verdict {
            wrong.push(format!("{before}\n→ {after}\nis not {verdict}: {found:.200?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn any_stretch_of_a_shader_can_be_read_printed_and_optimised() {
    let names = PASSES.iter().filter(|pass| !pass.changes_meaning).map(|pass| pass.name);
    let mut pipeline: Pipeline = Vec::from_iter(names).join(",").parse().unwrap();
    for seed in 0..300 {
        let (whole, mut rng) = (text(&shader(&generate(seed, 25))), fastrand::Rng::with_seed(seed));
        let lines = Vec::from_iter(whole.lines().skip_while(|line| !line.contains("block b0")));
        let start = rng.usize(..lines.len());
        let pasted = lines[start..lines.len().min(start + rng.usize(1..40))].join("\n");
        let found = recordings(pasted.clone());
        let Some(recording) = found.first() else {
            assert!(!pasted.contains(" = "), "seed {seed}:\n{pasted}");
            continue;
        };
        let parsed = recording.load(0);
        assert_eq!(
            (recording.steps().len(), parsed.errors().next()),
            (1, None),
            "seed {seed}:\n{pasted}"
        );
        let reread = nirscope_parser::parse(&text(&parsed.shader));
        assert_eq!(reread.errors().next(), None, "seed {seed}:\n{}", text(&parsed.shader));
        assert_eq!(
            Diff::between(&parsed.shader, &reread.shader).counts().code(),
            0,
            "seed {seed}:\n{pasted}"
        );
        for invocation in pipeline.invocations_mut() {
            let run = invocation.run(&parsed.shader).unwrap();
            let judgement = judge_run(&run, &Settings::default());
            let symptom = judgement.verdict.finding().map(|finding| finding.symptom.to_string());
            assert_eq!(symptom, None, "{invocation}, seed {seed}:\n{}", text(&parsed.shader));
            run.decisions
                .iter()
                .for_each(|decision| assert!(!run.explain(decision).text.is_empty()));
        }
    }
}
