//! File operations whose errors name the path, and deletion that stops at mounts.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::base::error::{Context, Result, bail};

/// Of a Debian system.
pub const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

const TAIL_LINES: usize = 15;

pub fn create_dir(dir: impl AsRef<Path>) -> Result<()> {
    fs::create_dir_all(&dir).context(format!("creating {}", dir.as_ref().display()))
}

pub fn create(path: &Path) -> Result<File> {
    File::create(path).context(format!("creating {}", path.display()))
}

pub fn read(path: impl AsRef<Path>) -> Result<String> {
    fs::read_to_string(&path).context(format!("reading {}", path.as_ref().display()))
}

pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
    fs::write(&path, content).context(format!("writing {}", path.as_ref().display()))
}

/// A reader, or a run after a kill, sees all of the content or no file.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    write(partial(path), content)?;
    rename(&partial(path), path)
}

/// Where something is put together before it gets its name.
pub fn partial(path: &Path) -> PathBuf {
    path.with_added_extension("partial")
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).context(format!("moving {} to {}", from.display(), to.display()))
}

/// A directory that does not exist has no entries.
pub fn entries(dir: &Path) -> Result<Vec<PathBuf>> {
    match fs::read_dir(dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed.context(format!("listing {}", dir.display())),
    }
}

/// The end of a log, indented to go under an error message.
pub fn tail(log: &Path) -> String {
    let bytes = fs::read(log).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.lines().collect();
    let (earlier, last) = lines.split_at(lines.len().saturating_sub(TAIL_LINES));
    // Go names the cause of a crash above the stacks of all its goroutines.
    let is_crash =
        |line: &&&str| ["panic: ", "fatal error: ", "SIG"].iter().any(|cause| line.starts_with(cause));
    let crash = earlier.iter().rfind(is_crash).into_iter().flat_map(|line| [line, &"..."]);
    crash.chain(last).map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
}

/// Deletes a file or a tree, unless something is mounted in it.
pub fn remove(path: &Path) -> Result<()> {
    let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
    let deleting = format!("deleting {}", path.display());
    if !metadata.is_dir() {
        return fs::remove_file(path).context(deleting);
    }
    let tree = path.canonicalize().context(&deleting)?;
    if let Some(mount) = mounts()?.iter().find(|mount| mount.point.starts_with(&tree)) {
        bail!("not {deleting}: {} is a mount point; unmount it first", mount.point.display());
    }
    fs::remove_dir_all(path).context(deleting)
}

#[derive(Debug, PartialEq, Eq)]
pub struct Mount {
    /// The directory of the file system that is mounted.
    pub root: PathBuf,
    pub point: PathBuf,
    pub kind: String,
    pub options: Vec<String>,
}

pub fn mounts() -> Result<Vec<Mount>> {
    let table = fs::read("/proc/self/mountinfo").context("reading the mount table")?;
    Ok(parse_mounts(&table))
}

pub fn parse_mounts(table: &[u8]) -> Vec<Mount> {
    let parse = |line: &[u8]| {
        let fields: Vec<_> = line.split(|&byte| byte == b' ').collect();
        let separator = fields.iter().position(|field| field == b"-")?;
        let text = |index: usize| fields.get(index).map(|field| String::from_utf8_lossy(field));
        Some(Mount {
            root: unescape(fields.get(3)?),
            point: unescape(fields.get(4)?),
            kind: text(separator + 1)?.into_owned(),
            options: text(separator + 3)?.split(',').map(str::to_owned).collect(),
        })
    };
    table.split(|&byte| byte == b'\n').filter_map(parse).collect()
}

/// The kernel writes white space and backslashes in a path as a backslash and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        path.push(digits.iter().fold(0, |byte, digit| (byte << 3) | (digit & 7)));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_point_with_spaces_and_backslashes_is_decoded() {
        let mounts = parse_mounts(br"40 1 0:33 /sub /my\040state/a\134b rw shared:4 - tmpfs none rw,size=4k");
        let expected = Mount {
            root: "/sub".into(),
            point: r"/my state/a\b".into(),
            kind: "tmpfs".into(),
            options: vec!["rw".into(), "size=4k".into()],
        };
        assert_eq!(mounts, [expected]);
    }

    #[test]
    fn the_tail_of_a_crash_has_its_cause() {
        let dir = tempfile::tempdir().unwrap();
        let (log, stacks) = (dir.path().join("log"), "stack\n".repeat(TAIL_LINES));
        write(&log, format!("panic: old\nfatal error: concurrent map writes\n{stacks}{stacks}")).unwrap();
        let shown = "\n  stack".repeat(TAIL_LINES);
        assert_eq!(tail(&log), format!("  fatal error: concurrent map writes\n  ...{shown}"));
        write(&log, "started\npanic: short\n").unwrap();
        assert_eq!(tail(&log), "  started\n  panic: short");
    }

    #[test]
    fn removing_a_link_leaves_its_target() {
        let dir = tempfile::tempdir().unwrap();
        create_dir(dir.path().join("target")).unwrap();
        write(dir.path().join("target/file"), "kept").unwrap();
        std::os::unix::fs::symlink("target", dir.path().join("link")).unwrap();
        remove(&dir.path().join("link")).unwrap();
        assert_eq!(entries(dir.path()).unwrap(), [dir.path().join("target")]);
        assert_eq!(read(dir.path().join("target/file")).unwrap(), "kept");
    }
}
