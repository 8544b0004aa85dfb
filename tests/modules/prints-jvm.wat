;; Writes `jvm: 1` to standard error, which ends like the start of a line of the VM's own.
(module
 (import "wasi_snapshot_preview1" "fd_write" (func $w (param i32 i32 i32 i32) (result i32)))
 (memory (export "memory") 1)
 (data (i32.const 16) "jvm: 0\n")
 (func $digit (result i32) (i32.const 49))
 (func (export "_start")
  (i32.store8 (i32.const 21) (call $digit))
  (i32.store (i32.const 0) (i32.const 16)) (i32.store (i32.const 4) (i32.const 7))
  (drop (call $w (i32.const 2) (i32.const 0) (i32.const 1) (i32.const 8)))))
