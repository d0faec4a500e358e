//! The gate itself: the one way in which any tool comes to run.

use std::sync::{Arc, OnceLock};

use serde_json::{Value, value::RawValue};
use tokio::sync::OwnedMutexGuard;
use toolward_policy::{
    Ask, Decision, DecisionInput, Facts, Quorum, ToolPolicy, config::Limits, decide, did_you_mean, text::start_of,
};

use super::{
    Arguments, Gate, Request, arguments,
    changes::CallFiles,
    nested::Outer,
    paths::path_reader,
    record::CallTrail,
    record_arguments::{RecordedArguments, as_text},
    refusal::Refusal,
};
use crate::{
    call::{Caller, Digest, Outcome, Via, random_id},
    catalog::{Catalog, Tool},
    store::{Cap, Completion, SuspendedRun},
};

/// One call on its way through the gate.
pub(super) struct GateCall<'a> {
    pub gate: &'a Gate,
    pub catalog: &'a Arc<Catalog>,
    pub caller: &'a Caller,
    pub id: String,
    pub groups: Vec<String>,
    pub request: Request,
    /// For a call from a tool: that call, and what it has left to spend.
    pub outer: Option<(&'a Outer, Limits)>,
    /// The run that was suspended, when this call takes it up.
    pub continues: Option<SuspendedRun>,
    /// The people that the rules want a yes from, for a call that may be suspended.
    pub quorums: Vec<Quorum>,
    pub fingerprint: OnceLock<Digest>,
    /// True until the store says otherwise.
    pub is_tainted: bool,
    /// What has become of the call so far. Its records are written from this.
    pub trail: CallTrail<'a>,
    pub files: CallFiles,
    /// What is committed together with its outcome.
    pub completion: Completion,
    /// Held from the intent to the outcome by a call that writes state.
    pub turn: Option<OwnedMutexGuard<()>>,
}

/// A call whose tool is known and whose arguments fit it.
pub(super) struct Prepared<'a> {
    pub tool: &'a Tool,
    pub arguments: Value,
    /// The same arguments, as the tool will get them.
    pub text: Arc<RawValue>,
    pub recorded: RecordedArguments,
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
        Self {
            gate,
            catalog,
            caller,
            id: request.key.as_ref().map_or_else(|| random_id("c-", 24), |key| keyed_id(caller, key)),
            groups: caller.all_groups(&catalog.config),
            request,
            outer,
            continues: None,
            quorums: Vec::new(),
            fingerprint: OnceLock::new(),
            is_tainted: true,
            trail: CallTrail::default(),
            files: CallFiles::default(),
            completion: Completion::default(),
            turn: None,
        }
    }

    pub async fn pass(mut self) -> Outcome {
        let ended = self.attempt().await;
        self.record(ended).await
    }

    async fn attempt(&mut self) -> Result<Outcome, Refusal> {
        self.refuse_repeat().await?;
        self.read_taint().await?;
        let prepared = self.prepare()?;
        let (mut ask, mut caps) = self.decide_and_count(&prepared)?;
        self.find_suspended_run(&prepared, ask.as_ref()).await?;
        if let Some(run) = &self.continues {
            // Its first run was admitted and charged. If that took no yes, because its changes were to wait for one,
            // they still must: a yes to an inner call does not cover them.
            let changes_wait = run.approval.is_none() && prepared.tool.changes_only_files();
            self.files.ask = ask.take().filter(|_| changes_wait);
            self.request.approval = None;
            caps.clear();
        }
        if self.caller.via == Via::Agent {
            Box::pin(self.meet_staged_changes(prepared.tool)).await?;
        }
        if prepared.tool.may_have_change_set() {
            Box::pin(self.let_changes_wait(&prepared, &mut ask, &mut caps)).await?;
        }
        let admitted = self.admit(&prepared, ask, caps).await;
        self.forget_unused_trial().await;
        admitted?;
        Ok(self.run(&prepared).await)
    }

    /// What must be asked before the call runs, and what it is charged against.
    pub fn decide_and_count(&mut self, prepared: &Prepared<'_>) -> Result<(Option<Ask>, Vec<Cap>), Refusal> {
        let facts = self.facts(prepared.tool, &prepared.arguments);
        let decision = self.decide(prepared.tool, &prepared.tool.policy, &facts);
        let caps = self.caps(prepared.tool, &decision, &facts);
        drop(facts);
        Ok((self.follow_decision(prepared.tool, decision)?, caps?))
    }

    pub async fn refuse_repeat(&self) -> Result<(), Refusal> {
        if self.request.key.is_none() {
            return Ok(());
        }
        let earlier = self.gate.store().earlier_outcome(&self.id).await?;
        earlier.map_or(Ok(()), |outcome| Err(Refusal::Repeated(outcome.into())))
    }

    /// An MCP client's model reads what the gate never sees, and a tool may pass on anything that it read.
    pub async fn read_taint(&mut self) -> Result<(), Refusal> {
        if self.caller.via != Via::Mcp && self.outer.is_none() {
            self.is_tainted = self.gate.store().is_tainted(self.caller).await?;
        }
        Ok(())
    }

    /// Looks the tool up, and binds and validates the arguments. They go in the record even if that fails.
    pub fn prepare(&mut self) -> Result<Prepared<'a>, Refusal> {
        let (mut arguments, unreadable) = self.take_arguments();
        let checked = self.look_up().and_then(|tool| {
            unreadable.map_or(Ok(()), Err)?;
            self.bind_and_validate(tool, &mut arguments).map(|()| tool)
        });
        let (text, recorded) = self.note_arguments(&arguments);
        let tool = checked?;
        if text.get().len() > arguments::MAX_BYTES {
            return Err(arguments::too_large());
        }
        Ok(Prepared { tool, arguments, text, recorded })
    }

    pub fn take_arguments(&mut self) -> (Value, Option<Refusal>) {
        let given = std::mem::replace(&mut self.request.arguments, Arguments::Json(Value::Null));
        match arguments::read(given, &self.catalog.secrets) {
            Ok(arguments) => (arguments, None),
            Err((refusal, start)) => (start, Some(refusal)),
        }
    }

    pub fn note_arguments(&mut self, arguments: &Value) -> (Arc<RawValue>, RecordedArguments) {
        let text = as_text(arguments);
        let recorded = RecordedArguments::new(&self.catalog.secrets, arguments, &text);
        self.trail.arguments = Some(recorded.clone());
        (text, recorded)
    }

    /// The name that was asked for, fit for a record. A model can send anything there.
    pub fn asked_name(&self) -> String {
        start_of(&self.catalog.secrets.scrub(&self.request.tool), 200).to_owned()
    }

    pub fn look_up(&mut self) -> Result<&'a Tool, Refusal> {
        let catalog = self.catalog;
        let Some(tool) = catalog.tools.get(self.request.tool.as_str()) else {
            let name = self.asked_name();
            let hint = did_you_mean(&name, catalog.visible(self.caller).map(|tool| &*tool.name));
            return Err(Refusal::Invalid(format!("there is no tool named {name:?}.{hint}")));
        };
        self.trail.tool = Some(tool);
        // Before validation, whose messages would tell about a hidden tool's schema.
        if let Some(hidden) = catalog.hidden(tool, self.caller) {
            self.follow_decision(tool, Decision::Deny { rule: None, reason: hidden.explain(&tool.name) })?;
        }
        self.outer.map_or(Ok(()), |(outer, _)| outer.admits(tool))?;
        Ok(tool)
    }

    pub fn facts<'b>(&'b self, tool: &'b Tool, arguments: &'b Value) -> Facts<'b> {
        let facts = Facts::new(&self.caller.user, &self.groups, &tool.name, self.is_tainted, arguments);
        if tool.policy.rules.is_empty() {
            return facts;
        }
        facts.with_paths(path_reader(tool, &self.gate.0.options.workspace, &self.caller.user))
    }

    pub fn decide(&self, tool: &Tool, policy: &ToolPolicy, facts: &Facts<'_>) -> Decision {
        let autonomy = self.caller.scope.autonomy(&self.catalog.config);
        let can_wait = self.outer.is_none_or(|(outer, _)| outer.can_wait());
        decide(&DecisionInput {
            policy,
            autonomy,
            facts,
            can_wait,
            is_allowed_in_advance: self.is_allowed_in_advance(tool),
        })
    }

    /// A tool that was dropped in or replaced since the start is not one that the operator said yes to.
    pub fn is_allowed_in_advance(&self, tool: &Tool) -> bool {
        self.caller.scope.allowed.as_ref().is_some_and(|globs| globs.is_match(&*tool.name))
            && self.gate.0.first_tools.get().is_some_and(|first| first.get(&tool.name) == Some(&tool.digest))
    }

    /// Notes the decision, and returns what must be asked before the call runs.
    fn follow_decision(&mut self, tool: &Tool, decision: Decision) -> Result<Option<Ask>, Refusal> {
        self.trail.decision = Some(decision.kind());
        self.trail.rule = decision.rule().cloned();
        self.trail.is_allowed_in_advance =
            matches!(decision, Decision::Allow { .. }) && self.is_allowed_in_advance(tool);
        match (decision, tool.settings.dry_run) {
            (Decision::Deny { reason, .. }, _) => Err(Refusal::Denied(reason)),
            (Decision::Allow { .. }, true) => Err(Refusal::DryRun("The call would have run.".to_owned())),
            (Decision::Ask(ask), true) => {
                Err(Refusal::DryRun(format!("The call would have needed a yes: {}.", ask.reason)))
            }
            (Decision::Allow { .. }, false) => Ok(None),
            (Decision::Ask(ask), false) => Ok(Some(ask)),
        }
    }
}
