//! Exceptions. The runtime throws and catches them; a body only has to say where each call's handler is.

use super::signatures::first_word;
use super::{Lowering, Values};
use cranelift_codegen::ir::{self as clif, BlockArg, ExceptionTableData, ExceptionTableItem, InstBuilder};
use reprise_abi::{ANY_TAG, Helper};
use reprise_bytecode::{Caught, TagId};
use reprise_ir::Edge;

impl Lowering<'_> {
    pub(super) fn throw(&mut self, tag: TagId, args: &[clif::Value]) {
        self.hand_over(args, 0);
        let tag = self.int32(self.request.tag_number(tag));
        self.call_helper(Helper::Throw, &[tag], None);
    }

    pub(super) fn throw_again(&mut self, form: Caught, exception: clif::Value) {
        let form = self.int32(form as u32);
        self.call_helper(Helper::ThrowRef, &[exception, form], None);
    }

    pub(super) fn catch(&mut self, tag: Option<TagId>, gives: Caught) -> Values {
        let types = self.request.declarations.caught_types(tag, gives);
        let tag = self.int32(tag.map_or(ANY_TAG, |tag| self.request.tag_number(tag)));
        let gives = self.int32(gives as u32);
        let first = self.call_helper(Helper::Catch, &[tag, gives], first_word(&types));
        self.receive(first.as_slice(), &types)
    }

    /// Cranelift's call with a handler ends a block. So this goes on in a new one, whose parameter is the result.
    pub(super) fn call_with_handler(
        &mut self,
        signature: clif::SigRef,
        entry: clif::Value,
        args: &[clif::Value],
        handler: &Edge,
    ) -> (clif::Inst, Option<clif::Value>) {
        let padding = self.request.target.architecture.isa().padding_with_handler;
        let mut args = Values::from_slice(args);
        args.insert_many(0, std::iter::repeat_n(args[0], padding));

        let was_cold = self.is_cold();
        let onward = self.builder.create_block();
        let pad = self.builder.create_block();
        let dfg = &mut self.builder.func.dfg;
        let result_type = dfg.signatures[signature].returns.last().map(|result| result.value_type);
        let result = result_type.map(|ty| dfg.append_block_param(onward, ty));
        let returned = result.map(|_| BlockArg::TryCallRet(padding as u32));
        let to_onward = dfg.block_call(onward, returned.as_slice());
        let to_pad = ExceptionTableItem::Default(dfg.block_call(pad, &[]));
        let table = dfg.exception_tables.push(ExceptionTableData::new(signature, to_onward, [to_pad]));
        let call = self.builder.ins().try_call_indirect(entry, &args, table);

        // The moves on the way to the handler still belong to the call, for a walk of the stack.
        self.begin(pad, true);
        self.jump(handler);

        self.begin(onward, was_cold);
        (call, result)
    }
}
