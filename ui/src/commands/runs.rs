//! `diff` of two logs: every shader that differs, the totals, and the first place where they part.

use super::diff_text::{Layout, heading, write_diff};
use crate::builds::{ShaderPairing, change, parting_pass, size_change};
use crate::files::LogFile;
use crate::progress;
use crate::{Status, text};
use anyhow::{Result, ensure};
use nirscope_core::diff::Diff;
use nirscope_core::log::runs::{Contrast, Parting, Totals};
use nirscope_core::log::{LoggedShader, Snapshot};
use nirscope_core::print::counted;
use rayon::prelude::*;
use serde_json::{Value, json};
use std::io::Write;

pub struct Runs {
    first: LogFile,
    second: LogFile,
    pairing: ShaderPairing,
    /// By the shader's number in the second log.
    contrasts: Vec<(usize, Contrast)>,
}

/// A shader whose code differs.
struct ChangedShader<'a> {
    id: usize,
    shader: &'a LoggedShader,
    sizes: [usize; 2],
    parting: &'a Parting,
    /// What the second run has at that point.
    snapshot: Option<&'a Snapshot>,
}

impl Runs {
    /// Compares all shaders, or only one of the second log's.
    pub fn compare(first: LogFile, second: LogFile, only: Option<usize>) -> Result<Self> {
        only.map(|id| second.recording(id)).transpose()?;
        let pairing = ShaderPairing::of(&first, &second);
        let shaders = only.map_or(0..pairing.in_first.len(), |id| id..id + 1);
        let bar = progress::bar("comparing shaders", shaders.len())?;
        let contrast = |id| Some((id, pairing.contrast(&first, &second, id)?));
        let contrasts: Vec<_> =
            shaders.into_par_iter().inspect(|_| bar.inc(1)).filter_map(contrast).collect();
        bar.finish_and_clear();
        ensure!(!contrasts.is_empty(), "the two runs have no shader to compare");
        Ok(Self { first, second, pairing, contrasts })
    }

    pub fn report(&self, layout: &Layout, as_json: bool, out: &mut dyn Write) -> Result<Status> {
        self.pairing.remark_unpaired(&self.first, &self.second);
        let shaders = self.second.log().shaders.clone();
        let differences = Vec::from_iter(self.contrasts.iter().filter_map(|(id, contrast)| {
            let shader = &shaders[*id];
            let parting = contrast.parting.as_ref()?;
            let snapshot = shader.state_at(parting.at.second).map(|(_, snapshot)| snapshot);
            Some(ChangedShader { id: *id, shader, sizes: contrast.sizes, parting, snapshot })
        }));
        let earliest = differences.iter().min_by_key(|found| found.snapshot.map(|s| s.bytes.start));
        let totals =
            self.pairing.totals(self.contrasts.iter().map(|(id, contrast)| (*id, contrast)));
        if as_json {
            let Totals { all, affected, helped, hurt } = totals;
            let json = json!({
                "diverged": earliest.map(ChangedShader::json),
                "shaders": Vec::from_iter(differences.iter().map(ChangedShader::json)),
                "totals": {"shaders": self.contrasts.len(), "instructions": all, "affected": affected, "helped": helped, "hurt": hurt},
                "unpaired": [&self.pairing.only_in_first, &self.pairing.only_in_second()],
            });
            text::json(out, &json)?;
        } else if let Some(earliest) = earliest {
            self.write_table(&differences, totals, out)?;
            self.write_parting(earliest, layout, out)?;
        } else {
            let shaders = counted(self.contrasts.len(), "shader");
            text::line(out, format_args!("The code is the same at every step of {shaders}."))?;
        }
        Ok(Status::found_if(earliest.is_some()))
    }

    fn write_table(
        &self,
        differences: &[ChangedShader],
        totals: Totals,
        out: &mut dyn Write,
    ) -> Result<()> {
        let shaders = counted(self.contrasts.len(), "shader");
        text::line(out, format_args!("The code differs in {} of {shaders}:", differences.len()))?;
        for ChangedShader { id, shader, sizes: sizes @ [before, after], parting, .. } in differences
        {
            let title = shader.title();
            let change = change(*sizes);
            let pass = parting_pass(parting);
            let healed = if parting.is_healed { ", but the same in the end" } else { "" };
            let file = shader.file().map(|file| format!(", in {file}")).unwrap_or_default();
            text::line(
                out,
                format_args!(
                    "{id:>3}  {title:<28} {before:>5} → {after:<5} {change:<16} from {pass}{healed}{file}"
                ),
            )?;
        }
        text::line(
            out,
            format_args!("\nInstructions in all shaders:      {}", size_change(totals.all)),
        )?;
        text::line(
            out,
            format_args!("Instructions in affected shaders: {}", size_change(totals.affected)),
        )?;
        Ok(text::line(out, format_args!("Helped: {}, hurt: {}\n", totals.helped, totals.hurt))?)
    }

    fn write_parting(
        &self,
        difference: &ChangedShader,
        layout: &Layout,
        out: &mut dyn Write,
    ) -> Result<()> {
        let id = difference.id;
        let at = difference.parting.at;
        let Some(there) = self.pairing.in_first[id] else { return Ok(()) };
        let first = self.first.recording(there)?;
        let second = self.second.recording(id)?;
        text::line(out, format_args!("The code of shader {id} first differs here:"))?;
        text::line(
            out,
            format_args!(
                "--- {}: {}",
                self.first.file_of(first.shader()),
                heading(&first, at.first)
            ),
        )?;
        text::line(
            out,
            format_args!(
                "+++ {}: {}",
                self.second.file_of(second.shader()),
                heading(&second, at.second)
            ),
        )?;
        let diff = Diff::between(&first.load(at.first).shader, &second.load(at.second).shader);
        Ok(write_diff(out, &diff, layout)?)
    }
}

impl ChangedShader<'_> {
    fn json(&self) -> Value {
        json!({
            "shader": self.id,
            "stage": self.shader.stage.name(),
            "name": self.shader.name.as_deref(),
            "file": self.shader.file(),
            "step": self.parting.at.second,
            "pass": self.parting.pass,
            "line": self.snapshot.map(|snapshot| snapshot.line),
            "instructions": self.sizes,
            "ends_alike": self.parting.is_healed,
        })
    }
}
