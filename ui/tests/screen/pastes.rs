//! Excerpts, a before and an after, and a back end's text.

use crate::Screen;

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
