//! What is said after the findings: the suspects, and what all the verdicts add up to.

use super::lines::section;
use crate::commands::finding_search::{JudgedStep, SearchResult};
use crate::report::StepLocation;
use crate::text;
use nirscope_core::bisect::{Assumption, Cause, Evidence, Symptom, UnloggedPass, Verdict};
use nirscope_core::print::counted;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// How many of each are shown, at most.
const MAX_SUSPECTS: usize = 5;
const MAX_ASSUMPTIONS: usize = 5;
const MAX_OUTPUTS: usize = 3;
const MAX_CAUSES: usize = 12;

/// The counts of all verdicts. To stay small, it keeps no shader, and of single steps only
/// suspects.
#[derive(Default)]
pub struct Summary {
    unchanged: usize,
    proven: usize,
    same: usize,
    unknown: usize,
    /// The sum over the steps that gave the same results.
    evidence: Evidence,
    assumed: Groups<Assumption>,
    uncompared: Groups<String>,
    causes: Groups<Cause>,
    suspects: Vec<Suspect>,
}

struct Suspect {
    location: StepLocation,
    symptom: Symptom,
    cause: Option<Cause>,
    unlogged: Option<UnloggedPass>,
}

/// Steps, grouped by an assumption, an output or a cause that they share.
struct Groups<Key>(BTreeMap<Key, StepGroup>);

/// How many steps a group has, and where the first is.
struct StepGroup {
    steps: usize,
    shader: usize,
    step: usize,
}

impl Summary {
    pub fn add(&mut self, JudgedStep { location, judgement, unlogged }: &JudgedStep) {
        match &judgement.verdict {
            Verdict::SameCode => self.unchanged += 1,
            Verdict::Same(_) if judgement.is_proven => self.proven += 1,
            Verdict::Same(evidence) => {
                self.same += 1;
                self.evidence.inputs += evidence.inputs;
                self.evidence.reached += evidence.reached;
                self.evidence.instructions += evidence.instructions;
                self.assumed.add(&judgement.assumed, location);
                self.uncompared.add(&judgement.uncompared, location);
            }
            Verdict::Unknown(_) => {
                self.unknown += 1;
                self.causes.add(judgement.cause.as_slice(), location);
            }
            Verdict::Differs(_) => {}
        }
        if let Some(symptom) = judgement.suspect.clone() {
            self.suspects.push(Suspect {
                location: location.clone(),
                symptom,
                cause: judgement.cause.clone(),
                unlogged: unlogged.clone(),
            });
        }
    }

    /// Whether no step that changed the code gave the same results. A log in which every step left
    /// the code as it was counts as decided.
    pub fn is_undecided(&self) -> bool {
        self.same + self.proven == 0 && (self.unknown > 0 || self.unchanged == 0)
    }

    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    pub fn write(
        &self,
        out: &mut dyn Write,
        result: &SearchResult,
        verbose: bool,
    ) -> io::Result<()> {
        self.write_suspects(out, if verbose { usize::MAX } else { MAX_SUSPECTS })?;
        let total = result.findings + self.same + self.proven + self.unchanged + self.unknown;
        if total > 0 {
            writeln!(out, "Of {}:", counted(total, "step"))?;
            self.write_counts(out, result.findings)?;
        }
        let rest = format!("with {} still to compare", counted(result.remaining, "step"));
        if result.is_interrupted {
            writeln!(out, "Interrupted, {rest}.")
        } else if result.remaining > 0 {
            writeln!(out, "Stopped at the finding, {rest}.")
        } else if total == 0 {
            writeln!(out, "There is no step to compare. Give a log of passes, or run some with -p.")
        } else {
            Ok(())
        }
    }

    fn write_suspects(&self, out: &mut dyn Write, limit: usize) -> io::Result<()> {
        let mut suspects = Vec::from_iter(&self.suspects);
        // A pass that is meant to change results must not crowd out one that is not.
        suspects.sort_by_key(|suspect| matches!(suspect.cause, Some(Cause::ByDesign { .. })));
        for Suspect { location, symptom, cause, unlogged } in suspects.iter().take(limit) {
            text::line(
                out,
                format_args!("Suspect: {} in {}", location.pass_label(), location.shader_label()),
            )?;
            section(out, "where", [location.position(None)])?;
            section(out, "result", [symptom])?;
            section(out, "but", cause)?;
            section(out, "note", unlogged)?;
            writeln!(out)?;
        }
        if suspects.len() > limit {
            let more = counted(suspects.len() - limit, "more suspect");
            writeln!(out, "--verbose lists {more}.\n")?;
        }
        Ok(())
    }

    fn write_counts(&self, out: &mut dyn Write, findings: usize) -> io::Result<()> {
        writeln!(out, "{findings:>6} changed the results")?;
        write!(out, "{:>6} gave the same results", self.same)?;
        if let Some(inputs) = self.evidence.inputs.checked_div(self.same) {
            let share = 100 * self.evidence.reached / self.evidence.instructions.max(1);
            let inputs = counted(inputs, "input");
            write!(out, ", on {inputs} each on average, which reach {share}% of the code")?;
        }
        writeln!(out)?;
        self.assumed
            .write(out, MAX_ASSUMPTIONS, |assumption| format!("assuming that {assumption}"))?;
        self.uncompared.write(out, MAX_OUTPUTS, |output| format!("without comparing {output}"))?;
        writeln!(out, "{:>6} kept the data flow to every output", self.proven)?;
        writeln!(out, "{:>6} left the code as it was", self.unchanged)?;
        write!(out, "{:>6} could not be decided", self.unknown)?;
        if self.has_suspects() {
            write!(out, ", including {}", counted(self.suspects.len(), "suspect"))?;
        }
        writeln!(out)?;
        self.causes.write(out, MAX_CAUSES, Cause::to_string)
    }
}

impl<Key> Default for Groups<Key> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<Key: Ord + Clone> Groups<Key> {
    fn add(&mut self, keys: &[Key], location: &StepLocation) {
        for key in keys {
            let first = StepGroup { steps: 0, shader: location.shader, step: location.step };
            self.0.entry(key.clone()).or_insert(first).steps += 1;
        }
    }

    /// Writes the largest groups.
    fn write(
        &self,
        out: &mut dyn Write,
        limit: usize,
        words: fn(&Key) -> String,
    ) -> io::Result<()> {
        let mut groups = Vec::from_iter(&self.0);
        groups.sort_by_key(|(_, group)| Reverse(group.steps));
        for (key, StepGroup { steps, shader, step }) in groups.iter().take(limit) {
            let words = words(key);
            text::line(out, format_args!("{steps:>10} {words} (shader {shader}, step {step})"))?;
        }
        if groups.len() > limit {
            writeln!(out, "{:>10} --verbose lists the rest", "")?;
        }
        Ok(())
    }
}
