//! The gate itself: the one way in which any tool comes to run.

use std::{borrow::Cow, sync::Arc};

use serde_json::{Value, value::RawValue};
use toolward_policy::{Ask, Decision, Facts, Question, config::Limits, decide, did_you_mean};

use super::{Arguments, Gate, Request, arguments, caps::caps, nested::Outer, refusal::Refusal};
use crate::{
    call::{Caller, Digest, Outcome, random_id},
    catalog::{Catalog, Tool},
    store::{Completion, audit::AuditEntry},
};

/// One call on its way through the gate.
pub(super) struct GateCall<'a> {
    pub gate: &'a Gate,
    pub catalog: &'a Arc<Catalog>,
    pub caller: &'a Caller,
    pub groups: Vec<String>,
    pub request: Request,
    /// For a call from a tool: that call, and what it has left to spend.
    pub outer: Option<(&'a Outer, Limits)>,
    /// The record, filled in as the call goes.
    pub entry: AuditEntry,
    pub completion: Completion,
    /// Held from the intent to the outcome by a call that writes state.
    pub turn: Option<tokio::sync::OwnedMutexGuard<()>>,
}

/// The id of the call that has this key.
pub(super) fn keyed_id(caller: &Caller, key: &str) -> String {
    format!("c-{:.24}", Digest::of_parts(&[&caller.user.as_str(), &caller.session.as_bytes(), &key]))
}

impl<'a> GateCall<'a> {
    pub fn new(
        gate: &'a Gate,
        catalog: &'a Arc<Catalog>,
        caller: &'a Caller,
        request: Request,
        outer: Option<(&'a Outer, Limits)>,
    ) -> Self {
        let tool = catalog.secrets.scrub(&request.tool);
        let entry = AuditEntry {
            call: request.key.as_ref().map_or_else(|| random_id("c-", 24), |key| keyed_id(caller, key)),
            parent: outer.map(|(outer, _)| outer.call_id.clone()),
            user: caller.user.to_string(),
            session: caller.session.to_string(),
            tool: tool.get(..tool.floor_char_boundary(200)).unwrap_or_default().to_owned(),
            ..AuditEntry::default()
        };
        let groups = caller.all_groups(&catalog.config);
        Self { gate, catalog, caller, groups, request, outer, entry, completion: Completion::default(), turn: None }
    }

    pub async fn pass(mut self) -> Outcome {
        let ended = self.attempt().await;
        self.record(ended).await
    }

    async fn attempt(&mut self) -> Result<Outcome, Refusal> {
        self.refuse_repeat().await?;
        let (tool, arguments, text) = self.prepare()?;
        let (ask, caps) = {
            let facts = Facts::new(&self.caller.user, &self.groups, &tool.name, self.caller.is_tainted(), &arguments);
            let decision = self.decide(tool, &facts);
            (Self::heed(&mut self.entry, tool, decision)?, caps(tool, self.caller, &facts)?)
        };
        self.admit(tool, arguments, ask, caps).await?;
        Ok(self.run(tool, text).await)
    }

    async fn refuse_repeat(&self) -> Result<(), Refusal> {
        if self.request.key.is_none() {
            return Ok(());
        }
        let earlier = self.gate.store().earlier_outcome(&self.entry.call).await?;
        earlier.map_or(Ok(()), |outcome| Err(Refusal::Repeated(outcome.into())))
    }

    /// Looks the tool up, and binds and validates the arguments. They go in the record even if that fails.
    pub fn prepare(&mut self) -> Result<(&'a Tool, Value, Arc<RawValue>), Refusal> {
        let (mut arguments, unreadable) = self.take_arguments();
        let checked = self.look_up().and_then(|tool| {
            unreadable.map_or(Ok(()), Err)?;
            arguments::bind_and_validate(tool, self.caller, &self.groups, &mut arguments).map(|()| tool)
        });
        let text = self.note_arguments(&arguments);
        Ok((checked?, arguments, text?))
    }

    pub fn take_arguments(&mut self) -> (Value, Option<Refusal>) {
        match arguments::read(std::mem::replace(&mut self.request.arguments, Arguments::Json(Value::Null))) {
            Ok(arguments) => (arguments, None),
            Err((refusal, start)) => (start, Some(refusal)),
        }
    }

    /// Puts the arguments in the record, without secrets, and returns them as the tool will get them.
    pub fn note_arguments(&mut self, arguments: &Value) -> Result<Arc<RawValue>, Refusal> {
        let as_text = |value: &Value| serde_json::value::to_raw_value(value).ok().map(Arc::<RawValue>::from);
        let text = as_text(arguments).filter(|text| text.get().len() <= arguments::MAX_BYTES);
        self.entry.arguments = match text.as_ref().map(|text| self.catalog.secrets.scrub(text.get())) {
            Some(Cow::Owned(_)) => {
                let mut scrubbed = arguments.clone();
                self.catalog.secrets.scrub_json(&mut scrubbed);
                as_text(&scrubbed)
            }
            _ => text.clone(),
        };
        text.ok_or_else(arguments::too_large)
    }

    pub fn look_up(&mut self) -> Result<&'a Tool, Refusal> {
        let (catalog, name) = (self.catalog, &self.entry.tool);
        let Some(tool) = catalog.tools.get(self.request.tool.as_str()) else {
            let hint = did_you_mean(name, catalog.visible(self.caller).map(|tool| &*tool.name));
            return Err(Refusal::Invalid(format!("there is no tool named {name:?}.{hint}")));
        };
        self.entry.version = Some(tool.info.version.clone());
        (self.entry.digest, self.entry.risk) = (Some(tool.digest), Some(tool.risk()));
        // Before validation, whose messages would tell about a hidden tool's schema.
        if let Some(why) = catalog.hidden(tool, self.caller) {
            self.entry.decision = Some("deny".to_owned());
            return Err(Refusal::Denied(why));
        }
        self.outer.map_or(Ok(()), |(outer, _)| outer.admits(tool))?;
        Ok(tool)
    }

    pub fn decide(&self, tool: &Tool, facts: &Facts<'_>) -> Decision {
        let autonomy = self.caller.scope.autonomy(&self.catalog.config);
        decide(&Question { policy: &tool.policy, autonomy, facts, nested: self.outer.is_some() })
    }

    /// Notes the decision, and returns what must be asked before the call runs.
    fn heed(entry: &mut AuditEntry, tool: &Tool, decision: Decision) -> Result<Option<Ask>, Refusal> {
        let (name, rule, next) = match decision {
            Decision::Deny { rule, reason } => ("deny", rule, Err(Refusal::Denied(reason))),
            Decision::Allow { rule, .. } if tool.settings.dry_run => {
                ("allow", rule, Err(Refusal::DryRun("The call would have run.".to_owned())))
            }
            Decision::Ask(Ask { rule, reason, .. }) if tool.settings.dry_run => {
                ("ask", rule, Err(Refusal::DryRun(format!("The call would have needed a yes: {reason}."))))
            }
            Decision::Allow { rule, .. } => ("allow", rule, Ok(None)),
            Decision::Ask(ask) => ("ask", ask.rule.clone(), Ok(Some(ask))),
        };
        (entry.decision, entry.rule) = (Some(name.to_owned()), rule);
        next
    }
}
