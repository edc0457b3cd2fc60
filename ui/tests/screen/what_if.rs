//! Running passes and changing them.

use crate::{Screen, sample};

#[test]
fn a_lone_dump_gets_the_default_pipeline() {
    let config = "pipelines: {default: 'dce,cse'}";
    Screen::open(&[&sample("cse.nir")], config, (80, 24)).shows("1 dce").shows("2 cse");
}

#[test]
fn the_picker_tries_every_pass_and_runs_can_be_undone() {
    let mut screen = Screen::wide(&[&sample("cse.nir"), "-p", "dce"]);
    screen.keys("p").shows("would make 3 rewrites").shows("would change nothing");
    screen.keys("cse<enter>").shows("step 1 cse").shows("2 dce");
    screen.keys("u").shows("1 dce").lacks("1 cse").keys("U").shows("step 1 cse");
    screen.keys("pcse(limit=x)<enter>").shows("takes a number");
}

#[test]
fn later_steps_follow_when_a_pass_is_disabled_moved_or_removed() {
    let mut screen = Screen::running("constant_folding.nir", "constant_folding,dce");
    screen.keys("<right>").lacks("No change");
    screen.keys("<left>d<right>").shows("No change").keys("=y");
    assert!(screen.0.clipboard.as_ref().unwrap().ends_with(" -p dce"));
    screen.keys("<esc>u<right>K").shows("step 1 dce").shows("No change");
    screen.keys("x").shows("step 1 constant_folding").lacks("dce");
}

#[test]
fn options_change_the_result_and_the_command() {
    let mut screen = Screen::running("preamble.nir", "preamble");
    screen.keys("C").shows("worth  rewrite  size  slot").lacks(" stays  32x4");
    screen.keys("<esc>o/storage<enter>2<enter><esc>C").shows(" stays  32x4");
    screen.keys("<esc>=").shows("'preamble(storage_size=2)'");
}

#[test]
fn a_fault_is_marked_and_its_invalid_result_shown() {
    let mut screen = Screen::running("lower_drawpixels.nir", "lower_drawpixels");
    screen.lacks("✗").keys("o/brings back<enter><esc>").shows("fault").cursor_is_on("✗");
}

#[test]
fn a_pass_can_be_walked_a_rewrite_at_a_time() {
    let mut screen = Screen::running("cse.nir", "cse");
    screen.keys("]").shows("rewrite 1/3  −1").cursor_is_on("%5 = fmul");
    screen.keys("]").shows("rewrite 2/3  −2").cursor_is_on("%14 = fmul");
    screen.keys("[[").shows("rewrite 0/3").shows("No change");
    screen.keys("<esc>").lacks("rewrite 0/3").shows("−3 ~2");
}

#[test]
fn a_repeat_is_written_out_when_a_pass_is_run_inside_it() {
    let mut screen = Screen::running("constant_folding.nir", "repeat(dce,constant_folding)");
    screen.shows("round 2").keys(">=").shows("'repeat(dce,constant_folding)'").keys("y");
    assert!(screen.0.clipboard.as_ref().unwrap().ends_with(" -p 'repeat(dce,constant_folding)'"));
    screen.keys("<esc><").keys("<right>pcse<enter>>=").shows("dce,cse,constant_folding,dce");
}

#[test]
fn passes_continue_from_an_edited_shader() {
    let mut screen = Screen::wide(&[&sample("cse.nir"), "-p", "cse"]);
    screen.keys("e").shows("was not changed");
    screen.0.editor = |text| text.replace("%1.yx", "%1");
    screen
        .keys("e")
        .shows("step 1 edit")
        .keys("<right>/%6 =<enter>")
        .shows("%6 was merged into %4");
    screen.0.editor = |text| text.replace("fsqrt %7.x", "fsqrt %99");
    screen.keys("e!").shows("Errors").shows("%99");
}
