//! JavaScript and TypeScript projects.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, bail};
use serde_json::Value;
use toolward_policy::text::without_byte_order_mark;

use super::{
    embedded::{File, files},
    step,
    toolchain::{answer, command, install_once, is_at_least},
};

const JCO: &str = "1.42.0";

pub const TEMPLATE: &[File] = &files!["tools/templates/js/" => "": ["tool.js", "package.json", "tsconfig.json"]];

pub const SDK: &[File] = &files![
    "wit/" => "wit/deps/toolward/": ["tool.wit", "host.wit"],
    "tools/js/toolward/" => "": [
        "bundle.config.mjs", "component.js", "errors.ts", "fetch.ts", "files.ts", "host.ts", "imports.d.ts", "index.ts",
        "provider.ts", "state.ts", "tool.ts", "wit/world.wit",
    ],
];

pub const IGNORED: &str = "/tools/\n/node_modules/\n";

pub const TYPESCRIPT_TEMPLATE: &[File] = &files![
    "tools/templates/ts/" => "": ["tool.ts"],
    "tools/templates/js/" => "": ["package.json", "tsconfig.json"],
];

pub fn compile(project: &Path, installs: &Path, output: &Path) -> Result<()> {
    let mut jco = jco(project, installs)?;
    install_packages(project)?;
    jco.args(["componentize", "toolward/component.js", "--bundle", "--bundle-config", "toolward/bundle.config.mjs"]);
    jco.args(["--wit", "toolward/wit", "--world-name", "js-tool", "--disable", "fetch-event", "--out"]).arg(output);
    step::run("compiling with jco", jco.current_dir(project)).map(drop)
}

fn jco(project: &Path, installs: &Path) -> Result<Command> {
    const PROGRAM: &str = "node_modules/.bin/jco";
    if let Some(found) = [project.join(PROGRAM), "jco".into()].into_iter().find(|jco| is_at_least(jco, JCO)) {
        return Ok(Command::new(found));
    }
    if !is_at_least("node", "20.0") || answer(&mut command("npm", &["--version"])).is_none() {
        bail!(
            "a JavaScript or TypeScript tool is built with jco {JCO}, which is not on PATH\n  \
             Install Node.js 20 or later with npm (https://nodejs.org), and `toolward build` will fetch it."
        );
    }
    let folder = installs.join(format!("jco-{JCO}"));
    install_once(&format!("jco {JCO}"), &folder, |scratch| {
        let package = format!("@bytecodealliance/jco@{JCO}");
        let mut npm = command("npm", &["install", "--no-audit", "--no-fund", "--ignore-scripts", &package]);
        npm.arg("--prefix").arg(scratch);
        npm
    })?;
    Ok(Command::new(folder.join(PROGRAM)))
}

/// Runs `npm install` if package.json names a package that is not there.
fn install_packages(project: &Path) -> Result<()> {
    let text = fs::read_to_string(project.join("package.json")).unwrap_or_else(|_| "{}".into());
    let manifest: Value = serde_json::from_str(without_byte_order_mark(&text)).context("package.json is not JSON")?;
    let is_installed =
        |name: &String| project.ancestors().any(|folder| folder.join("node_modules").join(name).exists());
    if manifest.get("dependencies").and_then(Value::as_object).is_none_or(|names| names.keys().all(is_installed)) {
        return Ok(());
    }
    let mut npm = command("npm", &["install", "--no-audit", "--no-fund"]);
    step::run("installing package.json's dependencies", npm.current_dir(project)).map(drop)
}
