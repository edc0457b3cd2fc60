//! What users stored with the first release opens whole. The files in `data/release-0.1/` are as that
//! release shipped or wrote them, and never change.

use super::lessons::{command, learn};
use super::{Screen, sample};
use std::fs;

fn stored(name: &str) -> String {
    format!("{}/tests/data/release-0.1/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn its_config_opens_with_its_pipelines_and_keys() {
    let config = fs::read_to_string(stored("config.yaml")).unwrap();
    let mut screen = Screen::open(&[&sample("cse.nir"), "-p", "cleanup"], &config, (180, 50));
    screen.shows("constant_folding").keys("h").shows("History of");
    screen.keys("<esc>|P").lacks("┌ Passes");
}

#[test]
fn its_saved_input_still_shows_the_miscompile() {
    let log = sample("miscompile.softpipe.log.zst");
    let input = stored("input.yaml");
    let mut screen = Screen::wide(&[&log, "--shader", "1", "--step", "36", "--input", &input]);
    screen.shows("color.w = 0.0 → 1.0");
}

#[test]
fn its_lesson_passes_the_check_and_is_graded() {
    let lesson = stored("lesson.yaml");
    assert!(command(&["--check", &lesson]).status.success());
    let folder = tempfile::tempdir().unwrap();
    let mut screen = learn(Some(&lesson), folder.path(), (160, 45));
    screen.shows("A miscompile, up close").shows("page 1/6");
    screen.keys("+2").shows("No: ").keys("1").shows("Right: ");
}

#[test]
fn its_progress_is_kept_when_more_is_added() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(stored("progress.yaml"), folder.path().join("progress.yaml")).unwrap();
    learn(Some("cse"), folder.path(), (160, 45)).shows("page 4/").keys("+").shows("page 5/");
    let screen = learn(None, folder.path(), (160, 45));
    let text = screen.0.text();
    assert_eq!(text.matches("at page 5 of").count(), 1, "{text}");
    assert_eq!(text.matches('✓').count(), 1, "{text}");
}
