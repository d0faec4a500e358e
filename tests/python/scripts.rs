//! Programs that call other tools, here those of a ticket system.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    extract::Path,
    http::StatusCode,
    routing::{get, patch},
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, runtime::Runtime};

use super::assert_ends;
use crate::support::Workspace;

const TICKETS: u32 = 500;
const ALLOW_UPDATES: &str = "[[rules]]\ntool = 'update-ticket'\nthen = 'allow'";

struct Desk {
    workspace: Workspace,
    updated: Arc<Mutex<Vec<u32>>>,
    _server: Runtime,
}

fn tickets() -> Value {
    let ticket =
        |id: u32| json!({"id": id, "days_idle": id, "text": format!("Ticket {id} says: {}", "help ".repeat(60))});
    (1..=TICKETS).map(ticket).collect()
}

fn document() -> Value {
    let id = json!({"name": "id", "in": "path", "required": true, "schema": {"type": "integer"}});
    let limit =
        json!({"name": "limit", "in": "query", "description": "How many at most.", "schema": {"type": "integer"}});
    let change =
        json!({"type": "object", "required": ["state"], "properties": {"state": {"enum": ["open", "closed"]}}});
    let body = json!({"required": true, "content": {"application/json": {"schema": change}}});
    json!({
        "openapi": "3.0.3",
        "info": {"title": "Desk", "version": "1"},
        "paths": {
            "/tickets": {"get": {"operationId": "listTickets", "summary": "Lists the tickets.", "parameters": [limit]}},
            "/tickets/{id}": {"patch": {
                "operationId": "update-ticket", "summary": "Changes a state.", "parameters": [id], "requestBody": body,
            }},
        },
    })
}

impl Desk {
    fn new(config: &str) -> Self {
        let updated = Arc::new(Mutex::new(Vec::new()));
        let record = updated.clone();
        let update = async move |Path(id): Path<u32>, _: String| {
            if id > TICKETS {
                return Err((StatusCode::NOT_FOUND, "no such ticket"));
            }
            record.lock().unwrap().push(id);
            Ok(Json(json!({"id": id})))
        };
        let router =
            Router::new().route("/tickets", get(async || Json(tickets()))).route("/tickets/{id}", patch(update));
        let server = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = server.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let api = format!("[apis.desk]\nspec = 'desk.json'\nurl = 'http://{}'", listener.local_addr().unwrap());
        server.spawn(axum::serve(listener, router).into_future());
        let workspace = Workspace::new().config(&format!("{config}\n{api}"));
        workspace.write("desk.json", document().to_string());
        Self { workspace, updated, _server: server }
    }

    fn run(&self, code: &str) -> Value {
        self.workspace.call_with(&["--python"], "run_python", json!({"code": code})).json()
    }

    fn updated(&self) -> Vec<u32> {
        self.updated.lock().unwrap().clone()
    }
}

#[test]
#[ignore = "needs Python with pip"]
fn a_program_reads_500_tickets_and_updates_30_after_one_question() {
    let desk = Desk::new("");
    let code = r#"
stale = [ticket["id"] for ticket in tools.listTickets() if ticket["days_idle"] > 470]
done = tools.update_ticket.each([{"id": id, "body": {"state": "closed"}} for id in stale])
print("closed", len(done), "from", done[0])
"#;
    let turns = json!([{"calls": [{"tool": "run_python", "arguments": {"code": code}}]}, {"text": "{{result}}"}]);
    let model = format!("--model=script:{}", desk.workspace.write("script.json", turns.to_string()).display());
    let waiting = desk.workspace.run(&["run", "--json", "--python", &model, "Close the stale tickets"]).json();
    assert_eq!(waiting["status"], "pending", "{waiting}");
    assert!(desk.updated().is_empty());

    let approvals = desk.workspace.run(&["approvals", "--json"]).ok().json();
    let approvals = approvals.as_array().unwrap();
    let question = approvals[0]["question"].as_str().unwrap();
    assert_eq!(approvals.len(), 30);
    assert!(approvals.iter().all(|approval| approval["question"] == question), "{approvals:?}");
    desk.workspace.run(&["approve", question]).ok();
    // The session remembers `--python`.
    let done = desk.workspace.run(&["run", "--json", "--resume", waiting["session"].as_str().unwrap()]).ok().json();
    let answer = done["answer"].as_str().unwrap();
    assert!(answer.contains("closed 30 from {'id': 471}"), "{done}");
    assert!(answer.len() * 50 < tickets().to_string().len(), "{done}");
    assert_eq!(desk.updated(), Vec::from_iter(471..=TICKETS));
}

#[test]
#[ignore = "needs Python with pip"]
fn a_program_finds_each_tools_python_signature() {
    let desk = Desk::new("");
    let list = "tools.listTickets(limit: int = ...)";
    let update = "tools['update-ticket'](id: int, body: {'state': Literal['open', 'closed']})";
    assert_eq!(desk.run("tools")["text"], format!("{list}  # Lists the tickets.\n{update}  # Changes a state."));
    assert_eq!(desk.run("tools.find('change states')")["text"], format!("{update}  # Changes a state."));
    assert_ends(&desk.run("import tools\ntools.listTickets"), "ok", "limit: How many at most.");
    assert_ends(&desk.run("tools.listTickets(limit='many')"), "failed", &format!("It is called as {list}"));
    assert_ends(&desk.run("tools.listTicket()"), "failed", "Did you mean listTickets");
}

#[test]
#[ignore = "needs Python with pip"]
fn a_failure_among_many_calls_is_never_silent() {
    let desk = Desk::new(ALLOW_UPDATES);
    let calls = "[{'id': id, 'body': {'state': 'closed'}} for id in (1, 999, 3)]";
    let failed = desk.run(&format!("tools.update_ticket.each({calls})"));
    assert_ends(&failed, "failed", "1 of 3 calls did not succeed, at positions [1]. The others were made");
    assert_ends(&failed, "failed", "no such ticket");
    assert_eq!(desk.updated(), [1, 3]);
    let kept = format!("[type(one).__name__ for one in tools.update_ticket.each({calls}, return_exceptions=True)]");
    assert_eq!(desk.run(&kept)["text"], "['dict', 'CallError', 'dict']");
}

#[test]
#[ignore = "needs Python with pip"]
fn the_operators_own_section_narrows_what_it_may_call() {
    let desk = Desk::new(&format!("[components.run_python]\ntools = ['listTickets']\n{ALLOW_UPDATES}"));
    assert_eq!(desk.run("[tool.name for tool in tools]")["text"], "['listTickets']");
    let direct = "from toolward import host\nhost.call('update-ticket', id=1, body={'state': 'closed'})";
    assert_ends(&desk.run(direct), "failed", "may not call update-ticket");
    assert!(desk.updated().is_empty());
}

#[test]
#[ignore = "needs Python with pip"]
fn it_calls_no_tool_that_the_session_may_not_use() {
    let desk = Desk::new(ALLOW_UPDATES);
    let code =
        "from toolward import host\nprint(dir(tools))\nhost.call('update-ticket', id=1, body={'state': 'closed'})";
    let flags = ["--python", "--tools", "run_python,list*"];
    let result = desk.workspace.call_with(&flags, "run_python", json!({"code": code})).json();
    assert_ends(&result, "failed", "It had printed:\n['listTickets']");
    assert!(desk.updated().is_empty());
}

#[test]
#[ignore = "needs Python with pip"]
fn no_update_is_sent_twice_across_kills() {
    for count in [1, 7, 22] {
        let desk = Desk::new("");
        let code = "tools.update_ticket.each([{'id': id, 'body': {'state': 'closed'}} for id in range(1, 31)])";
        let turns = json!([{"calls": [{"tool": "run_python", "arguments": {"code": code}}]}, {"text": "{{result}}"}]);
        let model = format!("--model=script:{}", desk.workspace.write("script.json", turns.to_string()).display());
        let waiting = desk.workspace.run(&["run", "--json", "--python", &model, "Close them"]).exits(4).json();
        let question = desk.workspace.run(&["approvals", "--json"]).json()[0]["question"].clone();
        desk.workspace.run(&["approve", question.as_str().unwrap()]).ok();

        let resume = ["run", "--resume", waiting["session"].as_str().unwrap()];
        let mut child = desk.workspace.command(&resume).spawn().unwrap();
        while desk.updated().len() < count && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        desk.workspace.run(&resume);
        let updated = desk.updated();
        assert!(updated.len() >= count && updated.is_sorted_by(|one, next| one < next), "{updated:?}");
    }
}
