//! A set of bytes of memory that only grows, kept as the spans in which they were added.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::reader::{PAGE, Span, pages_of};

/// The set is made of whole lines of this size.
pub const LINE: usize = PAGE / u32::BITS as usize;

#[derive(Default)]
pub struct Lines {
    spans: Vec<Span>,
    bytes: usize,
    /// A bit for each line of a page that is in the set.
    by_page: FxHashMap<usize, u32>,
}

impl Lines {
    pub fn clear(&mut self) {
        self.spans.clear();
        self.by_page.clear();
        self.bytes = 0;
    }

    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn has_part_of(&self, page: usize) -> bool {
        self.by_page.contains_key(&page)
    }

    pub fn add(&mut self, range: Range<usize>) {
        for page in pages_of(&range) {
            let known = self.by_page.entry(page).or_default();
            let mut new = lines_in(page, &range) & !*known;
            *known |= new;
            while new != 0 {
                let first = new.trailing_zeros() as usize;
                let count = (new >> first).trailing_ones() as usize;
                new &= lines_from(first + count);
                self.spans.push(Span { start: page + LINE * first, len: LINE * count });
                self.bytes += LINE * count;
            }
        }
    }
}

/// The bits of the lines of a page that a range touches.
fn lines_in(page: usize, range: &Range<usize>) -> u32 {
    let first = range.start.saturating_sub(page) / LINE;
    let end = PAGE.min(range.end - page).div_ceil(LINE);
    lines_from(first) & !lines_from(end)
}

/// The bits of this line of a page, and of all later ones.
fn lines_from(line: usize) -> u32 {
    u32::MAX.unbounded_shl(line as u32)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_line_that_a_range_touches_is_in_one_span() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (mut lines, mut expected) = (Lines::default(), BTreeSet::new());
            for _ in 0..6 {
                let start = random.usize(..4 * PAGE);
                let range = start..start + random.usize(..3) * random.usize(..PAGE);
                expected.extend(range.clone().map(|address| address / LINE));
                lines.add(range);
            }
            let of_span = |span: &Span| span.start / LINE..(span.start + span.len) / LINE;
            let mut found: Vec<_> = lines.spans().iter().flat_map(of_span).collect();
            found.sort_unstable();
            assert_eq!(lines.bytes(), LINE * expected.len());
            assert_eq!(found, Vec::from_iter(expected));
        }
    }
}
