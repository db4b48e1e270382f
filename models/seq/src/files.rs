//! Naming and saving findings, so that none replaces another.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use corogate_trace::{printable, write_atomically};

/// Leaves room for a number and an ending within the 255 bytes of a file name.
const MAX_STEM_BYTES: usize = 150;

/// The part of a name that is safe in a file name on every system.
pub fn plain_stem(name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_");
    plain[..plain.floor_char_boundary(MAX_STEM_BYTES)].to_owned()
}

/// `stem`, `stem-2`, `stem-3` and so on.
pub fn numbered(stem: &str) -> impl Iterator<Item = String> {
    std::iter::once(stem.to_owned()).chain((2_u64..).map(move |number| format!("{stem}-{number}")))
}

/// Whether [`write_new`] would lose nothing: there is no such file, or it has this content.
pub fn is_free(path: &Path, content: &str) -> bool {
    let Ok(metadata) = fs::symlink_metadata(path) else { return true };
    metadata.is_file()
        && metadata.len() == content.len() as u64
        && fs::read(path).is_ok_and(|bytes| bytes == content.as_bytes())
}

/// Makes a file and its folder. It fails if a file with other content is there.
pub fn write_new(path: &Path, content: &str) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    // Taking the name first keeps a second process from choosing it too.
    if let Err(cause) = File::create_new(path) {
        return if path.exists() && is_free(path, content) { Ok(()) } else { Err(cause) };
    }
    write_atomically(path, content).inspect_err(|_| _ = fs::remove_file(path))
}

/// A path as one word of a POSIX shell, which no command takes for an option.
pub fn shell_word(path: impl AsRef<Path>) -> String {
    let mut path = PathBuf::from(path.as_ref());
    if path.to_string_lossy().starts_with('-') {
        path = Path::new(".").join(path);
    }
    let text = printable(&path.to_string_lossy());
    shlex::try_quote(&text).expect("a printable text has no NUL").into_owned()
}
