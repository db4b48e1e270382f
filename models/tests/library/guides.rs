//! The code in the guides is code that the tests compile.

const COMPILED: [&str; 3] = ["examples/porting.rs", "src/backend/mod.rs", "src/explore/check.rs"];

/// A file's lines without their indentation and their marks of a doc comment.
fn lines_of(file: &str) -> String {
    let text = std::fs::read_to_string(format!("{}/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    text.lines().map(|line| format!("{}\n", line.trim().trim_start_matches("///").trim())).collect()
}

#[test]
fn each_block_of_rust_is_an_excerpt() {
    let compiled = COMPILED.map(lines_of).concat();
    for guide in ["../docs/explorer.md", "../docs/porting.md"] {
        let text = lines_of(guide);
        let blocks: Vec<_> = text.split("```rust\n").skip(1).collect();
        assert!(!blocks.is_empty(), "{guide} has no code");
        for (code, _) in blocks.iter().map(|block| block.split_once("```").unwrap()) {
            assert!(compiled.contains(code), "no test compiles this part of {guide}:\n{code}");
        }
    }
}
