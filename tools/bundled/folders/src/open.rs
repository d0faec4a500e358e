//! Open files and folders, straight on WASI.
//!
//! `std::fs` goes through the C library, which asks the host about each entry that it lists, makes a stream for
//! each file that it reads, and writes 4 KiB at a time. On a large tree, those calls are most of the work.

use std::{
    io::{self, BufRead, Cursor, ErrorKind, Read},
    path::Path,
};

use wasip2::filesystem::types::{Descriptor, DescriptorFlags, DescriptorType, ErrorCode, OpenFlags, PathFlags};

use crate::Folders;

/// The most that the host reads at once.
const PIECE_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Folder,
    /// A link, or a pipe, socket or device. A link never counts as a folder, so walks end.
    Other,
}

pub struct Entry {
    pub name: String,
    pub kind: Kind,
}

pub struct OpenFolder(Descriptor);

pub struct OpenFile {
    descriptor: Descriptor,
    /// Where the next piece starts.
    offset: u64,
    piece: Cursor<Vec<u8>>,
    is_at_end: bool,
}

impl Folders {
    pub fn open_folder(&self, path: &Path) -> io::Result<OpenFolder> {
        self.open(path, OpenFlags::DIRECTORY, DescriptorFlags::READ).map(OpenFolder)
    }

    pub fn open_to_read(&self, path: &Path) -> io::Result<OpenFile> {
        self.open(path, OpenFlags::empty(), DescriptorFlags::READ).map(OpenFile::new)
    }

    /// Makes the file hold what `content` gives, and creates it if need be. Returns its size.
    ///
    /// The file is cut to size last, so that one which is copied onto itself, through a link, loses nothing.
    pub fn write(&self, path: &Path, mut content: impl BufRead) -> io::Result<u64> {
        let file = self.open(path, OpenFlags::CREATE, DescriptorFlags::WRITE)?;
        let mut size = 0;
        loop {
            let piece = content.fill_buf()?;
            if piece.is_empty() {
                return file.set_size(size).map(|()| size).map_err(as_io);
            }
            let written = file.write(piece, size).map_err(as_io)?;
            content.consume(written as usize);
            size += written;
        }
    }

    /// Here and in `remove_folder`, `std::fs` gives some of the errors that matter no kind of their own.
    pub fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (start, relative) = self.locate(from)?;
        let (new_start, new_relative) = self.locate(to)?;
        start.rename_at(relative, new_start, new_relative).map_err(as_io)
    }

    pub fn remove_folder(&self, path: &Path) -> io::Result<()> {
        let (start, relative) = self.locate(path)?;
        start.remove_directory_at(relative).map_err(as_io)
    }

    fn open(&self, path: &Path, how: OpenFlags, access: DescriptorFlags) -> io::Result<Descriptor> {
        let (start, relative) = self.locate(path)?;
        start.open_at(PathFlags::SYMLINK_FOLLOW, relative, how, access).map_err(as_io)
    }

    /// The innermost folder that holds `path`, and the path from there.
    fn locate<'a>(&'a self, path: &'a Path) -> io::Result<(&'a Descriptor, &'a str)> {
        let within =
            self.preopens.iter().filter_map(|(start, at)| Some((start, path.strip_prefix(at).ok()?.to_str()?)));
        let (start, relative) = within.min_by_key(|(_, relative)| relative.len()).ok_or(ErrorKind::PermissionDenied)?;
        Ok((start, if relative.is_empty() { "." } else { relative }))
    }
}

impl OpenFolder {
    /// In order of name.
    pub fn entries(&self) -> io::Result<Vec<Entry>> {
        let stream = self.0.read_directory().map_err(as_io)?;
        let mut entries = Vec::new();
        while let Some(entry) = stream.read_directory_entry().map_err(as_io)? {
            let kind = match entry.type_ {
                DescriptorType::RegularFile => Kind::File,
                DescriptorType::Directory => Kind::Folder,
                _ => Kind::Other,
            };
            entries.push(Entry { name: entry.name, kind });
        }
        entries.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        Ok(entries)
    }

    /// Opens an entry that is a file itself. A link may lead out of this folder, so it is opened by its whole path.
    pub(crate) fn open_to_read(&self, name: &str) -> io::Result<OpenFile> {
        let opened = self.0.open_at(PathFlags::empty(), name, OpenFlags::empty(), DescriptorFlags::READ);
        opened.map(OpenFile::new).map_err(as_io)
    }
}

impl OpenFile {
    fn new(descriptor: Descriptor) -> Self {
        Self { descriptor, offset: 0, piece: Cursor::default(), is_at_end: false }
    }

    pub fn size(&self) -> io::Result<u64> {
        Ok(self.descriptor.stat().map_err(as_io)?.size)
    }

    /// Adds pieces to `bytes` until it is longer than `limit`. Returns whether the file ended first.
    pub fn read_up_to(&mut self, limit: usize, bytes: &mut Vec<u8>) -> io::Result<bool> {
        while bytes.len() <= limit {
            let piece = self.fill_buf()?;
            let length = piece.len();
            if length == 0 {
                return Ok(true);
            }
            bytes.extend_from_slice(piece);
            self.consume(length);
        }
        Ok(false)
    }

    /// The same file, to be read from `offset`.
    pub fn starting_at(self, offset: u64) -> Self {
        Self { offset, ..Self::new(self.descriptor) }
    }
}

impl BufRead for OpenFile {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.piece.fill_buf()?.is_empty() && !self.is_at_end {
            let (piece, is_at_end) = self.descriptor.read(PIECE_BYTES, self.offset).map_err(as_io)?;
            self.offset += piece.len() as u64;
            self.piece = Cursor::new(piece);
            self.is_at_end = is_at_end;
        }
        self.piece.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.piece.consume(count);
    }
}

impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

fn as_io(code: ErrorCode) -> io::Error {
    match code {
        ErrorCode::Access | ErrorCode::NotPermitted | ErrorCode::ReadOnly => ErrorKind::PermissionDenied.into(),
        ErrorCode::NoEntry => ErrorKind::NotFound.into(),
        ErrorCode::IsDirectory => ErrorKind::IsADirectory.into(),
        ErrorCode::NotDirectory => ErrorKind::NotADirectory.into(),
        ErrorCode::NotEmpty => ErrorKind::DirectoryNotEmpty.into(),
        ErrorCode::CrossDevice => ErrorKind::CrossesDevices.into(),
        ErrorCode::InsufficientSpace | ErrorCode::Quota => ErrorKind::StorageFull.into(),
        other => io::Error::other(other.name()),
    }
}
