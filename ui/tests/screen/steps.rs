//! What a step says of itself, and how it is laid out.

use crate::{Screen, file, name, sample, sample_text};
use std::fs;

const COPY: &str = include_str!("../data/copy.nir");

/// A log whose passes each put some lines in the place of the shader's `mov`.
fn log(steps: &[(&str, &str)]) -> tempfile::NamedTempFile {
    let step = |(pass, code): &(&str, &str)| {
        format!("{pass}\n{}", COPY.replace("32    %2 = mov %1", code))
    };
    file(String::from_iter(steps.iter().map(step)))
}

#[test]
fn an_unroll_opens_with_a_digest_and_folds_its_undefined_values() {
    let looping = sample_text("dce.nir");
    let (start, end) =
        (looping.find("    loop {").unwrap(), looping.find("    32    %14").unwrap());
    let spare = String::from_iter((20..32).map(|number| format!("32 %{number} = undefined\n")));
    let unrolled = format!("{}32 %8 = fmul %1, %5\n{}", &looping[..start], &looping[end..]);
    let unrolled = unrolled.replace("    32     %0 =", &format!("{spare}32 %0 ="));
    let log = file(format!("nir_first\n{looping}nir_opt_loop_unroll\n{unrolled}"));
    let mut screen = Screen::open(&[name(&log)], "", (100, 30));
    screen.keys("<right>").shows("1 loop unrolled, 1 if removed; 19 → 22 instructions; −3 phi");
    screen.shows("12 changes to `undefined`").lacks("= undefined").cursor_is_on("loop {");
    screen.keys("N").lacks("= undefined").keys("zg").shows("%20 = undefined");
}

#[test]
fn the_pass_list_has_sizes_and_the_telling_part_of_a_name() {
    let passes = ["nir_lower_io_vars_to_scalar_early", "nir_lower_io_vars_to_temporaries"];
    let log = log(&[
        ("nir_first", "32 %2 = mov %1"),
        (passes[0], "32 %2 = fneg %1"),
        (passes[1], "32 %9 = fneg %1\n32 %2 = fabs %9"),
    ]);
    let mut screen = Screen::open(&[name(&log)], "", (80, 24));
    screen.shows("io_var_to_scal_earl ~1 5").shows("io_vars_to_temporar ±2 6");
}

#[test]
fn passes_that_undo_each_other_are_pointed_out() {
    let (plain, split) = ("32 %2 = mov %1", "32 %9 = fneg %1\n32 %2 = fneg %9");
    let round = [("nir_split", split), ("nir_join", plain)];
    let log = log(&[&[("nir_first", plain)], &round[..], &round[..]].concat());
    let mut screen = Screen::wide(&[name(&log), "--step", "2"]);
    screen.shows("↺ back to the code of step 0").lacks("a loop of passes");
    screen.keys(">").shows("Steps 3 nir_split and 4 nir_join undo each other").shows("2 times");
    screen.keys("s").shows("loops up to   4 nir_join");
}

#[test]
fn one_column_tells_the_two_ends_of_a_move_apart() {
    let (spare, code) = ("32 %8 = fsin %1", "32 %9 = fneg %1\n32 %2 = fabs %9");
    let log = log(&[
        ("nir_first", &format!("{spare}\n{code}")),
        ("nir_sink", &format!("{code}\n{spare}")),
    ]);
    let mut screen = Screen::open(&[name(&log), "--step", "1"], "", (80, 24));
    screen.shows("1 moved; 7 instructions").shows("< 32   %8 = fsin").shows("> 32   %8 = fsin");
}

#[test]
fn the_side_that_has_the_code_gets_the_room() {
    let store = "@store_deref (%0, %1) (wrmask=x, access=coherent|volatile|restrict|non-uniform)\n";
    let log = log(&[
        ("nir_first", "32 %2 = mov %1"),
        ("nir_more", &format!("32 %2 = mov %1\n{}", store.repeat(40))),
    ]);
    Screen::wide(&[name(&log), "--step", "1"]).shows("restrict|non-uniform)");
}

#[test]
fn the_why_pane_takes_the_rows_that_it_needs() {
    let mut screen = Screen::open(&[&sample("cse.nir"), "-p", "cse"], "", (80, 24));
    let short = screen.keys("<right>/%0 =<enter>").at("├ Why").1;
    assert_eq!(short, 20, "{}", screen.0.text());
    assert!(screen.keys("/%12 =<enter>").at("├ Why").1 < short);
    screen.lacks("W more");
}

#[test]
fn the_whole_reason_is_whole_at_any_width() {
    for width in 30..70 {
        let mut screen = Screen::open(&[&sample("cse.nir"), "-p", "cse"], "", (width, 24));
        let top = screen.keys("<right>/%12 =<enter>W").at("┌ Why").1;
        let text = screen.0.text();
        let rows = text.lines().skip(usize::from(top) + 1).take_while(|row| !row.starts_with('└'));
        let words = String::from_iter(rows.flat_map(|row| row.split([' ', '│'])));
        assert!(words.contains("doesnotdominateb3") && !words.contains('…'), "{text}");
    }
}

/// A folder with a log that has source positions, and the source under another path than it names.
fn with_source() -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let at = |offset, line| format!("// {offset} /build/shaders/tint.frag:{line}:0\n    32    ");
    let shader = COPY
        .replace("32    %0", &(at("0x10", 2) + "%0"))
        .replace("32    %2", &(at("0x20", 3) + "%2"));
    let (log, source) =
        (folder.path().join("run.log"), "void main() {\n\tfloat x = a;\n\tcolour = x;\n}\n");
    fs::write(&log, format!("nir_first\n{shader}nir_next\n{}", shader.replace("mov", "fneg")))
        .unwrap();
    fs::create_dir(folder.path().join("shaders")).unwrap();
    fs::write(folder.path().join("shaders/tint.frag"), source).unwrap();
    (folder, name(&log).into())
}

#[test]
fn source_lines_stand_beside_the_code_and_the_source_follows_the_cursor() {
    let (_folder, log) = with_source();
    let mut screen = Screen::wide(&[&log]);
    screen.shows("tint.frag:2 32   %0").shows("»2     float x = a;");
    screen.keys("j").shows("tint.frag:2, going by the last position above it");
    screen.keys("/tint.frag:3<enter>").cursor_is_on("%2 = mov").shows("»3     colour = x;");
    screen.click("float x").cursor_is_on("%0 = deref_var").keys("S").lacks("float x");
    screen.keys("f:3<enter>").shows("0 nir_first").shows("32 %2 = mov %1");
    Screen::open(&[&log], "", (80, 24)).lacks("float x").keys("S").shows("float x");
}

#[test]
fn a_source_that_is_elsewhere_needs_its_folder() {
    let (folder, log) = with_source();
    let moved = file(fs::read(log).unwrap());
    Screen::wide(&[name(&moved)]).keys("S").shows("tint.frag was not found");
    Screen::wide(&[name(&moved), "--source", name(&folder)]).shows("float x");
    Screen::wide(&[&sample("cse.nir")]).keys("S").shows("no source lines");
}

#[test]
fn a_position_outlives_the_instruction_that_it_stood_above() {
    let dump = file(
        COPY.replace("32    %2 = mov %1", "// 0x20 tint.frag:7:0\n32 %8 = fsin %1\n32 %2 = mov %1"),
    );
    let mut screen = Screen::wide(&[name(&dump), "-p", "dce,cse"]);
    screen.keys(">/:7<enter>").cursor_is_on("%2 = mov").lacks("fsin");
}

#[test]
fn a_typed_number_picks_that_step_before_one_that_only_mentions_it() {
    let log = log(&[
        ("nir_first", "32 %2 = mov %1"),
        ("nir_lower_f2f", "32 %2 = fneg %1"),
        ("nir_last", "32 %2 = fabs %1"),
    ]);
    Screen::wide(&[name(&log)]).keys(":2<enter>").shows("step 2 nir_last");
}

#[test]
fn an_algebraic_step_lists_its_rules() {
    let mut screen = Screen::wide(&[&sample(crate::LOG), "--shader", "1", "--step", "31"]);
    screen.keys("/frcp<enter>").shows("by fdiv(a, b) → fmul(a, frcp(b)), with a = ");
    screen.shows("Rules in this step: 1× ");
}
