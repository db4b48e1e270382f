//! Keeps a trace's text from acting on whatever displays it.

/// The most characters of one name or phrase that a view shows.
const MAX_PHRASE: usize = 200;
/// The most characters of one message or description that a view shows.
const MAX_PROSE: usize = 4000;

/// A name or a phrase, on one line and with its control characters spelled out.
pub(crate) fn phrase(text: &str) -> String {
    visible(text, MAX_PHRASE)
}

/// The same for a message, which may be longer.
pub(crate) fn prose(text: &str) -> String {
    visible(text, MAX_PROSE)
}

/// Spells out each character that would act on a terminal or break a line, or that XML forbids.
pub fn printable(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        if is_control(c) { out.extend(c.escape_default()) } else { out.push(c) }
    }
    out
}

fn visible(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// Includes the characters that break lines or reverse the text around them, and those XML bans.
fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}
