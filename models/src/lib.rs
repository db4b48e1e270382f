//! Exhaustive checks of corogate-core and of your own lock-free code.
