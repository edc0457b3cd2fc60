//! Every built-in lesson played by keys, with right, wrong and cheating answers from `plays.yaml`.

use crate::lessons::{learn, rewritten};
use crate::{Screen, name};
use nirscope_core::samples::LESSONS;
use serde::Deserialize;
use serde_yaml::Value;
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Try {
    keys: String,
    #[serde(default)]
    edits: Vec<Vec<String>>,
    says: Option<String>,
}

/// By lesson and page.
fn plays() -> BTreeMap<String, BTreeMap<usize, Vec<Try>>> {
    serde_yaml::from_str(include_str!("plays.yaml")).unwrap()
}

/// The screen's words, as if no pane had wrapped them.
fn words(screen: &Screen) -> String {
    let text = screen.0.text();
    Vec::from_iter(text.split([' ', '\n', '│']).filter(|word| !word.is_empty())).join(" ")
}

/// The values and blocks that a text names outside its indented examples.
fn names(text: &Value) -> Vec<String> {
    let texts = text.as_sequence().cloned().unwrap_or(vec![text.clone()]);
    let prose = texts.iter().flat_map(|text| text.as_str().unwrap_or_default().lines());
    let words = prose
        .filter(|line| !line.starts_with(' '))
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '%' && c != '_'));
    let is_block = |word: &str| word.strip_prefix('b').is_some_and(|n| n.parse::<u8>().is_ok());
    words.filter(|word| word.starts_with('%') || is_block(word)).map(String::from).collect()
}

/// The names whose own lines are not on the screen.
fn hidden(screen: &Screen, texts: &[&Value]) -> Vec<String> {
    let text = screen.0.text();
    let is_shown = |name: &String| {
        let start =
            if name.starts_with('%') { format!(" {name} = ") } else { format!("block {name}:") };
        text.contains(&start)
    };
    texts.iter().flat_map(|text| names(text)).filter(|name| !is_shown(name)).collect()
}

/// Plays a lesson to its end, and gives all that went wrong.
fn play(lesson: &str, text: &str, folder: &Path, size: (u16, u16)) -> Vec<String> {
    let mut screen = learn(Some(lesson), folder, size);
    let (file, mut plays) = (serde_yaml::from_str::<Value>(text).unwrap(), plays());
    let (mut plays, mut faults) = (plays.remove(lesson).unwrap(), Vec::new());
    let pages = file["pages"].as_sequence().unwrap();
    for (number, page) in (1..).zip(pages) {
        let mut require = |holds: bool, what: String, screen: &Screen| {
            if !holds {
                faults.push(format!("{lesson}, page {number}: {what}\n{}", screen.0.text()));
            }
        };
        screen.shows(&format!("page {number}/{} ", pages.len())).lacks("well done");
        let (question, has_shader) = (&page["question"], screen.0.text().contains(" Why "));
        let asked = [
            &page["text"],
            &page["point"],
            &question["ask"],
            &question["choices"],
            &page["task"]["ask"],
        ];
        let missing = hidden(&screen, &asked);
        require(!has_shader || missing.is_empty(), format!("{missing:?} are out of view"), &screen);
        let tries = plays.remove(&number).unwrap_or_default();
        assert_eq!(
            tries.is_empty(),
            question.is_null() && page["task"].is_null(),
            "{lesson} {number}"
        );
        for Try { keys, edits, says } in tries {
            screen.keys(if number == 1 { "-" } else { "-+" });
            screen.0.editor = rewritten(edits);
            screen.keys(&keys.replace("FOLDER", name(&folder)));
            let is_solved = screen.0.text().contains("well done");
            require(is_solved == says.is_none(), format!("`{keys}` is misjudged"), &screen);
            if let Some(reason) = says {
                require(
                    words(&screen).contains(&reason),
                    format!("`{keys}` is not told `{reason}`"),
                    &screen,
                );
            } else if has_shader {
                let missing = hidden(&screen, &[&page["then"]]);
                require(
                    missing.is_empty(),
                    format!("{missing:?} are out of view afterwards"),
                    &screen,
                );
            }
        }
        screen.keys("+");
    }
    if faults.is_empty() {
        screen.shows("You have finished");
    }
    faults
}

fn play_all(size: (u16, u16)) {
    let folder = tempfile::tempdir().unwrap();
    let faults = LESSONS.iter().flat_map(|(lesson, text)| play(lesson, text, folder.path(), size));
    let faults = Vec::from_iter(faults);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let list = learn(None, folder.path(), (160, 45));
    assert_eq!(list.0.text().matches("✓ finished").count(), LESSONS.len());
}

#[test]
fn every_lesson_on_a_small_screen() {
    play_all((80, 24));
}

#[test]
fn every_lesson_on_a_wide_screen() {
    play_all((160, 45));
}

#[test]
fn no_lesson_has_a_slip() {
    for (lesson, _) in LESSONS {
        let output = crate::lessons::command(&[lesson, "--check"]);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
