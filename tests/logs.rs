//! A log in, its shaders and steps out.

mod common;

use common::recordings;
use nirscope_core::ir::{Op, Shader};
use nirscope_core::log::runs::{Contrast, contrast, diverge};
use nirscope_core::log::{Log, Problem, Recording};
use nirscope_core::print::{Side, text};
use nirscope_core::stepper::{Event, History, Progress, Sightings, StepId, StepSearch, Timeline};
use nirscope_parser::{Scanner, Skimmer};
use std::sync::Arc;

/// Makes a log of words such as `a_pass`, or `F:fsin+fcos` for a snapshot that applies two opcodes.
fn log(words: &str) -> String {
    let line = |word: &str| {
        let Some((stage, opcodes)) = word.split_once(':') else { return format!("{word}\n") };
        let stage = if stage == "V" { "VERTEX" } else { "FRAGMENT" };
        let steps =
            (0..).zip(opcodes.split('+')).map(|(n, op)| format!("    32 %{} = {op} %{n}\n", n + 1));
        format!(
            "shader: MESA_SHADER_{stage}\nname: GLSL3\ndecl_function main (0 params)\n\nimpl main {{\n    \
             block b0:\n    32 %0 = undefined\n{}    block b1:\n}}\n\n",
            steps.collect::<String>()
        )
    };
    words.split_whitespace().map(line).collect()
}

/// Each shader's passes, with `*` on those that printed.
fn outline(text: &str) -> Vec<String> {
    let steps = |recording: &Recording| {
        let steps = recording.steps().iter();
        let words = steps.map(|s| {
            s.pass().unwrap_or("?").to_owned() + if s.snapshot.is_some() { "*" } else { "" }
        });
        format!("{}: {}", recording.shader().stage, Vec::from_iter(words).join(" "))
    };
    recordings(text).iter().map(steps).collect()
}

#[test]
fn silent_passes_go_to_the_stage_whose_turn_it_is() {
    let turns = log("a_1 V:fsin a_2 a_3 a_1 a_2 F:fsin a_3");
    assert_eq!(outline(&turns), ["vertex: a_1* a_2 a_3", "fragment: a_1 a_2* a_3"]);
    let last_round = log("a_1 V:fsin a_2 a_1 a_2 a_1 F:fsin");
    assert_eq!(outline(&last_round), ["vertex: a_1* a_2 a_1 a_2", "fragment: a_1*"]);
}

#[test]
fn nested_and_skipped_passes() {
    let nested = log("a_outer a_inner F:fsin F:fcos") + "skipping a_last\n";
    assert_eq!(outline(&nested), ["fragment: a_outer a_inner* ?* a_last"]);
    let finished = log("a_outer a_inner") + "a_outer (finished)\n" + &log("F:fsin");
    assert_eq!(outline(&finished), ["fragment: a_inner a_outer*"]);
}

#[test]
fn dumps_under_headings_are_separate_shaders() {
    let dump = log("V:fsin");
    assert_eq!(outline(&format!("NIR for position:\n{dump}NIR for varyings:\n{dump}")).len(), 2);
    assert_eq!(outline(&format!("{dump}{dump}")), ["vertex: ?* ?*"]);
}

#[test]
fn a_logger_prefix_and_indentation_change_nothing() {
    let plain = log("a_1 F:fsin a_2 F:fcos");
    let last = |log: &str| text(&recordings(log)[0].load(1).shader);
    let prefixed =
        (10..).zip(plain.lines()).map(|(n, line)| format!("12-25 10:00:{n} I MESA: {line}\r\n"));
    for variant in [prefixed.collect(), plain.replace("    ", ""), plain.replace("    ", "\t")] {
        assert_eq!((outline(&variant), last(&variant)), (outline(&plain), last(&plain)));
    }
}

#[test]
fn a_bad_line_costs_only_itself() {
    let parsed = recordings(log("F:fsin+fcos").replace("fsin %0", "fsin ??"))[0].load(0);
    let errors: Vec<_> = parsed.errors().map(|error| (error.problem, error.line)).collect();
    assert_eq!(errors, [(Problem::Unreadable, 8)]);
    assert!(text(&parsed.shader).contains("fcos %1"));
    let cut = recordings(&log("F:fsin")[..110])[0].load(0);
    assert_eq!(cut.errors().map(|error| error.problem).collect::<Vec<_>>(), [Problem::CutShort]);
}

#[test]
fn old_registers_and_modifiers_become_instructions() {
    let old = "shader: MESA_SHADER_VERTEX\ndecl_function main (0 params)\n\nimpl main {\n\
        \tdecl_reg vec1 32 r0\n\tblock block_0:\n\tvec1 32 ssa_0 = load_const (0x3f800000 /* 1.0 */)\n\
        \tr0 = fadd.sat -ssa_0, abs(ssa_0)\n\tblock block_1:\n}\n";
    let shader = common::shader(old);
    let (_, main) = shader.bodies().next().unwrap();
    let opcodes: Vec<_> = main.instrs().map(|id| main[id].opcode()).collect();
    assert_eq!(opcodes, ["decl_reg", "load_const", "fneg", "fabs", "fadd", "fsat", "store_reg"]);
}

#[test]
fn a_variant_starts_from_an_earlier_snapshot() {
    let silent = "b_1 b_2 b_3 b_4 b_5 b_6 b_7 b_8 b_9";
    let back_end =
        format!("c_1 F:fneg+fcos c_2 F:fneg+fabs c_3 F:fsat+fabs c_4 F:fsat {silent} c_5 F:frcp");
    let variants =
        recordings(log(&format!("a_1 F:fsin+fcos {back_end} a_clip F:fsin+fcos+fsat {back_end}")));
    let forks = variants[0]
        .shader()
        .snapshots()
        .filter_map(|(step, _)| Some((step, variants[0].fork(step)?)));
    assert_eq!(forks.collect::<Vec<_>>(), [(15, 0)]);
    // Each variant's key brings in code before the first pass that is logged.
    let keyed = |key| {
        let kept = format!("fabs+fsign+ffloor+{key}");
        format!(
            "b_io F:fsin+fcos+fabs+fsign+ffloor+{key} c_1 F:fneg+{kept} c_2 F:fsat+{kept} c_3 F:frcp+{kept} {silent} c_4 F:frsq+{kept}"
        )
    };
    let keyed = recordings(log(&format!("a_1 F:fsin+fcos {} {}", keyed("fexp2"), keyed("flog2"))));
    assert_eq!(keyed[0].fork(15), Some(0));
    // Two passes that undo each other also bring code back.
    let round = format!("a_1 F:fsin+fcos {silent} a_2 F:fneg ");
    let looping = recordings(log(&(round.repeat(5) + "a_end F:frcp")));
    assert!((0..looping[0].steps().len()).all(|step| looping[0].fork(step).is_none()));
}

#[test]
fn two_runs_part_at_the_first_different_code() {
    let first = &recordings(log("a_1 F:fsin a_2 a_3 F:fcos a_4 F:fneg"))[0];
    let parting =
        |words| diverge(first, &recordings(log(words))[0]).map(|at| (at.first, at.second));
    assert_eq!(parting("a_1 F:fsin a_2 F:fsin a_3 F:fcos a_4 F:fneg"), None);
    assert_eq!(parting("a_1 F:fsin a_3 F:fcos a_4 F:fabs"), Some((3, 2)));
    assert_eq!(parting("a_1 F:fsin a_2 F:fabs a_3 F:fcos"), Some((1, 1)));
    assert_eq!(parting("a_1 F:fsin"), None);
}

#[test]
fn a_pass_that_fires_in_one_run_is_where_they_part() {
    let fired = "a_1 F:fsin a_2 F:fcos+fneg a_3 F:fcos";
    let parting = |first, second| {
        let [first, second] = [first, second].map(|words| recordings(log(words)).remove(0));
        let Contrast { sizes, parting } = contrast(&first, &second);
        parting.map(|parting| (parting.pass.unwrap(), sizes, parting.is_healed))
    };
    let silent = "a_1 F:fsin a_2 a_3 F:fabs+fsin";
    assert_eq!(parting(fired, silent), Some(("a_2".into(), [2, 3], false)));
    assert_eq!(parting(silent, fired), Some(("a_2".into(), [3, 2], false)));
    assert_eq!(parting(fired, "a_1 F:fsin a_3 F:fabs"), Some(("a_2".into(), [2, 2], false)));
    assert_eq!(
        parting(fired, "a_1 F:fsin a_2 F:fabs a_3 F:fcos"),
        Some(("a_2".into(), [2, 2], true))
    );
}

#[test]
fn code_that_comes_back_is_noticed() {
    let words =
        "a_0 F:fsin a_up F:fsin+fneg a_down F:fsin a_idle F:fsin a_up F:fsin+fneg a_down F:fsin";
    let timeline = Timeline::new(recordings(log(words)).remove(0));
    timeline.survey(StepId::recorded(0), &Progress::default());
    let recurrence = |step| {
        let found = timeline.recurrence(StepId::recorded(step))?;
        Some((
            found.since.recorded,
            Vec::from_iter(found.steps.iter().map(|step| step.recorded)),
            found.times,
        ))
    };
    assert_eq!([0, 1, 3].map(recurrence), [None, None, None]);
    assert_eq!(recurrence(2), Some((0, vec![1, 2], 1)));
    assert_eq!(recurrence(5), Some((2, vec![4, 5], 2)));
    assert_eq!(timeline.largest_growth(), Some((StepId::recorded(1), 1)));
}

#[test]
fn a_garbled_log_is_indexed_the_same_in_pieces_of_any_size() {
    let text = log("a_1 F:fsin a_2 F:fcos").replacen("    block b1", "    }torn\n    block b1", 1);
    for size in [1, 7, text.len()] {
        let mut scanner = Scanner::default();
        let mut index = Log::default();
        for piece in text.as_bytes().chunks(size) {
            scanner.feed(piece, &mut index);
        }
        scanner.finish(&mut index);
        let (_, first) = index.shaders[0].snapshots().next().unwrap();
        assert_eq!(first.bytes.end as usize, text.find("\na_2").unwrap(), "{size}");
    }
}

#[test]
fn skimming_changes_nothing_of_the_index() {
    let clean = log("a_1 F:fsin a_2 F:fcos+fsin V:fsin a_3 a_4 F:fsin F:fcos a_5 V:fcos");
    let strays = [
        "",
        "}",
        "  }",
        "  if %1 {",
        "  }torn",
        "  ...",
        "Some heading:",
        "nir_opt_cse",
        "32 %9 = fneg %0",
        "```",
        "name: other",
        "  impl main {",
        "\x1b[1m}",
        "  \u{a0}}",
        "NIR validation failed after a_2",
        "MESA: shader: MESA_SHADER_VERTEX",
        "decl_function f (0 params)",
        "mov r0, r1",
        "\r",
    ];
    let mut rng = fastrand::Rng::with_seed(0);
    let mut skimmed_dumps = 0;
    for _ in 0..500 {
        let mut lines = Vec::from_iter(clean.lines());
        for _ in 0..rng.u8(..6) {
            lines.insert(rng.usize(..lines.len()), rng.choice(strays).unwrap());
            lines.remove(rng.usize(..lines.len()));
        }
        let text = lines.join("\n").into_bytes();
        let mut scanner = Scanner::default();
        let mut skimmer = Skimmer::default();
        let mut skimmed = Log::default();
        for piece in text.chunks(rng.usize(1..=text.len())) {
            let dumps = skimmer.skim(piece);
            skimmed_dumps += dumps.len();
            scanner.feed_skimmed(piece, dumps, &mut skimmed);
        }
        scanner.finish(&mut skimmed);
        let mut scanner = Scanner::default();
        let mut bytewise = Log::default();
        for byte in text.chunks(1) {
            scanner.feed(byte, &mut bytewise);
        }
        scanner.finish(&mut bytewise);
        assert_eq!(format!("{skimmed:?}"), format!("{bytewise:?}"), "{}", lines.join("\n"));
    }
    assert!(skimmed_dumps > 1000, "{skimmed_dumps}");
}

#[test]
fn a_search_has_results_before_it_ends() {
    let text = log("a_1 F:fsin a_2 F:fsin+fabs a_3 F:fsin+fcos a_4 F:fsin+fcos a_5 F:fsin");
    let timeline = Timeline::new(recordings(text).remove(0));
    let steps = |events: Vec<Event>| Vec::from_iter(events.iter().map(|event| event.step.recorded));

    let last = timeline.compare(StepId::recorded(4).into());
    let sine =
        last.diff.rows().iter().filter_map(|row| row.after).rfind(|line| line.instr().is_some());
    let mut history = History::new(&timeline, &last, (Side::After, sine.unwrap())).unwrap();
    history.advance();
    assert_eq!(steps(history.events()), [3]);
    assert!(history.events()[0].account.contains("not been traced yet"));
    while history.advance() {}
    assert_eq!(steps(history.events()), [0]);

    let mut sightings = Sightings::new(&timeline, "FCOS");
    sightings.advance();
    assert_eq!(steps(sightings.events()), [2]);
    while sightings.advance() {}
    assert_eq!(steps(sightings.events()), [2, 4]);
    // The log does not list a block's predecessors, which nirscope prints.
    assert_eq!(steps(timeline.sightings("preds", &Progress::default())), [0]);
}

#[test]
fn a_pass_may_have_a_namespace() {
    let text = log("a_1 F:fsin a_2") + "r600::a_3\nr600::a_4\n" + &log("F:fcos") + "not_a_pass:\n";
    assert_eq!(outline(&text), ["fragment: a_1* a_2 r600::a_3 r600::a_4*"]);
}

#[test]
fn a_pass_may_be_named_through_a_macro() {
    let text = log("a_1 F:fsin GENX(a_2) print(hello) per_arch(a_3) F:fcos");
    assert_eq!(outline(&text), ["fragment: a_1* GENX(a_2) per_arch(a_3)*"]);
}

#[test]
fn a_dump_under_a_heading_belongs_to_no_pass() {
    let after = |line: &str| outline(&(log("a_1 F:fsin a_2") + line + &log("F:fcos")));
    assert_eq!(after("NIR before handing off to driver:\n"), ["fragment: a_1* a_2 ?*"]);
    assert_eq!(after("----------------------\n"), ["fragment: a_1* a_2 ?*"]);
    assert_eq!(after("MESA: warning: this will be slow\n"), ["fragment: a_1* a_2*"]);
    assert_eq!(after("NIR validation failed after a_2\nbad block\n"), ["fragment: a_1* a_2*"]);
}

/// Reads a shader, and checks that each of the lines is printed as it was written.
fn reprinted(head: &str, code: &[&str], tail: &str) -> Arc<Shader> {
    let shader = common::shader(&format!(
        "shader: MESA_SHADER_VERTEX\n{head}\ndecl_function main () (entrypoint)\nimpl main {{\n\
         block b0:\n64 %0 = undefined\n{}\nblock b1:\n}}\n{tail}",
        code.join("\n")
    ));
    let printed = text(&shader);
    for line in head.lines().chain(code.iter().copied()).chain(tail.lines()) {
        assert!(printed.contains(line.trim_start_matches("32 ")), "{line}\n{printed}");
    }
    shader
}

#[test]
fn the_names_of_variables_and_members_may_hold_spaces() {
    let head = "decl_var shader_out INTERP_MODE_NONE none int layer ID (VARYING_SLOT_LAYER.x, 0, 0)
decl_var image INTERP_MODE_NONE restrict novel r32_uint highp uimage2D a b c (0, 0, 0)
decl_var shared INTERP_MODE_NONE none coopmat<float16_t, SCOPE_SUBGROUP, 16, 16, A>[2] a tile
decl_var shared INTERP_MODE_NONE novel block myBlock";
    let code = [
        "32 %1 = deref_var &layer ID (shader_out int)",
        "32 %2 = deref_var &myBlock (shared block)",
        "32 %3 = deref_struct &%2->tess outer (shared vec4)  // &myBlock.tess outer",
    ];
    let shader = reprinted(head, &code, "");
    let names = Vec::from_iter(shader.variables.values().map(|variable| variable.name.as_str()));
    assert_eq!(names, ["layer ID", "a b c", "a tile", "myBlock"]);
}

#[test]
fn calls_of_every_kind_are_read() {
    let code = [
        "call any hit",
        "call any hit %0, ray flags %0",
        "call any hit r1 %0",
        "call any thing %0",
        "call any hit (indirect %0) %0",
        "call any (indirect %0)",
        "cmat_call_reduce any hit %0, %0",
    ];
    let shader = reprinted("", &code, "decl_function any (64)\ndecl_function any hit (64, 64)");
    let (_, main) = shader.bodies().next().unwrap();
    let calls = main.instrs().filter_map(|id| match &main[id].op {
        Op::Call(call) => {
            Some((call.keyword_and_name().1, call.is_indirect(), main[id].srcs.len()))
        }
        _ => None,
    });
    let expected = [
        ("any hit", false, 0),
        ("any hit", false, 2),
        ("any hit", false, 1),
        ("any", false, 1),
        ("any hit", true, 2),
        ("any", true, 1),
        ("any hit", false, 2),
    ];
    assert_eq!(Vec::from_iter(calls), expected);
}
