//! A real model on a real server. This tests the wire and the loop, not judgement.

use super::*;

const ADDRESS: &str = "TOOLWARD_TEST_MODEL_URL";

#[test]
#[ignore = "needs a model server at TOOLWARD_TEST_MODEL_URL"]
fn a_real_model_multiplies_with_the_calculator_on_three_wires() {
    let url = std::env::var(ADDRESS).unwrap_or_else(|_| panic!("set {ADDRESS} to a model server, or skip this test"));
    for model in ["openai-chat:local", "openai:local", "anthropic:local"] {
        let workspace = Workspace::new().init();
        let ran = workspace.run(&["run", "what is 1234 * 5678", "--model", model, "--base-url", &url]).ok();
        assert_has(&ran.stdout, "7006652");
        assert_eq!(audited(&workspace), ["calculator ok"], "{model}");
    }
}
