//! What one call is charged against `max_calls`, `rate` and `total`.

use serde_json::{Value, json};
use toolward_policy::{
    Decision, Facts, Risk,
    config::Total,
    units::{Rate, Span},
};

use super::{call::GateCall, refusal::Refusal};
use crate::{
    call::{Caller, Digest, Via},
    catalog::Tool,
    store::Cap,
};

const DEFAULT_MAX_CALLS: u32 = 5;
const DEFAULT_RATE: Rate = Rate::AtMost { calls: 60, per: Span::seconds(60) };
const MILLIONTHS: f64 = 1e6;

fn counter(parts: &Value) -> String {
    Digest::of(parts.to_string()).to_string()
}

impl Tool {
    /// The operator's `rate`, or else the one that holds for calls which nobody has allowed.
    pub fn rate(&self) -> Option<Rate> {
        self.settings.rate.or((self.risk() > Risk::Safe).then_some(DEFAULT_RATE))
    }
}

impl GateCall<'_> {
    pub fn caps(&self, tool: &Tool, decision: &Decision, facts: &Facts<'_>) -> Result<Vec<Cap>, Refusal> {
        // The default caps are for changes that nobody has allowed. A rule lifts them only for what can be undone.
        let is_lifted = match decision {
            Decision::Allow { rule: Some(_), .. } if tool.changes_only_files() => true,
            _ => self.is_allowed_in_advance(tool),
        };
        caps(tool, self.caller, facts, tool.risk() > Risk::Safe && !is_lifted)
    }
}

fn caps(tool: &Tool, caller: &Caller, facts: &Facts<'_>, has_defaults: bool) -> Result<Vec<Cap>, Refusal> {
    let (name, settings) = (&*tool.name, &tool.settings);
    let mut caps = Vec::new();
    let default_max = (has_defaults && caller.via == Via::Agent).then_some(DEFAULT_MAX_CALLS);
    if let Some(max) = settings.max_calls.or(default_max) {
        caps.push(Cap {
            counter: counter(&json!(["max_calls", name, caller.user, &*caller.session, caller.task])),
            amount: 1,
            max: max.into(),
            window: None,
            spares_approved: settings.max_calls.is_none(),
            refusal: format!("{name} has reached its max_calls of {max} for this task; the operator can raise it"),
        });
    }
    if let Some(Rate::AtMost { calls, per }) = settings.rate.or(has_defaults.then_some(DEFAULT_RATE)) {
        caps.push(Cap {
            counter: counter(&json!(["rate", name, caller.user])),
            amount: 1,
            max: calls.into(),
            window: Some(*per),
            spares_approved: settings.rate.is_none(),
            refusal: format!("{name} has reached its rate of {calls} calls in {per} for {}", caller.user),
        });
    }
    if let Some(total) = &settings.total {
        let failed = |why| Refusal::Denied(format!("the call cannot be counted against the total of {name}: {why}"));
        caps.push(total_cap(name, total, facts).map_err(failed)?);
    }
    Ok(caps)
}

fn total_cap(name: &str, total: &Total, facts: &Facts<'_>) -> Result<Cap, String> {
    let of = total.of.source();
    // A negative amount would buy room for later calls.
    let amount = total.of.evaluate(facts)?.as_f64().filter(|amount| *amount >= 0.0);
    let amount = amount.ok_or_else(|| format!("{of} is not a number of zero or more"))?;
    let mut by = total.by.as_ref().map(|by| by.evaluate(facts)).transpose()?.unwrap_or_default();
    by.sort_all_objects();
    // 7 and 7.0 are the same order.
    let by = by.as_f64().filter(|number| by.is_f64() && number.fract() == 0.0).map_or(by, |n| (n as i64).into());
    let each = total.by.as_ref().map(|by| format!(" for one {}", by.source())).unwrap_or_default();
    let per = total.per.map(|per| format!(" in {per}")).unwrap_or_default();
    Ok(Cap {
        counter: counter(&json!(["total", name, total.per.is_some(), by])),
        amount: ((amount * MILLIONTHS).round() as i64).max((amount > 0.0).into()),
        max: (total.max * MILLIONTHS).round() as i64,
        window: total.per.map(|per| *per),
        spares_approved: false,
        refusal: format!("this call would take the total of {of}{each} past {}{per}", total.max),
    })
}
