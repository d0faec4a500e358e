//! Ordinary file operations. The tests compile this for the host too, to see what a real folder does.

use std::{
    fs::{self, OpenOptions},
    io::{self, Seek, SeekFrom, Write},
};

/// Returns what the step found, or how it failed, on one line. `other` is a second path, or text.
pub fn take(act: &str, path: &str, other: &str) -> String {
    // The two C libraries number and word their errors differently.
    let kind = |error: io::Error| match error.to_string().contains("not empty") {
        true => io::ErrorKind::DirectoryNotEmpty,
        false => error.kind(),
    };
    try_to_take(act, path, other).unwrap_or_else(|error| format!("{:?}", kind(error))).replace('\n', "|")
}

fn try_to_take(act: &str, path: &str, other: &str) -> io::Result<String> {
    match act {
        // WASI has no error of its own for reading a folder.
        "read" | "copy" if fs::metadata(path)?.is_dir() => return Ok("a folder".into()),
        "read" => return fs::read_to_string(path),
        "stat" => {
            let found = fs::metadata(path)?;
            return Ok(if found.is_dir() { "a folder".into() } else { found.len().to_string() });
        }
        "list" => {
            let entries = fs::read_dir(path)?.map(|entry| {
                let entry = entry?;
                Ok(format!("{}{}", entry.file_name().display(), if entry.file_type()?.is_dir() { "/" } else { "" }))
            });
            let mut names = entries.collect::<io::Result<Vec<_>>>()?;
            names.sort();
            return Ok(names.join(" "));
        }
        "write" => fs::write(path, other)?,
        "create-new" => fs::File::create_new(path)?.write_all(other.as_bytes())?,
        "append" => OpenOptions::new().append(true).open(path)?.write_all(other.as_bytes())?,
        "write-at-3" => {
            let mut file = OpenOptions::new().write(true).open(path)?;
            file.seek(SeekFrom::Start(3))?;
            file.write_all(other.as_bytes())?;
        }
        "cut" => OpenOptions::new().write(true).open(path)?.set_len(2)?,
        "open" => drop(OpenOptions::new().read(true).write(true).open(path)?),
        "capitalise" => fs::write(path, fs::read_to_string(path)?.replacen(other, &other.to_uppercase(), 1))?,
        "copy" => fs::write(other, fs::read(path)?)?,
        "rename" => fs::rename(path, other)?,
        "mkdir" => fs::create_dir(path)?,
        "remove" => fs::remove_file(path)?,
        "rmdir" => fs::remove_dir(path)?,
        _ => return Err(io::Error::other(format!("no act {act}"))),
    }
    Ok("done".into())
}
