//! Puts a new file in the place of an old one, which stays whole until the new one is complete.

use std::fs::{self, File, Metadata};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use crate::Result;
use crate::error::ensure;

/// Makes `path` hold what `fill` writes to a draft, of which it is given the handle and the path.
/// If that fails, an old file stays whole. Otherwise it keeps its owner and permissions.
pub fn replace_file(path: &Path, fill: impl FnOnce(&File, &Path) -> Result<()>) -> Result<()> {
    let path = follow_links(path)?;
    let old = writable_metadata(&path)?;
    let mut draft = tempfile::Builder::new()
        .prefix(".sapwood-")
        .make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
    let mut can_stand_in = true;
    if let Some(old) = &old {
        can_stand_in = take_owner(draft.as_file(), old).is_ok();
        draft.as_file().set_permissions(old.permissions())?;
    }
    fill(draft.as_file(), draft.path())?;
    if can_stand_in {
        draft.as_file().sync_all()?;
        draft.persist(&path).map_err(|failure| failure.error)?;
    } else {
        // Only root can give a file away, so another user's file is overwritten where it is.
        let mut target = File::options().write(true).open(&path)?;
        draft.as_file_mut().rewind()?;
        let n_bytes = io::copy(draft.as_file_mut(), &mut target)?;
        target.set_len(n_bytes)?;
        target.sync_all()?;
    }
    Ok(())
}

/// The file that symbolic links lead to, whether or not it exists.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    /// Linux's own limit. A longer chain is left for the system to refuse.
    const MAX_LINKS: usize = 40;
    // A bare file name has no parent to put the draft in.
    let mut path = Path::new(".").join(path);
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    Ok(path)
}

/// Describes the old file, if there is one. Renaming ignores its permissions, so they are checked here.
fn writable_metadata(path: &Path) -> Result<Option<Metadata>> {
    let old = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        result => result?,
    };
    // Opening a pipe could block. Opening a directory gives the system's own error.
    ensure!(old.is_file() || old.is_dir(), Parameter, "{} is not a regular file", path.display());
    File::options().write(true).open(path)?;
    if old.permissions().readonly() {
        return Err(io::Error::from(io::ErrorKind::PermissionDenied).into());
    }
    Ok(Some(old))
}

#[cfg(unix)]
fn take_owner(draft: &File, old: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    let new = draft.metadata()?;
    if (new.uid(), new.gid()) == (old.uid(), old.gid()) {
        return Ok(());
    }
    fchown(draft, Some(old.uid()), Some(old.gid()))
}

#[cfg(not(unix))]
fn take_owner(_: &File, _: &Metadata) -> io::Result<()> {
    Ok(())
}
