//! What the model is shown of a session, kept within its context window.

use std::{borrow::Cow, collections::VecDeque};

use serde_json::Value;
use toolward_policy::text::start_of;

use super::{
    model::{ModelCall, ModelReply},
    search::unwrapped,
    transcript::{CallResult, ResultImage},
};

/// Low for prose and about right for code and JSON, so that an estimate errs on the safe side.
pub const BYTES_PER_TOKEN: usize = 3;
/// What is left of an old result or argument.
const STUB_BYTES: usize = 200;
/// What a message costs besides its text.
const FRAME_BYTES: usize = 32;
/// Providers scale an image down to about 1,600 tokens.
const IMAGE_BYTES: usize = 1600 * BYTES_PER_TOKEN;
/// The most that every provider takes in one request: a count, and a size as base64.
const MAX_IMAGES: usize = 20;
const MAX_ENCODED_IMAGE_BYTES: usize = 16 << 20;

pub enum ConversationTurn {
    User(String),
    Step(Box<ModelStep>),
}

/// A reply with the results of its calls. They are kept or dropped together.
pub struct ModelStep {
    pub reply: ModelReply,
    pub results: Vec<Option<CallResult>>,
}

#[derive(Default)]
pub struct Conversation {
    turns: VecDeque<ConversationTurn>,
    size: usize,
    replies: usize,
    /// How many turns at the front have been shortened already.
    shortened: usize,
    dropped: usize,
    /// The position of the current task's first turn, dropped turns included.
    task_start: usize,
    /// What the person said for the current task, in turns that were dropped.
    kept: Vec<String>,
}

impl Conversation {
    pub fn begin_task(&mut self) {
        self.size -= self.kept.drain(..).map(|text| text.len()).sum::<usize>();
        self.task_start = self.dropped + self.turns.len();
    }

    pub fn push_user(&mut self, text: String) {
        self.push(ConversationTurn::User(text));
    }

    pub fn push_reply(&mut self, reply: ModelReply) {
        self.replies += 1;
        self.push(ConversationTurn::Step(Box::new(ModelStep { results: vec![None; reply.calls.len()], reply })));
    }

    fn push(&mut self, turn: ConversationTurn) {
        self.size += turn.size();
        self.turns.push_back(turn);
    }

    pub fn push_result(&mut self, result: CallResult) {
        if let Some(ConversationTurn::Step(step)) = self.turns.back_mut()
            && let Some(slot) = step.results.get_mut(result.call)
        {
            self.size += result_size(&result);
            let has_images = !result.images.is_empty();
            *slot = Some(result);
            if has_images {
                self.keep_newest_images(MAX_IMAGES);
            }
        }
    }

    pub fn turns(&self) -> impl Iterator<Item = &ConversationTurn> {
        self.turns.iter()
    }

    /// Stands in for the turns that were dropped.
    pub fn preface(&self) -> Option<String> {
        let note = "[The start of this conversation was left out to save space.]";
        (self.dropped > 0).then(|| self.kept.iter().map(String::as_str).chain([note]).collect::<Vec<_>>().join("\n\n"))
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// How many replies the session has had.
    pub fn replies(&self) -> usize {
        self.replies
    }

    /// The last reply, unless something was said after it.
    pub fn last_step(&self) -> Option<&ModelStep> {
        match self.turns.back()? {
            ConversationTurn::Step(step) => Some(step),
            ConversationTurn::User(_) => None,
        }
    }

    pub fn answer(&self) -> Option<&str> {
        self.last_step().filter(|step| step.reply.is_answer()).map(|step| step.reply.text.trim())
    }

    pub fn last_result(&self) -> Option<&CallResult> {
        self.last_step()?.results.last()?.as_ref()
    }

    /// The calls of the last reply that have no result yet, with their positions.
    pub fn open_calls(&self) -> impl Iterator<Item = (usize, Cow<'_, ModelCall>)> {
        let calls =
            self.last_step().into_iter().flat_map(|step| step.reply.calls.iter().zip(&step.results).enumerate());
        calls.filter(|(_, (_, result))| result.is_none()).map(|(index, (call, _))| (index, unwrapped(call)))
    }

    /// Makes the conversation fit `room` bytes as far as it can, and says whether that took anything out.
    pub fn fit(&mut self, room: usize) -> bool {
        let before = self.size;
        if before <= room {
            return false;
        }
        // Going well under keeps the start of the prompt, and so the provider's cache, the same for many steps.
        let target = room / 4 * 3;
        while self.size > target && self.shortened + 1 < self.turns.len() {
            self.shorten(self.shortened, |step| step.abridge());
            self.shortened += 1;
        }
        // If the last results are the cause, dropping the history would lose it for nothing.
        if self.size > room {
            self.shorten(self.turns.len().saturating_sub(1), |step| step.cut_results(room / 2));
        }
        if self.size > room {
            while self.size > target && self.turns.len() > 1 {
                self.drop_oldest();
            }
        }
        self.size < before
    }

    /// Says whether there were any.
    pub fn forget_images(&mut self) -> bool {
        self.keep_newest_images(0)
    }

    fn keep_newest_images(&mut self, mut count: usize) -> bool {
        let mut room = MAX_ENCODED_IMAGE_BYTES;
        let mut has_dropped = false;
        let steps = self.turns.iter_mut().rev().filter_map(ConversationTurn::step_mut);
        for result in steps.flat_map(|step| step.results.iter_mut().rev().flatten()) {
            let fits =
                |image: &&ResultImage| room.checked_sub(image.base64.len()).inspect(|left| room = *left).is_some();
            let kept = result.images.iter().take(count).take_while(fits).count();
            count -= kept;
            has_dropped |= kept < result.images.len();
            self.size -= result_size(result);
            keep_images(result, kept);
            self.size += result_size(result);
        }
        has_dropped
    }

    /// Has the replies so far sent as plain text and calls. Says whether that is a change.
    pub fn forget_reasoning(&mut self) -> bool {
        let steps = self.turns.iter_mut().filter_map(ConversationTurn::step_mut);
        steps.filter_map(|step| step.reply.native.take()).count() > 0
    }

    fn shorten(&mut self, index: usize, how: impl FnOnce(&mut ModelStep)) {
        if let Some(ConversationTurn::Step(step)) = self.turns.get_mut(index) {
            self.size -= step.size();
            how(step);
            self.size += step.size();
        }
    }

    fn drop_oldest(&mut self) {
        let Some(turn) = self.turns.pop_front() else { return };
        self.size -= turn.size();
        if let (ConversationTurn::User(text), true) = (turn, self.dropped >= self.task_start) {
            self.size += text.len();
            self.kept.push(text);
        }
        self.dropped += 1;
        self.shortened = self.shortened.saturating_sub(1);
    }
}

impl ConversationTurn {
    fn step_mut(&mut self) -> Option<&mut ModelStep> {
        match self {
            Self::User(_) => None,
            Self::Step(step) => Some(step),
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::User(text) => FRAME_BYTES + text.len(),
            Self::Step(step) => step.size(),
        }
    }
}

impl ModelStep {
    fn size(&self) -> usize {
        let results: usize = self.results.iter().flatten().map(result_size).sum();
        FRAME_BYTES * (1 + 2 * self.results.len()) + self.reply.size() + results
    }

    /// Leaves a stub of each result, and of each long argument, such as a file that was written.
    fn abridge(&mut self) {
        self.cut_results(0);
        let arguments = self.reply.calls.iter_mut().filter_map(|call| call.arguments.as_object_mut()).flatten();
        for (_, argument) in arguments {
            if let Value::String(text) = argument
                && cut(text, STUB_BYTES)
            {
                self.reply.native = None;
            }
        }
    }

    fn cut_results(&mut self, total: usize) {
        let share = (total / self.results.len().max(1)).max(STUB_BYTES);
        for result in self.results.iter_mut().flatten() {
            cut(&mut result.text, share);
            result.structured = None;
            keep_images(result, share / IMAGE_BYTES);
        }
    }
}

fn result_size(result: &CallResult) -> usize {
    result.text.len() + result.images.len() * IMAGE_BYTES
}

fn keep_images(result: &mut CallResult, count: usize) {
    if result.images.len() > count {
        result.images.truncate(count);
        result.text += "\n[Not every image of this result is shown.]";
    }
}

fn cut(text: &mut String, keep: usize) -> bool {
    const NOTE: &str = "\n[The rest was left out to save space. Ask again, for less, if you need it.]";
    let is_long = text.len() > keep + NOTE.len();
    if is_long {
        *text = format!("{}{NOTE}", start_of(text, keep));
    }
    is_long
}
