//! Tools that list, read, search and change files in the granted folders.
//!
//! The host makes each call a transaction: after a failure, nothing that the call wrote is kept.

mod arrange;
mod document;
mod edit;
mod glob;
mod list;
mod read;
mod search;
mod write;

/// Results stay under this, and so under the host's default output limit, to end with a note on how to go on.
const MAX_RESULT_BYTES: usize = 48 << 10;

toolward_sdk::export!(
    list::list_files,
    read::read_file,
    search::search_files,
    edit::edit_file,
    write::write_file,
    arrange::move_file,
    arrange::copy_file,
    arrange::delete_file,
    arrange::create_folder,
);
