//! A model behind a server: one streamed request a step, sent again while its failure may pass.

use std::{collections::HashMap, time::Duration};

use futures::StreamExt;
use rig_core::{
    DynModel, ProviderError,
    completion::{CompletionRequest, CompletionResponse},
    message::{AssistantContent, StopReason},
    operation::Completion,
    streaming::{Item, StreamEvent},
};
use serde_json::Value;
use toolward_policy::config::{self, ToolCalls};

use super::{
    ModelCall, ModelEndpoint, ModelError, ModelReply, Prompt, failure::RequestFailure, transport::ModelTransport, wire,
};
use crate::agent::{
    conversation::BYTES_PER_TOKEN,
    frontend::{AgentEvent, Frontend},
};

const ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A server that asks for more is not waited for; the session can be resumed.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// Reasoning models, and local ones reading a long prompt, are silent for minutes.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

pub struct RemoteModel {
    endpoint: ModelEndpoint,
    model: DynModel<Completion>,
    extra: Option<Value>,
    config: config::Model,
    window: u64,
    is_prompted: bool,
}

impl RemoteModel {
    pub fn new(endpoint: ModelEndpoint, config: &config::Model, tool_calls: Option<ToolCalls>) -> Result<Self, String> {
        let http = ModelTransport::new(&endpoint, config.timeout.map_or(DEFAULT_TIMEOUT, |stall| *stall))
            .map_err(|error| format!("cannot make an HTTP client: {:#}", anyhow::Error::from(error)))?;
        let window = config.context.unwrap_or_else(|| endpoint.window());
        let (model, extra) = endpoint.connect(http, window);
        let is_prompted = tool_calls.or(config.tool_calls) == Some(ToolCalls::Prompt);
        Ok(Self { endpoint, model, extra, config: config.clone(), window, is_prompted })
    }

    /// The context window, less room for the reply.
    pub(super) fn window(&self) -> u64 {
        self.window - self.config.max_tokens.unwrap_or(self.window / 8).min(self.window / 2)
    }

    pub(super) async fn reply(&self, prompt: &Prompt<'_>, frontend: &dyn Frontend) -> Result<ModelReply, ModelError> {
        let mut attempt = 1;
        loop {
            let failure = match self.attempt(prompt, frontend).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let backoff = FIRST_WAIT.mul_f64(f64::from(1 << (attempt - 1)) * rand::random_range(0.75..1.0));
            let wait = failure.wait.unwrap_or(backoff);
            if !failure.is_transient || attempt == ATTEMPTS || wait > LONGEST_WAIT {
                let asked = failure.wait.map(|wait| format!("; it asks for a wait of {} s", wait.as_secs()));
                let message =
                    format!("the model at {}: {}{}", self.endpoint.url, failure.message, asked.unwrap_or_default());
                return Err(ModelError { message, is_too_long: failure.is_too_long });
            }
            frontend.report(AgentEvent::Retrying { cause: &failure.message, wait });
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    async fn attempt(&self, prompt: &Prompt<'_>, frontend: &dyn Frontend) -> Result<ModelReply, RequestFailure> {
        let response =
            self.stream(prompt, frontend).await.map_err(|error| RequestFailure::of(&error, &self.endpoint))?;
        if let StopReason::Error(cause) | StopReason::Aborted(cause) = response.stop() {
            return Err(RequestFailure::reported(&cause, &self.endpoint));
        }
        let counted =
            response.usage.input_tokens.unwrap_or(0).saturating_add(response.usage.output_tokens.unwrap_or(0));
        let mut reply = wire::reply(response, self.is_prompted);
        let estimate = || ((prompt.size() + reply.size()) / BYTES_PER_TOKEN) as u64;
        reply.tokens = if counted > 0 { counted } else { estimate() };
        self.without_key(&reply).map_err(|error| RequestFailure::reported(&error.to_string(), &self.endpoint))
    }

    async fn stream(&self, prompt: &Prompt<'_>, frontend: &dyn Frontend) -> Result<CompletionResponse, ProviderError> {
        let request = CompletionRequest::from(wire::messages(prompt, self.is_prompted))
            .tools(if self.is_prompted { Vec::new() } else { wire::tools(prompt.tools) })
            .temperature(self.config.temperature)
            .max_tokens(self.config.max_tokens)
            .additional_params(self.extra.clone());
        let mut stream = self.model.stream(request)?;
        let (mut held, mut by_part, mut by_call) = (String::new(), HashMap::<_, String>::new(), HashMap::new());
        while let Some(item) = stream.next().await {
            match item? {
                // Prompted text is not shown until its calls have been taken out.
                Item::Event(StreamEvent::Text { text, .. }) if !self.is_prompted => {
                    held.push_str(&text);
                    frontend.report(AgentEvent::Text(&self.endpoint.key.release(&mut held)));
                }
                Item::Event(StreamEvent::Arguments { part, json }) => by_part.entry(part).or_default().push_str(&json),
                Item::Event(StreamEvent::End { part, content: AssistantContent::ToolCall(call) }) => {
                    by_call.extend(by_part.remove(&part).map(|written| (call.id, written)));
                }
                _ => {}
            }
        }
        let mut response = stream.finish().await?;
        // The library takes the last of two equal keys, where the gate refuses to guess.
        for block in &mut response.choice {
            if let AssistantContent::ToolCall(call) = block
                && let Some(written) =
                    by_call.remove(&call.id).filter(|w| !w.trim().is_empty() && ModelCall::is_unreadable(w))
            {
                call.function.invalid_arguments = Some(written);
            }
        }
        frontend.report(AgentEvent::Text(&held));
        Ok(response)
    }

    fn without_key(&self, reply: &ModelReply) -> serde_json::Result<ModelReply> {
        let mut value = serde_json::to_value(reply)?;
        self.endpoint.key.hide_within(&mut value);
        serde_json::from_value(value)
    }
}
