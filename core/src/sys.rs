//! All that the futures layer and the thread parker share between threads or keep for each thread.
//!
//! They take these names from here alone, so a model checker can compile the same files with its
//! own version of this module.

pub(crate) use std::sync::OnceLock;

pub(crate) use crate::backend::os::pause_thread;

pub(crate) mod thread {
    pub(crate) use std::thread::{Thread, current, park, park_timeout, sleep};
}
