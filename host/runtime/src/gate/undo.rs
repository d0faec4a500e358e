//! Plans the calls that take back a session's effects. They then pass the gate like any other.

use std::collections::HashSet;

use serde_json::Value;
use toolward_policy::Facts;

use super::{Arguments, Gate, Request, call::keyed_id};
use crate::{
    call::{Caller, Outcome, Status, Via},
    catalog::Catalog,
    store::{Effect, StoreError},
};

pub struct Compensation {
    pub effect: Effect,
    pub caller: Caller,
    /// The call that takes it back, or why there is none.
    pub request: Result<Request, String>,
    /// How that call ended, if an earlier `undo` started it.
    pub earlier: Option<Outcome>,
}

impl Gate {
    /// One entry for each call of the session that did, or may have, changed something. Newest first.
    pub async fn compensations(&self, session: &str) -> Result<Vec<Compensation>, StoreError> {
        let catalog = self.catalog().await;
        let config = &catalog.config;
        let effects = self.store().effects(session).await?;
        let has_undo = |effect: &Effect| config.tools.get(&effect.tool).is_some_and(|tool| tool.undo.is_some());
        // An outer call's compensation answers for the calls that it made. Oldest first, parents come first.
        let mut covered = HashSet::new();
        for (effect, outcome) in effects.iter().rev() {
            let inherits = effect.parent.as_ref().is_some_and(|parent| covered.contains(parent));
            if inherits || (outcome.status == Status::Ok && has_undo(effect)) {
                covered.insert(effect.call.clone());
            }
        }
        let mut plan = Vec::new();
        for (effect, outcome) in effects {
            // A tool that reports a failure says that it did nothing.
            let did_nothing = outcome.failure.is_some();
            if effect.compensates
                || did_nothing
                || effect.parent.as_ref().is_some_and(|parent| covered.contains(parent))
            {
                continue;
            }
            let mut caller = Caller { session: session.into(), ..Caller::new(effect.user.clone(), Via::Undo) };
            // Undoing is a task of its own, so the session's calls do not count against its `max_calls`.
            (caller.groups, caller.task) = (effect.groups.clone(), u64::MAX);
            let key = format!("undo {}", effect.call);
            let earlier = self.store().earlier_outcome(&keyed_id(&caller, &key)).await?;
            let request =
                request(&catalog, &caller, &effect, &outcome).map(|request| Request { key: Some(key), ..request });
            plan.push(Compensation { effect, caller, request, earlier });
        }
        Ok(plan)
    }
}

fn request(catalog: &Catalog, caller: &Caller, effect: &Effect, outcome: &Outcome) -> Result<Request, String> {
    if outcome.status != Status::Ok {
        return Err(format!("it ended as {}, so what it changed is not known", outcome.status));
    }
    let config = &catalog.config;
    let undo = config.tools.get(&effect.tool).and_then(|tool| tool.undo.as_ref());
    let undo = undo.ok_or_else(|| format!("{} has no `undo` in toolward.toml", effect.tool))?;
    let opened = effect.sealed_arguments.as_ref().map(|sealed| sealed.open(&catalog.secrets));
    let opened =
        opened.map(|text| text.ok_or("its arguments held a secret that is no longer configured")).transpose()?;
    let arguments: Value =
        serde_json::from_str(opened.as_deref().unwrap_or(effect.arguments.get())).map_err(|error| error.to_string())?;
    let text = outcome.text();
    let result = outcome.structured.clone().or_else(|| serde_json::from_str(&text).ok()).unwrap_or_else(|| text.into());
    let groups = caller.all_groups(config);
    let facts = Facts::new(&caller.user, &groups, &effect.tool, false, &arguments).with_result(&result);
    let arguments = undo.arguments.evaluate(&facts).map_err(|error| format!("its `undo` arguments failed: {error}"))?;
    Ok(Request::new(&undo.tool, Arguments::Json(arguments)))
}
