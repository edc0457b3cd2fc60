//! Breaks text into lines.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Breaks styled text into lines at spaces. `T` is whatever goes with each piece. No line is wider
/// than `width`, not even by a space at its end.
pub fn wrap<T: Clone>(pieces: &[(&str, T)], width: usize) -> Vec<Vec<(String, T)>> {
    // A word can span pieces, so it is a run of parts of which only the last ends in a space.
    let mut parts = Vec::new();
    for (text, tag) in pieces {
        parts.extend(text.split_inclusive(' ').map(|part| (part, tag)));
    }
    let mut lines = Vec::new();
    let mut line = Vec::new();
    let mut used = 0;
    for word in parts.split_inclusive(|(part, _)| part.ends_with(' ')) {
        let needed: usize = word.iter().map(|(part, _)| part.trim_end().width()).sum();
        if used > 0 && needed > 0 && used + needed > width {
            lines.push(std::mem::take(&mut line));
            used = 0;
        }
        for &(part, tag) in word {
            let mut text = String::new();
            for character in part.chars() {
                let cells = character.width().unwrap_or(1);
                if used + cells > width && character == ' ' {
                    continue;
                }
                // A word longer than a line, such as a pipeline, is cut wherever it must be.
                if used > 0 && used + cells > width {
                    line.push((std::mem::take(&mut text), tag.clone()));
                    lines.push(std::mem::take(&mut line));
                    used = 0;
                }
                text.push(character);
                used += cells;
            }
            line.push((text, tag.clone()));
        }
    }
    lines.push(line);
    lines
}

/// Like `wrap`, for text of one style, in which a newline starts a paragraph.
pub fn wrap_plain(text: &str, width: usize) -> Vec<String> {
    let lines = text.lines().flat_map(|paragraph| wrap(&[(paragraph, ())], width));
    let joined = lines.map(|line| String::from_iter(line.into_iter().map(|(word, ())| word)));
    joined.map(|line| line.trim_end().to_owned()).collect()
}
