//! `learn`: the debugger with a lesson beside it, and what a teacher needs around that.

use super::debug;
use crate::course::{Bookmark, Bookmarks, Exercise, Lesson, TRACKS};
use crate::screen::Arguments;
use crate::settings::Config;
use crate::{Status, text};
use anyhow::{Result, ensure};
use nirscope_core::print::counted;
use serde_json::json;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A lesson's label or name, such as A3 or cse, or a lesson file. Without it, a list opens
    #[arg(value_name = "LESSON|FILE")]
    lesson: Option<String>,
    /// Only load the lesson, look for slips in it, and print the answer to each of its questions
    #[arg(long, requires = "lesson")]
    check: bool,
    /// Print what has been solved, and in how many tries: your own, or from a student's progress.yaml
    #[arg(long, value_name = "FILE", conflicts_with_all = ["lesson", "check"])]
    results: Option<Option<PathBuf>>,
    /// Print the results as JSON
    #[arg(long, requires = "results")]
    json: bool,
}

pub fn run(args: Args, config: Config, out: &mut dyn Write) -> Result<Status> {
    if let Some(file) = args.results {
        return results(file, args.json, out);
    }
    match args.lesson.as_deref().map(Lesson::named).transpose()? {
        Some(lesson) if args.check => check(&lesson, out),
        lesson => debug::show(Arguments::default(), config, |app, cx| app.learn(lesson, cx)),
    }
}

fn check(lesson: &Lesson, out: &mut dyn Write) -> Result<Status> {
    for (number, prepared) in (1..).zip(&lesson.pages) {
        let Some(key) = &prepared.answers else { continue };
        for answer in &key.answers {
            let verdict = if answer.is_right { "right" } else { "wrong" };
            let line = format!("page {number}: {} is {verdict}. {}", answer.text, answer.reason);
            text::line(out, line.trim_end())?;
        }
    }
    let slips = lesson.slips();
    for slip in &slips {
        text::remark(slip);
    }
    ensure!(slips.is_empty(), "{} has {}", lesson.title, counted(slips.len(), "slip"));
    text::remark(format!("{}: all {} pages load.", lesson.title, lesson.pages.len()));
    Ok(Status::Done)
}

fn results(file: Option<PathBuf>, as_json: bool, out: &mut dyn Write) -> Result<Status> {
    let bookmarks = match file {
        Some(file) => {
            ensure!(file.is_file(), "there is no file {}", file.display());
            Bookmarks(Some(file))
        }
        None => Bookmarks::in_data_folder(),
    };
    let mut lessons = Vec::from_iter(bookmarks.all()?);
    let course = Vec::from_iter(TRACKS.iter().flat_map(|track| track.lessons));
    lessons
        .sort_by_key(|(key, _)| course.iter().position(|name| *name == key).unwrap_or(usize::MAX));
    if as_json {
        let described = lessons.iter().map(|(key, Bookmark { title, finished, exercises, .. })| {
            json!({ "lesson": key, "title": title, "finished": finished, "exercises": exercises })
        });
        text::json(out, &json!({ "lessons": Vec::from_iter(described) }))?;
        return Ok(Status::Done);
    }
    for (key, bookmark) in &lessons {
        let title = if bookmark.title.is_empty() { key } else { &bookmark.title };
        text::line(out, format!("{title}: {}", lesson_status(bookmark)))?;
        for exercise in &bookmark.exercises {
            text::line(
                out,
                format!(
                    "  page {:<2} {:28} {}",
                    exercise.page,
                    exercise_status(exercise),
                    exercise.ask
                ),
            )?;
            for wrong in &exercise.wrong {
                text::line(out, format!("            wrong: {wrong}"))?;
            }
        }
    }
    if lessons.is_empty() {
        text::remark("No lesson has been started.");
    }
    Ok(Status::Done)
}

fn lesson_status(bookmark: &Bookmark) -> String {
    let solved = bookmark.solved();
    let all = bookmark.exercises.len();
    if all == 0 && bookmark.finished {
        "read to the end, with no exercises on record".into()
    } else if all == 0 {
        format!("at page {}", bookmark.page.saturating_add(1))
    } else if bookmark.finished && solved < all {
        format!("{solved} of {all} solved, and finished once in an earlier form")
    } else {
        format!("{solved} of {all} solved")
    }
}

fn exercise_status(&Exercise { solved, tries, hints, .. }: &Exercise) -> String {
    let hints = if hints > 0 { format!(", {}", counted(hints, "hint")) } else { String::new() };
    match (solved, tries) {
        (true, _) => format!("solved on try {tries}{hints}"),
        (false, 0) => format!("not tried{hints}"),
        (false, 1) => format!("open after 1 try{hints}"),
        (false, _) => format!("open after {tries} tries{hints}"),
    }
}
