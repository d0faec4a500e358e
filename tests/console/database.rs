//! The connection to PostgreSQL.

use serde_json::json;

use super::{Served, cluster::Cluster, with_ledger};
use crate::{mcp::serving::text, support::Workspace};

#[test]
#[ignore = "needs PostgreSQL"]
fn the_first_call_after_a_quiet_restart_of_the_database_succeeds() {
    let cluster = Cluster::create();
    let workspace = with_ledger(Workspace::on_sqlite(), &format!("store = {:?}", cluster.url("postgres")));
    let (token, served) = (workspace.token("alice", &[]), Served::start(&workspace));
    let call = || served.call(&token, "repeat", json!({ "text": "hello" }));
    assert_eq!(text(&call()), "hello");
    cluster.crash();
    cluster.start();
    assert_eq!(text(&call()), "hello");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_cannot_hold_every_character_is_refused() {
    let cluster = Cluster::create();
    cluster.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    Workspace::on_sqlite()
        .config(&format!("store = {:?}", cluster.url("latin")))
        .run(&["audit"])
        .exits(1)
        .says("use UTF8");
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn the_servers_certificate_and_name_are_verified() {
    let mut cluster = Cluster::create();
    let (port, authority) = cluster.offer_tls();
    let open = |host: &str, options: &str| {
        let url = format!("postgres://toolward:hunter2-hunter2@{host}:{port}/postgres?{options}");
        let ran = Workspace::on_sqlite().config(&format!("store = {url:?}")).run(&["token", "create", "alice"]);
        assert!(!ran.stderr.contains("hunter2"), "{ran:#?}");
        ran
    };
    let verified = format!("sslmode=verify-full&sslrootcert={authority}");
    open("localhost", &verified).ok();
    open("127.0.0.1", &verified).exits(1).says("not valid for name");
    open("localhost", "sslmode=require").exits(1).says("sslrootcert=FILE");
    open("localhost", "sslrootcert=/no/such.pem").exits(1).says("cannot read sslrootcert");

    let any_name = format!("sslmode=verify-ca&sslrootcert={authority}");
    open("127.0.0.1", &any_name).ok();
    let client = cluster.demand_certificate();
    open("127.0.0.1", &any_name).exits(1).says("client certificate");
    open("127.0.0.1", &format!("{any_name}&{client}")).ok();
    open("127.0.0.1", &format!("{}&{client}", any_name.replace("ca.pem", "client.pem"))).exits(1).says("UnknownIssuer");
}
