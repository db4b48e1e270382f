//! Writes a file whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// Replaces the file at `path` in one step, so that a crash or a full disk leaves the old content.
///
/// A symbolic link is followed. A device, a pipe or an open descriptor such as `/dev/stdout` is a
/// stream, and is appended to.
///
/// # Errors
/// If the file is read-only, or the folder is missing or cannot be written. No temporary file is
/// left behind.
pub fn write_atomically(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> io::Result<()> {
    let path = path.as_ref();
    let Some(target) = replaced_file(path) else {
        return OpenOptions::new().append(true).open(path)?.write_all(content.as_ref());
    };
    let existing = fs::metadata(&target).ok();
    if let Some(metadata) = &existing {
        if metadata.permissions().readonly() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        // A rename needs only the folder's permission, so the file's own is tried first.
        OpenOptions::new().write(true).open(&target)?;
    }
    let (temporary, mut file) = create_beside(&target)?;
    let written = existing
        .map_or(Ok(()), |metadata| file.set_permissions(metadata.permissions()))
        .and_then(|()| file.write_all(content.as_ref()))
        .and_then(|()| file.sync_all());
    drop(file);
    written.and_then(|()| fs::rename(&temporary, &target)).inspect_err(|_| {
        // The first error is the one worth reporting.
        let _ = fs::remove_file(&temporary);
    })
}

/// The file that [`write_atomically`] would replace or create. None if `path` is a stream.
pub fn replaced_file(path: &Path) -> Option<PathBuf> {
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return None;
    }
    let mut target = path.to_owned();
    for _ in 0..MAX_LINKS {
        let folder = target.parent().unwrap_or(Path::new(""));
        if fs::canonicalize(folder).is_ok_and(|folder| holds_descriptors(&folder)) {
            return None;
        }
        match fs::read_link(&target) {
            Ok(next) => target = folder.join(next),
            Err(_) => break,
        }
    }
    Some(target)
}

fn holds_descriptors(folder: &Path) -> bool {
    folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
}

fn create_beside(target: &Path) -> io::Result<(PathBuf, File)> {
    let mut attempt = 0_u32;
    loop {
        let path = target.with_file_name(format!(".corogate-{}-{attempt}.tmp", std::process::id()));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
            created => return created.map(|file| (path, file)),
        }
    }
}
