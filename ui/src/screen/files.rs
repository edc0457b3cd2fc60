//! Saves and copies the shader, and shows a snapshot as the log has it.

use super::jobs::Lane;
use super::overlay::{Draft, Overlay, Page, Purpose};
use super::{App, Effect};
use crate::{disk, text};
use nirscope_core::print::{Side, counted};
use std::io;
use std::path::PathBuf;

impl App {
    pub(super) fn ask_where_to_save(&mut self) {
        let (Some(session), Some(text)) = (&self.session, self.shader_text()) else { return };
        let title = session.title(session.step());
        let name = title.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        self.overlays.push(Overlay::prompt(
            "Save as:",
            name + ".nir",
            Purpose::Save(Draft { text, is_report: false }),
        ));
    }

    pub(super) fn save(&mut self, path: PathBuf, draft: Draft, overwrite: bool) {
        let home = directories::BaseDirs::new().map(|dirs| dirs.home_dir().to_owned());
        let path =
            path.strip_prefix("~").ok().and_then(|rest| Some(home?.join(rest))).unwrap_or(path);
        let name = path.display().to_string();
        match disk::write(&path, &draft.text, overwrite) {
            Ok(()) => {
                self.study.iter_mut().for_each(|study| study.has_saved_report |= draft.is_report);
                self.say(format!("Saved {name}."));
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && !overwrite => {
                let label = format!("{name} exists. Overwrite it? (y/n)");
                self.overlays.push(Overlay::prompt(label, "", Purpose::Overwrite(path, draft)));
            }
            Err(error) => self.complain(format!("Cannot save {name}: {error}")),
        }
    }

    /// The terminal does not say whether it took the text.
    pub(super) fn copy(&mut self, text: String) {
        let lines = counted(text.lines().count(), "line");
        self.say(format!(
            "Sent {lines} to the terminal's clipboard. tmux needs `set -s set-clipboard on`."
        ));
        self.effects.push(Effect::Copy(text::printable(&text).into()));
    }

    pub(super) fn show_raw_text(&mut self) {
        let (Some(document), Some(session)) = (&self.document, &self.session) else { return };
        let Some(snapshot) = session.timeline.snapshot(session.step()).cloned() else {
            return self.say("This step was run here, so the input has no text for it.");
        };
        let at = self.panes().and_then(|panes| {
            panes.comparison.input_line(panes.place_at(panes.cursor, Side::After)?)
        });
        let (input, first_line) = (document.input.clone(), snapshot.line);
        let title = format!("{}:{first_line}", input.name());
        let work = move |_: &_| input.raw(&snapshot).map(|bytes| text::decode(&bytes));
        self.jobs.start(Lane::Question, "reading", work, move |app, text| match text {
            Ok(text) => {
                let lines = text.lines().map(|line| line.replace('\t', "    ")).collect();
                let top = at.map_or(0, |line| line.saturating_sub(first_line + 3) as usize);
                app.overlays.push(Overlay::pager_at(
                    title,
                    Page::Listing { first_line, lines },
                    top,
                ));
            }
            Err(error) => app.complain(format!("Cannot read {title}: {error}")),
        });
    }
}
