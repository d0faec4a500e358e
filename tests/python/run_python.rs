//! The host's own `run_python`: where it comes from, what it can open, and what it reports.

use std::{fs, io::ErrorKind, net::TcpListener, path::PathBuf};

use serde_json::{Value, json};

use super::assert_ends;
use crate::support::{Ran, Workspace};

const SALES: &str = "\u{feff}region,amount\r\nnorth,10.5\r\n\"søuth, far\",7\r\nnorth,4.5\r\n";

/// With `data` to read and `out` to write.
struct Job {
    workspace: Workspace,
    data: PathBuf,
    out: PathBuf,
}

impl Job {
    fn new(config: &str) -> Self {
        let workspace = Workspace::new().config(&format!("autonomy = 'autonomous'\n{config}"));
        let data = workspace.outside("data");
        let out = workspace.outside("out");
        fs::write(data.join("sales.csv"), SALES).unwrap();
        Self { workspace, data, out }
    }

    fn run(&self, code: &str) -> Value {
        let flags = ["--python", "--read", self.data.to_str().unwrap(), "--write", self.out.to_str().unwrap()];
        self.workspace.call_with(&flags, "run_python", json!({"code": code})).json()
    }
}

/// A PDF with one line of text.
fn pdf(line: &str) -> String {
    let content = format!("BT /F 12 Tf 20 50 Td ({line}) Tj ET");
    let font = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>";
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_owned(),
        format!(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 200 99] /Contents 4 0 R /Resources << /Font << /F {font} >> >> >>"
        ),
        format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len()),
    ];
    let mut text = "%PDF-1.4\n".to_owned();
    let mut index = "xref\n0 5\n0000000000 65535 f \n".to_owned();
    for (number, object) in (1..).zip(objects) {
        index += &format!("{:010} 00000 n \n", text.len());
        text += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{text}{index}trailer\n<< /Size 5 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", text.len())
}

#[test]
#[ignore = "needs Python with pip"]
fn it_reads_csv_pdf_and_xlsx_and_writes_a_workbook_and_a_chart() {
    let job = Job::new("");
    fs::write(job.data.join("plan.pdf"), pdf("Target: 4200")).unwrap();
    let write = r#"
import csv, collections, openpyxl, pygal, pypdf
totals = collections.Counter()
for row in csv.DictReader(open("sales.csv", encoding="utf-8-sig")):
    totals[row["region"]] += float(row["amount"])
book = openpyxl.Workbook()
for row in totals.items():
    book.active.append(row)
book.save("out/totals.xlsx")
chart = pygal.Bar(title="Sales by region")
for region, total in totals.items():
    chart.add(region, total)
chart.render_to_file("chart.svg")
pypdf.PdfReader("data/plan.pdf").pages[0].extract_text()
"#;
    assert_ends(&job.run(write), "ok", "'Target: 4200'");
    let chart = fs::read_to_string(job.out.join("chart.svg")).unwrap();
    assert!(chart.contains("<svg") && chart.contains("Sales by region") && chart.contains("søuth, far"));
    // A chart must not fetch anything when someone opens it.
    assert!(!chart.contains("xlink:href=\"http"), "{chart}");
    let read =
        format!("import openpyxl\nlist(openpyxl.load_workbook({:?}).active.values)", job.out.join("totals.xlsx"));
    assert_eq!(job.run(&read)["text"], "[('north', 15), ('søuth, far', 7)]");
}

#[test]
#[ignore = "needs Python with pip"]
fn it_has_the_standard_library_time_zones_and_a_tmp_of_its_own() {
    let job = Job::new("");
    let code = r#"
import asyncio, datetime, ipaddress, sqlite3, zoneinfo
print(datetime.datetime(2030, 7, 1, tzinfo=zoneinfo.ZoneInfo("Europe/Oslo")).isoformat())
print(sqlite3.connect(":memory:").execute("select 6 * 7").fetchone(), await asyncio.sleep(0, "awaited"))
with open("/tmp/note", "w") as file:
    file.write("here")
print(open("/tmp/note").read())
ipaddress.ip_network("192.0.2.0/30").num_addresses
"#;
    assert_eq!(job.run(code)["text"], "2030-07-01T00:00:00+02:00\n(42,) awaited\nhere\n4");
    assert_eq!(job.run("import os\nos.path.exists('/tmp/note')")["text"], "False");
}

#[test]
#[ignore = "needs Python with pip"]
fn it_reaches_no_other_file_and_writes_no_read_only_one() {
    let job = Job::new("");
    fs::write(job.data.join(".env"), "KEY=1").unwrap();
    let config = format!("open({:?}).read()", job.workspace.dir.join("toolward.toml"));
    for code in [&config, "open('data/../workspace/toolward.toml')", "open('data/.env')", "open('sales.csv', 'w')"] {
        assert_ends(&job.run(code), "failed", "Errno");
    }
    let reach = format!("Only these folders are in reach: {}, {}, /tmp", job.out.display(), job.data.display());
    assert_ends(&job.run("open('absent.csv')"), "failed", &reach);
    assert_eq!(fs::read_to_string(job.data.join("sales.csv")).unwrap(), SALES);
}

#[test]
#[ignore = "needs Python with pip"]
fn it_has_no_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let result = Job::new("").run(&format!("import urllib.request\nurllib.request.urlopen('{url}')"));
    assert_ends(&result, "failed", &format!("may not GET {url}"));
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
#[ignore = "needs Python with pip"]
fn what_it_printed_before_a_limit_is_kept() {
    for (config, code, limit) in [
        ("tools.run_python.limits.fuel = 500_000_000", "while True: pass", "fuel"),
        ("tools.run_python.limits.time = '5s'", "import time\ntime.sleep(1e6)", "time"),
        ("", "bytearray(1 << 30)", "memory"),
    ] {
        let result = Job::new(config).run(&format!("print('half way')\n{code}"));
        assert_ends(&result, "limit", "half way");
        assert_eq!(result["limit"], limit);
    }
}

#[test]
#[ignore = "needs Python with pip"]
fn it_tells_the_model_what_went_wrong_and_keeps_nothing() {
    let job = Job::new("");
    let failed = job.run("import json\nprint('started')\njson.kept = 1 / 0");
    assert_ends(&failed, "failed", "File \"<code>\", line 3, in <module>\n    json.kept = 1 / 0");
    assert_ends(&failed, "failed", "ZeroDivisionError: division by zero\n\nIt had printed:\nstarted");
    job.run("import json\njson.kept = 1");
    assert_eq!(job.run("import json\nhasattr(json, 'kept')")["text"], "False");
    assert_eq!(job.run("def broken(:")["status"], "invalid");
    assert_ends(&job.run("import pandas"), "failed", "No module named 'pandas'");
    let rewrapped = "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint('kept')";
    assert_eq!(job.run(rewrapped)["text"], "kept");
    assert_eq!(job.run("import sys\nprint('done', end='')\nsys.exit(0)")["text"], "done");
}

#[test]
#[ignore = "needs Python with pip"]
fn the_section_offers_it_with_the_file_tools_folders() {
    let workspace = Workspace::new().init().config("[python]\n[components.files]\nfiles = [{ path = 'data' }]");
    workspace.write("data/sales.csv", SALES);
    assert_eq!(workspace.call("run_python", json!({"code": "len(open('/data/sales.csv').readlines())"}))["text"], "4");
    workspace.set_config("");
    assert_ne!(workspace.call("run_python", json!({"code": "1"}))["status"], "ok");
}

#[test]
fn a_users_own_file_of_that_name_wins_and_gets_no_folders() {
    let workspace = Workspace::new().init();
    let file = workspace.write("data/sales.csv", SALES);
    fs::copy(workspace.dir.join("tools/files.wasm"), workspace.dir.join("tools/run_python.wasm")).unwrap();
    workspace.set_config("[components.run_python]\nprefix = 'own_'");
    let flags = ["--python", "--read", file.parent().unwrap().to_str().unwrap()];
    let read = |tool: &str| workspace.call_with(&flags, tool, json!({"path": file}));
    read("read_file").ok().says("north");
    let own = read("own_read_file");
    assert!(own.code != 0 && !own.stdout.contains("north") && !own.stderr.contains("Building"), "{own:?}");
    assert_ne!(workspace.call_with(&flags, "run_python", json!({"code": "1"})).code, 0);
}

#[test]
fn without_python_the_first_use_says_what_it_needs() {
    let workspace = Workspace::new();
    let mut command = workspace.command(&["call", "--python", "run_python", "{}"]);
    command.env("PATH", "").env("XDG_CACHE_HOME", workspace.outside("empty cache"));
    Ran::of(&mut command).exits(1).says("Python 3 with pip").says("from the release archive");
}

#[test]
#[ignore = "needs Python with pip"]
fn on_defaults_its_writes_are_one_question_and_undo_takes_them_back() {
    let workspace = Workspace::new().config("");
    let out = workspace.outside("out");
    (0..42).for_each(|number| fs::write(out.join(format!("{number}.txt")), "old name\n").unwrap());
    let texts = || {
        let files = out.read_dir().unwrap().map(|entry| entry.unwrap().path());
        std::collections::BTreeMap::from_iter(files.map(|path| (path.clone(), fs::read_to_string(path).unwrap())))
    };
    let before = texts();
    let codes = [
        "open('0.txt').read()",
        "import pathlib\nfor n in range(40):\n  p = pathlib.Path(f'{n}.txt')\n  p.write_text(p.read_text().replace('old', 'new'))",
        "import os\nos.rename('40.txt', 'moved.txt')\nos.remove('41.txt')\nopen('copy.txt', 'w').write(open('0.txt').read())",
    ];
    let turns = codes.map(|code| json!({"calls": [{"tool": "run_python", "arguments": {"code": code}}]}));
    let script = workspace.write("script.json", json!([&turns[..], &[json!({"text": "done"})]].concat()).to_string());
    let model = format!("--model=script:{}", script.display());
    let report = workspace.run(&["run", "--json", "--python", "--write", out.to_str().unwrap(), &model, "rename"]);
    let report = report.exits(4).json();
    assert_eq!(texts(), before);
    workspace.run(&["approvals"]).says("43 files: 1 deleted, 40 ");

    let session = report["session"].as_str().unwrap();
    workspace.run(&["approve", report["approvals"][0].as_str().unwrap()]).ok();
    workspace.run(&["run", "--resume", session]).ok();
    assert_eq!(texts()[&out.join("copy.txt")], "new name\n");
    workspace.run(&["undo", session]).ok();
    assert_eq!(texts(), before);
}
