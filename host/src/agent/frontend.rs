//! What the loop tells whoever runs it, and what it asks them.

use std::time::Duration;

use futures::future::BoxFuture;
use toolward_runtime::{Asker, Outcome};

use super::{
    budget::BudgetLimit,
    model::{ModelCall, ModelReply},
};

/// Any text in an event may come from a model or a tool.
pub enum AgentEvent<'a> {
    Started {
        session: &'a str,
        model: &'a str,
        is_scripted: bool,
    },
    /// The path of a folder's notes, which the model is given.
    ReadInstructions(&'a str),
    Warning(&'a str),
    WaitingForModel,
    WaitingForTool(&'a str),
    /// The wait for the model or for a tool is over.
    WaitEnded,
    /// The next piece of a reply.
    Text(&'a str),
    /// The text so far is void, and the request will be sent again.
    Retrying {
        cause: &'a str,
        wait: Duration,
    },
    /// The server refused the request, which will be sent again with this change.
    Resending(RequestChange),
    Replied(&'a ModelReply),
    CallEnded {
        call: &'a ModelCall,
        outcome: &'a Outcome,
    },
    ToolWithdrawn(&'a str),
    FallingBackTo(&'a str),
}

pub enum RequestChange {
    Shortened,
    WithoutImages,
    WithoutReasoning,
}

/// What a person says to the model's question.
pub enum UserAnswer {
    Text(String),
    Nothing,
    /// They want the task stopped.
    Interrupted,
}

/// The loop asks questions only if `has_person` is true, and drops a question's future when it is stopped.
pub trait Frontend: Send + Sync {
    fn report(&self, event: AgentEvent<'_>);

    fn has_person(&self) -> bool;

    /// Puts the model's own question.
    fn ask_user<'a>(&'a self, question: &'a str) -> BoxFuture<'a, UserAnswer>;

    /// Whether a task that has used up `spent` may go on to `raised`.
    fn ask_to_raise(&self, spent: BudgetLimit, raised: BudgetLimit) -> BoxFuture<'_, bool>;

    /// Asks for a yes.
    fn asker(&self) -> &dyn Asker;
}
