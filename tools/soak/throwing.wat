;; Throws through several frames, catches, and counts down by tail calls. It gives a checksum.
(module
  (tag $odd (param i32))

  (func $descend (param $n i32) (param $depth i32) (result i32)
    (if (local.get $depth)
      (then
        (return
          (i32.add (i32.const 1) (call $descend (local.get $n) (i32.sub (local.get $depth) (i32.const 1)))))))
    (if (i32.and (local.get $n) (i32.const 1))
      (then (throw $odd (local.get $n))))
    (return_call $count-down (i32.and (local.get $n) (i32.const 31)) (local.get $n)))

  (func $count-down (param $left i32) (param $sum i32) (result i32)
    (if (i32.eqz (local.get $left))
      (then (return (local.get $sum))))
    (return_call $count-down (i32.sub (local.get $left) (i32.const 1)) (i32.add (local.get $sum) (local.get $left))))

  (func $guarded (param $n i32) (result i32)
    (block $caught (result i32)
      (try_table (result i32) (catch $odd $caught)
        (call $descend (local.get $n) (i32.rem_u (local.get $n) (i32.const 7))))))

  (func (export "main") (param $size i32) (result i32)
    (local $n i32) (local $sum i32)
    (local.set $n (i32.mul (local.get $size) (i32.const 100_000)))
    (loop $again
      (local.set $sum (i32.xor (i32.rotl (local.get $sum) (i32.const 1)) (call $guarded (local.get $n))))
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum)))
