//! `corogate-loom` under loom's name, for `[patch.crates-io]`.

pub use corogate_loom::*;
