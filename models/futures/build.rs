//! Writes out the futures layer and the parker of the very core that this crate is linked with.
//!
//! A path into the core's folder would not survive packaging, and a link can turn into a stale copy.

use std::path::PathBuf;
use std::{env, fs, io};

#[cfg(feature = "planted")]
#[path = "tests/planted/bugs.rs"]
#[expect(dead_code, reason = "the test reads the other fields")]
mod bugs;
#[cfg(feature = "planted")]
#[path = "tests/planted/plant.rs"]
mod plant;

const MODULES: &str = r#"
#[allow(dead_code, unused_imports, reason = "the scenarios need not use every name")]
#[cfg_attr(feature = "planted", allow(warnings, clippy::all, reason = "it has bugs"))]
#[path = "core/src/futures/mod.rs"]
mod futures;

#[cfg_attr(feature = "planted", allow(warnings, clippy::all, reason = "it has bugs"))]
#[path = "core/src/backend/os/park.rs"]
mod park;
"#;

fn main() -> io::Result<()> {
    // An edit of the core rebuilds this script, and so runs it again too.
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    for &(name, text) in corogate_core::SOURCES {
        if name.starts_with("futures/") || name == "backend/os/park.rs" {
            #[cfg(feature = "planted")]
            let text = plant::plant_all(name, text);
            // A trace names a file from the folder above `src`, so it names the core's own.
            let file = out.join("core/src").join(name);
            fs::create_dir_all(file.parent().expect("it is in a folder"))?;
            fs::write(file, text)?;
        }
    }
    fs::write(out.join("modules.rs"), MODULES)
}
