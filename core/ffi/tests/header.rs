//! The committed header is what cbindgen makes of the source, and the texts are its comments.

use std::ffi::CStr;
use std::path::Path;
use std::{env, fs};

use corogate_ffi::corogate_status_text;

fn generated() -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    let mut header = Vec::new();
    builder.generate().unwrap().write(&mut header);
    String::from_utf8(header).unwrap()
}

fn text(status: i32) -> &'static str {
    // SAFETY: the function returns a static C string for any value.
    unsafe { CStr::from_ptr(corogate_status_text(status)) }.to_str().unwrap()
}

#[test]
fn the_header_is_up_to_date() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("include/corogate.h");
    if env::var_os("COROGATE_WRITE_HEADER").is_some() {
        fs::write(&path, generated()).unwrap();
    }
    let is_current = fs::read_to_string(&path).unwrap() == generated();
    assert!(is_current, "{} is out of date: run `core/ffi/check.sh header`", path.display());
}

#[test]
fn each_status_has_the_text_of_its_comment() {
    let header = generated();
    let lines: Vec<_> = header.lines().map(str::trim).collect();
    let mut declared = 0;
    for pair in lines.windows(2).filter(|pair| pair[1].starts_with("COROGATE_STATUS_")) {
        let (_, number) = pair[1].trim_end_matches(',').split_once(" = ").unwrap();
        assert_eq!(format!("// {}.", text(number.parse().unwrap())), pair[0].to_lowercase());
        declared += 1;
    }
    assert_eq!((-1000..1000).filter(|&status| text(status) != "unknown status").count(), declared);
    assert_eq!(text(i32::MIN), "unknown status");
}

#[test]
fn the_header_has_the_version_of_the_library() {
    let definition = format!("#define COROGATE_VERSION {}\n", corogate_ffi::corogate_version());
    assert!(generated().contains(&definition), "bring cbindgen.toml up to date");
}
