//! The list of a log's shaders.

use super::logs::Logs;
use super::widgets::{Item, Menu, column};
use crate::settings::{BOLD, FAINT, Theme};
use nirscope_core::log::LoggedShader;
use nirscope_core::print::counted;
use ratatui::text::Span;

#[derive(Clone, Copy)]
pub enum Choice {
    Shader(usize),
    /// The start screen.
    Home,
}

pub type Shaders = Menu<Choice>;

pub fn list(logs: &Logs, theme: Theme) -> Shaders {
    let item = |(id, shader): (usize, &LoggedShader)| {
        let line = shader.snapshots().next().map_or(0, |(_, snapshot)| snapshot.line);
        let failed = shader.snapshots().next_back().is_some_and(|(_, s)| s.failed_validation);
        let spans = [
            Span::styled(format!("{id:>3}  "), FAINT),
            column(shader.stage.name(), 9, theme.accent()),
            column(shader.name.as_deref().unwrap_or("(no name)"), 20, BOLD),
            format!("{:>10}  ", counted(shader.steps.len(), "step")).into(),
            Span::styled(format!("line {line}"), FAINT),
            Span::styled(if failed { "  failed validation" } else { "" }, theme.bad()),
        ];
        Item::new(spans, Choice::Shader(id))
    };
    let mut items: Vec<_> = logs.input.log().shaders.iter().enumerate().map(item).collect();
    let title = format!("{} in {}", counted(items.len(), "shader"), logs.input.name());
    let waiting = items.is_empty().then(|| "No NIR has been read yet.".into());
    if logs.is_sample() {
        items.push(Item::new(["     the lessons and the other samples".into()], Choice::Home));
    }
    let intro = Vec::from_iter(logs.notices().into_iter().chain(waiting)).join("\n");
    Menu::new(title, items).introduced(intro)
}
