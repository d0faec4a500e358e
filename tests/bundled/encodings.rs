//! Files as people really save them, read and written back.

use serde_json::json;

use super::{assert_says, project::Project};

const GBK: &[u8] = b"\xd6\xd0\xce\xc4 one\r\ntwo\r\n";

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn what_is_read_and_written_back_keeps_every_byte_and_an_edit_changes_only_its_own() {
    let marked = "\u{feff}señal 𝄞 one\r\ntwo\r\n";
    let project = Project::with(&[]);
    for (bytes, encoding, word) in [
        (marked.into(), None, "señal"),
        ("señal one\r\nsame\nsame\r\nodd\r\r\ntwo\nend".into(), None, "señal"),
        (utf16(marked, u16::to_le_bytes), None, "señal"),
        (utf16(marked, u16::to_be_bytes), None, "señal"),
        (utf16(&marked[3..], u16::to_le_bytes), Some("utf-16le"), "señal"),
        (b"se\xf1al one\ntwo\n".to_vec(), Some("latin-1"), "señal"),
        (GBK.to_vec(), Some("GBK"), "中文"),
    ] {
        project.write("a", &bytes);
        let text = project.ok("read_file", json!({ "path": "a", "encoding": encoding }));
        assert!(text.starts_with(word), "{text:?}");
        assert_eq!(project.ok("read_file", json!({ "path": "a", "tail": 9, "encoding": encoding })), text);
        let found = project.ok("search_files", json!({ "pattern": format!("^{word}.*one$"), "encoding": encoding }));
        assert_eq!(found, format!("a:1: {}", text.lines().next().unwrap()));
        project.ok("edit_file", json!({ "path": "a", "old_text": "one", "new_text": "uno", "encoding": encoding }));
        assert_eq!(project.bytes("a").iter().zip(&bytes).filter(|(now, before)| now != before).count(), 2);
        project.write("a", &bytes);
        project.ok("write_file", json!({ "path": "a", "content": text, "encoding": encoding }));
        assert_eq!(project.bytes("a"), bytes, "{text:?}");
    }
}

#[test]
fn new_lines_get_the_files_endings_unless_others_are_asked_for() {
    let project = Project::with(&[("a", "one\r\ntwo\r\n")]);
    project.ok("write_file", json!({ "path": "a", "content": "one\nnew\ntyped\r\n" }));
    assert_eq!(project.read("a"), "one\r\nnew\r\ntyped\r\n");
    project.ok("write_file", json!({ "path": "a", "content": "one\nnew\n", "line_endings": "lf" }));
    assert_eq!(project.read("a"), "one\nnew\n");
}

#[test]
fn an_encoding_is_never_guessed_and_no_character_is_lost() {
    let project = Project::with(&[]);
    project.write("a", GBK);
    assert_says(project.call("read_file", json!({ "path": "a" })), "invalid", "`encoding`");
    assert_says(project.call("read_file", json!({ "path": "a", "encoding": "klingon" })), "invalid", "not an encoding");
    assert_says(project.call("read_file", json!({ "path": "a", "encoding": "utf-8" })), "ok", "shown as \u{fffd}");
    assert_says(
        project.call("search_files", json!({ "pattern": "中文" })),
        "ok",
        "Not UTF-8, so only ASCII text was understood: a]",
    );
    for (tool, arguments, cause) in [
        ("write_file", json!({ "path": "a", "content": "x" }), "`encoding`"),
        ("write_file", json!({ "path": "a", "content": "\u{fffd}", "encoding": "utf-8" }), "left alone"),
        ("write_file", json!({ "path": "a", "content": "𝄞", "encoding": "gbk" }), "GBK has no '𝄞'"),
        ("edit_file", json!({ "path": "a", "old_text": "one", "new_text": "1" }), "`encoding`"),
    ] {
        assert_says(project.call(tool, arguments), "invalid", cause);
    }
    assert_eq!(project.bytes("a"), GBK);
    project.ok("write_file", json!({ "path": "a", "content": "中文\n", "encoding": "utf-8" }));
    assert_eq!(project.read("a"), "中文\r\n");
    project.ok("write_file", json!({ "path": "a", "content": "中文\n", "encoding": "utf-16le" }));
    assert_eq!(project.bytes("a"), utf16("\u{feff}中文\r\n", u16::to_le_bytes));
}

#[test]
fn a_mask_or_a_part_of_a_file_is_not_written_over_what_it_stands_for() {
    let settings = "[secret]\nkey = a-configured-key\nport = 1\n";
    let long = "line\n".repeat(20_000);
    let project = Project::with(&[("a.ini", settings), ("long", &long)]);
    project.workspace.set_config(
        r#"components.fetch.http = [{ url = "http://127.0.0.1:9/*", headers = { Api-Key = "a-configured-key" } }]"#,
    );
    let project = Project { workspace: project.workspace.init(), ..project };
    for (path, cause) in [("a.ini", "would replace the secret"), ("long", "only a part")] {
        let shown = project.ok("read_file", json!({ "path": path }));
        assert_says(project.call("write_file", json!({ "path": path, "content": shown })), "invalid", cause);
    }
    let masked = json!({ "path": "a.ini", "old_text": "key = [secret]", "new_text": "" });
    assert_says(project.call("edit_file", masked), "invalid", "hidden value");
    assert!(project.read("a.ini") == settings && project.read("long") == long);
    project.ok("write_file", json!({ "path": "a.ini", "content": "[secret]\nport = 2\n" }));
}
