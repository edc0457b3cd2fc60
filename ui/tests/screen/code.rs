//! The panes, the reasons and the mouse, on one shader.

use crate::{Screen, file, name, sample, sample_text};
use crossterm::event::{MouseButton, MouseEventKind};
use nirscope_core::samples::SAMPLES;
use ratatui::style::{Color, Modifier};

const CLICK: MouseEventKind = MouseEventKind::Down(MouseButton::Left);

#[test]
fn a_small_terminal_gets_one_pane() {
    let mut screen = Screen::open(&[], "", (80, 24));
    insta::assert_snapshot!(screen.keys("/repeats<enter><right>").0.text());
}

#[test]
fn a_wide_terminal_gets_two() {
    let mut screen = Screen::open(&[], "", (160, 40));
    insta::assert_snapshot!(screen.keys("/repeats<enter><right>r").0.text());
}

#[test]
fn every_sample_is_valid_and_changed_by_its_first_step() {
    for (index, sample) in SAMPLES.iter().enumerate() {
        let mut screen = Screen::wide(&[]);
        // The two tracks of lessons come first.
        screen.keys(&"j".repeat(2 + index)).keys("<enter>");
        if sample.pipeline.is_none() {
            screen.shows("2 shaders").keys("<enter>");
        }
        screen.keys("<right>").shows("Before").lacks("✗");
    }
}

#[test]
fn refusals_and_links_can_be_walked() {
    let mut screen = Screen::running("cse.nir", "cse");
    screen.cursor_is_on("%5 = fmul").shows("%5 was merged into %4");
    screen.keys("<enter>").cursor_is_on("%4 = fmul").keys("<backspace>").cursor_is_on("%5 = fmul");
    screen.keys("rr").cursor_is_on("%12 = fsqrt").shows("does not dominate b3");
    screen.keys("<enter>").cursor_is_on("%11 = fsqrt");
    screen.keys("n").cursor_is_on("%14 = fmul").keys("N").cursor_is_on("%7 = fadd");
}

#[test]
fn hover_explains_a_line_and_lights_up_a_value() {
    let mut screen = Screen::running("cse.nir", "cse");
    let (column, row) = screen.at("%12 = fsqrt %7.x");
    screen.0.mouse(MouseEventKind::Moved, (column + 12, row)).unwrap();
    screen.shows("%12 stays").shows("%7 is defined by fadd in b0").cursor_is_on("%5 = fmul");
    let [lit, unlit] = ["%7 = fadd", "%6 = fmul"].map(|text| screen.at(text));
    assert!(screen.0.buffer()[lit].modifier.contains(Modifier::REVERSED));
    assert!(!screen.0.buffer()[unlit].modifier.contains(Modifier::REVERSED));
}

#[test]
fn clicks_choose_steps_lines_folds_and_links() {
    let mut screen = Screen::wide(&[&sample("cse.nir"), "-p", "cse"]);
    for text in ["1 cse", "header lines", "%12 = fsqrt", "%11 is identical"] {
        let position = screen.at(text);
        screen.0.mouse(CLICK, position).unwrap();
    }
    screen.shows("step 1 cse").shows("decl_var").cursor_is_on("%11 = fsqrt");
}

#[test]
fn the_wheel_and_keys_scroll_both_ways() {
    let mut screen = Screen::open(&[&sample("cse.nir")], "", (80, 24));
    let code = screen.at("%1 = @load_deref");
    for _ in 0..2 {
        screen.0.mouse(MouseEventKind::ScrollDown, code).unwrap();
    }
    screen.lacks("%1 = @load_deref").lacks("align_mul").keys("LLL").shows("align_mul");
}

#[test]
fn search_goes_round_and_says_when_it_finds_nothing() {
    let mut screen = Screen::running("cse.nir", "cse");
    screen.keys("/FSQRT<enter>").cursor_is_on("%11 =").keys(".").cursor_is_on("%12 =");
    screen.keys(".").cursor_is_on("%11 =").keys("/fcos<enter>").shows("No `fcos` in this step");
}

#[test]
fn lenses_tell_control_flow_data_flow_and_uniformity() {
    let mut screen = Screen::wide(&[&sample("dce.nir")]);
    screen.keys("/%8 = phi<enter>l").shows("Control comes from b0. A back edge comes from b4.");
    screen.keys("l").cursor_is_on("here").shows("fed by 4 instructions and needed by 4");
    screen.keys("l").shows("%8 can vary").keys("/%5 =<enter>").cursor_is_on("same");
}

#[test]
fn the_invariance_lens_marks_what_a_loop_does_not_change() {
    let shader = file(sample_text("dce.nir").replace("fmul %8", "fmul %6"));
    let mut screen = Screen::wide(&[name(&shader)]);
    screen.keys("/%11 = fmul<enter>llll").shows("invariance lens").cursor_is_on("same");
    screen.shows("1 of 7 values").keys("j").cursor_is_on("vary");
}

#[test]
fn the_plain_theme_has_no_colour() {
    let mut screen = Screen::open(&[], "theme: plain", (80, 24));
    let cells = &screen.keys("/repeats<enter><right>").0.buffer().content;
    assert!(cells.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
}

#[test]
fn control_characters_never_reach_the_screen() {
    let dump = file(sample_text("cse.nir").replace("name: cse", "name: a\x07b\u{9b}2Jc\x1b]0;d"));
    let mut screen = Screen::wide(&[name(&dump)]);
    for keys in ["z", "s", "<esc>t"] {
        let text = screen.keys(keys).shows("fragment").0.text();
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
    }
}

#[test]
fn saving_asks_before_it_overwrites() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.nir");
    std::fs::write(&path, "precious").unwrap();
    let (save, read) =
        (format!("w<ctrl-u>{}<enter>", name(&path)), || std::fs::read_to_string(&path));
    let mut screen = Screen::running("cse.nir", "cse");
    screen.keys(&save).shows("Overwrite it?").keys("n");
    assert_eq!(read().unwrap(), "precious");
    screen.keys(&save).keys("y").shows("Saved").keys("y");
    assert_eq!(read().ok(), screen.0.clipboard);
    assert!(read().unwrap().contains("fadd %4, %6"));
    screen.keys(&format!("w<ctrl-u>{}/no/folder<enter>", name(&folder))).shows("Cannot save");
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_loop_counter_is_uniform_unless_a_varying_test_ends_the_loop() {
    let mut screen = Screen::wide(&[&sample("dce.nir"), "-p", "dce"]);
    screen.keys("/%7 = phi<enter>lll").shows("%7 comes from constants and uniforms alone");
    screen.keys("j").shows("%8 can vary");
    let varying =
        crate::file(crate::sample_text("dce.nir").replace("ige %7, %4 (0x4)", "ige %7, %1"));
    let mut screen = Screen::wide(&[crate::name(&varying), "-p", "dce"]);
    screen.keys("/%7 = phi<enter>lll").shows("%7 can vary");
}

#[test]
fn the_liveness_lens_shows_a_live_range_and_the_pressure_before_and_after_a_pass() {
    let mut screen = Screen::wide(&[&sample("starter.nir"), "-p", "licm"]);
    screen
        .keys("lllll/%sum =<enter>")
        .shows("%sum is live until it is read by %more and @store_deref.");
    screen.shows("4 registers are in use, by %x, %n, %i and %sum. The peak is 5, after %done.");
    screen.shows("4 ████  last   32    %more").shows("5 █████ live   1     %done");
    screen.keys("<right>/%twice =<enter>.").shows("%twice is live");
}

#[test]
fn the_liveness_lens_counts_all_the_values_that_it_does_not_name() {
    let loads = String::from_iter((0..9).map(|n| format!("32 %v{n} = @load_ubo (0, {n})\n")));
    let stores = String::from_iter((0..9).map(|n| format!("@store_ssbo (%v{n}, 0, 0)\n")));
    let shader =
        file(format!("shader: MESA_SHADER_COMPUTE\nimpl main {{\nblock b0:\n{loads}{stores}}}\n"));
    let mut screen = Screen::wide(&[name(&shader), "-p", "dce"]);
    screen
        .keys("lllll/%v8 =<enter>")
        .shows("9 registers are in use, by %v0, %v1, %v2, %v3 and 5 more.");
}
