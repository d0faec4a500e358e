//! JavaScript and TypeScript projects.

mod manifest;
mod report;

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, bail};
use manifest::Manifest;
use report::Report;

use super::{
    embedded::{File, files},
    step,
    toolchain::{answer, command, install_once, is_at_least},
};

const JCO: &str = "1.42.0";

/// The engine has no `Intl`. These are installed the first time that a tool uses it, into a folder of this name.
const INTL_FOLDER: &str = "formatjs-1";
const INTL_PACKAGES: [&str; 8] = [
    "@formatjs/intl-datetimeformat@8.2.2",
    "@formatjs/intl-getcanonicallocales@4.0.1",
    "@formatjs/intl-listformat@9.1.2",
    "@formatjs/intl-locale@5.6.0",
    "@formatjs/intl-numberformat@10.2.1",
    "@formatjs/intl-pluralrules@7.2.1",
    "@formatjs/intl-relativetimeformat@13.0.5",
    "@formatjs/intl-supportedvaluesof@3.2.0",
];

pub const TEMPLATE: &[File] =
    &files!["tools/templates/js/" => "": ["tool.js", "tool.test.js", "package.json", "tsconfig.json"]];

pub const TYPESCRIPT_TEMPLATE: &[File] = &files![
    "tools/templates/ts/" => "": ["tool.ts", "tool.test.ts"],
    "tools/templates/js/" => "": ["package.json", "tsconfig.json"],
];

pub const SDK: &[File] = &files![
    "wit/" => "wit/deps/toolward/": ["tool.wit", "host.wit"],
    "tools/js/toolward/wit/" => "wit/": ["world.wit"],
    "tools/js/toolward/" => "": [
        "component.js", "connection.ts", "errors.ts", "files.ts", "host.ts", "imports.d.ts", "index.ts", "invoke.ts",
        "results.ts", "schemas.ts", "state.ts", "tool.ts", "variables.ts",
    ],
    "tools/js/toolward/engine/" => "engine/": [
        "collator.ts", "explained.ts", "facts.ts", "fetch.ts", "intl.ts", "mcp.ts", "normalize.ts", "provider.ts",
        "real-host.ts", "setup.ts", "stack.ts", "timers.ts", "wasi-files.ts",
    ],
    "tools/js/toolward/node/" => "node/": [
        "codes.ts", "environment.ts", "fs-promises.ts", "fs.ts", "os.ts", "process.ts",
    ],
    "tools/js/toolward/testing/" => "testing/": [
        "files.ts", "http.ts", "index.ts",
    ],
    // The dot keeps the author's `tsc` out of it, which would not find the bundler's types.
    "tools/js/toolward/bundler/" => ".bundler/": [
        "config.mjs", "facts.mjs", "intl.mjs", "node-modules.mjs", "project.mjs", "report.mjs", "unicode.mjs",
    ],
];

pub const IGNORED: &str = "/tools/\n/node_modules/\n";

/// Whether this folder holds a server that is written with an official MCP SDK.
pub fn is_mcp_server(folder: &Path) -> bool {
    Manifest::read(folder).is_ok_and(|manifest| manifest.is_mcp_server())
}

pub fn compile(project: &Path, installs: &Path, output: &Path) -> Result<()> {
    let manifest = Manifest::read(project)?;
    let entry = manifest.entry(project)?;
    let mut jco = Command::new(find_jco(project, installs)?);
    install_packages(project, &manifest)?;
    let intl = installs.join(INTL_FOLDER);
    jco.args(["componentize", "toolward/component.js", "--bundle", "--bundle-config", "toolward/.bundler/config.mjs"]);
    jco.args(["--wit", "toolward/wit", "--world-name", "js-tool", "--disable", "fetch-event", "--out"]).arg(output);
    jco.env("TOOLWARD_ENTRY", entry).env("TOOLWARD_INTL", &intl).current_dir(project);
    match componentize(&mut jco) {
        Err(error) if matches!(error.downcast_ref(), Some(Report::NeedsIntl)) => {
            install_once("FormatJS, for Intl,", &intl, |scratch| npm_install(scratch, &INTL_PACKAGES))?;
            componentize(&mut jco)
        }
        other => other,
    }
}

fn componentize(jco: &mut Command) -> Result<()> {
    let ran = step::run("compiling with jco", jco);
    ran.map(drop).map_err(|error| Report::find(&error.to_string()).map_or(error, anyhow::Error::from))
}

fn find_jco(project: &Path, installs: &Path) -> Result<PathBuf> {
    const PROGRAM: &str = "node_modules/.bin/jco";
    if let Some(found) = [project.join(PROGRAM), "jco".into()].into_iter().find(|jco| is_at_least(jco, JCO)) {
        return Ok(found);
    }
    if !is_at_least("node", "20.0") || answer(&mut command("npm", &["--version"])).is_none() {
        bail!(
            "a JavaScript or TypeScript tool is built with jco {JCO}, which is not on PATH\n  \
             Install Node.js 20 or later with npm (https://nodejs.org), and `toolward build` will fetch it."
        );
    }
    let folder = installs.join(format!("jco-{JCO}"));
    let package = format!("@bytecodealliance/jco@{JCO}");
    install_once(&format!("jco {JCO}"), &folder, |scratch| npm_install(scratch, &[&package]))?;
    Ok(folder.join(PROGRAM))
}

fn npm_install(into: &Path, packages: &[&str]) -> Command {
    let mut npm = command("npm", &["install", "--no-audit", "--no-fund", "--ignore-scripts"]);
    npm.args(packages).arg("--prefix").arg(into);
    npm
}

/// Runs `npm install` if package.json names a package that is not there.
fn install_packages(project: &Path, manifest: &Manifest) -> Result<()> {
    let is_installed =
        |name: &String| project.ancestors().any(|folder| folder.join("node_modules").join(name).exists());
    if manifest.dependencies.keys().all(is_installed) {
        return Ok(());
    }
    // A bundle needs no native code, and a server's own `prepare` script would compile it for Node.js.
    let mut npm = command("npm", &["install", "--no-audit", "--no-fund", "--ignore-scripts"]);
    step::run("installing package.json's dependencies", npm.current_dir(project)).map(drop)
}
