//! Plans the calls that take back a session's effects. They then pass the gate like any other.

use std::collections::HashSet;

use serde_json::Value;
use toolward_policy::{Config, Facts};

use super::{Arguments, Gate, Request, call::keyed_id};
use crate::{
    call::{Caller, Outcome, Secrets, Status, Via},
    catalog::Catalog,
    changes::{ChangeError, Restored, UndoScope},
    store::{Effect, StoreError, audit::AuditEntry},
};

pub struct Compensation {
    pub effect: Effect,
    pub caller: Caller,
    /// The call that takes it back, or why there is none.
    pub request: Result<Request, String>,
    /// How that call ended, if an earlier `undo` started it.
    pub earlier: Option<Outcome>,
}

/// The calls that a compensation takes back. An outer call's answers for the calls that it made.
fn covered_calls(config: &Config, effects: &[(Effect, Outcome)]) -> HashSet<String> {
    let has_undo = |effect: &Effect| config.settings_for(&effect.tool).undo.is_some();
    let mut covered = HashSet::new();
    // Oldest first, parents come first.
    for (effect, outcome) in effects.iter().rev() {
        let inherits = effect.parent.as_ref().is_some_and(|parent| covered.contains(parent));
        if inherits || (outcome.status == Status::Ok && has_undo(effect)) {
            covered.insert(effect.call.clone());
        }
    }
    covered
}

impl Gate {
    /// Restores the files that a session, or one call of it, changed. `by` says who undoes.
    ///
    /// Where the operator has written a compensation, that is how a call is taken back: a ledger gets a reversal,
    /// and does not lose its line. So the files of such a call, and of its compensation, stay.
    pub async fn undo_files(&self, session: &str, call: Option<&str>, by: AuditEntry) -> Result<Restored, ChangeError> {
        let effects = self.store().effects(session).await?;
        let mut spared = covered_calls(&self.catalog().await.config, &effects);
        spared.extend(effects.into_iter().filter(|(effect, _)| effect.compensates).map(|(effect, _)| effect.call));
        let scope = match call {
            Some(call) if spared.contains(call) => return Ok(Restored::default()),
            Some(call) => UndoScope::Call(call.into()),
            None => UndoScope::AllBut(spared),
        };
        self.file_changes().undo(session, scope, by).await
    }

    /// The session's call with this id, if it could have changed something.
    pub async fn effect(&self, session: &str, call: &str) -> Result<Option<Effect>, StoreError> {
        let effects = self.store().effects(session).await?;
        Ok(effects.into_iter().map(|(effect, _)| effect).find(|effect| effect.call == call))
    }

    /// One entry for each call of the session that did, or may have, changed something other than files.
    /// Newest first.
    pub async fn compensations(&self, session: &str) -> Result<Vec<Compensation>, StoreError> {
        let catalog = self.catalog().await;
        let config = &catalog.config;
        let effects = self.store().effects(session).await?;
        let covered = covered_calls(config, &effects);
        let mut plan = Vec::new();
        for (effect, outcome) in effects {
            // Only the tool itself can say that it did nothing. After any other failure, nobody knows.
            let did_nothing = outcome.failure.is_some() && outcome.status != Status::Unknown;
            // Restoring the files takes it back, however it ended.
            let needs_none = effect.is_undone_with_files && !covered.contains(&effect.call);
            if effect.compensates
                || did_nothing
                || needs_none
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
    let undo = config.settings_for(&effect.tool).undo;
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
    // The stored result is scrubbed, and so are the arguments of a call that an earlier version recorded.
    if Secrets::is_masked_in(&arguments.to_string()) {
        return Err("its `undo` arguments would hold a secret, which was not recorded".to_owned());
    }
    Ok(Request::new(&undo.tool, Arguments::Json(arguments)))
}
