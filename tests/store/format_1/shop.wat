;; A WASI command whose tools all print the same: their own descriptions. An approval covers its tool's exact bytes,
;; which no compiler would give twice, so this must not change. It has no names, so that assemblers agree on it.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 100) "[{\"name\":\"charge\",\"description\":\"A test.\",\"input_schema\":{\"type\":\"object\"},\"risk\":\"high\"},{\"name\":\"jot\",\"description\":\"A test.\",\"input_schema\":{\"type\":\"object\"},\"risk\":\"low\"},{\"name\":\"refund\",\"description\":\"A test.\",\"input_schema\":{\"type\":\"object\"},\"risk\":\"low\"}]")
  (func (export "_start")
    (i32.store (i32.const 0) (i32.const 100))
    (i32.store (i32.const 4) (i32.const 263))
    (drop (call 0 (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))
