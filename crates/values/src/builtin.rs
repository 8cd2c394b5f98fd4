//! The types that expressions have without any debug information.

use symbols::{FloatFormat, Kind, Signature, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Builtin {
    Void, Bool, Char, SignedChar, UnsignedChar, WideChar, Char16, Char32,
    Short, UnsignedShort, Int, UnsignedInt, Long, UnsignedLong, LongLong, UnsignedLongLong,
    Int128, UnsignedInt128,
    Int8, Uint8, Int16, Uint16, Int32, Uint32, Int64, Uint64,
    Half, BFloat16, Float, Double, LongDouble, Quad,
    /// `void *`.
    DataPointer,
    /// `void (*)()`.
    CodePointer,
}

thread_local! {
    static TYPES: Vec<Type> = all_types();
}

/// In the order of [`Builtin`].
fn all_types() -> Vec<Type> {
    let character = |name, size, signed| Type::new(Some(name), size, Kind::Char { signed });
    vec![
        Type::void(),
        Type::new(Some("bool"), 1, Kind::Bool),
        character("char", 1, true),
        character("signed char", 1, true),
        character("unsigned char", 1, false),
        character("wchar_t", 4, true),
        character("char16_t", 2, false),
        character("char32_t", 4, false),
        Type::int("short", 2, true),
        Type::int("unsigned short", 2, false),
        Type::int("int", 4, true),
        Type::int("unsigned int", 4, false),
        Type::int("long", 8, true),
        Type::int("unsigned long", 8, false),
        Type::int("long long", 8, true),
        Type::int("unsigned long long", 8, false),
        Type::int("__int128", 16, true),
        Type::int("unsigned __int128", 16, false),
        Type::int("int8_t", 1, true),
        Type::int("uint8_t", 1, false),
        Type::int("int16_t", 2, true),
        Type::int("uint16_t", 2, false),
        Type::int("int32_t", 4, true),
        Type::int("uint32_t", 4, false),
        Type::int("int64_t", 8, true),
        Type::int("uint64_t", 8, false),
        Type::float("_Float16", FloatFormat::Half),
        Type::float("__bf16", FloatFormat::BFloat16),
        Type::float("float", FloatFormat::Single),
        Type::float("double", FloatFormat::Double),
        Type::float("long double", FloatFormat::Extended),
        Type::float("_Float128", FloatFormat::Quad),
        Type::void().pointer(),
        unprototyped(Type::void()).pointer(),
    ]
}

pub(crate) fn unprototyped(returns: Type) -> Type {
    let parameters = Vec::new();
    let (is_variadic, is_prototyped) = (false, false);
    Type::function(Signature { returns, parameters, artificial: 0, is_variadic, is_prototyped })
}

impl Builtin {
    pub fn ty(self) -> Type {
        TYPES.with(|types| types[self as usize].clone())
    }

    /// On the GPU, plain `char` is unsigned and `long double` is a `double`.
    pub(crate) fn ty_on(self, is_gpu: bool) -> Type {
        match self {
            Self::Char if is_gpu => Type::new(Some("char"), 1, Kind::Char { signed: false }),
            Self::LongDouble if is_gpu => Type::float("long double", FloatFormat::Double),
            _ => self.ty(),
        }
    }

    /// A built-in type by its usual spelling, such as `unsigned long` or `uint32_t`.
    pub fn named(name: &str) -> Option<Type> {
        let name = match name {
            "_Bool" => "bool",
            "half" | "__fp16" => "_Float16",
            "bfloat16" => "__bf16",
            "__float128" => "_Float128",
            _ => name,
        };
        let found = TYPES.with(|types| types.iter().find(|ty| ty.name() == Some(name)).cloned());
        found.or_else(|| crate::classify::float_wrapper(name))
    }
}
