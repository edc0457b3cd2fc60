//! Excerpts, a before and an after, and a back end's text.

use crate::Screen;
use crossterm::event::Event;

fn open(name: &str) -> Screen {
    Screen::wide(&[&format!("{}/tests/cases/pastes/{name}", env!("CARGO_MANIFEST_DIR"))])
}

#[test]
fn a_before_and_an_after_open_on_their_diff() {
    open("before-and-after.nir").shows("Before").shows("iadd").shows("imul");
    open("elided-miscompile.txt")
        .shows("› excerpt")
        .keys("b")
        .shows("%6 = 0 → -1")
        .shows("%6 = 0 → -1");
}

#[test]
fn an_excerpt_is_explained_and_run() {
    let mut screen = open("excerpt-outside-values.nir");
    screen.shows("%12 comes from code that is left out").keys("v").shows("%73 = ").shows("▹ 1.125");
}

#[test]
fn mesas_complaint_is_explained() {
    open("failed-swizzle.txt").cursor_is_on("%8 = mov").shows("A swizzle names a component");
}

#[test]
fn unread_nir_is_mentioned() {
    open("shorthand.txt").shows("line 6 looks like NIR");
}

#[test]
fn a_back_ends_texts_follow_the_last_pass() {
    let mut screen = open("backend.log");
    screen.keys(":4 After<enter>").shows("v_add_u32").shows("v_lshlrev_b32").shows("7 lines");
    screen.keys("b").lacks("could not").keys("e").shows("need a step of NIR");
}

#[test]
fn the_bottom_line_offers_only_what_works_on_a_back_ends_text() {
    let bottom_line = |screen: &Screen| screen.0.text().lines().last().unwrap().to_owned();
    let mut screen = open("backend.log");
    screen.0.send(Event::Resize(300, 50)).unwrap();
    let on_nir = bottom_line(&screen);
    let on_text = bottom_line(screen.keys(":4 After<enter>").shows("v_add_u32"));
    for hint in ["bisect", "values", "run a pass", "explain", "lens", "pictures"] {
        assert!(on_nir.contains(hint), "no `{hint}` in {on_nir}");
        assert!(!on_text.contains(hint), "`{hint}` in {on_text}");
    }
    assert!(on_text.contains("history") && on_text.contains("search"), "{on_text}");
    screen.keys("h").shows("History of");
}
