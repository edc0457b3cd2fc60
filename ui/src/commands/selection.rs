//! Which snapshot of which file a command is about.

use crate::files::Input;
use crate::text;
use anyhow::{Result, ensure};
use nirscope_core::ir::Shader;
use nirscope_core::log::Recording;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Selection {
    /// A dump, a log or a folder of them, plain or compressed; `-` reads stdin
    pub file: PathBuf,
    /// A shader's number, as `list` shows it
    #[arg(long, value_name = "ID")]
    pub shader: Option<usize>,
    /// A step's number, as `list --shader` shows it [default: the last snapshot]
    #[arg(long, value_name = "N")]
    pub step: Option<usize>,
}

pub struct Selected {
    pub input: Input,
    pub recording: Recording,
    pub step: usize,
}

impl Selection {
    pub fn open(&self) -> Result<Selected> {
        self.within(Input::read(&self.file)?)
    }

    pub fn within(&self, input: Input) -> Result<Selected> {
        let (name, shaders) = (input.name(), input.log().shaders.len());
        ensure!(
            self.shader.is_some() || shaders == 1,
            "{name} holds {shaders} shaders: choose one with --shader (see `nirscope list`)"
        );
        let recording = input.recording(self.shader.unwrap_or(0))?;
        let last = recording.shader().snapshots().next_back().map_or(0, |(step, _)| step);
        let (step, steps) = (self.step.unwrap_or(last), recording.steps().len());
        ensure!(step < steps, "there is no step {step}: this shader has steps 0 to {}", steps - 1);
        Ok(Selected { input, recording, step })
    }
}

impl Selected {
    /// The shader after the step. What is wrong with it goes to stderr.
    pub fn shader(&self) -> Arc<Shader> {
        let parsed = self.recording.load(self.step);
        let file = self.input.file_of(self.recording.shader());
        parsed.errors().for_each(|error| text::remark(text::diagnostic(&file, error)));
        parsed.shader
    }
}
