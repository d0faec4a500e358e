//! WASI commands in the text format, for what no compiler would write.

use serde_json::json;

/// A core module whose one tool, `name`, runs `call`. `extra` declares anything else that it needs.
pub fn command(name: &str, extra: &str, call: &str) -> Vec<u8> {
    let tools = json!([{"name": name, "description": "A test.", "input_schema": {"type": "object"}, "risk": "safe", "idempotent": true}]);
    printing(&tools.to_string(), extra, "", call)
}

/// A core module that runs `describe` and prints `text`, or with more arguments runs `call`.
/// Both may use `$print(fd, at, length)`, `$sleep_an_hour` and `$exit(code)`.
pub fn printing(text: &str, extra: &str, describe: &str, call: &str) -> Vec<u8> {
    let (length, text) = (text.len(), text.replace('"', "\\\""));
    wat::parse_str(format!(
        r#"(module
          (import "wasi_snapshot_preview1" "args_sizes_get" (func $count (param i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
          {extra}
          (memory $main (export "memory") 1)
          (data (memory $main) (i32.const 1000) "{text}")
          (func $print (param $fd i32) (param $at i32) (param $length i32)
            (i32.store (i32.const 16) (local.get $at))
            (i32.store (i32.const 20) (local.get $length))
            (drop (call $write (local.get $fd) (i32.const 16) (i32.const 1) (i32.const 24))))
          (func $sleep_an_hour
            (i32.store (i32.const 80) (i32.const 1))
            (i64.store (i32.const 88) (i64.const 3600000000000))
            (drop (call $poll (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 24))))
          (func (export "_start")
            (drop (call $count (i32.const 0) (i32.const 4)))
            (if (i32.eq (i32.load (i32.const 0)) (i32.const 2))
              (then {describe} (call $print (i32.const 1) (i32.const 1000) (i32.const {length})))
              (else {call}))))"#
    ))
    .unwrap()
}
