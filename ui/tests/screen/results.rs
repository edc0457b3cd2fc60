//! Bisecting, values and inputs.

use crate::{Screen, file, name, sample, sample_text};
use crossterm::event::Event;

fn miscompile() -> Screen {
    Screen::wide(&[&sample("miscompile.softpipe.log.zst"), "--shader", "1"])
}

fn with_inputs(shader: &str, pipeline: &str, inputs: &str) -> Screen {
    let (shader, inputs) = (file(shader), file(inputs));
    Screen::wide(&[name(&shader), "-p", pipeline, "--input", name(&inputs)])
}

#[test]
fn bisecting_lands_on_the_first_wrong_value_and_saves_a_report() {
    let (mut screen, folder) = (miscompile(), tempfile::tempdir().unwrap());
    screen.keys("B").shows("needs a finding");
    screen.keys("b").shows("nir_opt_cse changes the results").shows("✓").cursor_is_on("‼");
    screen.shows("first wrong value").shows("color.w = ").shows("≠");
    let path = folder.path().join("report.md");
    screen.keys("B<ctrl-u>").keys(name(&path)).keys("<enter>").shows("Saved");
    let report = std::fs::read_to_string(&path).unwrap();
    assert!(report.contains("`nir_opt_cse` changes the results") && report.contains("```diff"));
    screen.keys("B<ctrl-u>").keys(name(&path)).keys("<enter>").shows("Overwrite it?");
    screen.keys("n<left>").shows("The results are the same").lacks("first wrong value");
}

#[test]
fn a_finding_states_its_output_once_and_one_key_exports_it() {
    let (mut screen, folder) = (miscompile(), tempfile::tempdir().unwrap());
    screen.keys("b").shows("color.w = 2.0 → 1.0").lacks("color.w was");
    screen.keys("v").shows("color.w was 2.0 and is now 1.0").lacks("color.w = ");
    let path = folder.path().join("test.cpp");
    screen.keys("X").shows("the finding's test").keys("<ctrl-u>").keys(name(&path));
    screen.keys("<enter>").shows("Saved");
    assert!(std::fs::read_to_string(&path).unwrap().contains("nir_opt_cse(b->shader);"));
    screen.keys("<left>X").shows("a test that builds this shader");
}

#[test]
fn each_output_is_stated_once_in_the_first_frame_at_a_new_width() {
    let slots = ["VARYING_SLOT_VAR0", "VARYING_SLOT_VAR1", "VARYING_SLOT_VAR2"];
    let stores = slots.map(|slot| {
        format!("@store_output (%0, %0) (wrmask=x, src_type=float32, io location={slot} slots=1)\n")
    });
    let shader = file(format!(
        "shader: MESA_SHADER_VERTEX\nimpl main {{\nblock b0:\n\
        32 %0 = load_const (0x00000000)\n{}}}\n",
        stores.concat()
    ));
    let mut screen = Screen::wide(&[name(&shader)]);
    screen.keys("v");
    for width in [80, 160] {
        let text = screen.0.send(Event::Resize(width, 45)).unwrap().text();
        assert_eq!(text.matches("VAR2 = ").count(), 1, "{text}");
    }
}

#[test]
fn a_clean_result_speaks_only_for_the_open_shader() {
    let log = sample("miscompile.softpipe.log.zst");
    let mut screen = Screen::open(&[&log, "--shader", "0"], "", (80, 24));
    screen.keys("b").shows("No difference found in this shader").shows("steps agreed.");
}

#[test]
fn a_pass_run_here_is_judged_again_after_each_change() {
    let mut screen = Screen::running("comparison_pre.nir", "comparison_pre,dce");
    screen.keys("b").shows("No difference found").shows("✓");
    screen.keys("o<enter><esc>").lacks("✓").keys("b").shows("Rewrite 1 changes the results");
    screen.keys("u").lacks("‼").shows("✓");
}

#[test]
fn a_step_that_cannot_be_judged_says_why() {
    let mut screen = Screen::running("lower_drawpixels.nir", "lower_drawpixels");
    screen.keys("b").shows("cannot tell for 1");
    screen.shows("changes meaning");
}

/// A log whose one pass clamps a colour.
fn clamped_by(pass: &str) -> tempfile::NamedTempFile {
    let shader = include_str!("../data/copy.nir");
    file(format!("{shader}{pass}\n{}", shader.replace("mov", "fsat")))
}

#[test]
fn a_suspect_is_counted_and_explained() {
    let log = clamped_by("nir_lower_clamp_color_outputs");
    let mut screen = Screen::wide(&[name(&log)]);
    screen.keys("<right>b").shows("No finding in this shader").shows("1 suspect: step 1");
    screen.shows("This step is a suspect");
}

#[test]
fn work_that_the_named_pass_cannot_have_done_is_pointed_out() {
    let log = clamped_by("nir_opt_dce");
    Screen::wide(&[name(&log)]).keys("b").shows("An unlogged pass");
}

#[test]
fn values_follow_the_round_of_a_loop() {
    let mut screen = with_inputs(&sample_text("dce.nir"), "dce", "start: 8");
    screen.shows("level = 0.5").keys("/%11 = <enter>").cursor_is_on("▹ 4.0").shows("round 1/5");
    screen.shows("4.0 = 0x40800000").keys("}}").cursor_is_on("▹ 1.0").shows("round 3/5");
    screen.keys("}}").cursor_is_on("not run").keys("}").shows("round 1/5");
    screen.hover("%7 = phi").shows("%7: 0 = 0x00000000");
    screen.keys("v").lacks("▹");
}

#[test]
fn inputs_can_be_edited_and_saved() {
    let mut screen = with_inputs(&sample_text("comparison_pre.nir"), "dce", "depth: 0");
    screen.keys("/%7 = <enter>").cursor_is_on("not run");
    screen.keys("i<enter>one<enter>").shows("`one` is not a number");
    screen.keys("<enter>1<enter>").cursor_is_on("▹ 0.75");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("inputs.yaml");
    screen.keys("G<enter><ctrl-u>").keys(name(&path)).keys("<enter>").shows("Saved");
    let arguments = [&*sample("comparison_pre.nir"), "--input", name(&path)];
    Screen::wide(&arguments).shows("fog = (0.75, 0.25)");
}

#[test]
fn invalid_ir_has_no_values() {
    let mut screen =
        Screen::running("lower_drawpixels.nir", "lower_drawpixels(trim_coordinate=false)");
    screen.keys("v").shows("There are no values");
}

#[test]
fn a_handle_that_agx_cannot_take_is_an_error() {
    let mut screen = Screen::running("preamble.nir", "preamble(avoid_bindless_handles=false)");
    screen.cursor_is_on("✗").shows("AGX needs a vec2");
}

#[test]
fn an_input_that_nothing_reads_is_pointed_out() {
    with_inputs(&sample_text("dce.nir"), "dce", "strat: 8").shows("not read here: strat");
}

#[test]
fn an_inner_loop_shows_the_rounds_of_the_chosen_outer_one() {
    let shader = "shader: MESA_SHADER_FRAGMENT
        decl_function main (0 params)
        impl main {
            block b0:
            32 %0 = load_const (0x0)
            32 %1 = load_const (0x1)
            32 %2 = load_const (0x3)
            loop {
                block b1:
                32 %3 = phi b0: %0, b9: %8
                1 %4 = ige %3, %2
                if %4 {
                    block b2:
                    break
                } else {
                    block b3:
                }
                block b4:
                loop {
                    block b5:
                    32 %5 = phi b4: %0, b8: %7
                    1 %6 = ige %5, %3
                    if %6 {
                        block b6:
                        break
                    } else {
                        block b7:
                    }
                    block b8:
                    32 %7 = iadd %5, %1
                }
                block b9:
                32 %8 = iadd %3, %1
            }
            block b10:
            block b11:
        }";
    let mut screen = with_inputs(shader, "cse", "");
    screen.keys("/%7 = <enter>").shows("round 1/1").cursor_is_on("not run");
    screen.keys("/%3 = <enter>}}").shows("round 3/4").cursor_is_on("▹ 2");
    screen.keys("/%7 = <enter>").shows("round 1/3").keys("}").cursor_is_on("▹ 2");
}

#[test]
fn the_pixels_of_a_quad_can_be_chosen() {
    let shader = sample_text("constant_folding.nir").replace("fsin %7", "fddx %7");
    let mut screen = with_inputs(&shader, "cse", "");
    screen.shows("invocation 0 (of 4)").keys("{").shows("invocation 3 (of 4)");
}
