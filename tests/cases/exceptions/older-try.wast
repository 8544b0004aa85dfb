;; The form of exceptions from before try_table.
(module
  (tag $small (param i32))
  (tag $other)

  (func $raise (param $which i32) (result i32)
    (if (i32.eq (local.get $which) (i32.const 1)) (then (throw $small (i32.const 10))))
    (if (i32.eq (local.get $which) (i32.const 2)) (then (throw $other)))
    (local.get $which))

  (func (export "clauses") (param i32) (result i32)
    try (result i32)
      (call $raise (local.get 0))
    catch $small
      (i32.add (i32.const 1))
    catch_all
      (i32.const 99)
    end)

  ;; What a clause throws is not for the clauses beside it.
  (func (export "throw-in-a-clause") (result i32)
    try (result i32)
      try (result i32)
        (call $raise (i32.const 1))
      catch $small
        (drop)
        (call $raise (i32.const 2))
      catch $other
        (i32.const 1)
      end
    catch $other
      (i32.const 2)
    end)

  (func (export "rethrow-the-outer") (result i32)
    try (result i32)
      try (result i32)
        (call $raise (i32.const 1))
      catch_all
        try (result i32)
          (call $raise (i32.const 2))
        catch $other
          rethrow 1
        end
      end
    catch $small
    end)

  (func (export "delegate") (param i32) (result i32)
    try (result i32)
      try (result i32)
        try (result i32)
          (call $raise (local.get 0))
        delegate 1
      catch_all
        (i32.const 1)
      end
    catch $small
    end)

  (func (export "delegate-to-the-caller")
    try
      try
        (throw $other)
      delegate 1
    catch_all
    end)

  (func (export "dead-code") (result i32)
    try (result i32)
      (return (i32.const 5))
      try
        (throw $other)
      delegate 0
    catch $small
      try
        rethrow 1
      catch_all
      end
    end))

(assert_return (invoke "clauses" (i32.const 0)) (i32.const 0))
(assert_return (invoke "clauses" (i32.const 1)) (i32.const 11))
(assert_return (invoke "clauses" (i32.const 2)) (i32.const 99))
(assert_return (invoke "throw-in-a-clause") (i32.const 2))
(assert_return (invoke "rethrow-the-outer") (i32.const 10))
(assert_return (invoke "delegate" (i32.const 0)) (i32.const 0))
(assert_return (invoke "delegate" (i32.const 1)) (i32.const 10))
(assert_exception (invoke "delegate" (i32.const 2)))
(assert_exception (invoke "delegate-to-the-caller"))
(assert_return (invoke "dead-code") (i32.const 5))
