//! Reads that a search with a bound on preemptions need not try.
//!
//! Of two writes of one value, the older leaves its reader every later choice that the newer does,
//! if it orders no more. Reading it needs no more preemptions, gives each thread the same results,
//! and has all the same data races. A search with no bound still visits both graphs.

use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;

use crate::rt::execution::Execution;
use crate::rt::graph::LocationId;
use crate::rt::op::{Content, Op};

impl Execution {
    /// Whether one of the `older` positions in modification order stands for the one after them.
    #[inline]
    pub(in crate::rt) fn is_subsumed(&self, at: LocationId, op: &Op, older: Range<usize>) -> bool {
        let (graph, thread) = (&self.graph, self.active);
        let location = graph.location(at);
        let newer = location.order[older.end];
        let value = graph.write(newer).value;
        let stands_for_it =
            |&id: &_| graph.write(id).value == value && graph.orders_no_more(thread, id, newer);
        let precedes = |&fence: &_| graph.hb(thread).covers(graph.event(fence).thread, fence);
        location.order[older].iter().any(stands_for_it)
            // Equal addresses may differ in the next execution.
            && (location.content != Content::Pointer || value == 0)
            // The SC axiom forbids more after the older write.
            && op.failure != SeqCst
            && !graph.seq_cst_fences.iter().any(precedes)
    }
}
