//! What is known of each shader: first what the index says, and then what had to be read.

use crate::screen::logs::Logs;
use nirscope_core::bisect::Verdict;
use nirscope_core::ir::{Interface, Stage};
use nirscope_core::log::runs::Contrast;
use nirscope_core::log::{Kin, Log, LoggedShader, Recording};
use nirscope_core::print::{Printer, counted};
use nirscope_core::stepper::{Progress, StepId, Timeline};

pub struct Entry {
    pub stage: Stage,
    pub hash: Option<u32>,
    pub name: Option<String>,
    pub file: Option<String>,
    pub kin: Kin,
    pub steps: usize,
    pub first_line: u32,
    pub has_failed_validation: bool,
    is_from_tgsi: bool,
    /// Where its last snapshot ends. All that follows is forgotten when this changes.
    pub end: u64,
    pub census: Option<Census>,
    /// Empty for a shader that was compiled once.
    pub variants: Option<Vec<Variant>>,
    pub tally: Option<Tally>,
    pub standing: Option<Standing>,
}

/// What the first and the last snapshot say.
pub struct Census {
    pub size: usize,
    pub interface: Interface,
    /// The source file, if the log has positions.
    pub source: Option<String>,
    is_internal: bool,
}

/// One of several compiles that continue the same shader.
pub struct Variant {
    pub first_step: usize,
    pub size: usize,
}

/// A shader's verdicts, added up.
#[derive(Default)]
pub struct Tally {
    /// Each step that changes the results, with its pass.
    pub findings: Vec<(StepId, String)>,
    pub suspects: usize,
    pub unknown: usize,
    pub same: usize,
}

/// How a shader stands against the first of two logs.
pub enum Standing {
    New,
    Compared(Contrast),
}

/// Brings the entries up to date with a log that may have grown.
pub fn refresh(entries: &mut Vec<Entry>, log: &Log) {
    entries.truncate(log.shaders.len());
    for (id, (shader, kin)) in log.shaders.iter().zip(log.kinship()).enumerate() {
        match entries.get_mut(id) {
            Some(entry) if entry.end == end(shader) => {
                (entry.kin, entry.steps) = (kin, shader.steps.len())
            }
            Some(entry) => *entry = Entry::new(shader, kin),
            None => entries.push(Entry::new(shader, kin)),
        }
    }
}

fn end(shader: &LoggedShader) -> u64 {
    shader.snapshots().next_back().map_or(0, |(_, snapshot)| snapshot.bytes.end)
}

impl Entry {
    fn new(shader: &LoggedShader, kin: Kin) -> Self {
        Self {
            stage: shader.stage,
            hash: shader.hash(),
            name: shader.name.as_deref().map(String::from),
            file: shader.file().map(String::from),
            kin,
            steps: shader.steps.len(),
            first_line: shader.snapshots().next().map_or(0, |(_, snapshot)| snapshot.line),
            has_failed_validation: shader
                .snapshots()
                .any(|(_, snapshot)| snapshot.failed_validation),
            is_from_tgsi: shader.is_from_tgsi(),
            end: end(shader),
            census: None,
            variants: None,
            tally: None,
            standing: None,
        }
    }

    pub fn hash_text(&self) -> String {
        self.hash.map(|hash| format!("{hash:08x}")).unwrap_or_default()
    }

    /// Its name, its source file and its log, as far as it has them.
    pub fn names(&self) -> String {
        let source = self.census.as_ref().and_then(|census| census.source.as_deref());
        Vec::from_iter([self.name.as_deref(), source, self.file.as_deref()].into_iter().flatten())
            .join(" ")
    }

    pub fn size(&self) -> Option<usize> {
        Some(self.census.as_ref()?.size)
    }

    pub fn contrast(&self) -> Option<&Contrast> {
        if let Standing::Compared(contrast) = self.standing.as_ref()? {
            Some(contrast)
        } else {
            None
        }
    }

    pub fn differs(&self) -> bool {
        self.contrast().is_some_and(|contrast| contrast.parting.is_some())
    }

    pub fn has_finding(&self) -> bool {
        self.tally.as_ref().is_some_and(|tally| !tally.findings.is_empty())
    }

    /// Whether the driver made it for itself, and nothing about it needs a look.
    pub fn is_foldable(&self) -> bool {
        let is_own =
            self.is_from_tgsi || self.census.as_ref().is_some_and(|census| census.is_internal);
        is_own && !(self.has_failed_validation || self.has_finding() || self.differs())
    }
}

impl Census {
    pub fn of(logs: &Logs, shader: usize) -> Option<Self> {
        let [first, last] = {
            let log = logs.input.log();
            let snapshots =
                || log.shaders.get(shader).into_iter().flat_map(LoggedShader::snapshots);
            [snapshots().next()?.1.clone(), snapshots().next_back()?.1.clone()]
        };
        let [first, last] = [first, last].map(|snapshot| logs.input.parse(&snapshot).shader);
        let printer = Printer::new(first.clone());
        let source = first.lines().into_iter().rev().find_map(|line| printer.source_line(line));
        Some(Self {
            size: last.size(),
            interface: Interface::of(&first),
            source: source.map(|source| source.file_name().into()),
            is_internal: last.field("internal") == Some("true"),
        })
    }
}

impl Variant {
    pub fn all_of(recording: &Recording, progress: &Progress) -> Vec<Self> {
        let steps = progress.track((0..recording.steps().len()).collect());
        let starts =
            Vec::from_iter(steps.filter(|&step| step == 0 || recording.fork(step).is_some()));
        if starts.len() < 2 {
            return Vec::new();
        }
        let ends = starts[1..].iter().copied().chain([recording.steps().len()]);
        let variant = |(&first_step, end): (&usize, usize)| Self {
            first_step,
            size: recording.load(end - 1).shader.size(),
        };
        starts.iter().zip(ends).map(variant).collect()
    }
}

impl Tally {
    /// The steps that are not findings, in words.
    pub fn undisputed(&self) -> String {
        let mut text = format!("{} agreed", counted(self.same, "step"));
        if self.unknown > 0 {
            text += &format!("; cannot tell for {}", self.unknown);
        }
        if self.suspects > 0 {
            text += &format!(", with {} among them", counted(self.suspects, "suspect"));
        }
        text
    }

    pub fn of(timeline: &Timeline) -> Self {
        let mut tally = Self::default();
        for step in timeline.steps() {
            let Some(judged) = timeline.judged(step) else { continue };
            match judged.judgement.verdict {
                Verdict::Differs(_) => {
                    tally.findings.push((step, timeline.summary(step).name.into()))
                }
                Verdict::Unknown(_) => tally.unknown += 1,
                Verdict::Same(_) => tally.same += 1,
                Verdict::SameCode => {}
            }
            tally.suspects += usize::from(judged.judgement.suspect.is_some());
        }
        tally
    }
}
