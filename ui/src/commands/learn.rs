//! `learn`: the debugger, with a lesson above it.

use super::debug;
use crate::Status;
use crate::course::Lesson;
use crate::screen::Arguments;
use crate::settings::Config;
use anyhow::Result;
use std::io::Write;

#[derive(clap::Args)]
pub struct Args {
    /// A lesson's number or name, or a lesson file. Without it, a list opens
    #[arg(value_name = "LESSON|FILE")]
    lesson: Option<String>,
    /// Only load the lesson, and print the answer to each of its questions
    #[arg(long, requires = "lesson")]
    check: bool,
}

pub fn run(args: Args, config: Config, out: &mut dyn Write) -> Result<Status> {
    let lesson = args.lesson.as_deref().map(Lesson::named).transpose()?;
    let Some(lesson) = lesson.as_ref().filter(|_| args.check) else {
        return debug::show(Arguments::default(), config, |app, cx| app.learn(lesson, cx));
    };
    for (number, (page, scene)) in (1..).zip(&lesson.pages) {
        let choices = page.question.iter().flat_map(|question| &question.choices);
        for (choice, answer) in choices.zip(&scene.answers) {
            let verdict = if answer.is_right { "right" } else { "wrong" };
            crate::text::line(
                out,
                format!("page {number}: {choice} is {verdict}. {}", answer.reason),
            )?;
        }
    }
    crate::text::remark(format!("{}: all {} pages load.", lesson.title, lesson.pages.len()));
    Ok(Status::Done)
}
