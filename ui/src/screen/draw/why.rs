//! The Why pane.

use super::canvas::{Canvas, Pen, Target, wrap};
use super::code::{ERROR, REFUSAL};
use crate::screen::Action;
use crate::screen::panes::Place;
use crate::screen::reasons::{Paragraph, Tone, chosen};
use crate::screen::session::Session;
use crate::screen::theme::{FAINT, Theme};
use crate::screen::values::outputs;
use nirscope_core::stepper::{Basis, Lens, Turn, Values};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

/// A piece of text's style, and the line that it links to.
type Tag = (Style, Option<Place>);

pub fn draw(
    canvas: &mut Canvas,
    area: Rect,
    session: &Session,
    lens: Option<Lens>,
    paragraphs: &[Paragraph],
) {
    let theme = canvas.theme;
    let lens = lens.map(|lens| Span::styled(format!("{lens} lens "), theme.key()));
    canvas.title(area, "Why", &Vec::from_iter(lens.into_iter().chain(basis(session, theme))));
    let text = area.inner(Margin::new(1, 0));
    let followed = chosen(paragraphs, session.link).map(|(_, place)| *place);
    let lines = lines(paragraphs, text.width.into(), theme);
    for (row, line) in text.rows().zip(&lines) {
        let mut pen = Pen::new(row);
        for (word, (style, link)) in line {
            let is_followed = link.is_some() && *link == followed;
            let cells =
                canvas.write(&mut pen, word, if is_followed { style.bold() } else { *style });
            link.iter().for_each(|&(side, line)| canvas.target(cells, Target::Link(side, line)));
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
pub fn results(canvas: &mut Canvas, area: Rect, values: &Values, cursor: Option<Place>) {
    /// Keeps clear of the hint that there is more to read.
    const MARGIN: u16 = 9;
    let (theme, width) = (canvas.theme, area.width.saturating_sub(MARGIN));
    let invocation = Some(values.invocation()).filter(|turn| turn.count > 1);
    let round = cursor.and_then(|place| values.round(place));
    let turns = [
        invocation.map(|Turn { index, count }| format!("invocation {index} (of {count})")),
        round.map(|Turn { index, count }| format!("round {}/{count}", index + 1)),
    ];
    let turns = turns.into_iter().flatten().map(|text| (text, theme.key()));
    let style = |differs| if differs { theme.bad().bold() } else { theme.good() };
    let outputs = outputs(values).into_iter().map(|(text, differs)| (text, style(differs)));
    let spans = turns
        .chain(outputs)
        .map(|(text, style)| Span::styled(format!(" {text} "), style.not_dim()));
    let border = Rect { y: area.bottom(), height: 1, width, ..area };
    canvas.line(border, &Vec::from_iter(spans));
}

/// Says where this step's reasons come from.
fn basis(session: &Session, theme: Theme) -> Option<Span<'static>> {
    let (text, style) = match &session.panes.as_ref()?.comparison.basis {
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

/// The paragraphs without their links, for a pager.
pub fn spans(canvas: &Canvas, paragraphs: &[Paragraph], width: usize) -> Vec<Vec<Span<'static>>> {
    let span = |(text, (style, _)): (String, Tag)| Span::styled(text, style);
    let lines = lines(paragraphs, width, canvas.theme).into_iter();
    lines.map(|line| line.into_iter().map(span).collect()).collect()
}

fn lines(paragraphs: &[Paragraph], width: usize, theme: Theme) -> Vec<Vec<(String, Tag)>> {
    let mut lines = Vec::new();
    for paragraph in paragraphs {
        let (sign, style) = match paragraph.tone {
            Tone::Plain => (None, Style::new()),
            Tone::Refusal => (Some((REFUSAL, theme.refusal())), Style::new()),
            Tone::Error => (Some((ERROR, theme.bad())), theme.bad()),
            Tone::Success | Tone::Miss => (None, Style::new()),
            Tone::Aside => (None, FAINT),
        };
        let label_style = match paragraph.tone {
            Tone::Success => theme.good().bold().reversed(),
            Tone::Miss => theme.warning().bold().reversed(),
            _ => FAINT,
        };
        let mut pieces: Vec<(&str, Tag)> = Vec::new();
        pieces
            .extend(sign.iter().flat_map(|&(sign, style)| [sign, " "].map(|s| (s, (style, None)))));
        pieces.extend(
            paragraph
                .label
                .iter()
                .flat_map(|label| [label, ": "].map(|s| (s, (label_style, None)))),
        );
        for word in paragraph.text.split_inclusive(|c| !is_in_name(c)) {
            let (name, rest) = word.split_at(word.trim_end_matches(|c| !is_in_name(c)).len());
            let link = paragraph.links.iter().find(|link| link.0 == name).map(|link| link.1);
            pieces.push((name, (link.map_or(style, |_| theme.link()), link)));
            pieces.push((rest, (style, None)));
        }
        lines.extend(wrap(&pieces, width));
    }
    lines
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '%' | '@' | '_')
}
