//! Stronger orderings in place of those in the source, to try a cure.

use std::sync::atomic::Ordering::SeqCst;

use super::op::Op;
use super::search::Settings;

#[derive(Clone, Default)]
pub struct Strengthened {
    /// Each atomic operation that has been met: as it is written, and as it is run.
    pub places: Vec<(Op, Op)>,
    /// Whether one that is met for the first time becomes SeqCst.
    pub is_total: bool,
}

impl Settings {
    /// The operation as it is to be run.
    #[inline]
    pub(super) fn apply(&mut self, op: Op) -> Op {
        match &mut self.strengthened {
            Some(strengthened) if op.role.is_atomic() => strengthened.apply(op),
            _ => op,
        }
    }
}

impl Strengthened {
    #[cold]
    fn apply(&mut self, op: Op) -> Op {
        let key = |op: &Op| (op.site.line(), op.role, op.order, op.failure);
        let is_it = |written: &Op| key(written) == key(&op) && written.site == op.site;
        let known = self.places.iter().find(|(written, _)| is_it(written));
        let run = known.map(|&(_, run)| run).unwrap_or_else(|| {
            let run = if self.is_total { Op { order: SeqCst, failure: SeqCst, ..op } } else { op };
            self.places.push((op, run));
            run
        });
        Op { order: run.order, failure: run.failure, ..op }
    }
}
