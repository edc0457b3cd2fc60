//! The built-in lessons, in their two tracks.

use super::format::LessonFile;
use nirscope_core::samples::LESSONS;

pub struct Track {
    pub letter: char,
    pub title: &'static str,
    pub summary: &'static str,
    pub lessons: &'static [&'static str],
}

pub const TRACKS: [Track; 2] = [
    Track {
        letter: 'A',
        title: "How a compiler sees a program",
        summary: "The core of a compilers course, from reading SSA to leaving it. It needs some C, \
            and nothing about compilers or GPUs.",
        lessons: &[
            "reading",
            "control-flow",
            "cse",
            "cleanup",
            "ssa",
            "liveness",
            "algebra",
            "flatten",
            "loops",
            "out-of-ssa",
        ],
    },
    Track {
        letter: 'B',
        title: "Inside a GPU driver",
        summary: "What is special about compiling for a GPU, and how to find a miscompile. It builds \
            on lessons A1 to A4.",
        lessons: &[
            "driver",
            "derefs",
            "lowering",
            "drawpixels",
            "preamble",
            "subgroups",
            "one-rewrite",
            "real-log",
        ],
    },
];

/// A built-in lesson as a list shows it.
pub struct LessonSummary {
    pub name: &'static str,
    pub label: String,
    pub title: String,
    pub summary: String,
    pub pages: usize,
}

impl Track {
    pub fn summaries(&self) -> impl Iterator<Item = LessonSummary> {
        self.lessons.iter().filter_map(|&name| {
            let (_, text) = LESSONS[find(name)?];
            let LessonFile { title, summary, pages, .. } = LessonFile::parse(text).ok()?;
            Some(LessonSummary { name, label: label(name), title, summary, pages: pages.len() })
        })
    }
}

/// A built-in lesson's track and number, such as `A3`.
pub(super) fn label(name: &str) -> String {
    for track in &TRACKS {
        if let Some(index) = track.lessons.iter().position(|&lesson| lesson == name) {
            return format!("{}{}", track.letter, index + 1);
        }
    }
    String::new()
}

/// The index in `LESSONS` of the lesson with this name, label or number.
pub(super) fn find(wanted: &str) -> Option<usize> {
    (0..LESSONS.len()).find(|&index| {
        let (name, _) = LESSONS[index];
        wanted == name
            || wanted.eq_ignore_ascii_case(&label(name))
            || wanted.parse() == Ok(index + 1)
    })
}

/// The name of the lesson that comes after this one.
pub fn following(name: &str) -> Option<&'static str> {
    let all = TRACKS.iter().flat_map(|track| track.lessons).copied();
    all.skip_while(|&lesson| lesson != name).nth(1)
}
