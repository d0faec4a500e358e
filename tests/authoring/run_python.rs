//! The worked example.

use std::{fs, io::ErrorKind, net::TcpListener, sync::LazyLock};

use serde_json::{Value, json};

use super::assert_mentions;
use crate::support::Workspace;

static WASM: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let workspace = Workspace::new();
    workspace.run(&["new", "run_python", "--example", "run_python"]).ok();
    workspace.run(&["build", "run_python"]).ok().says("[components.run_python]");
    workspace.run(&["check", "--strict", "tools/run_python.wasm"]).ok();
    fs::read(workspace.dir.join("tools/run_python.wasm")).unwrap()
});

fn with_sales(limits: &str) -> Workspace {
    let workspace =
        Workspace::new().config(&format!("{limits}\n[components.run_python]\nfiles = [{{ path = \"data\" }}]"));
    workspace.write("tools/run_python.wasm", &*WASM);
    workspace.write("data/sales.csv", "\u{feff}region,amount\r\nnorth,10.5\r\n\"søuth, far\",7\r\nnorth,4.5\r\n");
    workspace
}

fn run(workspace: &Workspace, code: &str) -> Value {
    workspace.call("run_python", json!({"code": code}))
}

#[test]
#[ignore = "needs Python with pip"]
fn it_analyses_a_granted_csv_file() {
    let code = r#"
import csv, sqlite3, statistics
rows = [(row["region"], float(row["amount"])) for row in csv.DictReader(open("/data/sales.csv", encoding="utf-8-sig"))]
print("median", statistics.median(amount for _, amount in rows))
database = sqlite3.connect(":memory:")
database.execute("create table sales (region, amount)")
database.executemany("insert into sales values (?, ?)", rows)
dict(database.execute("select region, sum(amount) from sales group by 1"))
"#;
    let workspace = with_sales("");
    assert_eq!(run(&workspace, code)["text"], "median 7.0\n{'north': 15.0, 'søuth, far': 7.0}");
    assert_eq!(run(&workspace, "import ipaddress\nipaddress.ip_network('192.0.2.0/30').num_addresses")["text"], "4");
    assert_eq!(workspace.run(&["tools", "--json"]).json()[0]["risk"], "safe");
}

#[test]
#[ignore = "needs Python with pip"]
fn it_reaches_no_other_file_and_writes_no_read_only_one() {
    let workspace = with_sales("");
    for code in ["open('/etc/passwd').read()", "open('/data/../toolward.toml').read()", "open('/data/sales.csv', 'w')"]
    {
        let result = run(&workspace, code);
        assert_eq!(result["status"], "failed", "{result}");
        assert_mentions(&result, "Errno");
    }
    assert_mentions(&run(&workspace, "open('sales.csv')"), "In / there is: /data");
    assert!(workspace.read_text("data/sales.csv").contains("north"));
}

#[test]
#[ignore = "needs Python with pip"]
fn it_opens_no_socket() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let result = run(
        &with_sales(""),
        &format!("import socket\nprint('imported')\nsocket.socket().connect(('127.0.0.1', {port}))"),
    );
    assert_eq!(result["status"], "failed", "{result}");
    assert_mentions(&result, "It had printed:\nimported");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
#[ignore = "needs Python with pip"]
fn it_neither_runs_nor_sleeps_nor_grows_forever() {
    assert_eq!(run(&with_sales("limits.fuel = 500_000_000"), "while True: pass")["limit"], "fuel");
    assert_eq!(run(&with_sales("limits.time = \"1s\""), "import time\ntime.sleep(1e6)")["limit"], "time");
    assert_eq!(run(&with_sales(""), "bytearray(1 << 29)")["limit"], "memory");
}

#[test]
#[ignore = "needs Python with pip"]
fn it_tells_the_model_what_went_wrong_and_keeps_nothing() {
    let workspace = with_sales("");
    let failed = run(&workspace, "import json\njson.kept = 1\n1 / 0");
    assert_mentions(&failed, "File \"<code>\", line 3, in <module>\n    1 / 0");
    assert_mentions(&failed, "ZeroDivisionError");
    assert_eq!(run(&workspace, "import json\nhasattr(json, 'kept')")["text"], "False");
    assert_eq!(run(&workspace, "def broken(:")["status"], "invalid");
    let missing = run(&workspace, "import pandas");
    assert!(missing["text"].as_str().unwrap().ends_with("No module named 'pandas'"), "{missing}");
    let rewrapped = "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint('kept')";
    assert_eq!(run(&workspace, rewrapped)["text"], "kept");
    assert_eq!(run(&workspace, "import sys\nprint('done')\nsys.exit(0)")["text"], "done");
}
