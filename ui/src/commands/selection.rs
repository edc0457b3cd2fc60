//! Which snapshot of which file a command is about.

use crate::files::LogFile;
use crate::log_origin::Files;
use crate::text;
use anyhow::{Result, bail, ensure};
use nirscope_core::ir::Shader;
use nirscope_core::log::{Problem, Recording};
use std::sync::Arc;

#[derive(clap::Args, Clone)]
pub struct Selection {
    #[command(flatten)]
    pub files: Files,
    /// A shader's number, as `list` shows it
    #[arg(long, value_name = "ID")]
    pub shader: Option<usize>,
    /// A step's number, as `list --shader` shows it [default: the last snapshot]
    #[arg(long, value_name = "N")]
    pub step: Option<usize>,
}

/// The step that a `Selection` picks in an open log.
#[derive(Clone)]
pub struct Selected {
    pub file: LogFile,
    /// The shader's number in the log.
    pub shader: usize,
    pub recording: Recording,
    pub step: usize,
}

impl Selection {
    pub fn open(&self) -> Result<Selected> {
        self.within(self.files.one()?.read()?)
    }

    /// Opens the selection for a command that cannot work on a back end's text.
    pub fn open_nir(&self) -> Result<Selected> {
        let selected = self.open()?;
        ensure!(
            !selected.recording.shader().is_text(selected.step),
            "step {} is the back end's own code, which only `show` and `diff` take",
            selected.step
        );
        Ok(selected)
    }

    /// Picks the shader and the step in a log that is open already.
    pub fn within(&self, file: LogFile) -> Result<Selected> {
        if self.shader.is_none() {
            file.log().join_pair();
        }
        let name = file.name();
        let shaders = file.log().shaders.len();
        let Some(shader) = self.shader.or(file.sole_shader()) else {
            bail!("{name} holds {shaders} shaders: choose one with --shader (see `nirscope list`)");
        };
        if self.shader.is_none() && shaders > 1 && file.given_shader().is_none() {
            text::remark(format_args!("{name} also holds excerpts, which are shader 1"));
        }
        let recording = file.recording(shader)?;
        let last = recording.shader().snapshots().next_back().map_or(0, |(step, _)| step);
        let step = self.step.unwrap_or(last);
        let steps = recording.steps().len();
        ensure!(step < steps, "there is no step {step}: this shader has steps 0 to {}", steps - 1);
        Ok(Selected { file, shader, recording, step })
    }
}

impl Selected {
    /// Picks the same step in two files. A lone dump has only one, whatever is asked for.
    pub fn of_two(selection: &Selection, files: [LogFile; 2]) -> Result<[Self; 2]> {
        let [first, second] = files.map(|file| {
            if file.is_dump() {
                let shader = file.sole_shader().unwrap_or(0);
                return Ok(Self { recording: file.recording(shader)?, shader, file, step: 0 });
            }
            selection.within(file)
        });
        Ok([first?, second?])
    }

    /// The shader after the step. What is wrong with it goes to stderr.
    pub fn shader(&self) -> Arc<Shader> {
        let parsed = self.recording.load(self.step);
        let name = self.file.file_of(self.recording.shader());
        for diagnostic in &parsed.diagnostics {
            if diagnostic.problem != Problem::UnknownOpcode {
                text::remark(text::diagnostic(&name, diagnostic));
            }
        }
        parsed.shader
    }
}
