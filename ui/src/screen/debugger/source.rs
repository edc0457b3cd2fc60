//! The pane with the shader's source, around the line that the code's subject comes from.

use crate::files::SourceFile;
use crate::screen::widgets::{Canvas, MouseTarget, Pen, Scroll};
use crate::settings::FAINT;
use nirscope_core::ir::SourceLine;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct SourcePane {
    /// With its border. Empty while the pane is hidden.
    pub area: Rect,
    /// The files by their names in the log, with `None` for a file that was not found.
    files: FxHashMap<String, Option<SourceFile>>,
    /// The last position that the subject had.
    position: Option<SourceLine>,
    /// The subject has no position now.
    is_stale: bool,
    scroll: Scroll,
}

impl SourcePane {
    /// Scrolls to the subject's position. Without a position, the pane stays where it is.
    pub fn follow(&mut self, position: Option<&SourceLine>) {
        self.is_stale = position.is_none();
        if position.is_some() && position != self.position.as_ref() {
            self.position = position.cloned();
            self.scroll.count = self.line_count();
            self.scroll.jump(self.index());
        }
    }

    pub fn position(&self) -> Option<&SourceLine> {
        self.position.as_ref()
    }

    fn line_count(&self) -> usize {
        self.file().map_or(0, |file| file.lines.len())
    }

    /// The position's line, counted from 0.
    fn index(&self) -> usize {
        self.position.as_ref().map_or(0, |position| position.line.saturating_sub(1) as usize)
    }

    /// The name of a file that has yet to be looked for.
    pub fn wanted_file(&self) -> Option<&str> {
        let name = self.position.as_ref()?.file.as_str();
        if self.files.contains_key(name) { None } else { Some(name) }
    }

    pub fn accept(&mut self, name: String, file: Option<SourceFile>) {
        self.files.insert(name, file);
    }

    pub fn file(&self) -> Option<&SourceFile> {
        self.files.get(self.position.as_ref()?.file.as_str())?.as_ref()
    }

    pub fn fit(&mut self, area: Rect) {
        let count = self.line_count();
        let height = area.height.saturating_sub(2).into();
        self.area = area;
        if (count, height) != (self.scroll.count, self.scroll.height) {
            self.scroll.fit(count, height);
            self.scroll.jump(self.index());
        }
    }

    pub fn wheel(&mut self, is_down: bool) {
        self.scroll.wheel(is_down);
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let Some(file) = self.file() else { return };
        let inside = self.area.inner(Margin::new(1, 1));
        let theme = canvas.theme;
        let mut notes = Vec::new();
        if self.index() >= file.lines.len() {
            notes.push(Span::styled(format!("it has no line {} ", self.index() + 1), theme.bad()));
        }
        notes.push(Span::styled(format!("{} ", file.path.display()), FAINT));
        canvas.title(inside, "Source", &notes);
        let digits = file.lines.len().to_string().len();
        for (row, index) in inside.rows().zip(self.scroll.visible()) {
            let mut pen = Pen::new(row);
            let is_meant = index == self.index() && !self.is_stale;
            canvas.write(&mut pen, if is_meant { "»" } else { " " }, theme.key());
            canvas.write(&mut pen, &format!("{:digits$} ", index + 1), FAINT);
            canvas.write(&mut pen, &file.lines[index], Style::new());
            canvas.finish(&pen);
            if is_meant {
                canvas.buffer.set_style(row, theme.selected());
            }
            canvas.target(row, MouseTarget::SourceLine(index));
        }
        canvas.scrollbar(inside, &self.scroll);
    }
}
