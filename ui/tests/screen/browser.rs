//! The list of a log's shaders, and two builds side by side.

use crate::{Screen, file, name, sample};
use crossterm::event::{MouseButton, MouseEventKind};
use std::io::Write;
use std::time::Duration;

const COPY: &str = include_str!("../data/copy.nir");

/// One snapshot, in which the shader's `mov` has become a chain of opcodes.
fn snapshot(stage: &str, name: &str, opcodes: &str) -> String {
    let mut code = String::new();
    for (index, opcode) in opcodes.split(' ').enumerate() {
        code += &format!("32 %{} = {opcode} %{}\n", index + 11, index + 10);
    }
    let last = format!("%{})", opcodes.split(' ').count() + 10);
    let head = format!("{stage}\nname: {name}");
    let text = COPY.replace("FRAGMENT\nname: copy", &head).replace("32    %2 = mov %1\n", &code);
    text.replace("%1 =", "%10 =").replace("%2)", &last)
}

/// A fragment shader that goes through some passes, each with the opcodes that it leaves.
fn shader(name: &str, steps: &[(&str, &str)]) -> String {
    let step = |&(pass, opcodes): &(&str, &str)| match opcodes {
        "" => format!("{pass}\n"),
        _ => format!("{pass}\n{}", snapshot("FRAGMENT", name, opcodes)),
    };
    [("glsl_to_nir", "mov")].iter().chain(steps).map(step).collect()
}

fn game() -> String {
    [
        shader("TTN1", &[]),
        shader("TTN2", &[]),
        shader("water", &[("nir_widen", "fneg fneg mov"), ("nir_tidy", "fneg fneg")]),
        shader("sky", &[("nir_wrong", "fsin")])
            .replace("float a ", "float horizon ")
            .replace("&a ", "&horizon "),
        shader("stone", &[("nir_widen", "mov mov mov mov mov")]),
    ]
    .concat()
}

impl Screen {
    /// Checks that the texts first show in this order, from the top.
    #[track_caller]
    fn lists(&mut self, texts: &[&str]) -> &mut Self {
        let rows = Vec::from_iter(texts.iter().map(|text| self.at(text).1));
        assert!(rows.is_sorted(), "{texts:?} are in rows {rows:?} of\n{}", self.0.text());
        self
    }

    #[track_caller]
    pub fn click(&mut self, text: &str) -> &mut Self {
        let at = self.at(text);
        self.0.mouse(MouseEventKind::Down(MouseButton::Left), at).unwrap();
        self
    }
}

fn small(log: &tempfile::NamedTempFile) -> Screen {
    Screen::open(&[name(log)], "", (80, 24))
}

#[test]
fn a_small_terminal_has_the_preview_below_the_table() {
    let mut screen = Screen::open(&[&sample("miscompile.softpipe.log.zst")], "", (80, 24));
    insta::assert_snapshot!(screen.keys("b").0.text());
}

#[test]
fn the_drivers_own_shaders_are_folded_away() {
    let log = file(game());
    let mut screen = small(&log);
    screen.shows("5 shaders").shows("2 of the driver's own").lacks("TTN1").cursor_is_on("water");
    screen.keys("z").lists(&["stone", "TTN1", "TTN2"]).keys("zG<enter>").shows("TTN2");
    small(&file(shader("TTN1", &[]) + &shader("TTN2", &[]))).shows("TTN2").lacks("driver's own");
}

#[test]
fn columns_sort_by_key_and_by_click() {
    let log = file(game());
    let mut screen = small(&log);
    screen
        .lists(&["water", "sky", "stone"])
        .keys("OOO")
        .shows("by name")
        .lists(&["sky", "stone", "water"]);
    screen.click("instrs").lists(&["stone", "water", "sky"]).cursor_is_on(" 9 ");
    screen.keys("I").lists(&["sky", "water", "stone"]);
}

#[test]
fn variants_and_linked_stages_stay_with_their_shader() {
    let dumps = [
        ("VERTEX", "GLSL3", "mov"),
        ("FRAGMENT", "GLSL3", "mov mov mov"),
        ("VERTEX", "GLSL3", "mov"),
        ("FRAGMENT", "GLSL3", "mov mov mov"),
        ("COMPUTE", "GLSL5", "mov mov"),
        ("VERTEX", "GLSL3-410175d1", "mov"),
    ];
    let dumps =
        dumps.map(|(stage, name, code)| format!("nir_pass\n{}", snapshot(stage, name, code)));
    let log = file(dumps.concat());
    let mut screen = small(&log);
    screen.lists(&["╭ 0 vertex", "│ 3  └ variant", "╰ 1 fragment", " 2 compute"]);
    screen.click("instrs").lists(&["╭ 1 fragment", "│ 0 vertex", "╰ 3  └ variant", " 2 compute"]);
}

#[test]
fn a_search_reads_code_and_declarations_and_opens_where_it_found_them() {
    let log = file(game());
    let mut screen = small(&log);
    screen.keys("/HORIZON").cursor_is_on("sky").lacks("water").keys("<esc>").shows("water");
    screen.keys("/vertex fneg").shows("No name, code or declaration has that").keys("<esc>");
    screen.keys("/fragment = fneg").lacks("sky").shows("found at      1 nir_widen");
    screen.keys("<enter>").shows("step 1 nir_widen").cursor_is_on("%11 = fneg");
    screen.keys("s").shows("sky").keys(".").lacks("sky").cursor_is_on("water");
}

#[test]
fn the_preview_says_what_a_shader_uses_and_where_it_grew() {
    let log = file(game());
    let mut screen = small(&log);
    screen.shows("5 → 7 → 6").shows("grew most at  1 nir_widen  +2").shows("█");
    screen.shows("uses          a").shows("out           colour");
    screen.keys("<tab><enter>").shows("step 1 nir_widen").keys("sG<up>").click("1 nir_widen");
    screen.shows("› fragment stone").shows("5 → 9 instructions; +4 mov");
}

#[test]
fn every_shader_is_bisected_and_a_finding_opens_on_its_wrong_value() {
    let log = file(game());
    let mut screen = small(&log);
    screen.keys("b").shows("1 with findings, of 5 bisected").shows("1 finding in 5 shaders");
    screen.cursor_is_on("‼ nir_wrong").shows("✓").keys("<enter>");
    screen.shows("step 1 nir_wrong").shows("first wrong value");
}

#[test]
fn verdicts_from_the_debugger_show_in_the_table() {
    let log = file(game());
    small(&log).keys("j<enter>bs").cursor_is_on("‼ nir_wrong").shows("of 1 bisected");
}

#[test]
fn escape_stops_bisecting_and_the_key_carries_on() {
    let mut screen = Screen::open(&[&sample("miscompile.softpipe.log.zst")], "", (80, 24));
    // Nothing is waited for between these two keys.
    screen.0.send_all(&["b", "esc"]).unwrap().settle().unwrap();
    screen.shows("Bisecting was stopped").lacks("with findings").keys("b").shows("1 with findings");
}

fn builds() -> [String; 2] {
    let kept = shader("sky", &[("nir_widen", "fneg fneg")]);
    let first = [
        shader("water", &[("nir_select", "fabs"), ("nir_late", "fsat")]),
        kept.clone(),
        shader("stone", &[("nir_widen", "fneg fneg fneg fneg")]),
    ];
    let second = [
        shader("water", &[("nir_select", ""), ("nir_late", "mov fsat")]),
        kept,
        shader("stone", &[("nir_widen", "fneg fneg")]),
    ];
    [first.concat(), second.concat()]
}

#[test]
fn two_builds_list_every_shader_that_differs() {
    let [first, second] = builds().map(file);
    let mut screen = Screen::open(&[name(&first), name(&second)], "", (120, 30));
    screen.shows("2 of 3 differ. Helped: 1, hurt: 1. Instructions: 19 → 18, −1 (−5.26%)");
    screen.lists(&["−2 (−25.00%)", "+1 (+20.00%)", "sky"]);
    screen.keys("j").shows("runs part at  1 nir_select").keys("<enter>");
    screen.shows("step 1 nir_select").shows("between the two: 5 instructions; −1 fabs, +1 mov");
    Screen::wide(&[name(&first), name(&first)])
        .shows("The code is the same at every step of 3 shaders");
}

#[test]
fn either_build_may_be_a_folder() {
    let folders = builds().map(|log| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("game.log"), log).unwrap();
        folder
    });
    std::fs::write(folders[0].path().join("demo.log"), shader("water", &[])).unwrap();
    let mut screen = Screen::wide(&[name(&folders[0]), name(&folders[1])]);
    screen.shows("2 of 3 differ").shows("Only in the first log: 1 shader").shows("water game.log");
}

#[test]
fn a_growing_file_is_followed_also_from_the_middle_of_a_snapshot() {
    let whole =
        shader("water", &[("nir_widen", "fneg fneg"), ("nir_idle", "")]) + &shader("sky", &[]);
    let (head, tail) = whole.split_at(whole.find("32 %12").unwrap());
    let log = file(head);
    let mut screen = small(&log);
    screen.keys("<right>").shows("step 1 nir_widen").shows("✗");
    std::fs::File::options().append(true).open(&log).unwrap().write_all(tail.as_bytes()).unwrap();
    for _ in 0..6000 {
        if screen.0.settle().unwrap().text().contains("%12 = fneg") {
            break;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    screen.shows("%12 = fneg").lacks("✗").keys("s").shows("2 shaders").shows("sky");
}

#[test]
fn help_has_the_keys_of_the_screen_in_front() {
    let log = file(game());
    let mut screen = Screen::wide(&[name(&log)]);
    screen.keys("?").shows("bisect every shader").lacks("next step").keys("<esc><enter>?");
    screen
        .shows("next step")
        .lacks("bisect every shader")
        .lacks("Lessons")
        .lacks("switch this pass off");
    screen.keys("<esc>pdce<enter>?").shows("switch this pass off");
}
