//! The explorer against plain enumeration.
