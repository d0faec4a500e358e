//! A build that fails says where and why, in a few lines.

use crate::support::{Ran, Workspace};

fn failed_build(source: &str) -> Ran {
    let workspace = Workspace::new();
    workspace.write("broken/tool.ts", source);
    let failed = workspace.run(&["build", workspace.dir.join("broken").to_str().unwrap()]).exits(1);
    assert!(failed.stderr.lines().count() <= 8, "{}", failed.stderr);
    failed
}

#[test]
#[ignore = "needs Node.js with npm"]
fn each_bad_import_is_one_line() {
    let source = "\u{feff}import pad from 'left-pd';\r\nimport { y } from './nope';\r\n\
                  import { spawn } from 'node:child_process';\r\nexport default [pad, y, spawn];\r\n";
    failed_build(source)
        .says("tool.ts:1: cannot find \"left-pd\": add it to `dependencies` in package.json")
        .says("tool.ts:2: cannot find \"./nope\"")
        .says("tool.ts:3: a tool cannot use node:child_process: run the program as a confined server");
}

#[test]
#[ignore = "needs Node.js with npm"]
fn a_syntax_error_has_its_line() {
    failed_build("\nconst a = ;").says("tool.ts:2: Unexpected token");
}

#[test]
#[ignore = "needs Node.js with npm"]
fn reaching_for_the_host_at_the_top_level_has_its_line() {
    let source = "import fs from 'fs';\n\nexport default fs.readFileSync('prices.json');";
    failed_build(source).says("the host is in reach only during a call").says("at tool.ts:3");
}

#[test]
#[ignore = "needs Node.js with npm"]
fn a_schema_that_would_check_nothing_stops_the_build() {
    let source = "const city = { '~standard': { vendor: 'zod', validate: (value) => ({ value }) } };\n\
                  export default { name: 'a', description: 'b', inputSchema: { city }, run() {} };";
    failed_build(source).says("the `inputSchema` of a holds a zod schema at city");
}
