//! Lays the Why pane's paragraphs out, and keeps track of their links.

use super::paragraph::{Paragraph, Tone};
use crate::screen::debugger::results::border_outputs;
use crate::screen::debugger::session::DiffLine;
use crate::screen::marks::{ERROR, REFUSAL};
use crate::screen::widgets::{Canvas, MouseTarget, Pen};
use crate::settings::{Action, FAINT, Theme};
use crate::wrap::wrap;
use nirscope_core::log::Origin;
use nirscope_core::stepper::lens::Lens;
use nirscope_core::stepper::{Basis, Comparison, Turn, Values};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

/// How a piece of text is drawn.
#[derive(Clone, Copy)]
struct Markup {
    style: Style,
    /// The index of the link that the text is.
    link: Option<usize>,
}

impl From<Style> for Markup {
    fn from(style: Style) -> Self {
        Self { style, link: None }
    }
}

#[derive(Default)]
pub struct WhyPane {
    /// With its border.
    pub area: Rect,
    /// The last line whose variable was looked for, and what was found.
    pub origin: Option<(DiffLine, Option<Origin>)>,
    paragraphs: Vec<Paragraph>,
    /// Each line that the paragraphs name, once.
    links: Vec<(String, DiffLine)>,
    /// How often the user has gone on to the next link.
    link_advances: usize,
}

impl WhyPane {
    /// Forgets what was about another step.
    pub fn reset(&mut self) {
        *self = Self { area: self.area, ..Self::default() };
    }

    pub fn set_paragraphs(&mut self, paragraphs: Vec<Paragraph>) {
        self.links.clear();
        for link in paragraphs.iter().flat_map(|paragraph| &paragraph.links) {
            if !self.links.contains(link) {
                self.links.push(link.clone());
            }
        }
        self.paragraphs = paragraphs;
    }

    pub fn choose_first_link(&mut self) {
        self.link_advances = 0;
    }

    pub fn choose_next_link(&mut self) {
        self.link_advances += 1;
    }

    /// The link that Enter follows.
    pub fn chosen_link(&self) -> Option<&(String, DiffLine)> {
        self.links.get(self.chosen_index()?)
    }

    fn chosen_index(&self) -> Option<usize> {
        self.link_advances.checked_rem(self.links.len())
    }

    pub fn link(&self, index: usize) -> Option<DiffLine> {
        self.links.get(index).map(|(_, place)| *place)
    }

    /// The paragraphs for a pager.
    pub fn whole(&self, theme: Theme) -> Vec<Line<'static>> {
        let span = |(text, markup): (&str, Markup)| Span::styled(text.to_owned(), markup.style);
        let line = |paragraph| self.pieces(paragraph, theme).into_iter().map(span).collect();
        self.paragraphs.iter().map(line).collect()
    }

    fn pieces<'a>(&self, paragraph: &'a Paragraph, theme: Theme) -> Vec<(&'a str, Markup)> {
        let (sign, style, label_style) = match paragraph.tone {
            Tone::Plain => (None, Style::new(), FAINT),
            Tone::Refusal => (Some((REFUSAL, theme.refusal())), Style::new(), FAINT),
            Tone::Error => (Some((ERROR, theme.bad())), theme.bad(), FAINT),
            Tone::Success => (None, Style::new(), theme.good().bold().reversed()),
            Tone::Miss => (None, Style::new(), theme.warning().bold().reversed()),
            Tone::Aside => (None, FAINT, FAINT),
        };
        let mut pieces = Vec::new();
        if let Some((sign, style)) = sign {
            pieces.extend([(sign, style.into()), (" ", style.into())]);
        }
        if let Some(label) = paragraph.label {
            pieces.extend([(label, label_style.into()), (": ", label_style.into())]);
        }
        for word in paragraph.text.split_inclusive(|c| !is_in_name(c)) {
            let (name, separator) = word.split_at(word.trim_end_matches(|c| !is_in_name(c)).len());
            let link = paragraph.links.iter().find(|(linked, _)| linked == name);
            let link = link.and_then(|link| self.links.iter().position(|other| other == link));
            let name_style = if link.is_some() { theme.link() } else { style };
            pieces.push((name, Markup { style: name_style, link }));
            pieces.push((separator, style.into()));
        }
        pieces
    }

    fn lines(&self, width: u16, theme: Theme) -> Vec<Vec<(String, Markup)>> {
        let wrapped =
            |paragraph| wrap(&self.pieces(paragraph, theme), width.saturating_sub(4).into());
        self.paragraphs.iter().flat_map(wrapped).collect()
    }

    /// The height that the pane needs at a width. Both include its border.
    pub fn height(&self, width: u16, theme: Theme) -> usize {
        self.lines(width, theme).len() + 2
    }

    pub fn draw(&self, canvas: &mut Canvas, shown: &Comparison, lens: Option<Lens>) {
        let theme = canvas.theme;
        let text = self.area.inner(Margin::new(2, 1));
        let mut notes = Vec::new();
        if let Some(lens) = lens {
            notes.push(Span::styled(format!("{lens} lens "), theme.key()));
        }
        notes.extend(basis(shown, theme));
        canvas.title(self.area.inner(Margin::new(1, 1)), "Why", &notes);
        let chosen = self.chosen_index();
        let lines = self.lines(self.area.width, theme);
        for (row, line) in text.rows().zip(&lines) {
            let mut pen = Pen::new(row);
            for &(ref word, Markup { style, link }) in line {
                let is_chosen = link.is_some() && link == chosen;
                let cells =
                    canvas.write(&mut pen, word, if is_chosen { style.bold() } else { style });
                if let Some(link) = link {
                    canvas.target(cells, MouseTarget::Link(link));
                }
            }
        }
        if lines.len() > text.height.into() {
            let border = Rect { y: text.bottom(), height: 1, ..text };
            let more = format!(" {} more ", canvas.keys.label(Action::WholeReason));
            canvas.right(border, &[Span::styled(more, theme.key().not_dim())]);
            canvas.target(border, MouseTarget::Action(Action::WholeReason));
        }
    }

    /// Writes the outputs, and which round and invocation are shown, on the pane's lower border.
    pub fn draw_outputs(&self, canvas: &mut Canvas, values: &Values, cursor: Option<DiffLine>) {
        /// Keeps clear of the hint that there is more to read.
        const MARGIN: u16 = 9;
        let area = self.area.inner(Margin::new(1, 1));
        let theme = canvas.theme;
        let mut spans = Vec::new();
        let mut add = |text: String, style: Style| {
            spans.push(Span::styled(format!(" {text} "), style.not_dim()));
        };
        let Turn { index, count } = values.invocation();
        if count > 1 {
            add(format!("invocation {index} (of {count})"), theme.key());
        }
        if let Some(Turn { index, count }) = cursor.and_then(|place| values.round(place)) {
            add(format!("round {}/{count}", index + 1), theme.key());
        }
        for output in border_outputs(values, self.area.width) {
            add(output.text, if output.differs { theme.bad().bold() } else { theme.good() });
        }
        let width = area.width.saturating_sub(MARGIN);
        canvas.line(Rect { y: area.bottom(), height: 1, width, ..area }, &spans);
    }
}

/// Says where this step's reasons come from.
fn basis(shown: &Comparison, theme: Theme) -> Option<Span<'static>> {
    let (text, style) = match &shown.basis {
        Basis::Start => return None,
        Basis::Ran => ("run here, by nirscope's pass", FAINT),
        Basis::Skipped => ("the pass was switched off", FAINT),
        Basis::Observed | Basis::Apart => ("observed: read from the two shaders", FAINT),
        Basis::Replayed(replay) if replay.lacks_costs() => {
            ("observed: what could move is known, this driver's costs are not", FAINT)
        }
        Basis::Replayed(replay) if replay.agrees => {
            ("explained: nirscope's pass gives Mesa's result", theme.good())
        }
        Basis::Replayed(_) => ("disagrees: nirscope's pass gives another result", theme.warning()),
    };
    Some(Span::styled(format!("{text} "), style))
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '%' | '@' | '_')
}
