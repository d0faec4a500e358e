//! The flags that several commands share.

use std::path::PathBuf;

use clap::{ValueEnum, builder::PossibleValue};
use toolward_policy::Autonomy;

use crate::workspace::{Folders, Narrowing, OnAsk};

#[derive(clap::Args, Clone, Default)]
pub struct FolderFlags {
    /// Let the bundled file tools read this folder
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,
    /// Let the bundled file tools read and change this folder
    #[arg(long, value_name = "PATH")]
    write: Vec<PathBuf>,
    /// Offer run_python, which sees the same folders and can call the other tools
    #[arg(long)]
    python: bool,
}

impl From<FolderFlags> for Folders {
    fn from(FolderFlags { read, write, python }: FolderFlags) -> Self {
        Self { read, write, python }
    }
}

#[derive(clap::Args, Clone, Default)]
pub struct NarrowingFlags {
    /// Offer only the tools that match these globs, separated by commas
    #[arg(long, value_name = "GLOBS", value_delimiter = ',')]
    tools: Vec<String>,
    /// Lower the autonomy: chat, read-only, low-write or supervised
    #[arg(long, value_name = "LEVEL")]
    autonomy: Option<Autonomy>,
    /// What to do with a call that needs a yes
    #[arg(long, value_name = "WHAT")]
    on_ask: Option<OnAsk>,
    /// Say yes in advance to what risk and taint would ask about these tools. Rules still apply
    #[arg(long, value_name = "GLOBS", value_delimiter = ',')]
    allow: Vec<String>,
}

impl From<NarrowingFlags> for Narrowing {
    fn from(NarrowingFlags { tools, autonomy, on_ask, allow }: NarrowingFlags) -> Self {
        Self { tools, autonomy, on_ask, allow }
    }
}

impl ValueEnum for OnAsk {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Ask, Self::Deny]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Ask => PossibleValue::new("ask").help("Ask at the terminal, or wait in the queue"),
            Self::Deny => PossibleValue::new("deny").help("Deny the call, for unattended jobs"),
        })
    }
}
