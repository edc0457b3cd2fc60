//! What is known of each shader: first what the index says, and then what had to be read.

use crate::screen::logs::Logs;
use nirscope_core::bisect::Verdict;
use nirscope_core::ir::{Interface, Stage};
use nirscope_core::log::runs::Contrast;
use nirscope_core::log::{Log, LoggedShader, Recording, ShaderGroup};
use nirscope_core::print::{Printer, counted};
use nirscope_core::stepper::{Progress, StepId, Timeline};

pub struct CatalogEntry {
    pub stage: Stage,
    pub hash: Option<u32>,
    pub name: Option<String>,
    pub file: Option<String>,
    pub group: ShaderGroup,
    pub steps: usize,
    pub first_line: u32,
    pub has_failed_validation: bool,
    is_from_tgsi: bool,
    /// The offset at which its last snapshot ends. When this changes, the fields below are reset.
    pub end: u64,
    pub stats: Option<ShaderStats>,
    /// Empty for a shader that was compiled once.
    pub variants: Option<Vec<Variant>>,
    pub verdicts: Option<VerdictCounts>,
    pub vs_baseline: Option<BaselineStatus>,
}

/// What a shader's first and last snapshots say about it.
pub struct ShaderStats {
    /// The number of instructions in the last snapshot.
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
pub struct VerdictCounts {
    /// Each step that changes the results, with its pass.
    pub findings: Vec<(StepId, String)>,
    pub suspects: usize,
    pub unknown: usize,
    pub same: usize,
}

/// How a shader compares with its counterpart in the first of two logs.
pub enum BaselineStatus {
    /// The first log has no counterpart.
    New,
    Compared(Contrast),
}

/// Brings the entries up to date with a log that may have grown.
pub fn refresh(entries: &mut Vec<CatalogEntry>, log: &Log) {
    entries.truncate(log.shaders.len());
    for (id, (shader, group)) in log.shaders.iter().zip(log.groups()).enumerate() {
        match entries.get_mut(id) {
            Some(entry) if entry.end == end(shader) => {
                entry.group = group;
                entry.steps = shader.steps.len();
            }
            Some(entry) => *entry = CatalogEntry::new(shader, group),
            None => entries.push(CatalogEntry::new(shader, group)),
        }
    }
}

fn end(shader: &LoggedShader) -> u64 {
    shader.snapshots().next_back().map_or(0, |(_, snapshot)| snapshot.bytes.end)
}

impl CatalogEntry {
    fn new(shader: &LoggedShader, group: ShaderGroup) -> Self {
        Self {
            stage: shader.stage,
            hash: shader.hash(),
            name: shader.name.as_deref().map(String::from),
            file: shader.file().map(String::from),
            group,
            steps: shader.steps.len(),
            first_line: shader.snapshots().next().map_or(0, |(_, snapshot)| snapshot.line),
            has_failed_validation: shader
                .snapshots()
                .any(|(_, snapshot)| snapshot.failed_validation),
            is_from_tgsi: shader.is_from_tgsi(),
            end: end(shader),
            stats: None,
            variants: None,
            verdicts: None,
            vs_baseline: None,
        }
    }

    pub fn hash_text(&self) -> String {
        self.hash.map(|hash| format!("{hash:08x}")).unwrap_or_default()
    }

    /// The shader's name, its source file and its log file, as far as it has them.
    pub fn names(&self) -> String {
        let source = self.stats.as_ref().and_then(|stats| stats.source.as_deref());
        Vec::from_iter([self.name.as_deref(), source, self.file.as_deref()].into_iter().flatten())
            .join(" ")
    }

    pub fn size(&self) -> Option<usize> {
        Some(self.stats.as_ref()?.size)
    }

    pub fn contrast(&self) -> Option<&Contrast> {
        match &self.vs_baseline {
            Some(BaselineStatus::Compared(contrast)) => Some(contrast),
            Some(BaselineStatus::New) | None => None,
        }
    }

    pub fn differs(&self) -> bool {
        self.contrast().is_some_and(|contrast| contrast.parting.is_some())
    }

    pub fn has_finding(&self) -> bool {
        self.verdicts.as_ref().is_some_and(|verdicts| !verdicts.findings.is_empty())
    }

    /// Whether the driver made the shader for itself, and nothing about it needs a look.
    pub fn is_foldable(&self) -> bool {
        let is_internal =
            self.is_from_tgsi || self.stats.as_ref().is_some_and(|stats| stats.is_internal);
        is_internal && !(self.has_failed_validation || self.has_finding() || self.differs())
    }
}

impl ShaderStats {
    pub fn of(logs: &Logs, shader: usize) -> Option<Self> {
        // The scan waits while the log is held, so the snapshots are parsed afterwards.
        let [first, last] = {
            let log = logs.file.log();
            let shader = log.shaders.get(shader)?;
            let (_, first) = shader.snapshots().next()?;
            let (_, last) = shader.snapshots().next_back()?;
            [first.clone(), last.clone()]
        };
        let [first, last] = [first, last].map(|snapshot| logs.file.parse(&snapshot).shader);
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

impl VerdictCounts {
    /// The steps that are not findings, in words.
    pub fn summary_without_findings(&self) -> String {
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
        let mut verdicts = Self::default();
        for step in timeline.steps() {
            let Some(judged) = timeline.judged(step) else { continue };
            match judged.judgement.verdict {
                Verdict::Differs(_) => {
                    verdicts.findings.push((step, timeline.summary(step).name.into()))
                }
                Verdict::Unknown(_) => verdicts.unknown += 1,
                Verdict::Same(_) => verdicts.same += 1,
                Verdict::SameCode => {}
            }
            if judged.judgement.suspect.is_some() {
                verdicts.suspects += 1;
            }
        }
        verdicts
    }
}
