use std::{
    fs,
    io::{self, ErrorKind},
    path::Path,
};

use folders::Folders;
use toolward_sdk::{Failure, Result, tool};
use wasip2::filesystem::{
    preopens,
    types::{Descriptor, DescriptorFlags, ErrorCode, OpenFlags, PathFlags},
};

const MAX_FILE_MIB: u64 = 10;

/// Creates a file, or replaces all of its text.
#[tool(risk = "low", idempotent, needs = ["files:write"])]
pub fn write_file(path: String, content: String) -> Result<String> {
    let folders = Folders::granted()?;
    let resolved = folders.resolve(&path)?;
    let failure = |error: io::Error| folders.failure(&resolved, &error);
    if path.ends_with('/') {
        return Err(failure(ErrorKind::IsADirectory.into()));
    }
    let (before, verb) = match contents(&resolved) {
        Ok(before) => (before, "Replaced"),
        Err(error) if error.kind() == ErrorKind::NotFound => (Vec::new(), "Created"),
        Err(error) => return Err(failure(error)),
    };
    if let Some(parent) = resolved.parent().filter(|parent| !parent.is_dir()) {
        fs::create_dir_all(parent).map_err(failure)?;
    }
    overwrite(&folders, &resolved, &before, content.as_bytes())?;
    Ok(format!("{verb} {} ({} bytes).", resolved.display(), content.len()))
}

fn check_size(bytes: u64) -> io::Result<()> {
    match bytes > MAX_FILE_MIB << 20 {
        true => Err(io::Error::other(format!("a file over {MAX_FILE_MIB} MiB cannot be written or edited"))),
        false => Ok(()),
    }
}

/// The bytes of a file that is about to be changed.
pub fn contents(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    }
    check_size(metadata.len())?;
    fs::read(path)
}

/// Changes a file in place: WASI cannot set permissions, so renaming a new file over it would lose them.
///
/// Nothing is truncated first, and the bytes go in one write, which the host's disk limit refuses whole.
/// If the disk itself fills part of the way, the old bytes are put back in the space that they had.
pub fn overwrite(folders: &Folders, path: &Path, before: &[u8], after: &[u8]) -> Result<()> {
    let failure = |error: io::Error| folders.failure(path, &error);
    check_size(after.len() as u64).map_err(failure)?;
    let file = open(path).map_err(|code| failure(as_io(code)))?;
    let unchanged = before.iter().zip(after).take_while(|(old, new)| old == new).count();
    let put = |bytes: &[u8]| {
        let mut offset = unchanged;
        while offset < bytes.len() {
            offset += file.write(&bytes[offset..], offset as u64)? as usize;
        }
        if file.stat()?.size > bytes.len() as u64 { file.set_size(bytes.len() as u64) } else { Ok(()) }
    };
    put(after).map_err(|code| {
        let is_restored = put(before).is_ok() || fs::read(path).is_ok_and(|now| now == before);
        let state = if is_restored { "Its text is as it was" } else { "It may be partly written" };
        Failure::failed(format!("{}. {state}", failure(as_io(code))))
    })
}

fn open(path: &Path) -> Result<Descriptor, ErrorCode> {
    let folders = preopens::get_directories();
    let (folder, relative) = folders
        .iter()
        .filter_map(|(folder, at)| Some((folder, path.strip_prefix(at).ok()?.to_str()?)))
        .min_by_key(|(_, relative)| relative.len())
        .ok_or(ErrorCode::NotPermitted)?;
    folder.open_at(PathFlags::SYMLINK_FOLLOW, relative, OpenFlags::CREATE, DescriptorFlags::WRITE)
}

fn as_io(code: ErrorCode) -> io::Error {
    match code {
        ErrorCode::Access | ErrorCode::NotPermitted | ErrorCode::ReadOnly => ErrorKind::PermissionDenied.into(),
        ErrorCode::NoEntry => ErrorKind::NotFound.into(),
        ErrorCode::NotDirectory => ErrorKind::NotADirectory.into(),
        ErrorCode::InsufficientSpace | ErrorCode::Quota => ErrorKind::StorageFull.into(),
        other => io::Error::other(other.name()),
    }
}
