//! Our types and our calling convention, in Cranelift's words.

use crate::arch::Isa;
use crate::request::Request;
use cranelift_codegen::ir::{self as clif, AbiParam, types};
use cranelift_codegen::isa::CallConv;
use reprise_abi::REGISTER_ARGS;
use reprise_bytecode::{Shape, Type, word_types};

/// Cranelift has a type for each shape. Between operations, every `v128` has this one.
pub const VECTOR: clif::Type = types::I8X16;

pub fn clif_type(ty: Type) -> clif::Type {
    match ty {
        Type::I32 | Type::Ref(_) => types::I32,
        Type::I64 => types::I64,
        Type::F32 => types::F32,
        Type::F64 => types::F64,
        Type::V128 => VECTOR,
    }
}

pub fn clif_shape(shape: Shape) -> clif::Type {
    match shape {
        Shape::I8x16 => types::I8X16,
        Shape::I16x8 => types::I16X8,
        Shape::I32x4 => types::I32X4,
        Shape::I64x2 => types::I64X2,
        Shape::F32x4 => types::F32X4,
        Shape::F64x2 => types::F64X2,
        Shape::V128 | Shape::I32 | Shape::I64 | Shape::F32 | Shape::F64 => clif_type(shape.ty()),
    }
}

/// The type of the word that comes back in a register.
pub fn first_word(results: &[Type]) -> Option<clif::Type> {
    word_types(results).next().map(clif_type)
}

/// The context pointer, and then the values that travel in registers, each as an integer of its size.
pub fn signature(
    convention: CallConv,
    params: impl Iterator<Item = clif::Type>,
    result: Option<clif::Type>,
) -> clif::Signature {
    let mut signature = clif::Signature::new(convention);
    signature.params.push(AbiParam::new(types::I64));
    signature.params.extend(params.take(REGISTER_ARGS).map(|ty| AbiParam::new(ty.as_int())));
    signature.returns.extend(result.map(|ty| AbiParam::new(ty.as_int())));
    signature
}

/// The same call in the convention for one that has a handler. Any padding puts each word in the register that it had.
pub fn with_handler(mut signature: clif::Signature, isa: &Isa) -> clif::Signature {
    let padding = vec![AbiParam::new(types::I64); isa.padding_with_handler];
    signature.call_conv = isa.convention_with_handler;
    signature.params.splice(0..0, padding.clone());
    if !signature.returns.is_empty() {
        signature.returns.splice(0..0, padding);
    }
    signature
}

/// An OSR body is not called with its method's arguments, but with the address of the interpreted frame's registers.
pub fn body_signature(request: &Request) -> clif::Signature {
    let declared = request.declarations.signature(request.root().method);
    let params: &[Type] = if request.osr.is_some() { &[Type::I64] } else { &declared.params };
    let convention = request.target.architecture.isa().convention;
    signature(convention, word_types(params).map(clif_type), first_word(&declared.results))
}
