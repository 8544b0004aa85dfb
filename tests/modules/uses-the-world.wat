;; Reads the clock, random numbers and its input, and writes what it makes of them to a file and to its output.
(module
  (import "wasi_snapshot_preview1" "clock_time_get" (func $clock (param i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\40\00\00\00\18\00\00\00\50\00\00\00\08\00\00\00log")

  (func $keeps (result i32) (i32.const 0))

  (func $stamp (param $file i32)
    (drop (call $clock (i32.const 0) (i64.const 0) (i32.const 64)))
    (drop (call $random (i32.const 72) (i32.const 8)))
    (drop (call $read (i32.const 0) (i32.const 8) (i32.const 1) (i32.const 32)))
    (i64.store (i32.const 72) (i64.mul (i64.load (i32.const 64)) (i64.load (i32.const 72))))
    (drop (call $write (local.get $file) (i32.const 0) (i32.const 1) (i32.const 32)))
    ;; Only what was written shows that the product was wrong.
    (i64.store (i32.const 72) (i64.const 0)))

  (func (export "_start")
    (drop (call $open (i32.const 3) (i32.const 0) (i32.const 16) (i32.const 3) (i32.const 1)
                      (i64.const 64) (i64.const 0) (i32.const 1) (i32.const 36)))
    (call $stamp (i32.load (i32.const 36)))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 32)))
    (if (i32.eqz (call $keeps))
      (then (drop (call $write (i32.load (i32.const 36)) (i32.const 0) (i32.const 1) (i32.const 32)))))))
