//! Breaks text into lines by its width on a terminal.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Lines of at most `width` columns; all but the first start with `indent`.
pub(crate) fn wrap(text: &str, width: usize, indent: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    let mut has_words = false;
    for word in words(text) {
        if has_words && line.width() + 1 + word.width() > width {
            lines.push(std::mem::replace(&mut line, indent.to_owned()));
        } else if has_words {
            line.push(' ');
        }
        has_words = true;
        let mut used = line.width();
        for c in word.chars() {
            let columns = c.width().unwrap_or(0);
            if used + columns > width {
                lines.push(std::mem::replace(&mut line, indent.to_owned()));
                used = indent.width();
            }
            line.push(c);
            used += columns;
        }
    }
    lines.push(line);
    lines
}

/// Splits at spaces, but not between `step` and its number.
fn words(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in text.split(' ').filter(|word| !word.is_empty()) {
        match words.last_mut() {
            Some(last) if ["step", "(step"].contains(&last.as_str()) => {
                *last += &format!(" {word}")
            }
            _ => words.push(word.to_owned()),
        }
    }
    words
}
