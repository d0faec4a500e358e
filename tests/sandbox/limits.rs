//! Fuel, memory, time and output, and what is left after a call.

use std::net::{TcpListener, UdpSocket};

use serde_json::json;

use super::{assert_ends, assert_limit, modules, text_of, unguarded};
use crate::support::{Ran, Workspace};

fn greedy(limits: &str) -> Workspace {
    unguarded(&["greedy"], &format!("[limits]\n{limits}"))
}

#[test]
fn an_endless_loop_runs_out_of_fuel() {
    let result = greedy("fuel = 50_000_000").call("spin", json!({}));
    assert_limit(&result, "fuel");
    assert_eq!(result["fuel"], 50_000_000);
}

#[test]
fn time_runs_out_in_a_loop_in_a_sleep_and_in_host_functions() {
    let workspace = greedy("time = \"300ms\"\nfuel = 1_000_000_000_000_000");
    for tool in ["spin", "sleep", "pester"] {
        assert_limit(&workspace.call(tool, json!({})), "time");
    }
}

#[test]
fn two_gibibytes_exceed_the_memory_limit_until_the_operator_raises_it() {
    assert_limit(&greedy("").call("allocate", json!({"mib": 2048})), "memory");
    assert_ends(&greedy("memory = \"4GiB\"").call("allocate", json!({"mib": 3072})), "ok", "48 pieces");
}

#[test]
fn memories_and_tables_share_one_limit() {
    let workspace = unguarded(&[], "");
    let grow = |what: &str| format!("(if (i32.lt_s ({what}) (i32.const 0)) (then unreachable))");
    let hundred_mib = |memory: &str| grow(&format!("memory.grow ${memory} (i32.const 1600)"));
    let component = |memories: &str, body: String| {
        let code =
            format!("(core module $m {memories} (func (export \"f\") {body})) (core instance $i (instantiate $m))");
        wat::parse_str(format!("(component {code} (func (export \"grow\") (canon lift (core func $i \"f\"))))"))
            .unwrap()
    };
    let memories = "(memory $a 0) (memory $b 0) (memory $c 0)";
    workspace.write("tools/grow.wasm", component(memories, hundred_mib("a") + &hundred_mib("b")));
    text_of(&workspace.call("grow", json!({})), "ok");
    workspace.write("tools/grow.wasm", component(memories, ["a", "b", "c"].map(hundred_mib).concat()));
    assert_limit(&workspace.call("grow", json!({})), "memory");
    let table = grow("table.grow (ref.null func) (i32.const 150000)");
    workspace.write("tools/grow.wasm", component("(memory 4090) (table 0 funcref)", table));
    assert_limit(&workspace.call("grow", json!({})), "memory");
    workspace.write("tools/grow.wasm", component(&"(memory 1)".repeat(90), String::new()));
    workspace.run(&["tools"]).says("grow.wasm").says("memories");
}

#[test]
fn deep_recursion_is_named_as_a_stack_overflow() {
    let workspace = greedy("");
    for in_memory in [true, false] {
        assert_ends(&workspace.call("recurse", json!({"in_memory": in_memory})), "failed", "crashed: stack overflow");
    }
}

#[test]
fn a_result_of_100_megabytes_is_a_limit_and_one_of_16_is_not() {
    let workspace = greedy("");
    assert_limit(&workspace.call("flood", json!({"bytes": 100_000_000})), "output");
    assert_limit(&workspace.call("flood", json!({"bytes": (16 << 20) + 1})), "output");
    assert_ends(&workspace.call("flood", json!({"bytes": 16 << 20})), "ok", "xxx");
}

#[test]
fn a_panic_reports_its_message_and_keeps_earlier_output_from_the_model() {
    let ran = greedy("").call_with(&[], "explode", json!({})).says("chatter for the operator");
    assert_ends(&ran.json(), "failed", "the flux capacitor is empty");
    assert!(!ran.stdout.contains("chatter"), "{ran:#?}");
}

#[test]
fn what_a_tool_prints_and_logs_is_bounded_and_stays_off_stdout() {
    let ran = greedy("").run(&["call", "babble"]).ok();
    assert_eq!(ran.stdout, "quiet\n");
    assert!(ran.stderr.contains("line 0") && ran.stderr.contains("4999}"), "{}", ran.stderr);
    assert!(ran.stderr.len() < 500_000, "{}", ran.stderr.len());
}

#[test]
fn a_tool_cannot_make_the_host_hold_things_without_end() {
    let workspace = greedy("");
    assert_ends(&workspace.call("pile_up", json!({"method_bytes": 4})), "failed", "too many");
    assert_ends(&workspace.call("pile_up", json!({"method_bytes": 1 << 20})), "ok", "the method was refused");
}

#[test]
fn five_megabytes_of_json_are_rewritten_within_the_defaults() {
    let rows = Vec::from_iter(
        (0..65_000).map(|n| json!({"n": n, "name": format!("row {n}"), "tags": ["a", "b"], "text": "t".repeat(20)})),
    );
    let json = serde_json::to_string(&rows).unwrap();
    assert!(json.len() > 5_000_000);
    let result = greedy("").call("rewrite", json!({"json": json}));
    assert_eq!(result["structured"]["rows"][64_999]["n"], 129_998, "{}", result["status"]);
}

#[test]
fn the_next_call_in_the_same_process_works_and_finds_nothing_left() {
    let workspace = unguarded(
        &["greedy", "relay"],
        r#"
        limits = { time = "5m", memory = "512MiB" }
        components.relay.tools = ["spin", "sleep", "allocate", "recurse", "flood", "explode", "remember"]
        tools.spin.limits.fuel = 10_000_000
        tools.sleep.limits.time = "100ms"
        "#,
    );
    let hostile = [
        ("spin", json!({}), "fuel"),
        ("sleep", json!({}), "time"),
        ("allocate", json!({"mib": 2048}), "memory"),
        ("recurse", json!({"in_memory": false}), "stack overflow"),
        ("flood", json!({"bytes": 100_000_000}), "output"),
        ("explode", json!({}), "flux capacitor"),
    ];
    let calls = Vec::from_iter(
        hostile.iter().flat_map(|(tool, arguments, _)| [json!([tool, arguments]), json!(["remember", {}])]),
    );
    let result = workspace.call("relay", json!({"calls": calls}));
    let lines = Vec::from_iter(text_of(&result, "ok").lines());
    let mut random = std::collections::HashSet::new();
    assert_eq!(lines.len(), calls.len());
    for (pair, (.., cause)) in lines.chunks(2).zip(hostile) {
        assert!(pair[0].contains(cause), "{pair:?}");
        assert!(random.insert(pair[1].strip_prefix("ok 0 calls, 0 marks; ").expect(pair[1])));
    }
}

#[test]
fn a_tool_sees_only_the_variables_that_it_needs_and_was_granted() {
    let seen = |config| {
        let workspace = unguarded(&["greedy"], config);
        Ran::of(workspace.command(&["call", "variables"]).envs([("WANTED", "yes"), ("UNGRANTED", "no")])).ok().stdout
    };
    assert_eq!(seen(""), "[]\n");
    assert_eq!(
        seen("components.greedy.env = { WANTED = \"${WANTED}\", UNWANTED = \"1\" }"),
        "[(\"WANTED\", \"yes\")]\n"
    );
}

#[test]
fn there_are_no_sockets_even_to_a_granted_server() {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = tcp.local_addr().unwrap();
    let udp = UdpSocket::bind(address).unwrap();
    let workspace = unguarded(&["greedy"], &format!("[[components.greedy.http]]\nurl = \"http://{address}/*\""));
    let result = workspace.call("sockets", json!({"port": address.port()}));
    assert_eq!(text_of(&result, "ok").matches("Err(PermissionDenied)").count(), 3, "{result}");
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    assert!(tcp.accept().is_err() && udp.recv(&mut [0; 8]).is_err());
}

#[test]
fn a_limited_address_space_costs_the_pool_but_no_limit() {
    let workspace = unguarded(&[], "");
    let body = "(if (i32.lt_s (memory.grow (i32.const 5000)) (i32.const 0)) (then unreachable))";
    workspace.write("tools/grow.wasm", modules::command("grow", "", body));
    workspace.write(
        "tools/small.wasm",
        modules::command("small", "", "(call $print (i32.const 1) (i32.const 1003) (i32.const 4))"),
    );
    let call = |tool: &str| {
        let plain = workspace.command(&["call", "--json", tool]);
        let mut limited = std::process::Command::new("sh");
        limited.args(["-c", "ulimit -v 4000000 && exec \"$@\"", "sh"]).arg(plain.get_program()).args(plain.get_args());
        limited.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        serde_json::from_slice(&limited.output().unwrap().stdout).unwrap()
    };
    assert_ends(&call("small"), "ok", "name");
    assert_limit(&call("grow"), "memory");
}
