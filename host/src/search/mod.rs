//! Tool search: a short list for the model, with `find_tools` and `call_tool` for the rest.
//!
//! Neither of the two reaches the gate. A way in turns `call_tool` into the call that it names, and passes that.

mod find;
mod index;
mod listing;
mod outline;
mod real_call;
mod words;

pub use find::ToolFinder;
pub use listing::{SearchTool, ToolListing};
pub use real_call::real_call;

pub const FIND_TOOLS: &str = "find_tools";
pub const CALL_TOOL: &str = "call_tool";
