//! The format and its views, as a user of the crate sees them.

mod causes;
mod exports;
mod files;
mod robustness;
#[path = "../samples/mod.rs"]
mod samples;
mod text;
mod validation;
mod version_1;
