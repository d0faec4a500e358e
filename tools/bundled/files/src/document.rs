//! A file's text, and how it is stored, so that a change keeps what a model is never shown.

use std::{
    fs,
    io::{self, ErrorKind, Read},
    path::Path,
};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use folders::Folders;
use toolward_sdk::{Failure, Result};

const MAX_FILE_MIB: u64 = 32;
pub const BYTE_ORDER_MARK: char = '\u{feff}';
/// What the host shows in the place of a secret.
pub const SECRET_MASK: &str = "[secret]";
pub const ENCODING_EXAMPLES: &str = "windows-1252, gbk, shift_jis or utf-16le";

pub fn parse_encoding(label: Option<&str>) -> Result<Option<&'static Encoding>> {
    let Some(label) = label.filter(|label| !label.is_empty()) else { return Ok(None) };
    // Python's spellings, such as latin-1 and euc_kr, are as common as the standard's.
    let spellings = [label.to_owned(), label.replace('_', "-"), label.replace(['_', '-'], "")];
    match spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes())) {
        None => Err(Failure::invalid(format!("{label:?} is not an encoding, as are utf-8, {ENCODING_EXAMPLES}"))),
        found => Ok(found),
    }
}

pub fn is_utf16(encoding: &'static Encoding) -> bool {
    encoding == UTF_16LE || encoding == UTF_16BE
}

#[derive(Clone, Copy)]
pub struct Storage {
    pub encoding: &'static Encoding,
    pub has_mark: bool,
}

pub struct Document {
    pub text: String,
    pub storage: Storage,
    /// Whether saving `text` would give back every byte.
    pub is_exact: bool,
}

impl Document {
    /// A byte-order mark decides the encoding, then `encoding`. With neither, it is UTF-8.
    pub fn load(folders: &Folders, path: &Path, encoding: Option<&'static Encoding>) -> io::Result<Self> {
        let mut file = folders.open_to_read(path)?;
        let size = file.size()?;
        if path.is_dir() {
            return Err(ErrorKind::IsADirectory.into());
        }
        check_size(size)?;
        let mut bytes = Vec::with_capacity(size as usize);
        file.read_to_end(&mut bytes)?;
        let (text, encoding, _) = encoding.unwrap_or(UTF_8).decode(&bytes);
        let storage = Storage { encoding, has_mark: Encoding::for_bom(&bytes).is_some() };
        let is_exact = !folders::is_binary(text.as_bytes()) && storage.encode(&text).is_ok_and(|same| same == bytes);
        Ok(Self { text: text.into_owned(), storage, is_exact })
    }

    /// Why a file that is not exact was not changed.
    pub fn refusal(&self, path: &str) -> Failure {
        Failure::invalid(format!(
            "{path} is not {} text, so it was left alone. If it is text, give its `encoding`, such as \
             {ENCODING_EXAMPLES}",
            self.storage.encoding.name()
        ))
    }
}

impl Storage {
    /// UTF-16 gets a mark, since few programs read it without one.
    pub fn new(encoding: &'static Encoding) -> Self {
        Self { encoding, has_mark: is_utf16(encoding) }
    }

    /// Creates the file's folders too. Returns its size.
    pub fn save(self, folders: &Folders, path: &Path, text: &str) -> Result<u64> {
        let bytes = self.encode(text)?;
        let written = check_size(bytes.len() as u64).and_then(|()| create_parent(path));
        written.and_then(|()| folders.write(path, bytes.as_slice())).map_err(|error| folders.failure(path, &error))
    }

    fn encode(self, text: &str) -> Result<Vec<u8>> {
        let marked = if self.has_mark { &format!("{BYTE_ORDER_MARK}{text}") } else { text };
        // encoding_rs writes every encoding but these.
        if is_utf16(self.encoding) {
            let to_bytes = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(marked.encode_utf16().flat_map(to_bytes).collect());
        }
        let (bytes, _, has_unwritable) = self.encoding.encode(marked);
        if !has_unwritable {
            return Ok(bytes.into_owned());
        }
        let unwritable = text.chars().find(|c| self.encoding.encode(c.encode_utf8(&mut [0; 4])).2);
        Err(Failure::invalid(format!(
            "{} has no {:?}, so nothing was written. Leave it out, or convert the file: write_file with encoding=utf-8",
            self.encoding.name(),
            unwritable.unwrap_or_default()
        )))
    }
}

pub fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().filter(|parent| !parent.is_dir()).map_or(Ok(()), fs::create_dir_all)
}

fn check_size(bytes: u64) -> io::Result<()> {
    match bytes > MAX_FILE_MIB << 20 {
        true => Err(io::Error::other(format!("a file over {MAX_FILE_MIB} MiB cannot be written or edited"))),
        false => Ok(()),
    }
}
