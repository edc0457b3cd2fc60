//! Lesson files of a teacher's own, their grading, and the record of a learner's progress.

use crate::{Screen, name, sample_text};
use nirscope::Headless;
use std::cell::RefCell;
use std::path::Path;
use std::process::{Command, Output};

const SMALL: (u16, u16) = (80, 24);

pub fn learn(lesson: Option<&str>, folder: &Path, (width, height): (u16, u16)) -> Screen {
    let mut headless =
        Headless::learn(lesson, &folder.join("progress.yaml"), width, height).unwrap();
    headless.settle().unwrap();
    Screen(headless)
}

pub fn command(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_nirscope")).arg("learn").args(arguments).output().unwrap()
}

/// An editor that makes the next list of changes each time it is opened. `plays.yaml` has their forms.
pub fn rewritten(mut edits: Vec<Vec<String>>) -> fn(&str) -> String {
    thread_local!(static EDITS: RefCell<Vec<Vec<String>>> = const { RefCell::new(Vec::new()) });
    edits.reverse();
    EDITS.set(edits);
    |text| {
        let mut lines = Vec::from_iter(text.lines().map(String::from));
        for change in EDITS.with_borrow_mut(Vec::pop).expect("an edit is left") {
            apply(&change, &mut lines);
        }
        lines.join("\n")
    }
}

fn apply(change: &str, lines: &mut Vec<String>) {
    let find = |lines: &[String], text: &str| {
        lines.iter().position(|line| line.contains(text)).expect(text)
    };
    if let Some((old, new)) = change.split_once(" => ") {
        let index = find(lines, old);
        lines.splice(index..=index, new.lines().map(String::from));
    } else if let Some(line) = change.strip_prefix("delete ") {
        lines.remove(find(lines, line));
    } else {
        let is_below = change.contains(" below ");
        let places = change.strip_prefix("move ").expect(change);
        let (line, mark) =
            places.split_once(if is_below { " below " } else { " above " }).expect(change);
        let moved = lines.remove(find(lines, line));
        lines.insert(find(lines, mark) + usize::from(is_below), moved);
    }
}

#[test]
fn the_place_is_remembered_and_shown_on_the_list() {
    let folder = tempfile::tempdir().unwrap();
    learn(Some("cse"), folder.path(), SMALL).keys("+++-").shows("page 3/");
    learn(Some("3"), folder.path(), SMALL).shows("page 3/");
    learn(None, folder.path(), SMALL).shows("at page 3 of");
}

#[test]
fn a_progress_file_that_cannot_be_read_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("progress.yaml");
    for text in ["version: 2\n", "{{{"] {
        std::fs::write(&path, text).unwrap();
        learn(Some("1"), folder.path(), SMALL)
            .keys("+")
            .shows("page 2/")
            .shows("Your progress is not saved");
        assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
    }
}

#[test]
fn the_start_screen_has_the_lessons_and_a_wide_screen_has_them_beside_the_code() {
    let mut screen = Screen::wide(&[]);
    screen.shows("Track B").keys("<enter>").shows("A10").keys("<enter>").shows("1. Reading NIR");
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
        ("text: a, run: cse", "page 1: it has keys that are about a shader, so it needs `open`"),
        ("text: a, question: {ask: b, answer: c, choices: [d, e]}", "no choice is right"),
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

#[test]
fn skipping_finishes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut screen = learn(Some("A4"), folder.path(), SMALL);
    screen.keys("1+++++").shows("You have solved 1 of the 5 exercises").lacks("finished");
    screen.shows("at page 2 of 5, 1/5 solved").keys("<enter>").shows("page 2/5");
}

#[test]
fn enter_and_space_turn_the_page_where_they_have_nothing_else_to_do() {
    let folder = tempfile::tempdir().unwrap();
    let mut screen = learn(Some("reading"), folder.path(), (160, 45));
    screen.shows("⏎ next page").shows("E explain").keys("<enter>").shows("page 2/");
    screen.keys("k").shows("⏎ go to").keys("<enter>").shows("page 2/");
    screen.keys("<space>").shows("page 3/").keys("<space><enter>").shows("page 3/");
}

#[test]
fn an_answer_stands_once_it_is_right() {
    let folder = tempfile::tempdir().unwrap();
    let mut screen = learn(Some("cse"), folder.path(), SMALL);
    screen.shows("[1] 32   %3").keys("1").shows("No: ").keys("21").shows("Right: ").lacks("No: ");
}

#[test]
fn a_teacher_can_print_tries_and_hints() {
    let folder = tempfile::tempdir().unwrap();
    let mut screen = learn(Some("liveness"), folder.path(), SMALL);
    screen.keys("213+<enter>+T").shows("Hint: Four values").keys("TT").shows("Hint: Four values");
    // Once an exercise is solved, playing it again changes nothing.
    screen.keys("--2");
    let progress = folder.path().join("progress.yaml");
    let text = String::from_utf8(command(&["--results", name(&progress)]).stdout).unwrap();
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    for wanted in [
        "A6. Liveness and registers: 1 of 6 solved",
        "page 1 solved on try 3 Which of these is still live just after %c has been computed? wrong: %a wrong: %b",
        "page 2 open after 1 try",
        "page 3 not tried, 2 hints",
    ] {
        assert!(text.contains(wanted), "no `{wanted}` in {text}");
    }
    let json = command(&["--results", name(&progress), "--json"]).stdout;
    let json: serde_json::Value = serde_json::from_slice(&json).unwrap();
    assert_eq!(json["lessons"][0]["exercises"][0]["tries"], 3);
}

#[test]
fn instances_that_save_at_once_lose_nothing() {
    let folder = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for lesson in ["cse", "cse", "cleanup", "cleanup"] {
            let keys = if lesson == "cse" { "1" } else { "2" }.repeat(10);
            let folder = folder.path();
            scope.spawn(move || {
                _ = learn(Some(lesson), folder, SMALL).keys(&keys).lacks("not saved")
            });
        }
    });
    let results = command(&["--results", name(&folder.path().join("progress.yaml"))]).stdout;
    assert_eq!(String::from_utf8(results).unwrap().matches("open after 20 tries").count(), 2);
}

#[test]
fn an_edit_is_judged_against_the_input_even_by_conditions_on_one_step() {
    let lesson = "{version: 1, title: t, pages: [{open: starter, text: a, \
        task: {ask: b, changes: ['%twice'], finding: false}}]}";
    let edits = |all: &[&[&str]]| {
        rewritten(
            all.iter().map(|edit| edit.iter().map(|&change| change.into()).collect()).collect(),
        )
    };
    let mut screen = own_lesson(lesson).unwrap();
    screen.0.editor = edits(&[&["%twice = => %twice = fmul %x, 3.0"], &["move %pn = above %px ="]]);
    screen
        .keys("e<left>b")
        .lacks("well done")
        .keys(">eb")
        .lacks("well done")
        .shows("The results have changed");
    let mut screen = own_lesson(lesson).unwrap();
    screen.0.editor = edits(&[&["move %twice = above loop {"]]);
    screen.keys("e").shows("well done");
    let mut screen = own_lesson(lesson).unwrap();
    screen.0.editor = edits(&[&["%twice = => %twice = fmul %x, %nothing"]]);
    screen.keys("epdce<enter>").shows("Not yet: Line").shows("%nothing");
}

#[test]
fn check_finds_what_would_stop_a_learner() {
    let cases = [
        ("task: {ask: b, pass: sce}", "no step can be called `sce`"),
        ("task: {ask: b, pass: nir_opt_cse}", "Run here, it is `cse`"),
        ("task: {ask: b, pass: cse, options: {limt: '1'}}", "cse does not take the option limt=1"),
        ("task: {ask: b, without: [fmull]}", "there is no opcode `fmull`"),
        ("task: {ask: b, at_most: 99}", "done as soon as the page opens"),
        ("inputs: {m: 1}", "the shader has no input `m`"),
        ("question: {ask: '%total?', answer: '1'}", "the text names %total"),
    ];
    for (keys, wanted) in cases {
        let file = crate::file(format!(
            "{{version: 1, title: t, pages: [{{open: starter, text: a, {keys}}}]}}"
        ));
        let output = command(&[name(&file), "--check"]);
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && said.contains(wanted), "{said}");
    }
}
