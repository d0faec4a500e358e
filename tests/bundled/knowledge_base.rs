use serde_json::json;

use super::{assert_says, text};
use crate::support::Workspace;

fn handbook() -> Workspace {
    let workspace = Workspace::new().init();
    workspace.set_config(r#"components.query_knowledge_base.files = [{ path = "kb", at = "/kb" }]"#);
    workspace.write("kb/a.md", "# Office\n\nThe policy on desks. The policy on food. The policy on dogs.\n");
    workspace.write(
        "kb/hr/leave.md",
        "\u{feff}# Leave\r\n\r\n## Holidays\r\n\r\nThe policy is 25 days.\r\n\r\n## Parents\r\n\r\nThe policy is that adopting counts.\r\n",
    );
    workspace.write("kb/zh.md", "# 配送\n\n订单会在三天内发货。\n\n# 售后\n\n收到商品后七天内可以申请退款。\n");
    workspace
}

fn best(workspace: &Workspace, query: &str) -> String {
    text(workspace.call("query_knowledge_base", json!({ "query": query, "limit": 1 })), "ok")
}

#[test]
fn a_rare_word_in_any_form_outranks_a_common_one_and_comes_with_its_source() {
    assert_eq!(
        best(&handbook(), "What is the policy on adoption?"),
        "[1] hr/leave.md:7-9 (Parents)\n## Parents\n\nThe policy is that adopting counts."
    );
}

#[test]
fn chinese_is_matched_without_spaces() {
    let workspace = handbook();
    assert!(best(&workspace, "如何退款？").starts_with("[1] zh.md:5-7 (售后)"));
    assert!(best(&workspace, "什么时候发货").starts_with("[1] zh.md:1-3 (配送)"));
}

#[test]
fn a_passage_is_found_inside_a_very_long_line() {
    let workspace = handbook();
    let filler = "Nothing of note happens here. ".repeat(10_000);
    workspace.write("kb/flat.txt", format!("{filler}The zebra is fed at noon. {filler}"));
    let found = best(&workspace, "zebra");
    assert!(found.contains("The zebra is fed at noon.") && found.len() < 2000, "{found}");
}

#[test]
fn no_match_says_so_and_names_the_files_that_were_not_read() {
    let workspace = handbook();
    workspace.write("kb/scan.pdf", "%PDF-1.7 submarine");
    let found = best(&workspace, "what is the submarine");
    assert!(found.starts_with("No passage matches") && found.contains("scan.pdf"), "{found}");
    let ungranted = Workspace::new().init().call("query_knowledge_base", json!({ "query": "policy" }));
    assert_says(ungranted, "failed", "not permitted");
}
