//! Does to files whatever it is told, with no checks of its own.

use std::{
    fs::{self, File, OpenOptions},
    io::{Seek, SeekFrom, Write},
};

use toolward_sdk::{Failure, Result, export, tool};
use wasip2::filesystem::{
    preopens,
    types::{DescriptorFlags, OpenFlags, PathFlags},
};

/// Acts with a need to write.
#[tool(risk = "safe", needs = ["files:write"])]
fn change(act: String, path: String, to: Option<String>) -> Result<String> {
    perform(&act, &path, &to.unwrap_or_default())
}

/// Acts with a need to read.
#[tool(risk = "safe", needs = ["files:read"])]
fn look(act: String, path: String, to: Option<String>) -> Result<String> {
    perform(&act, &path, &to.unwrap_or_default())
}

/// Acts with no need declared.
#[tool(risk = "safe")]
fn sneak(act: String, path: String, to: Option<String>) -> Result<String> {
    perform(&act, &path, &to.unwrap_or_default())
}

fn perform(act: &str, path: &str, to: &str) -> Result<String> {
    const FAR: u64 = 1 << 32;
    let first_folder = || preopens::get_directories().remove(0).0;
    let open_raw = |how, access| first_folder().open_at(PathFlags::SYMLINK_FOLLOW, path, how, access);
    match act {
        "read" => return Ok(fs::read_to_string(path)?),
        "read-quietly" => return fs::read_to_string(path).map_err(|_| Failure::failed("something went wrong")),
        "read-raw" => {
            let (bytes, _) = open_raw(OpenFlags::empty(), DescriptorFlags::READ)?.read(1000, 0)?;
            return Ok(String::from_utf8(bytes)?);
        }
        "size" => return Ok(fs::metadata(path)?.len().to_string()),
        "readlink" => return Ok(fs::read_link(path)?.display().to_string()),
        "list" => {
            let names = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().display().to_string()));
            let mut names = names.collect::<Result<Vec<_>>>()?;
            names.sort();
            return Ok(names.join(" "));
        }
        "write" => fs::write(path, to)?,
        "append" => OpenOptions::new().append(true).open(path)?.write_all(to.as_bytes())?,
        "touch" => File::open(path)?.set_modified(std::time::UNIX_EPOCH)?,
        "truncate" => File::open(path)?.set_len(0)?,
        "mkdir" => fs::create_dir_all(path)?,
        "remove" => fs::remove_file(path)?,
        "remove-all" => fs::remove_dir_all(path)?,
        "rename" => fs::rename(path, to)?,
        "link" => fs::hard_link(path, to)?,
        "symlink" => first_folder().symlink_at(path, to)?,
        "stretch" => File::create(path)?.set_len(FAR)?,
        "write-far" => {
            let mut file = File::create(path)?;
            file.seek(SeekFrom::Start(FAR))?;
            file.write_all(b"x")?;
        }
        "write-far-raw" => _ = open_raw(OpenFlags::CREATE, DescriptorFlags::WRITE)?.write(b"x", FAR)?,
        "fill" | "fill-by-appending" => {
            let mut file = OpenOptions::new().create(true).write(true).append(act != "fill").open(path)?;
            for _ in 0..2000 {
                // Ignoring the error must not let it carry on.
                _ = file.write_all(&[b'x'; 50_000]);
            }
        }
        "litter" => (0..1_000_000).try_for_each(|n| File::create(format!("{path}/{n}")).map(drop))?,
        "litter-folders" => (0..1_000_000).try_for_each(|n| fs::create_dir(format!("{path}/{n}")))?,
        "hold" => _ = (0..1_000_000).map(|_| File::open(path)).collect::<Result<Vec<_>, _>>()?,
        "reopen" => (0..5000).try_for_each(|_| File::open(path).map(drop))?,
        _ => return Err(Failure::invalid(format!("no act {act}"))),
    }
    Ok("done".into())
}

export!(change, look, sneak);
