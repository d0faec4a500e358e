//! One `tools/call`: through the gate, to the client's user if it needs a yes, and back as a result.

use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer,
    model::{CallToolRequestParams, CallToolResponse, ProtocolVersion},
    service::RequestContext,
};
use serde_json::Value;
use toolward_runtime::{Arguments, Caller, Catalog, Content, Outcome, Request, Status};

use super::{approval::DialogAsker, handler::Handler, listing::RESUME_CALL, progress, results::result_of};
use crate::search::{CALL_TOOL, FIND_TOOLS, real_call};

pub type Context = RequestContext<RoleServer>;

impl Handler {
    pub async fn catalog(&self, context: &Context) -> Result<Arc<Catalog>, ErrorData> {
        tokio::select! {
            biased;
            catalog = self.server.gate.catalog() => Ok(catalog),
            () = context.ct.cancelled() => Err(ErrorData::internal_error("toolward stopped before its tools loaded", None)),
        }
    }

    pub async fn answer_call(
        &self,
        params: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let CallToolRequestParams { mut name, arguments, input_responses, request_state, .. } = params;
        let session = self.exchange.as_ref().and_then(|exchange| exchange.session.clone());
        let _cancellable =
            session.map(|session| self.server.cancellable.enter((session, context.id.clone()), context.ct.clone()));
        let catalog = self.catalog(&context).await?;
        let version = context.protocol_version().unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE);

        let mut arguments = Value::from(arguments.unwrap_or_default());
        if let Some(finder) = &self.server.finder {
            if name == CALL_TOOL {
                match real_call(&arguments) {
                    Ok(real) => {
                        name = real.tool.into();
                        arguments = real.arguments;
                    }
                    Err(error) => {
                        return Ok(
                            result_of(Outcome::ended(Status::Invalid, error.to_string()), &version, || false).into()
                        );
                    }
                }
            }
            if name == FIND_TOOLS {
                let found = finder.find(&catalog, |tool| catalog.hidden(tool, &self.caller).is_none(), &arguments);
                return Ok(result_of(found, &version, || false).into());
            }
        }

        let already_shown = match request_state {
            Some(state) => Box::pin(self.take_answer(&name, &state, input_responses, &context)).await?,
            None => Vec::new(),
        };
        let asker = DialogAsker {
            handler: self,
            context: &context,
            tool: &name,
            version: &version,
            already_shown,
            as_result: Mutex::default(),
        };
        let mut outcome = self.pass(&name, arguments, &asker).await;
        if let Some(question) = asker.as_result.into_inner() {
            return Ok(question.into());
        }
        if let Some(id) = outcome.approval.clone().filter(|_| outcome.status == Status::Pending) {
            self.add_next_steps(&id, &mut outcome);
        }
        tell_operator(&self.caller, &name, &outcome);
        let has_output_schema = || catalog.tools.get(&*name).is_some_and(|tool| tool.info.output_schema.is_some());
        Ok(result_of(outcome, &version, has_output_schema).into())
    }

    fn add_next_steps(&self, id: &str, pending: &mut Outcome) {
        if let Some(Content::Text(text)) = pending.content.last_mut() {
            text.push_str(&format!(
                " Only a person may give it, never you. Tell your user that it is given in the console, or with \
                 `toolward approve {id}` in this server's workspace. After that, call {RESUME_CALL} with \
                 {{\"id\": \"{id}\"}}."
            ));
        }
        pending.hints.push(format!("The workspace, for --dir, is {}", self.server.workspace.display()));
    }

    async fn pass(&self, name: &str, arguments: Value, asker: &DialogAsker<'_>) -> Outcome {
        let context = asker.context;
        let caller = &Caller { attended: self.client_elicits(context), ..self.caller.clone() };
        let gate = &self.server.gate;
        let call = |progress| async move {
            let _unrecorded = self.server.calls.token();
            let resumed = (name == RESUME_CALL).then(|| arguments.get("id").and_then(Value::as_str).map(str::to_owned));
            let request =
                Request { cancel: context.ct.clone(), progress, ..Request::new(name, Arguments::Json(arguments)) };
            let request = match resumed {
                None => request,
                Some(Some(id)) => match Box::pin(gate.resuming(caller, id.trim(), request)).await {
                    Ok(request) => request,
                    Err(refused) => return refused,
                },
                Some(None) => {
                    let why = format!("{RESUME_CALL} needs `id`, the id that the pending call returned");
                    return Box::pin(gate.refuse(caller, request, why)).await;
                }
            };
            gate.call_asking(caller, request, Some(asker)).await
        };
        match context.meta.get_progress_token() {
            None => call(None).await,
            Some(token) => Box::pin(progress::relay(token, context, |sink| call(Some(sink)))).await,
        }
    }
}

fn tell_operator(caller: &Caller, tool: &str, outcome: &Outcome) {
    for line in &outcome.logs {
        tracing::info!("{tool:.64}: {line}");
    }
    if !outcome.hints.is_empty() {
        let (user, status, hints) = (&caller.user, outcome.status, outcome.hints.join("\n"));
        tracing::warn!("{tool:.64} for {user}: {status}\n{hints}");
    }
}
