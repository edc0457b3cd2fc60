//! The chosen shader at a glance: its size over the steps, its notable steps, and what it uses.

use super::catalog::{BaselineStatus, CatalogEntry};
use super::filter::Filter;
use super::order::TableRow;
use crate::builds::{parting_pass, size_change};
use crate::screen::logs::Logs;
use crate::screen::open_at::OpenAt;
use crate::screen::widgets::{Canvas, MouseTarget, Pen, chart};
use crate::settings::FAINT;
use crate::wrap::wrap_plain;
use nirscope_core::print::{counted, squeezed};
use nirscope_core::stepper::{StepId, Timeline};
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

/// The width of the labels.
const LABEL_WIDTH: usize = 14;

#[derive(Default)]
pub struct Preview {
    /// With its border.
    pub area: Rect,
    /// The row, and where its shader ended when the timeline was fetched.
    subject: Option<(TableRow, u64)>,
    timeline: Option<Timeline>,
    /// The timeline has been handed out to be surveyed.
    is_survey_started: bool,
    links: Vec<Link>,
    /// How often the user has gone on to the next link.
    link_advances: usize,
}

/// A notable step, at which the shader can be opened.
struct Link {
    label: &'static str,
    step: usize,
    /// The step's number and pass.
    title: String,
    detail: String,
    open_at: OpenAt,
    /// The step is why the user is looking at this row, so Enter goes there by default.
    is_urgent: bool,
}

impl Preview {
    /// Brings the preview up to date with the table's row.
    pub fn follow(
        &mut self,
        row: Option<TableRow>,
        entries: &[CatalogEntry],
        filter: &Filter,
        logs: &Logs,
    ) {
        let (Some(row), Some(id)) = (row, row.and_then(TableRow::shader)) else {
            if self.subject.is_some() {
                *self = Self { area: self.area, ..Self::default() };
            }
            return;
        };
        let subject = Some((row, entries[id].end));
        if subject != self.subject {
            let timeline = logs.timeline(id).ok();
            *self = Self { area: self.area, subject, timeline, ..Self::default() };
        }
        if let Some(timeline) = &self.timeline {
            self.links = links(row, &entries[id], filter, timeline);
        }
    }

    /// The timeline, the first time that it is asked for, if its sizes are not all known.
    pub fn take_unsurveyed(&mut self) -> Option<Timeline> {
        if self.is_survey_started {
            return None;
        }
        self.is_survey_started = true;
        self.timeline.clone().filter(|timeline| !timeline.is_surveyed())
    }

    pub fn has_links(&self) -> bool {
        !self.links.is_empty()
    }

    pub fn choose_next_link(&mut self) {
        self.link_advances += 1;
    }

    /// The index of the link that Enter follows. After the last link comes none, which opens the
    /// shader at its default step.
    fn chosen(&self) -> Option<usize> {
        let count = self.links.len();
        let first = if self.links.first()?.is_urgent { 0 } else { count };
        let index = (first + self.link_advances) % (count + 1);
        (index < count).then_some(index)
    }

    /// The step at which Enter opens the shader, unless that is the default one.
    pub fn chosen_step(&self) -> Option<usize> {
        Some(self.links[self.chosen()?].step)
    }

    /// Where a link leads, or else the chosen one.
    pub fn open_at(&self, link: Option<usize>) -> OpenAt {
        let link = link.or(self.chosen()).and_then(|index| self.links.get(index));
        link.map_or(OpenAt::Default, |link| link.open_at.clone())
    }

    pub fn draw(&self, canvas: &mut Canvas, entries: &[CatalogEntry]) {
        let shader = self.subject.and_then(|(row, _)| entries.get(row.shader()?));
        let (Some(entry), Some(timeline)) = (shader, &self.timeline) else { return };
        let extent = format!("{} from line {} ", counted(entry.steps, "step"), entry.first_line);
        let title = squeezed(&format!("{} {} {}", entry.stage, entry.hash_text(), entry.names()));
        canvas.title(self.area.inner(Margin::new(1, 1)), &title, &[Span::styled(extent, FAINT)]);
        let inside = self.area.inner(Margin::new(2, 1));
        let has_passes = timeline.steps().nth(1).is_some();
        let chart_height = if has_passes { (inside.height / 4).clamp(1, 8) } else { 0 };
        let [chart_area, text] =
            Layout::vertical([Constraint::Length(chart_height), Constraint::Fill(1)]).areas(inside);
        let largest_growth = timeline.largest_growth().map(|(step, _)| step);
        let mut series = Vec::new();
        let mut marked = None;
        for step in timeline.steps() {
            let Some([_, size]) = timeline.sizes(step) else { continue };
            if Some(step) == largest_growth {
                marked = Some(series.len());
            }
            series.push(size);
        }
        chart(canvas, chart_area, &series, marked);

        let theme = canvas.theme;
        let mut rows = text.rows();
        let label = |text: &str| Span::styled(format!("{text:LABEL_WIDTH$}"), FAINT);
        canvas.line(
            rows.next().unwrap_or_default(),
            &[label("instructions"), size_summary(&series, timeline).into()],
        );
        for ((index, link), row) in self.links.iter().enumerate().zip(&mut rows) {
            let mut pen = Pen::new(row);
            let is_chosen = self.chosen() == Some(index);
            canvas.spans(&mut pen, &[label(link.label)]);
            let style = if is_chosen { theme.link().bold().reversed() } else { theme.link() };
            let cells = canvas.write(&mut pen, &link.title, style);
            canvas.target(cells, MouseTarget::Link(index));
            canvas.write(&mut pen, &format!("  {}", link.detail), Style::new());
            canvas.finish(&pen);
        }
        let facts = facts(entry);
        let mut room = usize::from(text.height).saturating_sub(1 + self.links.len());
        for (index, (name, text)) in facts.iter().enumerate() {
            // Each fact that is still to come keeps a line.
            let max_lines = room.saturating_sub(facts.len() - index - 1).max(1);
            let mut lines = wrap_plain(text, usize::from(inside.width).saturating_sub(LABEL_WIDTH));
            if lines.len() > max_lines {
                let rest = lines.split_off(max_lines - 1).join(" ");
                lines.push(rest);
            }
            room = room.saturating_sub(lines.len());
            for (number, (line, row)) in lines.into_iter().zip(&mut rows).enumerate() {
                canvas.line(row, &[label(if number == 0 { name } else { "" }), line.into()]);
            }
        }
    }
}

/// The first, the largest and the last size, such as `412 → 1903 → 655`.
fn size_summary(sizes: &[usize], timeline: &Timeline) -> String {
    let mut marks =
        Vec::from_iter([sizes.first(), sizes.iter().max(), sizes.last()].into_iter().flatten());
    marks.dedup();
    let text = Vec::from_iter(marks.into_iter().map(usize::to_string)).join(" → ");
    if timeline.is_surveyed() { text } else { text + " …" }
}

fn links(row: TableRow, entry: &CatalogEntry, filter: &Filter, timeline: &Timeline) -> Vec<Link> {
    let steps = timeline.recording().steps();
    let mut links = Vec::new();
    let mut add = |label, step: usize, detail: String, open_at, is_urgent| {
        if step < steps.len() {
            let title = format!("{step} {}", timeline.summary(StepId::recorded(step)).name);
            links.push(Link { label, step, title, detail, open_at, is_urgent });
        }
    };
    if let (TableRow::Variant(_, index), Some(variants)) = (row, &entry.variants) {
        let step = variants[index].first_step;
        add("starts at", step, String::new(), OpenAt::Step(step), true);
    }
    if let Some(hit) = row.shader().and_then(|id| filter.hit(id)) {
        add("found at", hit.step, hit.text.clone(), OpenAt::Text(hit.step, filter.query()), true);
    }
    if let Some(verdicts) = &entry.verdicts
        && let [(step, _), others @ ..] = &verdicts.findings[..]
    {
        let more =
            if others.is_empty() { String::new() } else { format!("and {} more", others.len()) };
        add("goes wrong at", step.recorded, more, OpenAt::Finding, true);
    }
    if let Some(parting) = entry.contrast().and_then(|contrast| contrast.parting.as_ref()) {
        let step = parting.at.second;
        let blamed = parting_pass(parting);
        let is_step_blamed = steps.get(step).and_then(|step| step.pass()) == Some(blamed);
        let detail = if is_step_blamed { String::new() } else { format!("from {blamed}") };
        add("runs part at", step, detail, OpenAt::Divergence, true);
    }
    if timeline.is_surveyed() {
        if let Some((StepId { recorded: step, .. }, growth)) = timeline.largest_growth() {
            add("grew most at", step, format!("+{growth}"), OpenAt::Step(step), false);
        }
        let cycles = timeline
            .steps()
            .filter_map(|step| Some((step.recorded, timeline.recurrence(step)?.times)));
        if let Some((step, times @ 2..)) = cycles.max_by_key(|&(_, times)| times) {
            let detail = format!("the same code comes back {times} times");
            add("loops up to", step, detail, OpenAt::Step(step), false);
        }
    }
    links
}

/// The lines under the links, each as a label and a text.
fn facts(entry: &CatalogEntry) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    if let Some(status) = &entry.vs_baseline {
        let text = match status {
            BaselineStatus::New => "the first log has no such shader".into(),
            BaselineStatus::Compared(contrast) => match &contrast.parting {
                None => "the same code at every step".into(),
                Some(parting) if parting.is_healed => "the same code in the end".into(),
                Some(_) => size_change(contrast.sizes),
            },
        };
        facts.push(("against base", text));
    }
    if let Some(verdicts) = &entry.verdicts {
        facts.push(("bisect", verdicts.summary_without_findings()));
    }
    if let Some(stats) = &entry.stats {
        let interface = &stats.interface;
        let lists = [
            ("uses", &interface.resources),
            ("in", &interface.inputs),
            ("out", &interface.outputs),
        ];
        for (label, names) in lists {
            if !names.is_empty() {
                facts.push((label, names.join(", ")));
            }
        }
    }
    facts
}
