//! Breaks text into lines.

use unicode_width::UnicodeWidthStr;

/// Breaks styled text into lines at spaces. `T` is whatever goes with each piece.
pub fn wrap<T: Clone>(pieces: &[(&str, T)], width: usize) -> Vec<Vec<(String, T)>> {
    let parts =
        pieces.iter().flat_map(|(text, tag)| text.split_inclusive(' ').map(move |p| (p, tag)));
    let (mut lines, mut line, mut used) = (Vec::new(), Vec::new(), 0);
    for word in Vec::from_iter(parts).split_inclusive(|(part, _)| part.ends_with(' ')) {
        let mut needed: usize = word.iter().map(|(part, _)| part.trim_end().width()).sum();
        for (part, tag) in word {
            // A word longer than a line, such as a pipeline, is cut wherever it must be.
            for cut in Vec::from_iter(part.chars()).chunks(width.max(1)).map(String::from_iter) {
                if used > 0 && used + needed.max(cut.trim_end().width()) > width {
                    lines.push(std::mem::take(&mut line));
                    used = 0;
                }
                (used, needed) = (used + cut.width(), 0);
                line.push((cut, T::clone(tag)));
            }
        }
    }
    lines.push(line);
    lines
}

/// The same for text of one style, in which a newline starts a paragraph.
pub fn wrap_plain(text: &str, width: usize) -> Vec<String> {
    let lines = text.lines().flat_map(|paragraph| wrap(&[(paragraph, ())], width));
    let joined = lines.map(|line| String::from_iter(line.into_iter().map(|(word, ())| word)));
    joined.map(|line| line.trim_end().to_owned()).collect()
}
