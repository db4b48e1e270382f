//! The corogate counterexample format and its views.
