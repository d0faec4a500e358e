//! `toolward token`.

use std::process::ExitCode;

use serde_json::json;
use toolward_policy::UserId;
use toolward_runtime::store::Token;

use super::Globals;
use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new bearer token for a user, once
    Create {
        name: UserId,
        /// Make it an approver's token, for `approve` and the console, not an agent's
        #[arg(long)]
        approver: bool,
    },
    /// List the tokens, without their secrets
    List,
    /// Revoke one token by its id, or all of a user's by their name
    Revoke {
        #[arg(value_name = "ID_OR_NAME")]
        which: String,
    },
}

impl Command {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        let store = globals.workspace()?.store();
        match self {
            Self::Create { name, approver } => {
                let (Token { id, name, .. }, secret) = store.create_token(name, approver, globals.user()?).await?;
                if globals.json {
                    terminal::print_json(&json!({ "token": secret, "id": id, "name": name, "approver": approver }))?;
                } else {
                    terminal::print(&secret)?;
                    terminal::say(&format!("This is {id}, for {name}. It is not shown again."));
                }
            }
            Self::List => show(globals, &store.tokens().await?)?,
            Self::Revoke { which } => {
                let revoked = store.revoke_tokens(which, globals.user()?).await?;
                anyhow::ensure!(!revoked.is_empty(), "no token has that id or name; `toolward token list` shows them");
                terminal::say("Revoked:");
                show(globals, &revoked)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn show(globals: &Globals, tokens: &[Token]) -> anyhow::Result<()> {
    if globals.json {
        return terminal::print_json(&tokens);
    }
    let row = |token: &Token| {
        let kind = if token.approver { "approver" } else { "agent" };
        vec![token.id.clone(), token.name.to_string(), kind.to_owned(), format!("{:.0}", token.created)]
    };
    let titles = ["ID", "USER", "KIND", "CREATED"].map(String::from).into();
    Ok(terminal::print_table(&[titles].into_iter().chain(tokens.iter().map(row)).collect::<Vec<_>>())?)
}
