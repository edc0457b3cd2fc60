//! Lays the Why pane's paragraphs out, and keeps track of their links.

use super::paragraph::{Paragraph, Tone};
use crate::screen::debugger::results::border_outputs;
use crate::screen::debugger::session::Place;
use crate::screen::marks::{ERROR, REFUSAL};
use crate::screen::widgets::{Canvas, Pen, Target};
use crate::settings::{Action, FAINT, Theme};
use crate::wrap::wrap;
use nirscope_core::log::Origin;
use nirscope_core::stepper::lens::Lens;
use nirscope_core::stepper::{Basis, Comparison, Turn, Values};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

/// A piece of text's style, and the number of the link that it is.
type Tag = (Style, Option<usize>);

type Piece<'a> = (&'a str, Tag);

#[derive(Default)]
pub struct WhyPane {
    /// With its border.
    pub area: Rect,
    /// The last line whose variable was looked for, and what was found.
    pub origin: Option<(Place, Option<Origin>)>,
    paragraphs: Vec<Paragraph>,
    /// Each line that the paragraphs name, once.
    links: Vec<(String, Place)>,
    /// How often the user has gone on to the next link.
    turns: usize,
}

impl WhyPane {
    /// Forgets what was about another step.
    pub fn reset(&mut self) {
        *self = Self { area: self.area, ..Self::default() };
    }

    pub fn tell(&mut self, paragraphs: Vec<Paragraph>) {
        self.links.clear();
        for link in paragraphs.iter().flat_map(|paragraph| &paragraph.links) {
            if !self.links.contains(link) {
                self.links.push(link.clone());
            }
        }
        self.paragraphs = paragraphs;
    }

    pub fn choose_first_link(&mut self) {
        self.turns = 0;
    }

    pub fn choose_next_link(&mut self) {
        self.turns += 1;
    }

    /// The link that Enter follows.
    pub fn chosen_link(&self) -> Option<&(String, Place)> {
        self.links.get(self.turns.checked_rem(self.links.len())?)
    }

    pub fn link(&self, index: usize) -> Option<Place> {
        self.links.get(index).map(|(_, place)| *place)
    }

    /// The paragraphs for a pager.
    pub fn whole(&self, theme: Theme) -> Vec<Line<'static>> {
        let span = |(text, (style, _)): Piece| Span::styled(text.to_owned(), style);
        let line = |paragraph| self.pieces(paragraph, theme).into_iter().map(span).collect();
        self.paragraphs.iter().map(line).collect()
    }

    fn pieces<'a>(&self, paragraph: &'a Paragraph, theme: Theme) -> Vec<Piece<'a>> {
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
            pieces.extend([sign, " "].map(|text| (text, (style, None))));
        }
        if let Some(label) = paragraph.label {
            pieces.extend([label, ": "].map(|text| (text, (label_style, None))));
        }
        for word in paragraph.text.split_inclusive(|c| !is_in_name(c)) {
            let (name, rest) = word.split_at(word.trim_end_matches(|c| !is_in_name(c)).len());
            let link = paragraph.links.iter().find(|link| link.0 == name);
            let link = self.links.iter().position(|own| Some(own) == link);
            pieces.push((name, (if link.is_some() { theme.link() } else { style }, link)));
            pieces.push((rest, (style, None)));
        }
        pieces
    }

    fn lines(&self, width: u16, theme: Theme) -> Vec<Vec<(String, Tag)>> {
        let wrapped =
            |paragraph| wrap(&self.pieces(paragraph, theme), width.saturating_sub(4).into());
        self.paragraphs.iter().flat_map(wrapped).collect()
    }

    /// The rows that it needs at a width, both with its border.
    pub fn height(&self, width: u16, theme: Theme) -> usize {
        self.lines(width, theme).len() + 2
    }

    pub fn draw(&self, canvas: &mut Canvas, shown: &Comparison, lens: Option<Lens>) {
        let (theme, text) = (canvas.theme, self.area.inner(Margin::new(2, 1)));
        let lens = lens.map(|lens| Span::styled(format!("{lens} lens "), theme.key()));
        let notes = Vec::from_iter(lens.into_iter().chain(basis(shown, theme)));
        canvas.title(self.area.inner(Margin::new(1, 1)), "Why", &notes);
        let chosen = self.turns.checked_rem(self.links.len());
        let lines = self.lines(self.area.width, theme);
        for (row, line) in text.rows().zip(&lines) {
            let mut pen = Pen::new(row);
            for &(ref word, (style, link)) in line {
                let is_chosen = link.is_some() && link == chosen;
                let cells =
                    canvas.write(&mut pen, word, if is_chosen { style.bold() } else { style });
                if let Some(link) = link {
                    canvas.target(cells, Target::Link(link));
                }
            }
        }
        if lines.len() > text.height.into() {
            let border = Rect { y: text.bottom(), height: 1, ..text };
            let more = format!(" {} more ", canvas.keys.label(Action::WholeReason));
            canvas.right(border, &[Span::styled(more, theme.key().not_dim())]);
            canvas.target(border, Target::Action(Action::WholeReason));
        }
    }

    /// Writes the outputs, and which round and invocation are shown, on the pane's lower border.
    pub fn draw_outputs(&self, canvas: &mut Canvas, values: &Values, cursor: Option<Place>) {
        /// Keeps clear of the hint that there is more to read.
        const MARGIN: u16 = 9;
        let area = self.area.inner(Margin::new(1, 1));
        let (theme, width) = (canvas.theme, area.width.saturating_sub(MARGIN));
        let invocation = Some(values.invocation()).filter(|turn| turn.count > 1);
        let round = cursor.and_then(|place| values.round(place));
        let turns = [
            invocation.map(|Turn { index, count }| format!("invocation {index} (of {count})")),
            round.map(|Turn { index, count }| format!("round {}/{count}", index + 1)),
        ];
        let turns = turns.into_iter().flatten().map(|text| (text, theme.key()));
        let style = |differs| if differs { theme.bad().bold() } else { theme.good() };
        let outputs = border_outputs(values, self.area.width)
            .into_iter()
            .map(|(text, differs)| (text, style(differs)));
        let spans = turns
            .chain(outputs)
            .map(|(text, style)| Span::styled(format!(" {text} "), style.not_dim()));
        let border = Rect { y: area.bottom(), height: 1, width, ..area };
        canvas.line(border, &Vec::from_iter(spans));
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
