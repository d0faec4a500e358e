use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::json;

use super::*;

const LEVELS: [Autonomy; 5] =
    [Autonomy::Chat, Autonomy::ReadOnly, Autonomy::LowWrite, Autonomy::Supervised, Autonomy::Autonomous];

#[derive(Clone, Debug)]
struct Case {
    policy: ToolPolicy,
    autonomy: Autonomy,
    amount: i64,
    tainted: bool,
    nested: bool,
}

impl Case {
    /// Deny is 0, ask 1 and allow 2.
    fn permits(&self) -> u8 {
        let (user, arguments) = ("alice".parse().unwrap(), json!({ "amount": self.amount }));
        let facts = Facts::new(&user, &[], "pay", self.tainted, &arguments);
        match decide(&DecisionInput {
            policy: &self.policy,
            autonomy: self.autonomy,
            facts: &facts,
            can_wait: !self.nested,
            is_allowed_in_advance: false,
        }) {
            Decision::Deny { .. } => 0,
            Decision::Ask(_) => 1,
            Decision::Allow { .. } => 2,
        }
    }

    fn with_rules(&self, change: impl FnOnce(&mut Vec<Arc<Rule>>)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.policy.rules);
        changed
    }
}

/// Conditions on taint lean the safe way. An operator who writes `when = "tainted", then = "allow"` gets just that.
fn rule(then: &'static str) -> impl Strategy<Value = Arc<Rule>> {
    let on_taint = if then == "allow" { "!tainted" } else { "tainted" };
    let conditions =
        ["true", "false", "args.amount > 50", "args.amount < 20", "user == 'bob'", "args.missing", on_taint];
    let parse = |when| Arc::new(toml::from_str(&format!("tool = '*'\nthen = '{then}'\nwhen = \"{when}\"")).unwrap());
    select(conditions.map(parse).to_vec())
}

prop_compose! {
    fn case()(
        risk in select(&[Risk::Safe, Risk::Low, Risk::High, Risk::Forbidden][..]),
        rules in prop::collection::vec(prop_oneof![rule("allow"), rule("ask"), rule("deny")], 0..4),
        exposed in prop::bool::weighted(0.9),
        autonomy in select(&LEVELS[..]),
        amount in 0..100i64,
        tainted: bool,
        nested: bool,
    ) -> Case {
        Case { policy: ToolPolicy { risk, exposed, users: None, rules }, autonomy, amount, tainted, nested }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_deny_rule_never_permits_more(case in case(), denial in rule("deny")) {
        prop_assert!(case.with_rules(|rules| rules.push(denial)).permits() <= case.permits());
    }

    #[test]
    fn a_lower_autonomy_never_permits_more(case in case(), other in select(&LEVELS[..])) {
        let lower = Case { autonomy: other.min(case.autonomy), ..case.clone() };
        prop_assert!(lower.permits() <= case.permits());
    }

    #[test]
    fn taint_never_permits_more(case in case()) {
        let (tainted, clean) = (Case { tainted: true, ..case.clone() }, Case { tainted: false, ..case });
        prop_assert!(tainted.permits() <= clean.permits());
    }

    #[test]
    fn the_order_of_rules_does_not_matter(case in case()) {
        prop_assert_eq!(case.with_rules(|rules| rules.reverse()).permits(), case.permits());
    }

    #[test]
    fn a_forbidden_tool_never_runs_and_a_call_that_cannot_wait_never_asks(case in case()) {
        prop_assert!(case.policy.risk != Risk::Forbidden || case.permits() == 0);
        prop_assert!(!case.nested || case.permits() != 1);
    }
}
