//! Prepares calls into the program: finds the code and converts the arguments.

mod overload;

use machine::Address;
use symbols::{FloatFormat, Kind, Method, Signature, Type};

pub use overload::{Candidate, best};

use crate::classify::{
    as_function, is_copy_constructor, is_integer, is_passed_by_reference, is_record, is_void,
    pointee,
};
use crate::error::{Error, Result, fail};
use crate::{Builtin, Context, Value};

impl Value {
    /// Calls a function, or the function that a pointer points to.
    pub fn call(&self, cx: &mut dyn Context, arguments: &[Self]) -> Result<Self> {
        let ty = pointee(self.ty()).unwrap_or(self.ty());
        let Some(signature) = as_function(ty) else {
            fail!("Invalid data type for function to be called.")
        };
        if matches!(signature.returns.kind(), Kind::Unknown) {
            fail!("The function has unknown return type; cast it to its declared type");
        }
        let address = self.to_address(cx)?.offset;
        invoke(cx, address, signature, &signature.returns, arguments)
    }
}

pub fn invoke(
    cx: &mut dyn Context,
    mut address: u64,
    signature: &Signature,
    returns: &Type,
    arguments: &[Value],
) -> Result<Value> {
    if !cx.has_frame() {
        fail!("You can't do that without a process to debug.");
    }
    check_callable(cx)?;
    if arguments.len() < signature.parameters.len() {
        fail!("Too few arguments in function call.");
    }
    let mut converted = Vec::new();
    let mut copies = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        let mut argument = match signature.parameters.get(index) {
            Some(parameter) if signature.is_prototyped => converted_to(cx, argument, parameter)?,
            Some(parameter) => {
                converted_to(cx, argument, parameter).and_then(|own| promoted(cx, &own))?
            }
            None => promoted(cx, argument)?,
        };
        if is_passed_by_reference(argument.ty()) {
            let copy = copy_of(cx, &argument)?;
            argument = copy.address_of(cx)?;
            copies.push(copy);
        }
        argument.fetch(cx)?;
        converted.push(argument);
    }
    if is_indirect(cx, address) {
        address = cx.call(address, &Builtin::CodePointer.ty(), &[])?.to_address(cx)?.offset;
    }
    // A result must outlive the next call, which reuses the stack.
    let result = if is_passed_by_reference(returns) && cx.wave().is_none() {
        let result = Value::at(returns.clone(), allocate(cx, returns.size())?);
        converted.insert(0, result.address_of(cx)?);
        cx.call(address, &Type::void(), &converted).map(|_| result)?
    } else {
        cx.call(address, returns, &converted)?.detached(cx)?
    };
    for copy in &copies {
        call_special(cx, copy, &|method| method.name.starts_with('~'), &[])?;
    }
    Ok(result)
}

/// Whether the code at `address` only chooses the function to call, as for most of libm.
fn is_indirect(cx: &dyn Context, address: u64) -> bool {
    cx.program().elf_symbol_at(address).is_some_and(|it| it.is_indirect && it.address == address)
}

/// The type of the function that it chooses, if it is described.
pub fn indirect_type(cx: &dyn Context, address: u64) -> Option<Type> {
    let chooser = is_indirect(cx, address).then(|| cx.program().function_at(address))??.ty();
    pointee(&as_function(&chooser)?.returns).cloned()
}

fn check_callable(cx: &mut dyn Context) -> Result<()> {
    if !cx.state().may_call_functions {
        fail!("Cannot call functions in the program: may-call-functions is off.");
    }
    Ok(())
}

fn converted_to(cx: &mut dyn Context, argument: &Value, parameter: &Type) -> Result<Value> {
    let Kind::Reference { target, .. } = parameter.strip().kind() else {
        return argument.convert(cx, parameter);
    };
    let argument = argument.follow_reference(cx)?;
    let is_bindable = is_record(target) || argument.ty() == target;
    let referred = if is_bindable { argument } else { argument.convert(cx, target)? };
    referred.in_memory(cx)?.convert(cx, parameter)
}

/// C's default argument promotions.
fn promoted(cx: &mut dyn Context, argument: &Value) -> Result<Value> {
    let argument = argument.decay(cx)?;
    match argument.ty().strip().kind() {
        Kind::Float(FloatFormat::Single) => argument.convert(cx, &Builtin::Double.ty()),
        _ if is_integer(argument.ty()) && argument.ty().size() < 4 => {
            argument.convert(cx, &Builtin::Int.ty())
        }
        _ => Ok(argument),
    }
}

fn moves(constructor: &Method) -> bool {
    let source = as_function(&constructor.ty).and_then(|signature| signature.parameters.last());
    source.is_some_and(|ty| matches!(ty.strip().kind(), Kind::Reference { rvalue: true, .. }))
}

/// A class that declares how it moves, and not how it is copied, cannot be copied.
fn is_uncopyable(class: &Type) -> bool {
    let methods = class.members().into_iter().flat_map(|members| &members.methods);
    let mut constructors = methods.filter(|method| is_copy_constructor(class, method)).peekable();
    constructors.peek().is_some() && constructors.all(moves)
}

/// A copy in the program's heap, made by the class's copy constructor if it has one.
fn copy_of(cx: &mut dyn Context, object: &Value) -> Result<Value> {
    if is_uncopyable(object.ty()) {
        let name = object.ty().strip().name().unwrap_or_default();
        fail!("expression cannot be evaluated because the type '{name}' is not copy constructible");
    }
    let copy = object.detached(cx)?.in_memory(cx)?;
    let source = object.in_memory(cx)?.address_of(cx)?;
    let copies = |method: &Method| is_copy_constructor(object.ty(), method) && !moves(method);
    call_special(cx, &copy, &copies, &[source])?;
    Ok(copy)
}

/// Calls the object's constructor or destructor, unless the program has no code for it.
fn call_special(
    cx: &mut dyn Context,
    object: &Value,
    is_wanted: &dyn Fn(&Method) -> bool,
    arguments: &[Value],
) -> Result<()> {
    let mut methods = object.ty().members().into_iter().flat_map(|members| &members.methods);
    let Some(method) = methods.find(|method| is_wanted(method)) else { return Ok(()) };
    let Some(code) = method_code(cx, None, object.ty(), method)? else { return Ok(()) };
    let arguments = [&[object.address_of(cx)?], arguments].concat();
    cx.call(code, &Type::void(), &arguments).map(drop)
}

/// Room in the program's heap.
pub fn allocate(cx: &mut dyn Context, size: u64) -> Result<Address> {
    if !cx.has_frame() {
        fail!("evaluation of this expression requires the target program to be active");
    }
    check_callable(cx)?;
    if cx.wave().is_some() {
        fail!("A wave has no room for a temporary value: pass a variable that is in memory.");
    }
    let scope = cx.scope();
    let malloc = cx.program().lookup_elf("malloc", &scope).ok_or_else(|| {
        Error::new(
            "evaluation of this expression requires the program to have a function \"malloc\".",
        )
    })?;
    let size = Value::from_integer(Builtin::UnsignedLong.ty(), size.into());
    match cx.call(malloc.address, &Builtin::DataPointer.ty(), &[size])?.to_address(cx)? {
        Address { offset: 0, .. } => fail!("No memory available to program: call to malloc failed"),
        address => Ok(address),
    }
}

/// The one method that a name without arguments can mean.
pub fn sole<'a>(methods: &[&'a Method], name: &str) -> Result<&'a Method> {
    let mut written = methods.iter().filter(|method| !method.is_artificial);
    match (written.next(), written.next()) {
        (_, Some(_)) if !name.starts_with('~') => {
            fail!("non-unique member `{name}' requires type instantiation")
        }
        (method, _) => Ok(method.unwrap_or(&methods[0])),
    }
}

/// With an `object`, a virtual method is looked up in its vtable.
pub fn method_code(
    cx: &mut dyn Context,
    object: Option<&Value>,
    class: &Type,
    method: &Method,
) -> Result<Option<u64>> {
    if let (Some(object), Some(slot), true) = (object, method.vtable_slot, method.is_virtual) {
        return Ok(Some(object.vtable_entry(cx, slot.wrapping_mul(8) as i64)? as u64));
    }
    let scope = cx.scope();
    Ok(cx.program().method_code(class, method, &scope))
}

pub fn method_value(
    cx: &mut dyn Context,
    object: Option<&Value>,
    class: &Type,
    method: &Method,
) -> Result<Value> {
    let Some(code) = method_code(cx, object, class, method)? else {
        fail!("Cannot take address of method {}.", method.name)
    };
    let defined = cx.program().function_at(code).map(|function| function.ty());
    let ty = defined.filter(|ty| !is_void(ty)).unwrap_or_else(|| method.ty.clone());
    Ok(Value::at(ty, Address::global(code)))
}
