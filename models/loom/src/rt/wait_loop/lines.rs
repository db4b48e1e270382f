//! A set of bytes of memory that only grows, kept as the spans in which they were added.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::hidden::{Hidden, HiddenRange, hide, hide_range};
use super::reader::{PAGE, Span, pages_of};

/// The set is made of whole lines of this size.
pub const LINE: usize = PAGE / u32::BITS as usize;

/// The most bytes in a set. Further ones are not added.
pub const MAX_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Lines {
    /// None crosses the end of a page, since that one may be unmapped later.
    spans: Vec<HiddenRange>,
    bytes: usize,
    /// A bit for each line of a page that is in the set.
    by_page: FxHashMap<Hidden, u32>,
}

impl Lines {
    pub fn clear(&mut self) {
        self.spans.clear();
        self.by_page.clear();
        self.bytes = 0;
    }

    pub fn spans(&self) -> impl Iterator<Item = Span> + Clone {
        self.spans.iter().map(|span| span.get()).map(|it| Span { start: it.start, len: it.len() })
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn has_part_of(&self, page: usize) -> bool {
        self.by_page.contains_key(&hide(page))
    }

    /// Adds a range only if the set then has at most so many bytes. Gives whether it has the range.
    pub fn add_within(&mut self, range: Range<usize>, most_bytes: usize) -> bool {
        let missing = |page| LINE * self.missing_lines(page, &range).count_ones() as usize;
        let room = most_bytes.min(MAX_BYTES - PAGE).saturating_sub(self.bytes);
        let fits = range.len() + 2 * LINE <= room
            || range.len() <= MAX_BYTES && pages_of(&range).map(missing).sum::<usize>() <= room;
        if fits {
            self.add(range);
        }
        fits
    }

    fn missing_lines(&self, page: usize, range: &Range<usize>) -> u32 {
        lines_in(page, range) & !self.by_page.get(&hide(page)).unwrap_or(&0)
    }

    pub fn add(&mut self, range: Range<usize>) {
        for page in pages_of(&range) {
            if self.bytes + PAGE > MAX_BYTES {
                return;
            }
            let known = self.by_page.entry(hide(page)).or_default();
            let mut new = lines_in(page, &range) & !*known;
            *known |= new;
            while new != 0 {
                let first = new.trailing_zeros() as usize;
                let count = (new >> first).trailing_ones() as usize;
                new &= lines_from(first + count);
                self.spans.push(hide_range(&(page + LINE * first..page + LINE * (first + count))));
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
            let of_span = |span: Span| span.start / LINE..(span.start + span.len) / LINE;
            let mut found: Vec<_> = lines.spans().flat_map(of_span).collect();
            found.sort_unstable();
            assert_eq!(lines.bytes(), LINE * expected.len());
            assert_eq!(found, Vec::from_iter(expected));
        }
    }

    #[test]
    fn it_stops_growing_at_its_limit() {
        let mut lines = Lines::default();
        lines.add(0..2 * MAX_BYTES);
        assert_eq!(lines.bytes(), MAX_BYTES);
    }
}
