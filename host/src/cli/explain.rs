//! `toolward explain`.

use std::process::ExitCode;

use toolward_policy::Decision;
use toolward_runtime::{Caller, Explanation, Via};

use super::{Globals, call};
use crate::{open_gate, terminal, workspace::Narrowing};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    call: call::Args,
    /// Decide as if the model had read untrusted text, as for an MCP client
    #[arg(long)]
    tainted: bool,
}

pub async fn run(globals: &Globals, Args { call: args, tainted }: Args) -> anyhow::Result<ExitCode> {
    let arguments = args.arguments.map(call::read_arguments).transpose()?;
    let gate = open_gate::loaded(&globals.workspace()?.with_folders(&args.folders.into())?).await?;
    let caller = call::caller(&gate, globals, args.session.as_deref()).await?;
    let caller = Caller {
        scope: Narrowing::from(args.narrowing).scope()?,
        via: if tainted { Via::Mcp } else { caller.via },
        ..caller
    };
    let explanation = gate.explain(&caller, &args.name, arguments).await;
    gate.close().await;
    if globals.json {
        terminal::print_json(&explanation)?;
    } else {
        terminal::print(&terminal::plain(&in_words(&caller, &explanation)))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn in_words(caller: &Caller, explanation: &Explanation) -> String {
    let Explanation { decision, risk, autonomy, tainted, dry_run, arguments, depends_on } = explanation;
    let mut lines = vec![match decision {
        Decision::Allow { reason, .. } => format!("allow: {reason}"),
        Decision::Ask(ask) => format!("ask: {}; it needs a yes from {}", ask.reason, ask.people()),
        Decision::Deny { reason, .. } => format!("deny: {reason}"),
    }];
    let taint = if *tainted { "tainted" } else { "not tainted" };
    lines.extend(risk.map(|risk| format!("  user {}, risk {risk}, autonomy {autonomy}, {taint}", caller.user)));
    lines.extend(arguments.as_ref().map(|arguments| format!("  arguments {arguments}")));
    lines.extend(dry_run.then(|| "  dry_run is set, so the call would be recorded and not run".to_owned()));
    if !depends_on.is_empty() {
        lines.push(format!("  give the arguments to apply these rules too: {}", depends_on.join(", ")));
    }
    lines.join("\n")
}
