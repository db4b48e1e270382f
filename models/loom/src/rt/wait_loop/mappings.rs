//! Finds the writable pages that no hook has seen, such as those of a direct call to the system.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::heap;
use super::reader::{PAGE, is_readable};
use super::region::Scope;

/// Unless it is given an address, the system maps new pages at most this far from its last ones.
const NEW_WITHIN: u64 = 1 << 36;

/// The writable mappings of the process. Listing them takes as long as a near comparison, so an
/// older list serves to pass over the words that point nowhere.
#[derive(Default)]
pub struct Mappings {
    /// Sorted.
    list: Vec<Range<usize>>,
    /// Whether the user's code has not run since they were listed.
    is_fresh: bool,
    /// The pages that have been looked for since it last ran.
    tried: FxHashSet<usize>,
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
        self.tried.clear();
    }

    fn refresh(&mut self) {
        let text = std::fs::read("/proc/self/maps").unwrap_or_default();
        self.list = String::from_utf8_lossy(&text).lines().filter_map(writable_range).collect();
        self.is_fresh = true;
    }

    /// If an unknown page can be written, it and all such pages that adjoin it. On each side it
    /// stops once they have more bytes than `most`. It gives nothing for a page that has been tried.
    pub fn unknown_around(&mut self, page: usize, most: usize) -> Option<Range<usize>> {
        let may_be_mapped = page.abs_diff(self.recent) as u64 <= NEW_WITHIN || self.has(page);
        // Even a fresh list may have pages that another thread has since unmapped.
        if !may_be_mapped || !self.tried.insert(page) || !is_readable(page) {
            return None;
        }
        if !self.is_fresh {
            self.refresh();
        }
        let is_wanted = |page| self.has(page) && !heap::is_known(page);
        let mut pages = is_wanted(page).then_some(page..page + PAGE)?;
        while page - pages.start <= most && is_wanted(pages.start - PAGE) {
            pages.start -= PAGE;
        }
        while pages.end - page <= most + PAGE && is_wanted(pages.end) {
            pages.end += PAGE;
        }
        Some(pages)
    }

    fn has(&self, address: usize) -> bool {
        let index = self.list.partition_point(|mapping| mapping.end <= address);
        self.list.get(index).is_some_and(|mapping| mapping.contains(&address))
    }
}

/// A line begins as `7f00a000-7f00c000 rw-p`.
fn writable_range(line: &str) -> Option<Range<usize>> {
    let (addresses, access) = line.split_once(' ')?;
    let (start, end) = addresses.split_once('-').filter(|_| access.get(1..2) == Some("w"))?;
    Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
}
