//! Every lesson played by keys on a small screen, and lesson files of a teacher's own.

use crate::{Screen, name, sample_text};
use nirscope::Headless;
use nirscope_core::samples::LESSONS;
use std::path::Path;

/// What a learner does on one page.
enum Turn {
    Read,
    /// A wrong attempt, part of the reason that it gets, and then a right one.
    Try(&'static str, &'static str, &'static str),
}

use Turn::*;

/// Stands for a file in a temporary folder.
const PATH: &str = "PATH";

const PLAYS: [&[Turn]; 10] = [
    &[
        Read,
        Read,
        Try("j", "The cursor is on %1", "jjjj"),
        Read,
        Try("1", "%1 is (1.0, 2.0, 3.0, 4.0)", "2"),
        Try("3", "%2 is 9.0", "2"),
        Try("l", "control-flow lens", "l"),
        Try("i<enter>5<enter><esc>", "%5 is 60.0", "i<enter>4<enter>"),
    ],
    &[
        Read,
        Try("2", "%4 is 3.0", "3"),
        Try("i<enter>-1<enter><esc>", "not run", "i<enter>2<enter>"),
        Read,
        Try("l", "The cursor is on b1", "/block b4<enter>"),
        Try("}}", "%5 is 1", "}}"),
    ],
    &[
        Try("1", "the nearest match is %2", "2"),
        Try("j", "page 2/", "<right>"),
        Try("2", "b0 → b2 → b3", "1"),
        Try("2", "%7 was merged into %3", "1"),
        Try("2", "not marked", "1"),
        Read,
        Try("j", "page 7/", "o<enter>"),
        Try("d", "No pass looks at %5", "do<enter>"),
    ],
    &[
        Try("2", "%3 = vec2 is not a constant", "1"),
        Try("j", "page 2/", "<right>"),
        Try("d", "%6 is still there", "dJ"),
        Try("1", "%7 is live", "3"),
        Try(
            "pconstant_folding<enter>",
            "is not a constant",
            "uprepeat(constant_folding,copy_prop,dce)<enter>",
        ),
    ],
    &[
        Read,
        Try("jjj", "The cursor is on %3", "j"),
        Try("3", "the variable is uniform", "2"),
        Read,
        Read,
        Try("<left>", "no option of this step", "<right>ojj<enter>"),
        Try("<left>", "The step in view is input", "<right>ojj<enter>"),
    ],
    &[
        Read,
        Try("2", "it is no txf", "1"),
        Read,
        Try("k", "The cursor is on %17", "/frcp<enter>"),
        Try("ojj<enter>all<enter><esc>", "%6 = txf was rewritten", "ojj<enter>tg4<enter>"),
    ],
    &[
        Read,
        Try("2", "reads texture coordinate 0", "3"),
        Try("pcse<enter>", "page 3/", "pdce<enter>"),
        Try("o<enter><esc>", "page 4/", "ojjjj<enter>"),
        Try("<left>", "The step in view is input", "<right>ojjjj<enter>"),
    ],
    &[
        Try("3", "%13 can vary", "1"),
        Read,
        Try("G", "The cursor is on", "/store_preamble<enter>"),
        Try("oj<enter>9<enter><esc>", "Not yet: %6 stays", "oj<enter>10<enter>"),
        Try("2", "%9 moved to preamble slot", "3"),
        Try("d", "No pass looks at %10", "do/avoid<enter>"),
        Try("<left>", "The step in view is input", "<right>o/avoid<enter>"),
    ],
    &[
        Read,
        Try("2", "not the negation", "1"),
        Try("j", "page 3/", "b"),
        Try("b", "found no difference", "o<enter><esc>b"),
        Try("i<enter>4<enter><esc>", "result = (3.0, 4.0)", "i<enter>6<enter>"),
        Try("b", "result.y = 2.0625 → 0.0625", "o<enter><esc>b"),
    ],
    &[
        Read,
        Try("<right>", "not nir_lower_vars_to_ssa", ":vars_to_ssa<enter>"),
        Try("<right>", "page 3/", "b"),
        Try("1", "%14 was merged into %4", "3"),
        Try("ijj<enter>1 2 3 4<enter><esc>", "color.w = ", "ijj<enter>1 2 3 1<enter>"),
        Try("B<esc>", "page 6/", PATH),
    ],
];

fn learn(lesson: Option<&str>, folder: &Path) -> Screen {
    let mut headless = Headless::learn(lesson, &folder.join("progress.yaml"), 80, 24).unwrap();
    headless.settle().unwrap();
    Screen(headless)
}

#[test]
fn every_lesson_can_be_played_with_wrong_and_right_answers() {
    let folder = tempfile::tempdir().unwrap();
    let mut screen = learn(None, folder.path());
    assert_eq!(PLAYS.len(), LESSONS.len());
    for (turns, number) in PLAYS.into_iter().zip(1..) {
        screen.keys("<enter>").shows(&format!("┌ {number}. "));
        for (turn, page) in turns.iter().zip(1..) {
            screen.shows(&format!("page {page}/{} ", turns.len())).lacks("well done");
            if let Try(wrong, reason, right) = *turn {
                let save = format!("B<ctrl-u>{}<enter>", name(&folder.path().join("report.md")));
                let text = screen.keys(wrong).lacks("well done").0.text();
                let unwrapped =
                    Vec::from_iter(text.split([' ', '\n', '│']).filter(|w| !w.is_empty()));
                assert!(unwrapped.join(" ").contains(reason), "no `{reason}` in\n{text}");
                screen.keys(if right == PATH { &save } else { right }).shows("well done");
            }
            screen.lacks("+ skip").keys("+");
        }
        screen.shows("You have finished");
        assert_eq!(screen.0.text().matches("✓ finished").count(), number);
    }
}

#[test]
fn the_place_is_remembered_and_shown_on_the_list() {
    let folder = tempfile::tempdir().unwrap();
    learn(Some("cse"), folder.path()).keys("+++-").shows("page 3/");
    learn(Some("3"), folder.path()).shows("page 3/");
    learn(None, folder.path()).shows("at page 3 of");
}

#[test]
fn a_progress_file_that_cannot_be_read_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("progress.yaml");
    for text in ["version: 2\n", "{{{"] {
        std::fs::write(&path, text).unwrap();
        learn(Some("1"), folder.path()).keys("+").shows("page 2/").shows("Your place is not saved");
        assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
    }
}

#[test]
fn the_start_screen_has_the_lessons_and_a_wide_screen_has_them_beside_the_code() {
    let mut screen = Screen::wide(&[]);
    screen.shows("lesson 10").keys("<enter>").shows("1. Reading NIR");
    assert_eq!(screen.at("Reading NIR").1, screen.at("Shader").1);
    screen.keys("s/repeats<enter>").lacks("Reading NIR").shows("1 cse");
}

fn own_lesson(text: &str) -> anyhow::Result<Screen> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("mine.nir"), sample_text("cse.nir"))?;
    let (lesson, progress) = (folder.path().join("lesson.yaml"), folder.path().join("progress"));
    std::fs::write(&lesson, text)?;
    let mut headless = Headless::learn(Some(name(&lesson)), &progress, 80, 24)?;
    headless.settle()?;
    Ok(Screen(headless))
}

#[test]
fn the_documented_example_is_a_lesson() {
    let docs = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/lessons.md"));
    let docs = docs.unwrap();
    let example = docs.split_once("```yaml\n").and_then(|(_, rest)| rest.split_once("```"));
    let mut screen = own_lesson(example.unwrap().0).unwrap();
    screen.keys("2").shows("No: %6 stays").keys("1").shows("Right: %5 was merged");
    screen.keys("+pdce<enter>").lacks("well done").keys("pcse<enter>").shows("well done");
}

#[test]
fn a_lesson_cannot_steer_the_terminal() {
    let text = r#"{version: 1, title: "a\e[2J", pages: [{open: cse, text: "b\e]0;x\a"}]}"#;
    own_lesson(text).unwrap().shows("a␛[2J").shows("b␛]0;x").lacks("\x1b");
}

#[test]
fn a_mistake_in_a_lesson_is_named_with_its_place() {
    let long = format!("open: cse, text: {}", "word ".repeat(200));
    let question = |test: &str, choices: &str| {
        format!("open: cse, text: a, question: {{ask: b, right_if: {test}, choices: [{choices}]}}")
    };
    let cases = [
        ("text: a", "page 1: the first page needs `open`"),
        ("open: nope, text: a", "`nope` is not under `shaders`"),
        ("open: cse, txet: a", "unknown field `txet`"),
        ("open: cse, text: a, lens: wide", "at line 4"),
        ("open: cse, text: 'press {jump}'", "{jump} is not the name of an action"),
        ("open: cse, text: a, point: ['%99']", "page 1: point: the shader has no `%99`"),
        ("open: cse, text: a, run: sce", "there is no pass `sce`"),
        ("open: cse, text: a, line: 7", "no snapshot"),
        ("open: cse, text: a, task: {ask: b}", "it needs a condition"),
        (&long, "split it in two"),
        (&question("{changed_by: cse}", "'%6', '%12'"), "no choice is right. %6 stays"),
        (&question("{changed_by: cse}", "'%5', '%14'"), "every choice is right"),
        (&question("{value_of: '%4'}", "a, b"), "needs `inputs`"),
    ];
    for (page, wanted) in cases {
        let text = format!("version: 1\ntitle: t\npages:\n  - {{{page}}}\n");
        let error = format!("{:#}", own_lesson(&text).err().expect(wanted));
        assert!(error.contains(wanted) && error.contains("lesson.yaml"), "{error}");
    }
    assert!(
        format!("{:#}", own_lesson("version: 2\nnew: 1").err().unwrap()).contains("version: 1")
    );
}
