//! Reads ahead for a walk. Each is much like the last, and a call to the system is slow.

use rustc_hash::FxHashMap;

use super::reader::{Span, bytes_of};

#[derive(Default)]
pub struct Copies {
    /// Where each span that was read ahead is among the bytes.
    offsets: FxHashMap<Span, usize>,
    bytes: Vec<u8>,
    /// Those that this walk has asked for.
    asked: Vec<Span>,
}

impl Copies {
    /// Reads all that the last walk has asked for, as it is now.
    pub fn of(mut spans: Vec<Span>) -> Self {
        spans.sort_unstable();
        spans.dedup();
        let starts =
            spans.iter().scan(0, |end, span| Some(std::mem::replace(end, *end + span.len)));
        let offsets = spans.iter().copied().zip(starts).collect();
        Self { offsets, bytes: bytes_of(&spans), asked: Vec::new() }
    }

    pub fn into_asked(self) -> Vec<Span> {
        self.asked
    }

    /// The bytes of the spans, one after another.
    pub fn bytes_of(&mut self, spans: &[Span]) -> Vec<u8> {
        self.asked.extend(spans);
        let copy = |span: &Span| Some(&self.bytes[*self.offsets.get(span)?..][..span.len]);
        let copies: Option<Vec<_>> = spans.iter().map(copy).collect();
        copies.map_or_else(|| bytes_of(spans), |copies| copies.concat())
    }
}
