//! The reference spec of the corogate protocol.
