//! The console in headless Chromium. The steps and their checks are in `browser/console.cjs`.

use std::process::{Command, Stdio};

use serde_json::json;

use super::{ALLOW_NOTES, Team, ledger};
use crate::support::Ran;

const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(2)</script><b>bold</b>";

#[test]
#[ignore = "needs Chromium, Node and playwright-core"]
fn a_person_answers_waiting_calls_in_the_browser_and_markup_stays_text() {
    let team =
        Team::new(&format!("{ALLOW_NOTES}[tools.pay]\ndescription = {MARKUP:?}\n[tools.mirror]\nrisk = \"high\""));
    let toolward = team.workspace.command(&[]);
    let setting = json!({
        "url": team.served.url, "agent": team.agent, "approver": team.approver, "markup": MARKUP,
        "toolward": toolward.get_program().to_str(),
    });
    let mut node = Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/console/browser/console.cjs")).arg(setting.to_string());
    node.envs(toolward.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ran::of(node.stdout(Stdio::piped()).stderr(Stdio::piped())).ok();
    assert_eq!(ledger(&team.workspace), [format!("note {MARKUP}"), format!("pay {MARKUP} 5")]);
}
