//! Constant expressions that give a number: the first values of globals, and the places and entries of segments.

use crate::{Error, Global, MethodId, Type, V128, Value};
use wasmparser::{ConstExpr, Operator};

/// A global, still without a name, that starts with the expression's value.
pub(super) fn global(expression: &ConstExpr, globals: &[Global]) -> Result<Global, Error> {
    // Nothing computes with vectors here, so the first operator of a vector's expression is its only one.
    let initial_vector = match expression.get_operators_reader().read()? {
        Operator::V128Const { value } => V128(*value.bytes()),
        Operator::GlobalGet { global_index } => globals[global_index as usize].initial_vector,
        _ => V128::default(),
    };
    Ok(Global { initial_vector, ..Global::new(String::new(), evaluate(expression, globals)?) })
}

/// `globals` are those that are declared so far.
pub(super) fn evaluate(expression: &ConstExpr, globals: &[Global]) -> Result<Value, Error> {
    let mut stack = Vec::new();
    for operator in expression.get_operators_reader() {
        let value = match operator? {
            Operator::End => break,
            Operator::GlobalGet { global_index } => globals[global_index as usize].initial,
            Operator::RefFunc { function_index } => Value::from(MethodId(function_index).reference() as i32),
            Operator::V128Const { .. } => Value::from_bits(Type::V128, 0),
            Operator::I32Add | Operator::I64Add => combine(&mut stack, u64::wrapping_add),
            Operator::I32Sub | Operator::I64Sub => combine(&mut stack, u64::wrapping_sub),
            Operator::I32Mul | Operator::I64Mul => combine(&mut stack, u64::wrapping_mul),
            other => literal(&other),
        };
        stack.push(value);
    }
    Ok(pop(&mut stack))
}

/// The value of an operator that only pushes a constant.
pub(super) fn literal(operator: &Operator) -> Value {
    match *operator {
        Operator::I32Const { value } => value.into(),
        Operator::I64Const { value } => value.into(),
        Operator::F32Const { value } => Value::from_bits(Type::F32, value.bits().into()),
        Operator::F64Const { value } => Value::from_bits(Type::F64, value.bits()),
        Operator::RefNull { .. } => 0_i32.into(),
        _ => unreachable!("validation refuses other operators"),
    }
}

fn combine(stack: &mut Vec<Value>, operation: fn(u64, u64) -> u64) -> Value {
    let b = pop(stack);
    let a = pop(stack);
    Value::from_bits(a.ty(), operation(a.bits(), b.bits()))
}

fn pop(stack: &mut Vec<Value>) -> Value {
    stack.pop().expect("validation keeps the stack from running out")
}
