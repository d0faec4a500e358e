//! The libraries of the table in docs/languages/python.md, used as they would be anywhere.

use std::{os::unix::fs::symlink, sync::LazyLock};

use serde_json::json;

use super::{add_project, assert_ends, place, with_component};
use crate::support::{Workspace, mirror::Mirror};

const CLIENTS: [&str; 6] = ["toolward", "urllib", "requests", "httpx", "httpx-async", "aiohttp"];

/// Built among files that must stay out of the component.
pub static BUILDER: LazyLock<Workspace> = LazyLock::new(|| {
    let workspace = Workspace::on_sqlite();
    add_project(&workspace, "libraries");
    for private in [".env", "id_rsa", "data/token.json", "cache/a", "exports/customers.csv", "venv/pyvenv.cfg"] {
        workspace.write(&format!("libraries/{private}"), "private");
    }
    workspace.write("libraries/.gitignore", "\u{feff}token.json\r\n/cache/\r\n");
    workspace.write("libraries/toolward.toml", "[components.libraries]\nfiles = [{ path = 'exports' }]");
    symlink(workspace.write("outside.txt", "private"), workspace.dir.join("libraries/data/link.txt")).unwrap();
    workspace.run(&["build", "libraries"]).ok().says(": data/prices.yaml, templates/list.html\n");
    workspace
});

fn libraries(config: &str) -> Workspace {
    with_component(&BUILDER, "libraries", config)
}

#[test]
#[ignore = "needs Python with pip"]
fn each_client_reaches_what_is_granted_over_http_and_https() {
    let site = Mirror::start();
    let workspace = libraries(&site.grants("libraries"));
    let long = "é".repeat(10_000);
    for client in CLIENTS {
        for origin in &site.addresses {
            let send = |path: &str, body: Option<&str>| {
                site.call(&workspace, "send", json!({"client": client, "url": format!("{origin}{path}"), "body": body}))
            };
            let posted = send("/api/here?q=a%20b", Some(&long));
            assert!(posted["structured"] == json!(["POST", "/api/here?q=a%20b", client, true, long]), "{posted}");
            let moved = send("/api/moved", None);
            assert_eq!(moved["structured"], json!(["GET", "/api/here", client, true, ""]), "{moved}");
        }
    }
}

#[test]
#[ignore = "needs Python with pip"]
fn each_client_is_refused_what_is_not_granted_in_the_gateways_words() {
    let site = Mirror::start();
    let workspace = libraries(&site.grants("libraries"));
    for client in CLIENTS {
        for (origin, path) in site.addresses.iter().zip(["/private", "/api/away"]) {
            let refused = site.call(&workspace, "send", json!({"client": client, "url": format!("{origin}{path}")}));
            assert_ends(&refused, "failed", &format!("this tool may not GET {origin}/private"));
        }
    }
}

#[test]
#[ignore = "needs Python with pip"]
fn an_errors_body_reaches_the_model_through_each_client() {
    let site = Mirror::start();
    let workspace = libraries(&site.grants("libraries"));
    for client in CLIENTS {
        let failed =
            site.call(&workspace, "send", json!({"client": client, "url": format!("{}/api/bad", site.addresses[0])}));
        assert_ends(&failed, "failed", "422");
        assert_ends(&failed, "failed", "no such city");
    }
}

#[test]
#[ignore = "needs Python with pip"]
fn a_clients_timeout_holds_and_the_failure_names_the_authors_line() {
    let site = Mirror::start();
    let workspace = libraries(&site.grants("libraries"));
    for (client, code) in [
        ("urllib", "urllib.request.urlopen"),
        ("requests", "requests.request("),
        ("httpx-async", "await session.request"),
    ] {
        let arguments = json!({"client": client, "url": format!("{}/api/never", site.addresses[0]), "timeout": 0.3});
        let expected = format!("{}: ", place("libraries", "tool.py", code));
        let failed = site.call(&workspace, "send", arguments);
        assert_ends(&failed, "failed", &expected);
        assert_ends(&failed, "failed", "Timeout");
    }
}

#[test]
#[ignore = "needs Python with pip"]
fn requests_can_be_open_at_once_and_bodies_can_come_in_parts() {
    let site = Mirror::start();
    let workspace = libraries(&site.grants("libraries"));
    let url = format!("{}/api/together", site.addresses[1]);
    let gathered = site.call(&workspace, "gather", json!({"url": url, "count": 3}));
    assert_eq!(gathered["structured"], json!([200, 200, 200]), "{gathered}");
    let uploaded = site.call(&workspace, "upload_in_parts", json!({"url": format!("{}/api/here", site.addresses[1])}));
    assert_eq!(uploaded["structured"][0][4], "one\r\n0a", "{uploaded}");
    assert_eq!(uploaded["structured"][1][4], "one\r\n0b");
}

#[test]
#[ignore = "needs Python with pip"]
fn a_setting_of_tls_is_never_silently_ignored() {
    let site = Mirror::start();
    let workspace = libraries(&site.grants("libraries"));
    let url = format!("{}/api/here", site.addresses[1]);
    for (how, words) in
        [("unverified", "verify=False"), ("own roots", "SSL_CERT_FILE"), ("client certificate", "client certificate")]
    {
        assert_ends(&site.call(&workspace, "weaken", json!({"url": url, "how": how})), "failed", words);
    }
    let untrusted = workspace.call("send", json!({"client": "requests", "url": url}));
    assert_ends(&untrusted, "failed", "certificate error");
}

#[test]
#[ignore = "needs Python with pip"]
fn asyncio_has_timers_and_tasks_and_a_pool_of_threads_does_its_work() {
    assert_eq!(libraries("").call("wait", json!({}))["structured"], json!([0, 0.5, "timed out", 3, 1, 2]));
}

#[test]
#[ignore = "needs Python with pip"]
fn pydantic_models_are_parameters_and_results() {
    let workspace = libraries("");
    let count = |part| workspace.call("count_pieces", json!({"part": part, "delivery": {"day": "2030-12-31"}}));
    let counted = count(json!({"name": "cart", "parts": [{"name": "wheel", "count": 4}]}));
    assert_eq!(counted["structured"], json!({"pieceCount": 5, "due": "2031-01-02"}), "{counted}");
    assert_ends(&count(json!({"name": "Cart"})), "invalid", "part: name: Value error, write it in lower case");
    assert_ends(&count(json!({"name": "cart", "parts": [{"name": "wheel", "count": 0}]})), "invalid", "count");

    let tools = workspace.run(&["tools", "--json"]).ok().json();
    let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "count_pieces").unwrap();
    let properties = &tool["input_schema"]["properties"];
    assert_eq!(tool["input_schema"]["required"], json!(["part", "delivery"]));
    assert_eq!(properties["part"]["properties"]["name"]["description"], "What it is called.");
    assert_eq!(properties["spare"], json!({"type": "integer", "maximum": 9, "default": 0}));
    assert_eq!(properties["days"], json!({"type": "integer", "description": "Delay.", "default": 2}));
    assert_eq!(tool["output_schema"]["required"], json!(["pieceCount", "due"]));
}

#[test]
#[ignore = "needs Python with pip"]
fn zoneinfo_and_dateutil_know_time_zones() {
    let workspace = libraries("");
    for (zone, time) in [("Asia/Tokyo", "2030-07-01T21:00:00+09:00"), ("America/New_York", "2030-07-01T08:00:00-04:00")]
    {
        assert_eq!(workspace.call("convert_time", json!({"zone": zone}))["structured"], json!([time, time]));
    }
}

#[test]
#[ignore = "needs Python with pip"]
fn data_files_can_be_read_and_private_files_are_not_built_in() {
    let expected = json!({
        "page": "<li>tea</li><li>café</li><li>&lt;b&gt;</li>",
        "dumped": "late: 7\n",
        "files": ["data/prices.yaml", "templates/list.html"],
        "walked": [["prices.yaml"]],
        "resource": true,
        "package data": "TZif",
        "version": "2.34.2",
    });
    let read = libraries("").call("read_data", json!({}));
    assert_eq!(read["structured"], expected, "{read}");
}

#[test]
#[ignore = "needs Python with pip"]
fn tempfile_needs_no_grant() {
    assert_ends(&libraries("").call("scratch", json!({})), "ok", "kept");
}

#[test]
#[ignore = "needs Python with pip"]
fn a_package_that_needs_c_says_so_when_a_call_imports_it() {
    let expected = format!("{}: cryptography needs compiled C code", place("libraries", "tool.py", "import Fernet"));
    assert_ends(&libraries("").call("sign", json!({})), "failed", &expected);
}
