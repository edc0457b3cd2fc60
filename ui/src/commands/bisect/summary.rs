//! What is said after the findings: the suspects, and what all the verdicts add up to.

use super::lines::section;
use crate::commands::inquiry::{Judged, Scan};
use crate::report::StepLocation;
use crate::text;
use nirscope_core::bisect::{Assumption, Cause, Evidence, Symptom, Unlogged, Verdict};
use nirscope_core::print::counted;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// How many of each are shown.
const SUSPECTS: usize = 5;
const ASSUMPTIONS: usize = 5;
const OUTPUTS: usize = 3;
const CAUSES: usize = 12;

/// It keeps no shader, and nothing for each step but a suspect.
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
    at: StepLocation,
    symptom: Symptom,
    cause: Option<Cause>,
    unlogged: Option<Unlogged>,
}

/// Steps by something that they have in common.
struct Groups<Key>(BTreeMap<Key, Group>);

/// How many steps there are, and where the first is.
struct Group {
    steps: usize,
    shader: usize,
    step: usize,
}

impl Summary {
    pub fn add(&mut self, Judged { at, judgement, unlogged }: &Judged) {
        match &judgement.verdict {
            Verdict::SameCode => self.unchanged += 1,
            Verdict::Same(_) if judgement.is_proven => self.proven += 1,
            Verdict::Same(evidence) => {
                self.same += 1;
                self.evidence.inputs += evidence.inputs;
                self.evidence.reached += evidence.reached;
                self.evidence.instructions += evidence.instructions;
                self.assumed.add(&judgement.assumed, at);
                self.uncompared.add(&judgement.uncompared, at);
            }
            Verdict::Unknown(_) => {
                self.unknown += 1;
                self.causes.add(judgement.cause.as_slice(), at);
            }
            Verdict::Differs(_) => {}
        }
        if let Some(symptom) = judgement.suspect.clone() {
            let (at, cause, unlogged) = (at.clone(), judgement.cause.clone(), unlogged.clone());
            self.suspects.push(Suspect { at, symptom, cause, unlogged });
        }
    }

    /// Whether no step that changed the code gave the same results. If every step left the code as
    /// it was, that decides the matter.
    pub fn is_undecided(&self) -> bool {
        self.same + self.proven == 0 && (self.unknown > 0 || self.unchanged == 0)
    }

    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    pub fn write(&self, out: &mut dyn Write, scan: &Scan, verbose: bool) -> io::Result<()> {
        self.write_suspects(out, if verbose { usize::MAX } else { SUSPECTS })?;
        let total = scan.findings + self.same + self.proven + self.unchanged + self.unknown;
        if total > 0 {
            writeln!(out, "Of {}:", counted(total, "step"))?;
            self.write_counts(out, scan.findings)?;
        }
        let rest = format!("with {} still to compare", counted(scan.remaining, "step"));
        if scan.is_interrupted {
            writeln!(out, "Interrupted, {rest}.")
        } else if scan.remaining > 0 {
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
        for Suspect { at, symptom, cause, unlogged } in suspects.iter().take(limit) {
            text::line(out, format_args!("Suspect: {} in {}", at.pass_or_not(), at.subject()))?;
            section(out, "where", [at.place(None)])?;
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
        self.assumed.write(out, ASSUMPTIONS, |assumption| format!("assuming that {assumption}"))?;
        self.uncompared.write(out, OUTPUTS, |output| format!("without comparing {output}"))?;
        writeln!(out, "{:>6} kept the data flow to every output", self.proven)?;
        writeln!(out, "{:>6} left the code as it was", self.unchanged)?;
        write!(out, "{:>6} could not be decided", self.unknown)?;
        if self.has_suspects() {
            write!(out, ", including {}", counted(self.suspects.len(), "suspect"))?;
        }
        writeln!(out)?;
        self.causes.write(out, CAUSES, Cause::to_string)
    }
}

impl<Key> Default for Groups<Key> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<Key: Ord + Clone> Groups<Key> {
    fn add(&mut self, keys: &[Key], at: &StepLocation) {
        for key in keys {
            let first = Group { steps: 0, shader: at.shader, step: at.step };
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
        for (key, Group { steps, shader, step }) in groups.iter().take(limit) {
            let words = words(key);
            text::line(out, format_args!("{steps:>10} {words} (shader {shader}, step {step})"))?;
        }
        if groups.len() > limit {
            writeln!(out, "{:>10} --verbose lists the rest", "")?;
        }
        Ok(())
    }
}
