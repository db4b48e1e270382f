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

fn visible(text: &str, limit: usize) -> String {
    let mut out = String::new();
    let mut chars = text.chars();
    for c in chars.by_ref().take(limit) {
        if is_control(c) { out.extend(c.escape_default()) } else { out.push(c) }
    }
    if chars.next().is_some() {
        out.push('…');
    }
    out
}

/// Includes the characters that break lines or reverse the text around them, and those XML bans.
fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}
