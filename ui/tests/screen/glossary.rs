//! The glossary, by mouse and by keys.

use crate::{LOG, Screen, file, name, sample, sample_text};
use crossterm::event::MouseEventKind;

impl Screen {
    #[track_caller]
    pub fn hover(&mut self, text: &str) -> &mut Self {
        let at = self.at(text);
        self.0.mouse(MouseEventKind::Moved, at).unwrap();
        self
    }
}

#[test]
fn hovering_explains_each_part_of_a_line() {
    let mut screen = Screen::wide(&[&sample("cse.nir"), "-p", "cse"]);
    screen.hover("fsqrt").shows("fsqrt: The square root");
    screen.hover("32x4").shows("4 components, 32 bits each");
    screen.hover(".yx").shows("components 1, 0");
    screen.hover("wrmask").shows("components that are written");
    screen.hover("shader_in").shows("An input");
    let mut screen = Screen::wide(&[&sample("lower_tex.nir"), "-p", "dce"]);
    screen.hover("tg4").shows("four texels").hover("offset)").shows("whole texels");
}

#[test]
fn a_key_explains_the_whole_line_and_the_pass() {
    let text = sample_text("cse.nir")
        .replace("32     %9 = ", "con 32     %9 = ")
        .replace("access=none, align", "access=readonly|reorderable, align")
        .replace("fsqrt", "frexp_sig");
    let shader = file(text);
    let mut screen = Screen::wide(&[name(&shader), "-p", "dce"]);
    screen.keys("<right>/%9 =<enter>E").shows("con: Convergent").shows("Reads a storage buffer");
    screen.shows("write through").shows("Nothing can change").shows("This step, dce:");
    screen.keys("<esc>/frexp<enter>E").shows("takes float, and gives float");
}

#[test]
fn a_recorded_pass_is_explained() {
    let mut screen = Screen::wide(&[&sample(LOG), "--shader", "1"]);
    screen.hover("nir_lower_vars_to_ssa").shows("with phis where paths meet");
}

#[test]
fn types_slots_and_stages_are_explained() {
    let mut screen = Screen::wide(&[&sample("lower_tex.nir"), "-p", "dce"]);
    screen.keys("z").hover("MESA_SHADER_").shows("a pixel that a triangle covers");
    screen.hover("sampler2D").shows("A type: a sampler, which names a texture");
    screen.hover("vec4").shows("a vector of 4 32-bit floats");
    screen.hover("FRAG_RESULT_").shows("The slot for the colour").shows("this takes xyzw");
    let mut screen = Screen::wide(&[&sample("lower_indirect_derefs.nir"), "-p", "dce"]);
    screen.keys("z").hover("vec4[").shows("an array of").shows("each of which is a vector");
}
