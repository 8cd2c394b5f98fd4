//! The tree of variables that editors show: a frame's variables, and the parts of each value.

mod part;

pub use part::{Part, Parts};

use engine::{Engine, Frame};
use machine::Address;
use symbols::{Block, Class, Symbol};
use values::{Context, Result, Shown, Value};

pub fn arguments(frame: &Frame) -> Vec<Symbol> {
    let body = frame.block.iter().flat_map(|block| block.function_block().symbols());
    body.filter(|symbol| symbol.class() == Class::Parameter).collect()
}

pub fn locals(frame: &Frame) -> Vec<Symbol> {
    in_scope(frame).into_iter().filter(|symbol| symbol.class() == Class::Variable).collect()
}

/// Arguments and locals together, the innermost block's first.
pub fn in_scope(frame: &Frame) -> Vec<Symbol> {
    let symbols = frame.block.iter().flat_map(Block::outward).flat_map(|block| block.symbols());
    symbols.filter(|symbol| matches!(symbol.class(), Class::Parameter | Class::Variable)).collect()
}

/// What a pretty-printer gave, as a value.
pub fn value_of(cx: &mut dyn Context, shown: Shown) -> Result<Value> {
    match shown {
        Shown::Value(value) => Ok(value),
        Shown::Text(text) => Ok(Value::text(&text)),
        Shown::LazyString { address, element, length: None } => {
            Ok(Value::pointer(&element, address))
        }
        Shown::LazyString { address, element, length } => {
            Value::at(element.array(length), address).detached(cx)
        }
    }
}

/// The first `length` bytes at `address`, or as many of them as can be read.
pub fn readable_prefix(engine: &mut Engine, address: Address, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    let (mut good, mut chunk) = (0, length);
    while good < length && chunk > 0 {
        let end = length.min(good + chunk);
        match engine.read_memory(address.wrapping_add(good as u64), &mut bytes[good..end]) {
            Ok(()) => good = end,
            Err(_) => chunk /= 2,
        }
    }
    bytes.truncate(good);
    bytes
}

/// What all of these sorted completions start with, if there are any.
pub fn common_prefix(sorted: &[String]) -> Option<String> {
    let pairs = sorted.first()?.chars().zip(sorted.last()?.chars());
    Some(pairs.take_while(|(a, b)| a == b).map(|(a, _)| a).collect())
}
