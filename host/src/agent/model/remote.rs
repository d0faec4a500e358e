//! A model behind a server: one streamed request a step, sent again while its failure may pass.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use backon::Retryable;
use futures::StreamExt;
use rig_core::{
    ProviderError,
    completion::{CompletionRequest, CompletionResponse, Effort, Reasoning},
    message::{AssistantContent, StopReason},
    streaming::{Item, StreamEvent},
};
use serde_json::Value;
use toolward_policy::config::{ReasoningEffort, ToolCalls};

use super::{
    FailureCause, ModelCall, ModelEndpoint, ModelReply, Prompt, ReplyEnd, RequestFailure,
    facts::{ModelFacts, ModelFamily},
    names::NameRules,
    providers::{ConnectionRequest, GrowingContext, ModelConnection},
    retry,
    thinking::ThinkingFilter,
    tools::SentTools,
    transport::ModelTransport,
    wire,
};
use crate::agent::{
    conversation::BYTES_PER_TOKEN,
    frontend::{AgentEvent, Frontend},
};

/// Reasoning models, and local ones reading a long prompt, are silent for minutes.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

pub struct RemoteModel {
    endpoint: ModelEndpoint,
    pub(super) facts: ModelFacts,
    connection: ModelConnection,
    is_prompted: bool,
}

impl RemoteModel {
    pub fn new(endpoint: ModelEndpoint, tool_calls: Option<ToolCalls>) -> reqwest::Result<Self> {
        let config = &endpoint.config;
        let facts = ModelFacts::of(&endpoint.model);
        let connection = (endpoint.provider.connect)(ConnectionRequest {
            url: endpoint.base_url(),
            key: endpoint.key.expose(),
            model: &endpoint.model,
            facts: &facts,
            config,
            http: ModelTransport::new(&endpoint, config.timeout.map_or(DEFAULT_TIMEOUT, |timeout| *timeout))?,
        });
        let is_prompted = tool_calls.or(config.tool_calls) == Some(ToolCalls::Prompt);
        Ok(Self { endpoint, facts, connection, is_prompted })
    }

    /// The context window, less room for the reply.
    pub(super) fn window(&self) -> u64 {
        let config = &self.endpoint.config;
        let window = config.context.unwrap_or(self.facts.window);
        window - config.max_tokens.unwrap_or(window / 8).min(window / 2)
    }

    pub(super) async fn reply(
        &self,
        prompt: &Prompt<'_>,
        frontend: &dyn Frontend,
    ) -> Result<ModelReply, RequestFailure> {
        let tools =
            if self.is_prompted { SentTools::default() } else { SentTools::new(prompt.tools, self.name_rules()) };
        loop {
            let failure = match self.request_with_retries(prompt, &tools, frontend).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            match failure.cause {
                FailureCause::TooLong if self.connection.context.as_ref().is_some_and(GrowingContext::grow) => {}
                FailureCause::UnreadableCall => {
                    frontend.report(AgentEvent::WaitEnded);
                    frontend.report(AgentEvent::Warning(&failure.message));
                    let reply = ModelReply { stop: ReplyEnd::UnreadableCall, ..ModelReply::default() };
                    return Ok(ModelReply { tokens: estimate_tokens(prompt.size()), ..reply });
                }
                _ => {
                    let asked = failure.retry_after.map(|wait| format!("; it asks for a wait of {} s", wait.as_secs()));
                    let message = format!("the model at {}: {failure}{}", self.endpoint.url, asked.unwrap_or_default());
                    return Err(RequestFailure { message, ..failure });
                }
            }
        }
    }

    fn name_rules(&self) -> NameRules {
        let rules = self.endpoint.provider.names;
        let is_behind_gateway = matches!(self.facts.family, Some(ModelFamily::Claude | ModelFamily::Gemini))
            && rules.argument_punctuation.is_none();
        if is_behind_gateway { NameRules::STRICTEST } else { rules }
    }

    async fn request_with_retries(
        &self,
        prompt: &Prompt<'_>,
        tools: &SentTools,
        frontend: &dyn Frontend,
    ) -> Result<ModelReply, RequestFailure> {
        let mut retries = 0..;
        let mut first_failure = None;
        (|| self.request_once(prompt, tools, frontend))
            .retry(retry::BACKOFF)
            .when(|failure| failure.cause == FailureCause::Transient)
            .adjust(|failure, backoff| {
                let failing_for = first_failure.get_or_insert_with(Instant::now).elapsed();
                retry::next_wait(retries.next()?, failing_for, backoff?, failure.retry_after)
            })
            .notify(|failure, wait| frontend.report(AgentEvent::Retrying { cause: &failure.message, wait }))
            .await
    }

    async fn request_once(
        &self,
        prompt: &Prompt<'_>,
        tools: &SentTools,
        frontend: &dyn Frontend,
    ) -> Result<ModelReply, RequestFailure> {
        let response = self.stream(self.request(prompt, tools), frontend).await;
        let response = response.map_err(|error| RequestFailure::of(&error, &self.endpoint, tools))?;
        if let StopReason::Error(cause) | StopReason::Aborted(cause) = response.stop() {
            return Err(RequestFailure::reported(&cause, &self.endpoint));
        }
        let charged = self.facts.charge(&response.usage);
        let cached_tokens = response.usage.cached_input_tokens.unwrap_or(0);
        let reply = wire::reply(response, tools, self.is_prompted);
        let tokens = if charged > 0 { charged } else { estimate_tokens(prompt.size() + reply.size()) };
        self.without_credentials(&ModelReply { tokens, cached_tokens, ..reply })
            .map_err(|error| RequestFailure::reported(&error.to_string(), &self.endpoint))
    }

    fn request(&self, prompt: &Prompt<'_>, tools: &SentTools) -> CompletionRequest {
        let config = &self.endpoint.config;
        let mut fields = self.connection.fields.clone();
        if let Some(context) = &self.connection.context {
            merge(&mut fields, context.fields_for(estimate_tokens(prompt.size())));
        }
        merge(&mut fields, config.extra.clone().into());
        let request = CompletionRequest::from(wire::messages(prompt, tools, self.is_prompted))
            .tools(tools.definitions.clone())
            .temperature(config.temperature)
            .max_tokens(config.max_tokens)
            .additional_params(fields);
        match config.reasoning_effort {
            Some(effort) => request.reasoning(reasoning(effort)),
            None => request,
        }
    }

    async fn stream(
        &self,
        request: CompletionRequest,
        frontend: &dyn Frontend,
    ) -> Result<CompletionResponse, ProviderError> {
        let mut stream = self.connection.model.stream(request)?;
        let mut thinking = ThinkingFilter::new();
        let mut held = String::new();
        let mut arguments_by_part = HashMap::<_, String>::new();
        let mut arguments_by_call = HashMap::new();
        while let Some(item) = stream.next().await {
            match item? {
                // Prompted text is not shown until its calls have been taken out.
                Item::Event(StreamEvent::Text { text, .. }) if !self.is_prompted => {
                    held.push_str(&thinking.push(&text));
                    frontend.report(AgentEvent::Text(&self.endpoint.credentials.release(&mut held)));
                }
                Item::Event(StreamEvent::Arguments { part, json }) => {
                    arguments_by_part.entry(part).or_default().push_str(&json);
                }
                Item::Event(StreamEvent::End { part, content: AssistantContent::ToolCall(call) }) => {
                    arguments_by_call.extend(arguments_by_part.remove(&part).map(|written| (call.id, written)));
                }
                _ => {}
            }
        }
        let mut response = stream.finish().await?;
        // The library takes the last of two equal keys, where the gate refuses to guess.
        for block in &mut response.choice {
            if let AssistantContent::ToolCall(call) = block
                && let Some(written) = arguments_by_call.remove(&call.id)
                && !written.trim().is_empty()
                && ModelCall::is_unreadable(&written)
            {
                call.function.invalid_arguments = Some(written);
            }
        }
        frontend.report(AgentEvent::Text(&held));
        Ok(response)
    }

    fn without_credentials(&self, reply: &ModelReply) -> serde_json::Result<ModelReply> {
        let mut value = serde_json::to_value(reply)?;
        self.endpoint.credentials.secrets.scrub_json(&mut value);
        serde_json::from_value(value)
    }
}

fn estimate_tokens(bytes: usize) -> u64 {
    (bytes / BYTES_PER_TOKEN) as u64
}

fn reasoning(effort: ReasoningEffort) -> Reasoning {
    Reasoning::Effort(match effort {
        ReasoningEffort::None => return Reasoning::Off,
        ReasoningEffort::Minimal => Effort::Minimal,
        ReasoningEffort::Low => Effort::Low,
        ReasoningEffort::Medium => Effort::Medium,
        ReasoningEffort::High => Effort::High,
        ReasoningEffort::XHigh => Effort::XHigh,
        ReasoningEffort::Max => Effort::Max,
    })
}

/// Objects are merged key by key, and any other value of `over` replaces that of `base`.
fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, over) => *base = over,
    }
}
