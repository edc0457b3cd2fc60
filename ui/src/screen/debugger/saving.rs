//! Saves a shader, a test, a report or inputs, and asks before it overwrites.

use super::choice::{Choice, Draft};
use super::state::{Debugger, UpdateContext};
use crate::files::disk;
use crate::screen::context::JobKind;
use crate::screen::widgets::Prompt;
use nirscope_core::export;
use nirscope_core::print::{self, Side};
use std::io;
use std::path::PathBuf;

impl Debugger {
    /// The shader in the right pane, as text.
    pub(super) fn shader_text(&self) -> String {
        print::text(self.shown().shader(Side::After))
    }

    pub(super) fn save_shader(&mut self) {
        let title = self.session.title(self.session.step());
        let name = title.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        let draft = Draft { text: self.shader_text(), is_report: false };
        self.ask_where_to_save("Save as:", &(name + ".nir"), draft);
    }

    /// Exports the finding in view, or else the shader in the right pane.
    pub(super) fn export(&mut self, cx: &mut UpdateContext) {
        let timeline = self.timeline();
        let step = self.session.step();
        let shader = self.shown().shader(Side::After).clone();
        // Mesa has no part in a finding of a pass that ran here.
        let judged = if step.ran == 0 { timeline.judged(step) } else { None };
        let pass = timeline.recording().steps()[step.recorded].pass.clone();
        let work = move |_: &_| {
            let finding = judged.as_ref().and_then(|judged| judged.judgement.verdict.finding());
            if let Some(finding) = finding {
                let test = export::finding(finding, pass.as_deref().map(String::as_str), None);
                (test, "Save the finding's test as:")
            } else {
                (export::snapshot(&shader, None), "Save a test that builds this shader as:")
            }
        };
        cx.start(JobKind::Question, "exporting", work, |debugger, (test, label), cx| match test {
            Ok(test) => {
                let draft = Draft { text: test.text, is_report: false };
                debugger.ask_where_to_save(label, "regression_tests.cpp", draft);
            }
            Err(refusal) => cx.complain(format!("Cannot export it: {refusal}.")),
        });
    }

    pub(super) fn ask_where_to_save(&mut self, label: &str, suggestion: &str, draft: Draft) {
        let answer = move |path: String| Choice::Save(disk::expanded(path.into()), draft.clone());
        self.dialogs.ask(Prompt::new(label, answer).suggesting(suggestion));
    }

    /// Whether Enter would write a file.
    pub fn is_saving(&self) -> bool {
        matches!(self.dialogs.pending_answer(), Some(Choice::Save(..)))
    }

    pub(super) fn save(
        &mut self,
        path: PathBuf,
        draft: Draft,
        overwrite: bool,
        cx: &mut UpdateContext,
    ) {
        let name = path.display().to_string();
        match disk::write(&path, &draft.text, overwrite) {
            Ok(()) => {
                self.has_saved_report |= draft.is_report;
                cx.say(format!("Saved {name}."));
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && !overwrite => {
                let answer = move |is_yes| {
                    if is_yes {
                        Choice::Overwrite(path.clone(), draft.clone())
                    } else {
                        Choice::KeepFile
                    }
                };
                self.dialogs
                    .ask(Prompt::yes_or_no(&format!("{name} exists. Overwrite it?"), answer));
            }
            Err(error) => cx.complain(format!("Cannot save {name}: {error}")),
        }
    }
}
