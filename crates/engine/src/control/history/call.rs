//! Calls a device function for an expression. A copy of the wave runs it, so the wave stays as it is.

use machine::Address;
use symbols::{Kind, Type};
use target::Call;
use values::Value;
use values::classify::{is_record, is_void};

use crate::abi::gpu::{MOST_WORDS, result_registers, words};
use crate::error::refuse;
use crate::{Engine, Error, Focus, Result};

impl Engine {
    pub(in crate::control) fn call_on_wave(
        &mut self,
        focus: Focus,
        function: u64,
        returns: &Type,
        arguments: &[Value],
    ) -> Result<Value> {
        if self.is_on_hardware() {
            self.simulator("call a device function")?;
        } else if self.history().is_err() {
            return refuse("This target does not support function calls.");
        }
        let module = self.program().module_at(function).filter(|module| module.is_gpu());
        match module.map(|module| module.is_kernel(function)) {
            None => return refuse("A wave cannot call a function of the host."),
            Some(true) => return refuse("A kernel cannot be called: only a device function can."),
            Some(false) => {}
        }
        let returns = &self.program().complete(returns);
        let parts = if is_void(returns) { Some(Vec::new()) } else { result_registers(returns) };
        let Some(parts) = parts else {
            return refuse("Cannot call a device function that returns its result in memory.");
        };
        let dispatch = self.threads.get(focus.thread)?.dispatch().cloned();
        let described = dispatch.and_then(|it| self.kernel_arguments(&it)).unwrap_or_default();
        let declared = described.iter().filter(|it| !it.is_hidden()).map(|it| it.offset + it.size);
        let call = Call {
            lane: self.lane_of(Some(focus)).ok_or(Error::NoThread)?,
            entry: function,
            arguments: self.argument_words(focus, arguments)?,
            hidden_arguments: declared.max().unwrap_or(0).next_multiple_of(8),
        };
        let registers = self.history()?.call(&call, &crate::take_interrupt);
        self.written();
        let registers = registers?;
        if is_void(returns) {
            return Ok(Value::void());
        }
        let mut bytes = vec![0; returns.size() as usize];
        for (part, word) in parts.iter().zip(registers) {
            let place = bytes.iter_mut().skip(part.offset).take(part.size);
            place.zip(word.to_le_bytes()).for_each(|(byte, held)| *byte = held);
        }
        Ok(Value::from_bytes(returns.clone(), &bytes))
    }

    /// What goes into `v0` and up. Arguments are laid out in registers as results are.
    fn argument_words(&mut self, focus: Focus, arguments: &[Value]) -> Result<Vec<u32>> {
        let (mut all, mut words_left) = (Vec::new(), MOST_WORDS);
        for argument in arguments {
            let (ty, context) = (argument.ty().strip(), &mut self.context_at(focus));
            let fits = !is_record(ty) || ty.size() <= 8 || words(ty) <= words_left;
            let Some(parts) = result_registers(ty).filter(|_| fits) else {
                return refuse("Cannot call a device function that takes a structure in memory.");
            };
            words_left = words_left.saturating_sub(words(ty));
            if ty.size() < 4
                && !is_record(ty)
                && !matches!(ty.kind(), Kind::Float(_) | Kind::Array(_))
            {
                all.push(argument.to_integer(context)? as u32);
                continue;
            }
            let bytes = argument.bytes(context)?;
            // A reference has the space of what it refers to, but a function takes a generic one.
            if let Kind::Reference { space, .. } = ty.kind() {
                let address = Address::new(*space, crate::number(bytes));
                let generic = address.to_generic().ok_or(target::Error::Memory(address))?.offset;
                all.extend([generic as u32, (generic >> 32) as u32]);
                continue;
            }
            all.extend(parts.iter().map(|part| crate::number(&part.contents(bytes)) as u32));
        }
        Ok(all)
    }
}
