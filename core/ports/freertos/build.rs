//! Compiles the FreeRTOS kernel with clang, and links it in.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    let folder = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let kernel = folder("DEP_FREERTOS_KERNEL");
    let port = kernel.join("portable/GCC/ARM_CM3");
    let own = folder("CARGO_MANIFEST_DIR").join("kernel");
    let includes = [&own, &kernel.join("include"), &port].map(|it| format!("-I{}", it.display()));
    let sources =
        [kernel.join("tasks.c"), kernel.join("list.c"), port.join("port.c"), own.join("glue.c")];

    println!("cargo::rerun-if-changed=kernel");
    for source in sources {
        let object = folder("OUT_DIR").join(source.file_name().unwrap()).with_extension("o");
        let mut clang = Command::new("clang");
        clang.args(["--target=thumbv7m-none-eabi", "-mcpu=cortex-m3", "-ffreestanding", "-Os"]);
        clang.args(["-Wall", "-Wextra", "-Werror", "-ffunction-sections"]).args(&includes);
        let status = clang.arg("-c").arg(&source).arg("-o").arg(&object).status();
        assert!(status.expect("clang is on PATH").success(), "{} failed", source.display());
        println!("cargo::rustc-link-arg={}", object.display());
    }
}
