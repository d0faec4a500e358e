//! `ask_user`: the loop's own tool, with which the model asks the person about the task.

use std::sync::LazyLock;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use toolward_runtime::{Outcome, Status};

use super::{frontend::UserAnswer, model::OfferedTool, work::Agent};

pub const QUESTION_TOOL: &str = "ask_user";

pub fn question_tool() -> OfferedTool<'static> {
    static SCHEMA: LazyLock<Value> = LazyLock::new(
        || json!({"type": "object", "properties": {"question": {"type": "string"}}, "required": ["question"]}),
    );
    OfferedTool {
        name: QUESTION_TOOL,
        description: "Asks the user a question, when the task is unclear.",
        schema: &SCHEMA,
    }
}

impl Agent {
    /// Puts the model's question. The answer is only text for the model: it approves nothing.
    pub(super) async fn ask_user(&self, arguments: &Value, stop: &CancellationToken) -> Outcome {
        let Some(question) = arguments.get("question").and_then(Value::as_str) else {
            return Outcome::ended(Status::Invalid, "`question` must be a string");
        };
        match stop.run_until_cancelled(self.frontend.ask_user(question)).await {
            Some(UserAnswer::Text(text)) => Outcome::saying(Status::Ok, self.catalog.secrets.scrub(&text)),
            Some(UserAnswer::Nothing) => Outcome::saying(Status::Ok, "(The user gave no answer.)"),
            None | Some(UserAnswer::Interrupted) => {
                stop.cancel();
                Outcome::ended(Status::Cancelled, "the question was not answered")
            }
        }
    }
}
