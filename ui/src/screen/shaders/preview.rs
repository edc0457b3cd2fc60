//! The chosen shader at a glance: its size over the steps, the steps worth a visit, and what it uses.

use super::catalog::{Entry, Standing};
use super::filter::Filter;
use super::order::Row;
use crate::builds::{culprit, development};
use crate::screen::logs::Logs;
use crate::screen::visit::Visit;
use crate::screen::widgets::{Canvas, Pen, Target, chart};
use crate::settings::FAINT;
use crate::wrap::wrap_plain;
use nirscope_core::print::{counted, squeezed};
use nirscope_core::stepper::{StepId, Timeline};
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

/// The width of the labels.
const LABEL: usize = 14;

#[derive(Default)]
pub struct Preview {
    /// With its border.
    pub area: Rect,
    /// The row, and where its shader ended when the timeline was fetched.
    subject: Option<(Row, u64)>,
    timeline: Option<Timeline>,
    /// The timeline has been handed out to be surveyed.
    is_asked_for: bool,
    links: Vec<Link>,
    /// How often the user has gone on to the next link.
    turns: usize,
}

/// A step that is worth a visit.
struct Link {
    label: &'static str,
    step: String,
    detail: String,
    visit: Visit,
    /// It is why the user is looking at this row, so Enter goes there by itself.
    is_urgent: bool,
}

impl Preview {
    pub fn aim(&mut self, row: Option<Row>, entries: &[Entry], filter: &Filter, logs: &Logs) {
        let shader = row.and_then(Row::shader);
        let subject = row.zip(shader).map(|(row, id)| (row, entries[id].end));
        if subject != self.subject {
            let timeline = shader.and_then(|id| logs.timeline(id).ok());
            *self = Self { area: self.area, subject, timeline, ..Self::default() };
        }
        if let (Some((row, id)), Some(timeline)) = (row.zip(shader), &self.timeline) {
            self.links = links(row, &entries[id], filter, timeline);
        }
    }

    /// The timeline, the first time that it is asked for, if its sizes are not all known.
    pub fn take_unsurveyed(&mut self) -> Option<Timeline> {
        if std::mem::replace(&mut self.is_asked_for, true) {
            return None;
        }
        self.timeline.clone().filter(|timeline| !timeline.is_surveyed())
    }

    pub fn has_links(&self) -> bool {
        !self.links.is_empty()
    }

    pub fn choose_next_link(&mut self) {
        self.turns += 1;
    }

    /// After the last link comes none, which opens the shader as usual.
    fn chosen(&self) -> Option<usize> {
        let first = if self.links.first()?.is_urgent { 0 } else { self.links.len() };
        Some((first + self.turns) % (self.links.len() + 1))
            .filter(|&index| index < self.links.len())
    }

    /// The step at which Enter opens the shader, unless that is the usual one.
    pub fn chosen_step(&self) -> Option<&str> {
        Some(&self.links[self.chosen()?].step)
    }

    /// Where a link leads, or else the chosen one.
    pub fn visit(&self, link: Option<usize>) -> Visit {
        let link = link.or(self.chosen()).and_then(|index| self.links.get(index));
        link.map_or(Visit::Usual, |link| link.visit.clone())
    }

    pub fn draw(&self, canvas: &mut Canvas, entries: &[Entry]) {
        let shader = self.subject.and_then(|(row, _)| entries.get(row.shader()?));
        let (Some(entry), Some(timeline)) = (shader, &self.timeline) else { return };
        let place = format!("{} from line {} ", counted(entry.steps, "step"), entry.first_line);
        let title = format!("{} {} {}", entry.stage, entry.hash_text(), entry.names());
        let title = squeezed(&title);
        canvas.title(self.area.inner(Margin::new(1, 1)), &title, &[Span::styled(place, FAINT)]);
        let inside = self.area.inner(Margin::new(2, 1));
        let bars =
            if timeline.steps().nth(1).is_some() { (inside.height / 4).clamp(1, 8) } else { 0 };
        let [bars, text] =
            Layout::vertical([Constraint::Length(bars), Constraint::Fill(1)]).areas(inside);
        let sizes = Vec::from_iter(
            timeline.steps().filter_map(|step| Some((step, timeline.sizes(step)?[1]))),
        );
        let growth = timeline
            .largest_growth()
            .and_then(|(grown, _)| sizes.iter().position(|&(step, _)| step == grown));
        let series = Vec::from_iter(sizes.into_iter().map(|(_, size)| size));
        chart(canvas, bars, &series, growth);

        let (theme, mut rows) = (canvas.theme, text.rows());
        let label = |text: &str| Span::styled(format!("{text:LABEL$}"), FAINT);
        canvas.line(
            rows.next().unwrap_or_default(),
            &[label("instructions"), course(&series, timeline).into()],
        );
        for ((index, link), row) in self.links.iter().enumerate().zip(&mut rows) {
            let (mut pen, is_chosen) = (Pen::new(row), self.chosen() == Some(index));
            canvas.spans(&mut pen, &[label(link.label)]);
            let style = if is_chosen { theme.link().bold().reversed() } else { theme.link() };
            let cells = canvas.write(&mut pen, &link.step, style);
            canvas.target(cells, Target::Link(index));
            canvas.write(&mut pen, &format!("  {}", link.detail), Style::new());
            canvas.finish(&pen);
        }
        let facts = facts(entry);
        let mut room = usize::from(text.height).saturating_sub(1 + self.links.len());
        for (index, (name, text)) in facts.iter().enumerate() {
            // Each fact that is still to come keeps a line.
            let most = room.saturating_sub(facts.len() - index - 1).max(1);
            let mut lines = wrap_plain(text, usize::from(inside.width).saturating_sub(LABEL));
            if lines.len() > most {
                let rest = lines.split_off(most - 1).join(" ");
                lines.push(rest);
            }
            room = room.saturating_sub(lines.len());
            for (number, (line, row)) in lines.into_iter().zip(&mut rows).enumerate() {
                canvas.line(row, &[label(if number == 0 { name } else { "" }), line.into()]);
            }
        }
    }
}

/// Such as `412 → 1903 → 655`, with the peak in the middle.
fn course(sizes: &[usize], timeline: &Timeline) -> String {
    let mut marks =
        Vec::from_iter([sizes.first(), sizes.iter().max(), sizes.last()].into_iter().flatten());
    marks.dedup();
    let text = Vec::from_iter(marks.into_iter().map(usize::to_string)).join(" → ");
    if timeline.is_surveyed() { text } else { text + " …" }
}

fn links(row: Row, entry: &Entry, filter: &Filter, timeline: &Timeline) -> Vec<Link> {
    let link = |label, step: StepId, detail: String, visit, is_urgent| {
        let exists = step.recorded < timeline.recording().steps().len();
        exists.then(|| Link {
            label,
            step: format!("{} {}", step.recorded, timeline.summary(step).name),
            detail,
            visit,
            is_urgent,
        })
    };
    let mut links = Vec::new();
    if let (Row::Variant(_, index), Some(variants)) = (row, &entry.variants) {
        let step = variants[index].first_step;
        links.push(link(
            "starts at",
            StepId::recorded(step),
            String::new(),
            Visit::Step(step),
            true,
        ));
    }
    if let Some(hit) = row.shader().and_then(|id| filter.hit(id)) {
        let visit = Visit::Text(hit.step, filter.query());
        links.push(link("found at", StepId::recorded(hit.step), hit.text.clone(), visit, true));
    }
    if let Some(tally) = &entry.tally
        && let Some(&(step, _)) = tally.findings.first()
    {
        let more = if tally.findings.len() > 1 {
            format!("and {} more", tally.findings.len() - 1)
        } else {
            String::new()
        };
        links.push(link("goes wrong at", step, more, Visit::Finding, true));
    }
    if let Some(parting) = entry.contrast().and_then(|contrast| contrast.parting.as_ref()) {
        let step = StepId::recorded(parting.at.second);
        let own = timeline.recording().steps().get(step.recorded).and_then(|step| step.pass());
        let detail = if own == Some(culprit(parting)) {
            String::new()
        } else {
            format!("from {}", culprit(parting))
        };
        links.push(link("runs part at", step, detail, Visit::Parting, true));
    }
    if timeline.is_surveyed() {
        if let Some((step, growth)) = timeline.largest_growth() {
            links.push(link(
                "grew most at",
                step,
                format!("+{growth}"),
                Visit::Step(step.recorded),
                false,
            ));
        }
        let cycles =
            timeline.steps().filter_map(|step| Some((step, timeline.recurrence(step)?.times)));
        if let Some((step, times @ 2..)) = cycles.max_by_key(|&(_, times)| times) {
            let detail = format!("the same code comes back {times} times");
            links.push(link("loops up to", step, detail, Visit::Step(step.recorded), false));
        }
    }
    links.into_iter().flatten().collect()
}

/// Labels with their texts.
fn facts(entry: &Entry) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    match &entry.standing {
        Some(Standing::New) => {
            facts.push(("against base", "the first log has no such shader".into()))
        }
        Some(Standing::Compared(contrast)) => facts.push((
            "against base",
            match &contrast.parting {
                None => "the same code at every step".into(),
                Some(parting) if parting.is_healed => "the same code in the end".into(),
                Some(_) => development(contrast.sizes),
            },
        )),
        None => {}
    }
    if let Some(tally) = &entry.tally {
        facts.push(("bisect", tally.undisputed()));
    }
    if let Some(census) = &entry.census {
        let interface = &census.interface;
        let lists = [
            ("uses", &interface.resources),
            ("in", &interface.inputs),
            ("out", &interface.outputs),
        ];
        facts.extend(
            lists
                .into_iter()
                .filter(|(_, names)| !names.is_empty())
                .map(|(label, names)| (label, names.join(", "))),
        );
    }
    facts
}
