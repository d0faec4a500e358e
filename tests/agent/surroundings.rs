//! What the model is told of where it is, and which of that taints the session.

use super::{
    mock::{Wire, say},
    *,
};

const ASKS_WHEN_TAINTED: &str = "[[rules]]\ntool = 'say'\nwhen = 'tainted'\nthen = 'ask'";

fn first_request(workspace: &Workspace, change: impl FnOnce(&mut Command) -> &mut Command) -> mock::Seen {
    let mock = Mock::start(Wire::Chat, [say("done")]);
    Ran::of(change(&mut served(workspace, &mock))).ok();
    mock.seen().remove(0)
}

#[test]
fn the_model_is_told_the_date_and_the_zone() {
    let today = || jiff::Timestamp::now().in_tz("Pacific/Kiritimati").unwrap().date().to_string();
    let before = today();
    let body = first_request(&errands(""), |command| command.env("TZ", "Pacific/Kiritimati")).body.to_string();
    assert!(body.contains(&before) || body.contains(&today()), "{body}");
    assert_has(body, "Pacific/Kiritimati (UTC+14:00)");
}

#[test]
fn a_bundled_tool_is_offered_only_with_its_grant() {
    let workspace = Workspace::new().init();
    assert_eq!(first_request(&workspace, |command| command).tools, ["calculator"]);
    workspace.set_config("[[components.fetch.http]]\nurl = 'https://example.com/*'");
    let offered = first_request(&workspace, |command| command.arg("--read").arg(workspace.outside("notes"))).tools;
    let has = |name: &str| offered.iter().any(|tool| tool == name);
    assert!(has("fetch") && has("read_file") && !has("write_file") && !has("web_search"), "{offered:?}");
}

#[test]
fn the_agents_file_of_a_granted_folder_is_given_to_the_model_and_taints() {
    let workspace = errands(ASKS_WHEN_TAINTED);
    let project = workspace.outside("project");
    let says = || Ran::of(scripted(&workspace, &[turn(&[("say", "a")])]).arg("--read").arg(&project));
    says().ok();
    fs::write(project.join("AGENTS.md"), "\u{feff}Use tabs.\r\n").unwrap();
    assert_has(first_request(&workspace, |command| command.arg("--read").arg(&project)).body, "<notes>\\nUse tabs.\\n");
    says().exits(4);
}

#[test]
fn an_agents_file_is_read_within_the_grant_and_the_rules() {
    let workspace = Workspace::new().init();
    let file = workspace.write("docs/AGENTS.md", "Use tabs.");
    let grant = "[components.files]\nfiles = [{ path = 'docs' }]\n";
    let is_told = |config: &str| {
        workspace.set_config(config);
        first_request(&workspace, |command| command).body.to_string().contains("Use tabs")
    };
    assert!(is_told(grant));
    assert!(!is_told(&format!(
        "{grant}[[rules]]\ntool = 'read_file'\nwhen = \"args.path.endsWith('.md')\"\nthen = 'deny'"
    )));
    let elsewhere = workspace.outside("elsewhere").join("notes.md");
    fs::rename(&file, &elsewhere).unwrap();
    std::os::unix::fs::symlink(&elsewhere, &file).unwrap();
    assert!(!is_told(grant));
}

#[test]
fn text_from_a_pipe_taints_and_a_typed_task_does_not() {
    let workspace = errands(ASKS_WHEN_TAINTED);
    let model = script(&workspace, &[turn(&[("say", "a")])]);
    Ran::fed(&mut workspace.command(&["run", "typed", &model]), "unread").ok();
    for words in [&["run"][..], &["run", "-"], &["chat"]] {
        Ran::fed(workspace.command(words).arg(&model), "a patch\n").exits(4);
    }
}
