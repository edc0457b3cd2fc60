//! No keys, mouse events or sizes may break the screen.

use crate::lessons::learn;
use crate::{LOG, Screen, sample};
use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use fastrand::Rng;
use nirscope::Headless;
use nirscope_core::samples::LESSONS;

const LETTERS: &str =
    "<>:amscjkgGLHnNrR/.,+++-123TllwBWEbvi{}hflC!tpodxKJ][euU=z|PMOISVVFssy?qpp]]1(%é漢";
const NAMED: &str = "right right right left up down down enter enter enter esc esc esc tab backspace \
    pageup pagedown home end space ctrl-l";

fn event(random: &mut Rng, (width, height): (u16, u16)) -> Event {
    use MouseEventKind::*;
    let kinds = [Moved, Down(MouseButton::Left), ScrollUp, ScrollDown, ScrollRight];
    match random.u8(..10) {
        0 => Event::Resize(random.u16(1..12), random.u16(1..8)),
        1 | 2 => Event::Resize(random.u16(1..220), random.u16(1..60)),
        3 => Event::Paste("repeat(cse,\ncopy_prop),preamble".into()),
        _ => Event::Mouse(MouseEvent {
            kind: random.choice(kinds).unwrap(),
            column: random.u16(..=width),
            row: random.u16(..=height),
            modifiers: KeyModifiers::NONE,
        }),
    }
}

#[test]
fn random_events_never_panic() {
    let (log, dump) = (sample(LOG), sample("preamble.nir"));
    let bad = sample("miscompile.softpipe.log.zst");
    let starts = [
        &[][..],
        &[&*log, "--shader", "1"],
        &[&*dump],
        &[&*log, &*log],
        &[&*log, &*bad],
        &[&*bad, "--shader", "1"],
    ];
    for seed in 0..seeds(12) {
        println!("seed {seed}");
        play(Screen::open(starts[seed as usize % starts.len()], "", (120, 30)).0, seed, 500);
    }
}

#[test]
fn nor_do_they_in_a_lesson() {
    for seed in 0..seeds(LESSONS.len() as u64) {
        println!("seed {seed}");
        let (folder, (lesson, _)) =
            (tempfile::tempdir().unwrap(), LESSONS[seed as usize % LESSONS.len()]);
        play(learn(Some(lesson), folder.path(), (160, 45)).0, seed, 200);
    }
}

fn seeds(usual: u64) -> u64 {
    std::env::var("NIRSCOPE_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

fn play(mut screen: Headless, seed: u64, events: usize) {
    let mut random = Rng::with_seed(seed);
    screen.editor = |text| text.replacen("fmul", "fadd", 1).replacen("%1,", "%77,", 1);
    for _ in 0..events {
        let size = (screen.buffer().area.width, screen.buffer().area.height);
        match random.u8(..5) {
            0 => screen.send(event(&mut random, size)),
            1 | 2 => screen.press(random.choice(Vec::from_iter(NAMED.split(' '))).unwrap()),
            _ => screen.press(&random.choice(Vec::from_iter(LETTERS.chars())).unwrap().to_string()),
        }
        .unwrap();
        assert!(
            !screen.settle().unwrap().text().contains("a bug in nirscope"),
            "{}",
            screen.text()
        );
        if screen.is_about_to_save() {
            screen.press("esc").unwrap();
        }
    }
}
