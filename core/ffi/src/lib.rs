//! The C interface of corogate-core.
