//! The wake-up and close protocol of a coroutine executor.
