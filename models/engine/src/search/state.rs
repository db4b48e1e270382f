//! A global state: the shared memory, and one node for each thread.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::automaton::NodeId;
use crate::bits::scramble;
use crate::memory::Memory;
use crate::model::Halt;

#[derive(Debug)]
pub(super) struct State {
    pub memory: Memory,
    pub nodes: SmallVec<[NodeId; 20]>,
    /// A hash of the nodes and the views, the same for all symmetric states.
    pub threads_hash: u64,
    /// How many of the threads with symmetric slots have published theirs.
    pub published: usize,
    pub halt: Option<Box<Halt>>,
}

impl State {
    /// 64 bits that stand for the state.
    #[inline]
    pub fn fingerprint(&self) -> u64 {
        let halt = match self.halt.as_deref() {
            None => 0,
            Some(Halt::Unsearchable(_)) => 1,
            Some(Halt::Violation(broken)) => FxBuildHasher.hash_one(broken.property),
        };
        fingerprint(&self.memory, self.threads_hash.wrapping_add(halt))
    }
}

#[inline]
pub(super) fn fingerprint(memory: &Memory, threads_hash: u64) -> u64 {
    scramble(memory.digest().wrapping_add(scramble(threads_hash)))
}

impl Clone for State {
    #[inline]
    fn clone(&self) -> Self {
        // `SmallVec::clone` copies one item at a time.
        let nodes = SmallVec::from_slice(&self.nodes);
        Self { memory: self.memory.clone(), nodes, halt: self.halt.clone(), ..*self }
    }
}

impl Hash for State {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.fingerprint());
    }
}

/// stateright asks for this, and compares by hash itself.
impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint() == other.fingerprint()
    }
}

/// What some steps of one thread have made of a state. The other threads have no part in it.
#[derive(Clone)]
pub(super) struct Delta {
    pub memory: Memory,
    pub node: NodeId,
    /// Whether the thread has published its slot in those steps.
    pub has_published: bool,
    pub halt: Option<Halt>,
}
