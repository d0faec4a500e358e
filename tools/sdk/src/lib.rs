//! Write a toolward tool as a typed function.
//!
//! ```ignore
//! use toolward_sdk::{export, tool};
//!
//! /// Counts the words in a text.
//! #[tool(risk = "safe", idempotent)]
//! fn count_words(
//!     /// The text to count in.
//!     text: String,
//! ) -> String {
//!     text.split_whitespace().count().to_string()
//! }
//!
//! export!(count_words);
//! ```
//!
//! Build the crate as a `cdylib` for `wasm32-wasip2`. Files and variables come from `std::fs` and `std::env`.

mod failure;
mod host;
pub mod http;
mod output;
#[doc(hidden)]
pub mod provider;
mod schema;

pub use failure::{Failure, Result};
pub use host::{folders, log, progress, state, tools};
pub use output::{IntoOutput, Json, Output};
pub use schemars;
pub use serde;
pub use serde_json::{self, Value, json};
pub use toolward_sdk_macros::{data, tool};

/// Who is calling, as the host knows it. A parameter of type `&Context` receives it, and is not an argument.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// The same on every retry of one call, so it serves as an idempotency key.
    pub call_id: String,
    pub user: String,
    pub session: String,
    /// How long the whole call may take, if the host says. Long work can stop in time and return what it has.
    pub time_limit: Option<std::time::Duration>,
}

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "hosted-tool",
        pub_export_macro: true,
        export_macro_name: "export_provider",
        default_bindings_module: "::toolward_sdk::bindings",
    });
}

/// Lists the tools of this component. Use it once in a crate.
#[macro_export]
macro_rules! export {
    ($($tool:path),+ $(,)?) => {
        // The exported symbols can be linked only as WebAssembly, and unit tests run natively.
        #[cfg_attr(not(target_family = "wasm"), allow(dead_code))]
        const _: () = {
            use $crate::{bindings::exports::toolward::tool::provider as wit, provider as sdk};

            struct Provider;

            impl wit::Guest for Provider {
                fn describe() -> Vec<wit::ToolInfo> {
                    vec![$(sdk::describe::<$tool>()),+]
                }

                fn call(
                    name: String,
                    arguments: String,
                    context: wit::CallContext,
                ) -> ::core::result::Result<wit::Output, wit::Failure> {
                    $(if name == <$tool as sdk::Tool>::DECLARATION.name {
                        return sdk::call::<$tool>(&arguments, context);
                    })+
                    Err(wit::Failure::Failed(format!("this component has no tool named {name}")))
                }
            }

            #[cfg(target_family = "wasm")]
            $crate::bindings::export_provider!(Provider with_types_in $crate::bindings);
        };
    };
}
