//! The numbers by which Python holds the debugger's values, types, symbols and frames.

use engine::{Focus, FrameId};
use rustc_hash::FxHashMap;
use symbols::{Block, Kind, SourceFile, Symbol, Type};
use values::Value;

#[derive(Clone)]
pub enum Held {
    /// With the lane whose private memory and LDS its addresses refer to.
    Value(Value, Option<Focus>),
    Symbol(Symbol),
    Block(Block),
    File(SourceFile),
    Frame(Focus, FrameId),
}

#[derive(Default)]
pub struct Handles {
    held: FxHashMap<u32, Held>,
    next: u32,
    /// Types are never freed, so that Python can remember all that it has learnt about each.
    types: Vec<Type>,
    type_numbers: FxHashMap<(usize, String), u32>,
}

impl Handles {
    pub fn add(&mut self, held: Held) -> u32 {
        self.next = self.next.wrapping_add(1);
        self.held.insert(self.next, held);
        self.next
    }

    pub fn get(&self, handle: u32) -> Option<Held> {
        self.held.get(&handle).cloned()
    }

    /// Keeps the contents that a copy of a lazy value has read.
    pub fn refresh(&mut self, handle: u32, fetched: &Value) {
        if let Some(Held::Value(value, _)) = self.held.get_mut(&handle) {
            value.clone_from(fetched);
        }
    }

    pub fn free(&mut self, handles: &[u32]) {
        handles.iter().for_each(|handle| drop(self.held.remove(handle)));
    }

    /// Expressions make pointer and array types afresh each time; those of one shape share a number.
    pub fn type_number(&mut self, ty: &Type) -> u32 {
        let shape = match ty.kind() {
            Kind::Pointer { space, .. } => format!("*{space:?}"),
            Kind::Reference { space, rvalue, .. } => format!("&{space:?}{rvalue}"),
            Kind::Array(array) => format!("{:?}{}", array.count, array.is_vector),
            Kind::Qualified { qualifiers, .. } => qualifiers.words(),
            _ => String::new(),
        };
        let key = match ty.target().filter(|_| !shape.is_empty()) {
            Some(target) => (self.type_number(target) as usize, shape),
            None => (ty.identity(), shape),
        };
        *self.type_numbers.entry(key).or_insert_with(|| {
            self.types.push(ty.clone());
            self.types.len() as u32 - 1
        })
    }

    pub fn ty(&self, number: u32) -> Option<Type> {
        self.types.get(number as usize).cloned()
    }
}
