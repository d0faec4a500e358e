//! What toolward says to an MCP client, on either transport.

use std::sync::Arc;

use futures::{StreamExt, stream::BoxStream};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
        ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
    },
    service::{RequestContext, SubscriptionContext},
};
use toolward_runtime::{Caller, Catalog};

use super::{http::HttpExchange, listing, server::McpServer};

const INSTRUCTIONS: &str = "Every call is checked against the operator's rules. A result that starts with `denied` will \
     not change if you repeat or rephrase the call. One that starts with `pending` waits for a person: tell your user, \
     and call resume_call with its id once they have approved it.";

#[derive(Clone)]
pub struct Handler {
    pub server: Arc<McpServer>,
    pub caller: Caller,
    /// `None` on stdio.
    pub exchange: Option<Arc<HttpExchange>>,
}

impl Handler {
    /// Yields each time this caller's list of tools changes, from now until the server closes.
    pub fn list_changes(&self) -> BoxStream<'static, ()> {
        let mut catalogs = self.server.gate.changes();
        let seen = catalogs.borrow_and_update().clone();
        let state = (catalogs, seen, self.caller.clone());
        let offers_search = self.server.finder.is_some();
        let changes = futures::stream::unfold(state, move |(mut catalogs, mut seen, caller)| async move {
            loop {
                catalogs.changed().await.ok()?;
                let latest = catalogs.borrow_and_update().clone()?;
                let list = |catalog: &Catalog| listing::list(catalog, &caller, offers_search);
                if seen.replace(latest.clone()).is_some_and(|before| list(&before) != list(&latest)) {
                    return Some(((), (catalogs, seen, caller)));
                }
            }
        });
        changes.take_until(self.server.closing.clone().cancelled_owned()).boxed()
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new("toolward", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.is_some_and(|page| page.cursor.is_some_and(|cursor| !cursor.is_empty())) {
            return Err(ErrorData::invalid_params("the list has only one page; leave out the cursor", None));
        }
        let catalog = self.catalog(&context).await?;
        Ok(ListToolsResult::with_all_items(listing::list(&catalog, &self.caller, self.server.finder.is_some())))
    }

    /// For rmcp's check of the headers that mirror arguments.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        let catalog = self.server.gate.changes().borrow().clone()?;
        let tool = catalog.tools.get(name)?;
        catalog.hidden(tool, &self.caller).is_none().then(|| listing::describe(tool))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.server.refusal_rate.check(&self.caller.user)?;
        let response = self.answer_call(params, context).await?;
        self.server.refusal_rate.count(&self.caller.user, &response);
        Ok(response)
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        // rmcp narrows this to what the server's capabilities announce.
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.list_changes();
        let announce = async {
            while changes.next().await.is_some() {
                // Refused if the client did not ask for it.
                let _ = subscription.sink().notify_tool_list_changed().await;
            }
        };
        subscription.request_context().ct.run_until_cancelled(announce).await;
        Ok(())
    }
}
