//! Decides what a call or an overloaded operator calls.

use machine::Address;
use symbols::{Kind, Symbol, Type};

use super::{Evaluator, untyped_function};
use crate::call::{self, Candidate};
use crate::classify::{as_function, float_layout, is_integer, is_record, pointee};
use crate::error::{Result, fail};
use crate::hierarchy::with_bases;
use crate::parse::Node;
use crate::value::{Item, find_member};
use crate::{Value, convenience, registers};

/// The namespaces in which an argument of this type makes a function's name be looked up too.
fn namespaces_of(ty: &Type, found: &mut Vec<String>) {
    let mut ty = ty.strip();
    while let Some(target) = ty.target().filter(|_| ty.name().is_none()) {
        ty = target.strip();
    }
    let bases = with_bases(ty).skip(1).map(|(base, _)| base);
    for ty in [ty].into_iter().chain(bases) {
        let name = ty.name().unwrap_or_default().split('<').next().unwrap_or_default();
        found.extend(name.rmatch_indices("::").map(|(at, _)| name[..at].to_owned()));
    }
}

impl Evaluator<'_> {
    /// Whether operators on it are the program's own functions.
    pub(super) fn is_overloadable(&self, value: &Value) -> bool {
        let ty = value.ty();
        self.is_cpp && is_record(ty) && float_layout(ty).is_none() && !registers::is_flags(ty)
    }

    /// `declared` is the return type that a cast gives a function without debug information.
    pub(super) fn call(
        &mut self,
        callee: &Node,
        arguments: &[Node],
        declared: Option<&Type>,
    ) -> Result<Value> {
        let mut arguments = self.values(arguments)?;
        let function = match callee {
            Node::Overloaded { name, symbol } => {
                self.choose_function(name, symbol.as_ref(), &arguments)?
            }
            Node::Member(member) => {
                let object = self.object(member)?.record_behind(self.cx, member.is_arrow)?;
                if let Some(result) = self.scripted_method(&object, &member.name, &arguments)? {
                    return Ok(result);
                }
                let is_virtual = member.class.is_none();
                match self.call_method(&object, &member.name, &arguments, is_virtual)? {
                    Some(result) => return Ok(result),
                    None if find_member(object.ty(), &member.name)?.is_none() && self.is_cpp => {
                        let class = object.ty().strip().name().unwrap_or_default();
                        fail!("Couldn't find method {class}::{}", member.name)
                    }
                    None => object.member(self.cx, &member.name)?,
                }
            }
            Node::Scoped(class, name) => return self.call_scoped(class, name, arguments),
            Node::ThroughMemberPointer(object, pointer) => {
                let (object, function) = self.bound_member(object, pointer)?;
                if as_function(function.ty()).is_some() {
                    arguments.insert(0, object.address_of(self.cx)?);
                }
                function
            }
            _ => self.operand(callee)?,
        };
        self.call_value(&function, arguments, declared)
    }

    fn call_value(
        &mut self,
        function: &Value,
        mut arguments: Vec<Value>,
        declared: Option<&Type>,
    ) -> Result<Value> {
        if let Some(name) = convenience::function_name(function) {
            return if self.is_dry {
                Ok(Value::int(0))
            } else {
                convenience::call(self.cx, name, &arguments)
            };
        } else if self.is_overloadable(function) {
            arguments.insert(0, function.clone());
            return self.call_operator("()", arguments);
        }
        let untyped = is_integer(function.ty()).then(untyped_function);
        let ty = untyped.as_ref().or(pointee(function.ty())).unwrap_or(function.ty());
        let Some(signature) = as_function(ty) else {
            fail!("Invalid data type for function to be called.")
        };
        let address = function.to_address(self.cx)?.offset;
        let chosen = call::indirect_type(self.cx, address);
        let signature = chosen.as_ref().and_then(as_function).unwrap_or(signature);
        let returns = match (signature.returns.kind(), declared) {
            (Kind::Unknown, Some(declared)) => declared,
            (Kind::Unknown, None) => {
                let name = self.cx.program().describe(address).map(|(name, _)| name);
                let name = name.unwrap_or_else(|| format!("at {address:#x}"));
                fail!("'{name}' has unknown return type; cast the call to its declared return type")
            }
            _ => &signature.returns,
        };
        if self.is_dry {
            return Ok(self.readable(Value::at(returns.clone(), Address::default())));
        }
        call::invoke(self.cx, address, signature, returns, &arguments)
    }

    /// The functions called `name` that are visible here or beside the arguments' classes.
    fn functions(&mut self, name: &str, arguments: &[Value]) -> Vec<Symbol> {
        let mut namespaces = Vec::new();
        for argument in arguments.iter().filter(|_| !name.contains("::")) {
            namespaces_of(argument.ty(), &mut namespaces);
        }
        let qualified = namespaces.iter().map(|namespace| format!("::{namespace}::{name}"));
        let names = [name.to_owned()].into_iter().chain(qualified);
        names.flat_map(|name| self.cx.program().overloads(&name, self.scope)).collect()
    }

    fn choose_function(
        &mut self,
        name: &str,
        first: Option<&Symbol>,
        arguments: &[Value],
    ) -> Result<Value> {
        let mut functions = self.functions(name, arguments);
        if let Some(first) = first
            && (functions.is_empty() || !self.cx.state().overload_resolution)
        {
            return self.variable(first);
        } else if functions.is_empty() {
            fail!("No symbol \"{name}\" in current context.");
        }
        self.drop_hidden(&mut functions, first, arguments);
        let candidates: Vec<_> = functions.iter().map(|f| Candidate::function(f.ty())).collect();
        let name = name.trim_start_matches("::");
        match call::best(self.cx, &candidates, None, arguments, &format!("function {name}")) {
            Some(chosen) => self.variable(&functions.swap_remove(chosen)),
            // An `extern "C"` overload, such as the plain `hipMalloc`, may have no description.
            None => match self.cx.program().lookup_elf(name, self.scope) {
                Some(symbol)
                    if symbol.is_code
                        && symbol.linkage_name == name
                        && !functions.iter().any(|it| {
                            it.address().is_some_and(|at| at.offset == symbol.address)
                        }) =>
                {
                    self.linked(&symbol, None)
                }
                _ => fail!("Cannot resolve function {name} to any overloaded instance"),
            },
        }
    }

    /// A function of the namespace that the expression stands in hides those of outer ones.
    fn drop_hidden(
        &self,
        functions: &mut Vec<Symbol>,
        first: Option<&Symbol>,
        arguments: &[Value],
    ) {
        let here = self.scope.block.as_ref().and_then(|block| block.function_block().function());
        let (Some(first), Some(here)) = (first, here) else { return };
        let space = |symbol: &Symbol| {
            symbol.name().rfind("::").map_or(String::new(), |at| symbol.name()[..at + 2].into())
        };
        let fits = |own: &Symbol| {
            own.name() == first.name()
                && Candidate::function(own.ty()).cost(None, arguments).is_some()
        };
        let inner = space(first);
        if here.name().starts_with(&inner) && functions.iter().any(fits) {
            functions.retain(|function| {
                space(function) == inner || !inner.starts_with(&space(function))
            });
        }
    }

    fn scripted_method(
        &mut self,
        object: &Value,
        name: &str,
        arguments: &[Value],
    ) -> Result<Option<Value>> {
        let result = self.cx.call_method(object, name, arguments);
        if self.is_dry { Ok(result.unwrap_or(None)) } else { result }
    }

    /// `None` if the object has no method of that name.
    fn call_method(
        &mut self,
        object: &Value,
        name: &str,
        arguments: &[Value],
        is_virtual: bool,
    ) -> Result<Option<Value>> {
        let Some(found) = find_member(object.ty(), name)? else { return Ok(None) };
        let Item::Methods(methods) = &found.item else { return Ok(None) };
        let candidates: Vec<_> = methods.iter().map(|method| Candidate::method(method)).collect();
        let what = format!("method {}::{name}", object.ty().strip().name().unwrap_or_default());
        let Some(chosen) = call::best(self.cx, &candidates, Some(object.ty()), arguments, &what)
        else {
            fail!("Cannot resolve {what} to any overloaded instance")
        };
        let method = methods[chosen];
        if self.is_dry {
            let function = Value::at(method.ty.clone(), Address::default());
            return self.call_value(&function, Vec::new(), None).map(Some);
        }
        let mut all = Vec::new();
        let mut owner = None;
        if !method.is_static {
            let object = object.in_memory(self.cx)?.along(self.cx, &found.route)?;
            all.push(object.address_of(self.cx)?);
            owner = is_virtual.then_some(object);
        }
        all.extend_from_slice(arguments);
        let code = call::method_code(self.cx, owner.as_ref(), found.owner, method)?;
        let Some(code) = code else { fail!("Cannot evaluate function -- may be inlined") };
        self.call_value(&Value::at(method.ty.clone(), Address::global(code)), all, None).map(Some)
    }

    /// `Class::name(...)`: a static method, one of `this`, or one whose first argument is `this`.
    fn call_scoped(
        &mut self,
        class: &Type,
        name: &str,
        mut arguments: Vec<Value>,
    ) -> Result<Value> {
        let is_static = match find_member(class, name)?.map(|found| found.item) {
            Some(Item::Methods(methods)) => methods.iter().any(|method| method.is_static),
            _ => {
                return self.scoped(class, name).and_then(|f| self.call_value(&f, arguments, None));
            }
        };
        let object = match self.this_as(class) {
            Some(this) => this,
            None if is_static => Value::at(class.clone(), Address::default()),
            None if arguments.is_empty() => return self.scoped(class, name),
            None => arguments.remove(0).record_behind(self.cx, true)?,
        };
        let object = object.convert(self.cx, class)?;
        let result = self.call_method(&object, name, &arguments, false)?;
        Ok(result.expect("the class has such a method"))
    }

    /// Calls `operator` + `symbol`, as a method of the first operand or as a free function.
    pub(super) fn call_operator(&mut self, symbol: &str, operands: Vec<Value>) -> Result<Value> {
        let name = format!("operator{symbol}");
        let (object, others) = operands.split_first().expect("an operator has operands");
        if let Some(result) = self.scripted_method(object, &name, others)? {
            return Ok(result);
        }
        let methods = match find_member(object.ty(), &name)?.map(|found| found.item) {
            Some(Item::Methods(methods)) => methods,
            _ => Vec::new(),
        };
        let method_cost =
            |method: &&symbols::Method| Candidate::method(method).cost(Some(object.ty()), others);
        let function_cost =
            |function: &Symbol| Candidate::function(function.ty()).cost(None, &operands);
        let as_method = methods.iter().filter_map(method_cost).min();
        let as_function = self.functions(&name, &operands).iter().filter_map(function_cost).min();
        if !methods.is_empty()
            && as_function.is_none_or(|cost| as_method.is_some_and(|own| own <= cost))
        {
            let result = self.call_method(object, &name, others, true)?;
            return Ok(result.expect("the class has such a method"));
        }
        let function = self.choose_function(&name, None, &operands)?;
        self.call_value(&function, operands, None)
    }
}
