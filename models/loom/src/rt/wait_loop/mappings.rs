//! Finds the writable pages that no hook has seen, such as those of a direct call to the system.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::heap;
use super::reader::{PAGE, is_readable};
use super::region::Scope;

/// Unless it is given an address, the system maps new pages at most this far from its last ones.
const NEW_WITHIN: u64 = 1 << 36;

struct Mapping {
    pages: Range<usize>,
    is_writable: bool,
}

/// The readable mappings of the process. Listing them takes as long as a near comparison, so an
/// older list serves until it may matter.
#[derive(Default)]
pub struct Mappings {
    /// Sorted.
    list: Vec<Mapping>,
    /// Whether the user's code has not run since they were listed.
    is_fresh: bool,
    /// The pages that have been looked for in vain since it last ran.
    unreadable: FxHashSet<usize>,
    /// The address of one that the system has placed.
    recent: usize,
}

impl Mappings {
    /// Starts a comparison. Gives whether the system lists the mappings.
    pub fn begin(&mut self, scope: Scope, recent: usize) -> bool {
        self.recent = recent;
        self.expire();
        if scope == Scope::Wide {
            self.refresh();
        }
        !self.list.is_empty()
    }

    /// Called when the user's code is about to run.
    pub fn expire(&mut self) {
        self.is_fresh = false;
        self.unreadable.clear();
    }

    fn refresh(&mut self) {
        let text = std::fs::read("/proc/self/maps").unwrap_or_default();
        self.list = String::from_utf8_lossy(&text).lines().filter_map(parse).collect();
        self.is_fresh = true;
    }

    /// If an unknown page can be written, it and all such pages that adjoin it. On each side it
    /// stops once they have more bytes than `most`.
    pub fn unknown_around(&mut self, page: usize, most: usize) -> Option<Range<usize>> {
        let is_near = page.abs_diff(self.recent) as u64 <= NEW_WITHIN;
        let may_be_writable = self.around(page).map_or(is_near, |it| it.is_writable);
        // Even a fresh list may have pages that another thread has since unmapped.
        if !may_be_writable || self.unreadable.contains(&page) {
            return None;
        } else if !is_readable(page) {
            self.unreadable.insert(page);
            return None;
        } else if !self.is_fresh {
            self.refresh();
        }
        let is_wanted =
            |page| self.around(page).is_some_and(|it| it.is_writable) && !heap::is_known(page);
        let mut pages = is_wanted(page).then_some(page..page + PAGE)?;
        while page - pages.start <= most && is_wanted(pages.start - PAGE) {
            pages.start -= PAGE;
        }
        while pages.end - page <= most + PAGE && is_wanted(pages.end) {
            pages.end += PAGE;
        }
        Some(pages)
    }

    fn around(&self, address: usize) -> Option<&Mapping> {
        let index = self.list.partition_point(|it| it.pages.end <= address);
        self.list.get(index).filter(|it| it.pages.contains(&address))
    }
}

/// A line begins as `7f00a000-7f00c000 rw-p`.
fn parse(line: &str) -> Option<Mapping> {
    let (addresses, access) = line.split_once(' ')?;
    let (start, end) = addresses.split_once('-')?;
    let [start, end] = [start, end].map(|it| usize::from_str_radix(it, 16).ok());
    let is_writable = access.get(1..2) == Some("w");
    (is_writable || access.starts_with('r')).then_some(Mapping { pages: start?..end?, is_writable })
}
