//! Our types and our calling convention, in Cranelift's words.

use crate::request::Request;
use cranelift_codegen::ir::{self as clif, AbiParam, types};
use cranelift_codegen::isa::CallConv;
use reprise_abi::REGISTER_ARGS;
use reprise_bytecode::Type;

pub fn clif_type(ty: Type) -> clif::Type {
    match ty {
        Type::I32 => types::I32,
        Type::I64 => types::I64,
        Type::F32 => types::F32,
        Type::F64 => types::F64,
    }
}

/// The context pointer, and then the values that travel in registers, each as an integer of its size.
/// Cranelift's `tail` convention has the registers of System V, and also allows tail calls.
pub fn signature(params: impl Iterator<Item = clif::Type>, result: Option<clif::Type>) -> clif::Signature {
    let mut signature = clif::Signature::new(CallConv::Tail);
    signature.params.push(AbiParam::new(types::I64));
    signature.params.extend(params.take(REGISTER_ARGS).map(|ty| AbiParam::new(ty.as_int())));
    signature.returns.extend(result.map(|ty| AbiParam::new(ty.as_int())));
    signature
}

/// An OSR body is not called with its method's arguments, but with the address of the interpreted frame's registers.
pub fn body_signature(request: &Request) -> clif::Signature {
    let declared = request.declarations.signature(request.root().method);
    let params: &[Type] = if request.osr.is_some() { &[Type::I64] } else { &declared.params };
    signature(params.iter().copied().map(clif_type), declared.results.first().copied().map(clif_type))
}
