//! Breaks text into lines by its width on a terminal.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Lines of at most `width` columns; all but the first start with `indent`.
pub(crate) fn wrap(text: &str, width: usize, indent: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    let mut has_words = false;
    for word in words(text, width / 2) {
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

/// Splits at spaces, but keeps `producer 1` and text in backticks whole up to `longest` columns.
fn words(text: &str, longest: usize) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in text.split(' ').filter(|word| !word.is_empty()) {
        let is_number = word.starts_with(|c: char| c.is_ascii_digit());
        let belongs = |last: &str| {
            is_number && last.ends_with(char::is_alphabetic) || last.matches('`').count() % 2 == 1
        };
        match words.last_mut() {
            Some(last) if belongs(last) && last.width() + word.width() < longest => {
                last.push(' ');
                last.push_str(word);
            }
            _ => words.push(word.to_owned()),
        }
    }
    words
}
