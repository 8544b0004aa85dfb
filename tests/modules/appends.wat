;; Appends a digit to the file `log` in its first folder, and prints nothing.
(module
  (import "wasi_snapshot_preview1" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\20\00\00\00\01\00\00\00")
  (data (i32.const 16) "log")
  (func $digit (result i32) (i32.const 49))
  (func (export "_start")
    (i32.store8 (i32.const 32) (call $digit))
    ;; With the right to write (64), and the flag to append (1).
    (if (call $open (i32.const 3) (i32.const 0) (i32.const 16) (i32.const 3) (i32.const 0)
                    (i64.const 64) (i64.const 0) (i32.const 1) (i32.const 8))
      (then unreachable))
    (if (call $write (i32.load (i32.const 8)) (i32.const 0) (i32.const 1) (i32.const 12))
      (then unreachable))))
