//! Recorded steps.

use crate::{LOG, Screen, file, name, sample, sample_text};
use nirscope::Headless;

fn fragment() -> Screen {
    Screen::wide(&[&sample(LOG), "--shader", "1"])
}

/// A log in which each pass makes one replacement in the `cse` sample.
fn log(steps: &[(&str, &str, &str)]) -> String {
    let mut shader = sample_text("cse.nir");
    let step = |(pass, from, to): &(&str, &str, &str)| {
        shader = shader.replacen(from, to, 1);
        format!("{pass}\n{shader}\n")
    };
    [("glsl_to_nir", "", "")].iter().chain(steps).map(step).collect()
}

#[test]
fn shaders_are_chosen_from_a_filtered_list() {
    let mut screen = Screen::wide(&[&sample(LOG)]);
    screen.shows("vertex").keys("/frag").lacks("vertex").keys("<enter>").shows("› fragment GLSL3");
    screen.keys("<right>sk<enter>").shows("› vertex").keys("sj<enter>").shows("step 1 ");
}

#[test]
fn steps_with_no_change_are_hidden_until_asked_for() {
    let mut screen = fragment();
    screen
        .keys("<right><right>")
        .shows("step 5 ")
        .keys("a<left>")
        .shows("step 4 ")
        .shows("No change");
}

#[test]
fn reasons_say_where_they_come_from() {
    let mut screen = fragment();
    screen.keys(":28 nir_opt_cse<enter>").shows("explained:").shows("was merged into");
    screen.keys("<right>").shows("nir_opt_algebraic").shows("observed:");
    let wrong = file(log(&[("nir_opt_cse", "fsqrt", "frsq")]));
    Screen::wide(&[name(&wrong)]).keys("<right>").shows("disagrees:").shows("unlike Mesa's");
}

#[test]
fn the_cursor_stays_on_its_instruction_through_renumbering() {
    let mut screen = fragment();
    screen.keys("/fdiv<enter>").keys(&"<right>".repeat(12)).shows("step 28 ").cursor_is_on("fdiv");
    screen.keys(":100 <enter>/flt<enter>>").cursor_is_on("flt").keys("<").cursor_is_on("flt");
}

#[test]
fn a_history_leads_through_a_rewrite_to_the_first_snapshot() {
    let mut screen = fragment();
    screen.keys(">/frcp<enter>h").shows("History of").shows("nir_opt_algebraic").keys("g<enter>");
    screen
        .shows("step 0 glsl_to_nir")
        .cursor_is_on("fdiv")
        .keys("<backspace>")
        .cursor_is_on("frcp");
}

#[test]
fn a_search_across_steps_finds_where_a_text_goes() {
    fragment().keys("ffdiv<enter>G<enter>").shows("step 31 ").cursor_is_on("fdiv");
}

#[test]
fn a_lowered_load_is_named_after_its_variable() {
    fragment().keys(">/load_interpolated<enter>").shows("an access to position");
}

#[test]
fn any_two_steps_can_be_compared() {
    let two = file(log(&[("nir_one", "fsqrt", "frsq"), ("nir_two", "flt", "fge")]));
    let mut screen = Screen::wide(&[name(&two)]);
    screen
        .keys(">")
        .shows("nir_two  ~1")
        .keys("<")
        .keys("m>")
        .shows("◆ 0 glsl_to_nir")
        .shows("nir_two  ~2");
}

#[test]
fn a_pass_forks_the_timeline_and_the_raw_text_is_at_hand() {
    let mut screen = fragment();
    screen
        .keys(":23 <enter>t")
        .shows(".log.zst:5474")
        .keys("<esc>pdce<enter>")
        .shows("step 23+1 dce");
    screen.keys("=").shows("nirscope run").keys("y").keys("<esc><right>").shows("step 25 ");
    assert!(screen.0.clipboard.unwrap().ends_with("--shader 1 --step 23 -p dce"));
}

#[test]
fn two_runs_open_where_they_part() {
    let run = |op| file(log(&[("nir_one", "fsqrt", "frsq"), ("nir_two", "flt", op)]));
    let (good, bad) = (run("fge"), run("feq"));
    let mut screen = Screen::wide(&[name(&good), name(&bad)]);
    screen.shows("step 2 nir_two").shows("≠").cursor_is_on("fge").cursor_is_on("feq");
    screen.keys("c").cursor_is_on("flt").keys("c<left>").shows("The same code");
}

#[test]
fn a_pass_that_only_the_first_run_has_is_listed() {
    let last = ("nir_two", "flt", "fge");
    let (good, bad) = (file(log(&[("nir_extra", "fsqrt", "frsq"), last])), file(log(&[last])));
    Screen::wide(&[name(&good), name(&bad)]).shows("nir_extra").shows("1st run");
}

#[test]
fn a_validation_failure_opens_on_the_guilty_pass() {
    let broken =
        sample_text("cse.nir").replacen("%5, %6\n", "%5, %6\nerror: too wide (x.c:1)\n", 1);
    let failure = format!("NIR validation failed after nir_two\n1 errors:\n{broken}");
    let log = file(log(&[("nir_one", "fsqrt", "frsq")]) + "nir_two\n" + &failure);
    Screen::wide(&[name(&log)]).shows("step 2 nir_two").cursor_is_on("%7 = fadd").shows("too wide");
}

#[test]
fn what_cannot_be_opened_says_why() {
    let (empty, log) = (file("no shaders here\n"), sample(LOG));
    let cases = [
        (&[name(&empty)][..], "holds no NIR"),
        (&[&log, "--shader", "7"], "there is no shader 7"),
        (&[&log, "--shader", "0", "--step", "9999"], "there is no step 9999"),
        (&[&log, "-p", "nope"], "there is no pass `nope`"),
    ];
    for (arguments, wanted) in cases {
        let opened = Headless::start(arguments, "", 80, 24).and_then(|mut s| s.settle().map(drop));
        assert!(opened.unwrap_err().to_string().contains(wanted), "{wanted}");
    }
}

#[test]
fn a_narrow_header_still_says_whose_pass_it_is() {
    let dump = include_str!("../cases/pastes/debug-names.nir");
    let dump = dump.replacen('\n', "\nname: a_name_that_takes_up_most_of_the_header\n", 1);
    let log = file(format!("# nirscope: shader 0, between passes\nfinal_dump\n{dump}"));
    let mut screen = Screen::open(&[name(&log), "-p", "constant_folding"], "", (80, 24));
    screen.shows("(Mesa gave only dumps)").keys("<right>").shows("(nirscope's own pass)");
}
