//! Walks an expression's tree to compute its value.

mod calls;
mod initializer;
mod members;

use machine::{Address, Space};
use symbols::{ElfSymbol, Kind, Scope, Symbol, Type};

use crate::builtin::unprototyped;
use crate::classify::{
    as_function, as_vector, is_integer, is_record, is_scalar, pointee, referent,
};
use crate::error::{Error, Result, fail};
use crate::parse::Node;
use crate::value::completed;
use crate::{Binary, Builtin, Cast, Context, Unary, Value, convenience};

pub struct Evaluator<'a> {
    cx: &'a mut dyn Context,
    scope: &'a Scope,
    is_cpp: bool,
    /// Only the type matters: nothing is called or stored, and what cannot be read is zero.
    is_dry: bool,
}

impl<'a> Evaluator<'a> {
    pub fn new(cx: &'a mut dyn Context, scope: &'a Scope, is_cpp: bool) -> Self {
        Self { cx, scope, is_cpp, is_dry: false }
    }

    pub fn type_of(&mut self, node: &Node) -> Result<Type> {
        match node {
            Node::Type(ty) => Ok(ty.clone()),
            Node::Linked(symbol) if !symbol.is_code => Ok(data_without_type(symbol)),
            _ => Ok(self.dry_value(node)?.ty().clone()),
        }
    }

    pub fn dry_value(&mut self, node: &Node) -> Result<Value> {
        Evaluator { cx: self.cx, is_dry: true, ..*self }.value(node)
    }

    pub fn value(&mut self, node: &Node) -> Result<Value> {
        let value = self.compute(node)?;
        Ok(if self.is_dry { self.readable(value) } else { value })
    }

    /// With zeros in place of contents that arithmetic might want but cannot have.
    fn readable(&mut self, value: Value) -> Value {
        let ty = value.ty();
        let is_operand = is_scalar(ty) || as_vector(ty).is_some() || ty.size() <= 16;
        if is_operand && value.bytes(self.cx).is_err() { value.with_bytes(&[]) } else { value }
    }

    /// A value whose references have been followed.
    fn operand(&mut self, node: &Node) -> Result<Value> {
        let value = self.value(node)?;
        if !matches!(value.ty().strip().kind(), Kind::Reference { .. }) {
            return Ok(value);
        }
        let value = value.follow_reference(self.cx)?;
        Ok(if self.is_dry { self.readable(value) } else { value })
    }

    fn boolean(&self, truth: bool) -> Value {
        let ty = if self.is_cpp { Builtin::Bool } else { Builtin::Int };
        Value::from_integer(ty.ty(), truth.into())
    }

    /// As `value(node).is_true()`, without making the values of comparisons.
    pub fn truth(&mut self, node: &Node) -> Result<bool> {
        match node {
            Node::Binary(op, left, right) if op.is_comparison() => {
                let (left, right) = (self.operand(left)?, self.operand(right)?);
                if !self.is_overloadable(&left) && !self.is_overloadable(&right) {
                    return left.compare(self.cx, *op, &right);
                }
                self.binary(*op, left, right)?.is_true(self.cx)
            }
            _ => self.value(node)?.is_true(self.cx),
        }
    }

    fn compute(&mut self, node: &Node) -> Result<Value> {
        match node {
            Node::Constant(value) => Ok(value.clone()),
            Node::Variable(symbol) => self.variable(symbol),
            Node::OuterVariable(symbol) => self.outer_variable(symbol),
            Node::Overloaded { symbol: Some(symbol), .. } => self.variable(symbol),
            Node::Overloaded { name, .. } => fail!("No symbol \"{name}\" in current context."),
            Node::Linked(symbol) => self.linked(symbol, None),
            Node::Scoped(class, name) => self.scoped(class, name),
            Node::Type(_) => fail!("Attempt to use a type name as an expression"),
            Node::Register(view) if self.is_dry => Ok(view.placeholder(self.cx)),
            Node::Register(view) => view.value(self.cx),
            Node::History(number) => self.cx.state().history_value(*number),
            Node::Convenience(name) => Ok(convenience::variable(self.cx, name)),
            Node::Thread(variable) => Ok(variable.value(self.cx)),
            Node::Hip(variable, axis) => Ok(variable.value(self.cx, *axis)),
            Node::Unary(op, operand) => self.unary(*op, operand),
            Node::Not(operand) => self.not(operand),
            Node::Dereference(operand) => self.dereference(operand),
            Node::AddressOf(operand) => self.address_of(operand),
            Node::Step { op, is_postfix, operand } => self.step(*op, *is_postfix, operand),
            Node::Binary(op, left, right) => {
                let (left, right) = (self.operand(left)?, self.operand(right)?);
                self.binary(*op, left, right)
            }
            Node::And(left, right) => self.logical(false, left, right),
            Node::Or(left, right) => self.logical(true, left, right),
            Node::Conditional(condition, then, otherwise) => {
                let chosen = if self.truth(condition)? { then } else { otherwise };
                self.value(chosen)
            }
            Node::Assign(op, target, source) => self.assign(*op, target, source),
            Node::Comma(first, second) => self.value(first).and_then(|_| self.value(second)),
            Node::Repeat(first, count) => self.repeat(first, count),
            Node::Index(array, index) => self.index(array, index),
            Node::Member(member) => self.member(member),
            Node::ThroughMemberPointer(object, pointer) => self.pointed_member(object, pointer),
            Node::Call(callee, arguments) => self.call(callee, arguments, None),
            Node::Cast(cast, ty, operand) => self.cast(*cast, ty, operand),
            Node::At(ty, address) => self.at(ty, address),
            Node::InSpace(space, offset) => self.in_space(*space, offset),
            Node::SizeOf(operand) => self.size_of(operand),
            Node::Array(elements) => {
                self.values(elements).and_then(|all| Value::array(self.cx, &all))
            }
        }
    }

    fn values(&mut self, nodes: &[Node]) -> Result<Vec<Value>> {
        nodes.iter().map(|node| self.value(node)).collect()
    }

    fn variable(&mut self, symbol: &Symbol) -> Result<Value> {
        match Value::of_symbol(self.cx, symbol) {
            Err(_) if self.is_dry => Ok(Value::at(symbol.ty(), Address::default())),
            result => result,
        }
    }

    fn outer_variable(&mut self, symbol: &Symbol) -> Result<Value> {
        if self.is_dry || !self.cx.has_frame() {
            return self.variable(symbol);
        }
        let Some(value) = self.cx.outer_variable(symbol)? else {
            let function = symbol.block().and_then(|block| block.function_block().function());
            let name = function.map(|function| function.full_name()).unwrap_or_default();
            fail!("No frame is currently executing in block {name}.")
        };
        // A store through this context would reach this frame's registers, not that one's.
        Ok(if value.address().is_some() { value } else { value.read_only() })
    }

    /// A symbol without debug information. Data needs the type that a cast gives it.
    fn linked(&mut self, symbol: &ElfSymbol, declared: Option<&Type>) -> Result<Value> {
        let address = match symbol.is_thread_local && !self.is_dry {
            true => self.cx.thread_local(&symbol.module, symbol.address)?,
            false => symbol.address,
        };
        let ty = match declared {
            _ if symbol.is_code => code_without_type(symbol),
            Some(ty) => ty.clone(),

            None => fail!("'{}' has unknown type; cast it to its declared type", symbol.name()),
        };
        Ok(Value::at(ty, Address::global(address)))
    }

    fn unary(&mut self, op: Unary, operand: &Node) -> Result<Value> {
        let operand = self.operand(operand)?;
        if self.is_overloadable(&operand) {
            return self.call_operator(["+", "-", "~"][op as usize], vec![operand]);
        }
        operand.unary(self.cx, op)
    }

    fn not(&mut self, operand: &Node) -> Result<Value> {
        let operand = self.operand(operand)?;
        if self.is_overloadable(&operand) {
            return self.call_operator("!", vec![operand]);
        }
        operand.is_true(self.cx).map(|truth| self.boolean(!truth))
    }

    fn dereference(&mut self, operand: &Node) -> Result<Value> {
        let operand = self.operand(operand)?;
        match pointee(operand.ty()) {
            _ if self.is_overloadable(&operand) => self.call_operator("*", vec![operand]),
            Some(target) if self.is_dry => {
                Ok(Value::at(completed(self.cx, target), operand.to_address(self.cx)?))
            }
            _ => self.addressable(operand).dereference(self.cx),
        }
    }

    /// When nothing may be called, an array that would be copied to the program is there already.
    fn addressable(&self, value: Value) -> Value {
        let is_held = self.is_dry && value.address().is_none() && !is_scalar(value.ty());
        if is_held && as_vector(value.ty()).is_none() {
            Value::at(value.ty().clone(), Address::default())
        } else {
            value
        }
    }

    fn address_of(&mut self, operand: &Node) -> Result<Value> {
        let value = match operand {
            Node::Scoped(class, name) => return self.scoped_address(class, name),
            Node::Linked(symbol) => self.linked(symbol, Some(&data_without_type(symbol)))?,

            _ => self.value(operand)?,
        };
        if let (Node::Variable(symbol), Some(location), None) =
            (operand, value.location(), value.address())
            && !matches!(value.ty().strip().kind(), Kind::Reference { .. })
        {
            return match &location.storage {
                _ if self.is_dry => Ok(Value::pointer(value.ty(), Address::default())),
                symbols::Storage::Register(register) => fail!(
                    "Address requested for identifier \"{}\" which is in register ${register}",
                    symbol.name()
                ),
                _ => fail!("Can't take address of \"{}\" which isn't an lvalue.", symbol.name()),
            };
        }
        self.addressable(value).address_of(self.cx)
    }

    fn binary(&mut self, op: Binary, left: Value, mut right: Value) -> Result<Value> {
        if self.is_overloadable(&left) || self.is_overloadable(&right) {
            return self.call_operator(op.symbol(), vec![left, right]);
        }
        if self.is_dry && is_integer(right.ty()) {
            right = Value::from_integer(right.ty().clone(), 1);
        }
        let (left, right) = (self.addressable(left), self.addressable(right));
        if op.is_comparison() {
            return left.compare(self.cx, op, &right).map(|truth| self.boolean(truth));
        }
        left.binary(self.cx, op, &right)
    }

    /// `&&` and `||`: `decisive` is the left operand that settles the result.
    fn logical(&mut self, decisive: bool, left: &Node, right: &Node) -> Result<Value> {
        let left = self.operand(left)?;
        if self.is_overloadable(&left) {
            let operands = vec![left.clone(), self.operand(right)?];
            return self.call_operator(if decisive { "||" } else { "&&" }, operands);
        }
        let truth = if left.is_true(self.cx)? == decisive { decisive } else { self.truth(right)? };
        Ok(self.boolean(truth))
    }

    fn assign(&mut self, op: Option<Binary>, target: &Node, source: &Node) -> Result<Value> {
        let is_variable = matches!(target, Node::Convenience(_));
        let target = self.value(target)?;
        let mut source = match source {
            Node::Linked(symbol) if !is_variable => self.linked(symbol, Some(target.ty()))?,
            Node::Array(_) if !is_variable && op.is_none() => {
                self.initializer(referent(target.ty()), source)?
            }
            _ => self.value(source)?,
        };
        if let Some(op) = op {
            let old = target.follow_reference(self.cx)?;
            if self.is_overloadable(&old) {
                return self.call_operator(&format!("{}=", op.symbol()), vec![old, source]);
            }
            source = self.binary(op, old, source)?;
        }
        match self.is_dry {
            true => Ok(if is_variable { source } else { target }),
            false => target.assign(self.cx, &source),
        }
    }

    fn step(&mut self, op: Binary, is_postfix: bool, operand: &Node) -> Result<Value> {
        let target = self.operand(operand)?;
        if self.is_overloadable(&target) {
            let operands = [target].into_iter().chain(is_postfix.then(|| Value::int(0)));
            return self.call_operator(&op.symbol().repeat(2), operands.collect());
        } else if self.is_dry {
            return Ok(target);
        }
        let old = target.detached(self.cx)?;
        let mut new = old.binary(self.cx, op, &Value::int(1))?;
        if is_integer(old.ty()) {
            new = new.convert(self.cx, old.ty())?;
        }
        let stored = target.assign(self.cx, &new)?;
        Ok(if is_postfix { old } else { stored })
    }

    fn repeat(&mut self, first: &Node, count: &Node) -> Result<Value> {
        let (first, count) = (self.operand(first)?, self.operand(count)?);
        if !is_integer(count.ty()) {
            fail!("Non-integral right operand for \"@\" operator.");
        }
        first.repeat(count.to_integer(self.cx)?)
    }

    fn index(&mut self, array: &Node, index: &Node) -> Result<Value> {
        let (array, index) = (self.operand(array)?, self.operand(index)?);
        if self.is_overloadable(&array) {
            return self.call_operator("[]", vec![array, index]);
        }
        array.subscript(self.cx, &index)
    }

    fn cast(&mut self, cast: Cast, ty: &Type, operand: &Node) -> Result<Value> {
        let value = match operand {
            Node::Call(callee, arguments) => self.call(callee, arguments, Some(ty))?,
            Node::Linked(symbol) => self.linked(symbol, Some(ty))?,
            Node::Array(_) if is_record(ty) => self.initializer(ty, operand)?,
            _ => self.value(operand)?,
        };
        match self.addressable(value).cast_as(self.cx, cast, ty) {
            Err(Error::Memory(_)) if self.is_dry => Ok(Value::at(ty.clone(), Address::default())),
            result => result,
        }
    }

    fn at(&mut self, ty: &Type, address: &Node) -> Result<Value> {
        let address = self.operand(address)?;
        if address.address().is_none() && !is_scalar(address.ty()) {
            return address.cast(self.cx, ty);
        }
        Ok(Value::at(completed(self.cx, ty), address.to_address(self.cx)?))
    }

    fn in_space(&mut self, space: Space, offset: &Node) -> Result<Value> {
        let offset = self.operand(offset)?;
        if !is_integer(offset.ty()) && pointee(offset.ty()).is_none() {
            fail!("The address after `{}#' must be an integer or a pointer.", space.name());
        }
        if pointee(offset.ty()).is_some() && offset.to_address(self.cx)?.space != Space::Global {
            return offset.convert(self.cx, &Type::void().pointer_in(space));
        }
        let offset = offset.to_integer(self.cx)?;
        if space.pointer_size() == 4 && !(i32::MIN.into()..=u32::MAX.into()).contains(&offset) {
            fail!("{offset:#x} is beyond the 32-bit address space `{}'.", space.name());
        }
        Ok(Value::pointer(&Type::void(), Address::new(space, offset as u64)))
    }

    fn size_of(&mut self, operand: &Node) -> Result<Value> {
        if let Node::Linked(symbol) = operand {
            self.linked(symbol, None)?;
        }
        let ty = self.type_of(operand)?;
        let size = completed(self.cx, referent(&ty)).size();
        Ok(Value::from_integer(Builtin::UnsignedLong.ty(), size.into()))
    }
}

fn untyped_function() -> Type {
    unprototyped(Type::new(Some("<unknown return type>"), 1, Kind::Unknown))
}

fn code_without_type(symbol: &ElfSymbol) -> Type {
    let what = if symbol.is_indirect { "text gnu-indirect-function" } else { "text" };
    let signature = as_function(&untyped_function()).expect("a function").clone();
    Type::new(Some(&format!("<{what} variable, no debug info>")), 1, Kind::Function(signature))
}

fn data_without_type(symbol: &ElfSymbol) -> Type {
    let what = if symbol.is_thread_local { "thread local" } else { "data" };
    Type::new(Some(&format!("<{what} variable, no debug info>")), 1, Kind::Unknown)
}
