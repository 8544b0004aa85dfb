//! Methods of awkward shapes, which cost a careless compiler far more than their size.

/// Gives the code of a method `f(x, i)` of one shape, at a size.
pub type Shape = fn(usize) -> String;

pub const SHAPES: [(&str, Shape); 14] = [
    ("live", live),
    ("nest", nest),
    ("loops", loops),
    ("cases", cases),
    ("checks", checks),
    ("calls", calls),
    ("straight", straight),
    ("carried", carried),
    ("ladder", ladder),
    ("locals", locals),
    ("chain", chain),
    ("copies", copies),
    ("repeats", repeats),
    ("invariants", invariants),
];

/// A program that calls such a method 20 times, and prints the result.
pub fn program(code: &str) -> String {
    format!(
        "memory 1\nmethod f(x: i64, i: i64) -> i64\nlocal c: i32, j: i64\n{code}end:\nret x\n\
         method g(x: i64) -> i64\nx = add x, 3\nret x\n\
         method main()\nlocal i: i64, s: i64\nagain:\ns = call f(s, i)\ni = add i, 1\nc = lt i, 20\nbr_if c, again\n\
         call print_i64(s)\n"
    )
}

fn repeat(n: usize, part: impl Fn(usize) -> String) -> String {
    (0..n).map(|index| part(index) + "\n").collect()
}

fn loads(n: usize) -> String {
    repeat(n, |k| format!("r{k} = load.i64 [{}]", k * 8 % 60000))
}

/// Many values stay live across as many small branches.
fn live(n: usize) -> String {
    loads(n)
        + &repeat(n, |k| {
            format!("c = eq i, {k}\nbr_unless c, L{k}\nstore.i64 [0], x\nL{k}:\nx = add x, r{k}\nx = add x, 1")
        })
}

/// Loops inside each other.
fn nest(n: usize) -> String {
    repeat(n, |k| format!("L{k}:\nx = add x, 1")) + &repeat(n, |k| format!("c = eq x, -5\nbr_if c, L{}", n - 1 - k))
}

/// Loops one after another.
fn loops(n: usize) -> String {
    repeat(n, |k| format!("j = 3\nL{k}:\nx = add x, j\nj = sub j, 1\nc = gt j, 0\nbr_if c, L{k}"))
}

fn cases(n: usize) -> String {
    let labels: Vec<String> = (0..n).map(|k| format!("L{k}")).collect();
    format!("c = to_i32 i\nbr_table c, {}\n", labels.join(", "))
        + &repeat(n, |k| format!("L{k}:\nx = add x, {k}\nbr end"))
}

/// Checks that all branch to one label.
fn checks(n: usize) -> String {
    repeat(n, |k| format!("x = add x, i\nc = eq x, -{}\nbr_if c, end", k + 1))
}

/// Many values stay live across as many calls.
fn calls(n: usize) -> String {
    loads(n) + &repeat(n, |k| format!("x = call g(x)\nx = add x, r{k}"))
}

/// Many values are live at once in one block.
fn straight(n: usize) -> String {
    loads(n) + &repeat(n, |k| format!("x = add x, i\nstore.i64 [{}], x\nx = add x, r{k}", k * 8 % 60000))
}

/// One loop changes many values.
fn carried(n: usize) -> String {
    let sums = repeat(n, |k| format!("r{k} = add r{k}, x\nx = xor x, r{k}"));
    format!("{}x = add x, i\nj = 3\nround:\n{sums}j = sub j, 1\nc = gt j, 0\nbr_if c, round\n", loads(n))
}

/// Each block branches far ahead, so no two branches nest.
fn ladder(n: usize) -> String {
    repeat(n, |k| format!("c = eq i, {k}\nbr_if c, L{k}\nx = add x, 1"))
        + &repeat(n, |k| format!("L{k}:\nx = add x, i"))
}

/// Each temporary has a register of its own, as in C that is built without optimisation.
fn locals(n: usize) -> String {
    repeat(n, |k| {
        format!("a{k} = add x, i\nb{k} = and a{k}, 1\nc{k} = eqz b{k}\nbr_if c{k}, L{k}\nx = add x, 3\nL{k}:")
    })
}

/// Calls in a row, in one block.
fn chain(n: usize) -> String {
    repeat(n, |_| "x = call g(x)".into())
}

/// Copies that would each become many instructions.
fn copies(n: usize) -> String {
    repeat(n, |k| format!("store.i64 [{0}], i\nmemory.copy 8, {0}, 128", k * 8 % 60000)) + "x = load.i64 [8]\n"
}

fn product(k: usize) -> String {
    format!("t = mul i, {}\nstore.i64 [{}], t", 2 * k + 1001, k * 8 % 60000)
}

/// Few registers are live, but value numbering would keep many products alive across as many branches.
fn repeats(n: usize) -> String {
    let branches = repeat(n, |k| format!("c = lt x, 0\nbr_if c, L{k}\nstore.i64 [0], x\nL{k}:\nx = rotl x, 1"));
    format!("x = add x, i\n{}{branches}{}", repeat(n, product), repeat(n, product))
}

/// One loop of many branches, each with a product that could be hoisted out of it.
fn invariants(n: usize) -> String {
    let branches = repeat(n, |k| format!("c = lt x, 0\nbr_if c, L{k}\n{}\nL{k}:\nx = rotl x, 1", product(k)));
    format!("x = add x, i\nj = 3\ntop:\n{branches}j = sub j, 1\nc = gt j, 0\nbr_if c, top\n")
}
