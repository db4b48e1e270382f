//! The C interface of corogate-core: a static library, declared by `include/corogate.h`.
//!
//! A C pointer arrives as an `Option` of a reference or a `Box`, which has the same layout, so the
//! null checks cannot be forgotten and the functions need no `unsafe` code. An enum arrives as a
//! plain integer, because C may pass any value.

mod boundary;
mod close;
mod executor;
mod handles;
mod inbox;
#[cfg(feature = "misuse")]
#[doc(hidden)]
/// cbindgen:ignore
pub mod misuse;
mod registry;
mod roots;
mod status;
mod step;
mod tasks;
mod waits;

pub use close::*;
pub use executor::*;
pub use handles::*;
pub use inbox::*;
pub use registry::*;
pub use roots::*;
pub use status::*;
pub use step::*;
pub use tasks::*;
pub use waits::*;

/// The library's version, as major * 1000000 + minor * 1000 + patch. COROGATE_VERSION is the header's.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_version() -> u32 {
    let parts = [
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH"),
    ];
    parts.into_iter().fold(0, |version, part| version * 1000 + part.parse().unwrap_or(0))
}
