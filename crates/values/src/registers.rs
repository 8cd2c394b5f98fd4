//! Registers as typed values, and their names.

use machine::{Architecture, Register, X86Register as X86};
use symbols::{
    Bits, Enum, Enumerator, Field, FloatFormat, Kind, Location, Members, Record, RecordKind, Type,
};

use crate::error::{Result, fail};
use crate::{Absence, Builtin, Context, Value};

/// A register, or a part with a name of its own such as `$eax`.
#[derive(Clone, Copy, Debug)]
pub struct RegisterView {
    pub register: Register,
    /// The part's offset and type.
    part: Option<(u8, Builtin)>,
}

#[rustfmt::skip]
const INTEGER_REGISTERS: [X86; 16] = [
    X86::Rax, X86::Rbx, X86::Rcx, X86::Rdx, X86::Rsi, X86::Rdi, X86::Rbp, X86::Rsp,
    X86::R8, X86::R9, X86::R10, X86::R11, X86::R12, X86::R13, X86::R14, X86::R15,
];

/// Every register that a processor of either kind can have.
fn all_registers(is_gpu: bool) -> Vec<Register> {
    use Register::{Exec, FlatScratch, M0, Mode, Pc, Status, TrapStatus, Vcc, XnackMask};
    if is_gpu {
        let files = (0..256).flat_map(|n| [Register::Vector(n), Register::Accumulator(n)]);
        let scalars = (0..106).map(Register::Scalar).chain((0..16).map(Register::Trap));
        let special = [Pc, Exec, Vcc, M0, Status, Mode, TrapStatus, FlatScratch, XnackMask];
        return special.into_iter().chain(files).chain(scalars).collect();
    }
    let segments = [X86::Cs, X86::Ss, X86::Ds, X86::Es, X86::Fs, X86::Gs];
    let special = [X86::Eflags, X86::FsBase, X86::GsBase, X86::OrigRax, X86::Mxcsr];
    let floats = (0..8).map(X86::St).chain((0..16).map(X86::Xmm));
    let all = INTEGER_REGISTERS.into_iter().chain(segments).chain(special).chain(floats);
    all.map(Register::X86).chain([Pc]).collect()
}

/// The 32-, 16- and 8-bit parts of an integer register.
fn parts(register: X86) -> Vec<(String, u8, Builtin)> {
    let name = Register::X86(register).to_string();
    let short = &name[1..];
    let names = match short.strip_suffix('x') {
        _ if short.starts_with(|c: char| c.is_ascii_digit()) => {
            ["d", "w", "l"].map(|end| format!("{name}{end}"))
        }
        stem => [format!("e{short}"), short.into(), format!("{}l", stem.unwrap_or(short))],
    };
    let low = names.into_iter().zip([Builtin::Int32, Builtin::Int16, Builtin::Int8]);
    let high = short.strip_suffix('x').map(|stem| (format!("{stem}h"), 1, Builtin::Int8));
    low.map(|(name, ty)| (name, 0, ty)).chain(high).collect()
}

fn all_views(is_gpu: bool) -> Vec<(String, RegisterView)> {
    let mut views = Vec::new();
    if !is_gpu {
        let aliases = [("sp", X86::Rsp), ("fp", X86::Rbp), ("ps", X86::Eflags)];
        views.extend(aliases.map(|(name, register)| (name.into(), Register::X86(register).into())));
        views.push(("rip".into(), Register::Pc.into()));
        for whole in INTEGER_REGISTERS {
            let view = |offset, ty| RegisterView {
                register: Register::X86(whole),
                part: Some((offset, ty)),
            };
            views.extend(
                parts(whole).into_iter().map(|(name, offset, ty)| (name, view(offset, ty))),
            );
        }
    }
    views.extend(
        all_registers(is_gpu).into_iter().map(|register| (register.to_string(), register.into())),
    );
    views
}

thread_local! {
    /// The host's, then the GPU's.
    static VIEWS: [Vec<(String, RegisterView)>; 2] = [false, true].map(all_views);
}

impl From<Register> for RegisterView {
    fn from(register: Register) -> Self {
        Self { register, part: None }
    }
}

impl RegisterView {
    /// The name has no `$`.
    pub fn named(name: &str, is_gpu: bool) -> Option<Self> {
        VIEWS.with(|views| {
            views[usize::from(is_gpu)].iter().find(|view| view.0 == name).map(|view| view.1)
        })
    }

    pub(crate) fn names(is_gpu: bool) -> Vec<String> {
        VIEWS.with(|views| views[usize::from(is_gpu)].iter().map(|view| view.0.clone()).collect())
    }

    fn ty(self, architecture: Architecture) -> Type {
        self.part.map_or_else(|| register_type(architecture, self.register), |(_, ty)| ty.ty())
    }

    /// Its value if it has one, else zero.
    pub(crate) fn placeholder(self, cx: &mut dyn Context) -> Value {
        self.value(cx).unwrap_or_else(|_| Value::from_bytes(self.ty(cx.architecture()), &[]))
    }

    pub fn value(self, cx: &mut dyn Context) -> Result<Value> {
        if !cx.has_frame() {
            fail!("No registers.");
        }
        let allocated = cx.wave().and_then(|wave| match self.register {
            Register::Vector(n) => Some((n, wave.vector_registers)),
            Register::Accumulator(n) => Some((n, wave.accumulator_registers)),
            Register::Scalar(n) => Some((n, wave.scalar_registers)),
            _ => None,
        });
        if let Some((_, count)) = allocated.filter(|(number, count)| number >= count) {
            fail!("This wave has no register ${}: it has {count} of that kind.", self.register);
        }
        let ty = self.ty(cx.architecture());
        let offset = self.part.map_or(0, |(offset, _)| offset.into());
        let value =
            Value::located(cx, ty.clone(), Location::register(self.register).offset_bytes(offset))?;
        Ok(if value.absence().is_some() { Value::absent(ty, Absence::NotSaved) } else { value })
    }
}

fn register_type(architecture: Architecture, register: Register) -> Type {
    let builtin = match register {
        Register::Pc => Builtin::CodePointer,
        Register::Vector(_) | Register::Accumulator(_) => {
            return Builtin::Int32.ty().vector(architecture.wave_size().into());
        }
        Register::Status => return flags("status_t", STATUS),
        Register::Mode => return flags("mode_t", MODE),
        Register::TrapStatus => return flags("trapsts_t", TRAP_STATUS),
        Register::X86(X86::Eflags) => return flags("i386_eflags", EFLAGS),
        Register::X86(X86::Mxcsr) => return flags("i386_mxcsr", MXCSR),
        Register::X86(X86::St(_)) => {
            return Type::new(Some("i387_ext"), 10, Kind::Float(FloatFormat::Extended));
        }
        Register::X86(X86::Xmm(_)) => return xmm_type(),
        Register::X86(X86::Rsp | X86::Rbp) => Builtin::DataPointer,
        _ => match (register, architecture.register_size(register)) {
            (Register::X86(_), 8) => Builtin::Int64,
            (Register::X86(_) | Register::Scalar(_), _) => Builtin::Int32,
            (_, 8) => Builtin::Uint64,
            _ => Builtin::Uint32,
        },
    };
    builtin.ty()
}

fn xmm_type() -> Type {
    let views = [
        ("v8_bfloat16", Builtin::BFloat16),
        ("v8_half", Builtin::Half),
        ("v4_float", Builtin::Float),
        ("v2_double", Builtin::Double),
        ("v16_int8", Builtin::Int8),
        ("v8_int16", Builtin::Int16),
        ("v4_int32", Builtin::Int32),
        ("v2_int64", Builtin::Int64),
    ];
    let vector = |(name, element): (&str, Builtin)| {
        Field::new(name, element.ty().vector(16 / element.ty().size()), 0)
    };
    let whole = Field::new("uint128", Builtin::UnsignedInt128.ty(), 0);
    let fields = views.into_iter().map(vector).chain([whole]).collect();
    let union = Record::new(RecordKind::Union, Members { fields, ..Members::default() });
    Type::new(Some("vec128"), 16, Kind::Record(union))
}

// Each field is `NAME@FIRST_BIT`, with `-LAST_BIT` if it is wider than one.
const EFLAGS: &str =
    "CF@0 PF@2 AF@4 ZF@6 SF@7 TF@8 IF@9 DF@10 OF@11 NT@14 RF@16 VM@17 AC@18 VIF@19 VIP@20 ID@21";
const MXCSR: &str = "IE@0 DE@1 ZE@2 OE@3 UE@4 PE@5 DAZ@6 IM@7 DM@8 ZM@9 OM@10 UM@11 PM@12 FZ@15";
const STATUS: &str = "SCC@0 SPI_PRIO@1-2 USER_PRIO@3-4 PRIV@5 TRAP_EN@6 EXECZ@9 VCCZ@10 IN_TG@11 \
    IN_BARRIER@12 HALT@13 TRAP@14 VALID@16";
const MODE: &str = "FP_ROUND.32@0-1 FP_ROUND.64_16@2-3 FP_DENORM.32@4-5 FP_DENORM.64_16@6-7 \
    DX10_CLAMP@8 IEEE@9 EXCP_EN.INVALID@12 EXCP_EN.DENORM@13 EXCP_EN.DIV0@14 EXCP_EN.OVERFLOW@15 \
    EXCP_EN.UNDERFLOW@16 EXCP_EN.INEXACT@17 EXCP_EN.INT_DIV0@18 EXCP_EN.ADDR_WATCH@19 CSP@29-31";
const TRAP_STATUS: &str = "EXCP.INVALID@0 EXCP.DENORM@1 EXCP.DIV0@2 EXCP.OVERFLOW@3 \
    EXCP.UNDERFLOW@4 EXCP.INEXACT@5 EXCP.INT_DIV0@6 EXCP.ADDR_WATCH@7 EXCP.MEM_VIOL@8 \
    ILLEGAL_INST@11 EXCP_CYCLE@16-21 DP_RATE@29-31";

/// A register of flags is a record of bit-fields after one of this name, which no program has.
const FLAGS_MARK: &str = "<flags>";

pub fn is_flags(ty: &Type) -> bool {
    ty.size() == 4
        && ty
            .members()
            .and_then(|members| members.fields.first())
            .is_some_and(|first| first.name == FLAGS_MARK)
}

/// The named fields of a register of flags.
pub fn flag_fields(ty: &Type) -> &[Field] {
    ty.members().and_then(|members| members.fields.get(1..)).unwrap_or_default()
}

fn flags(name: &str, layout: &str) -> Type {
    let mark = Field::new(FLAGS_MARK, Builtin::Uint32.ty(), 0);
    let fields = [mark].into_iter().chain(layout.split_whitespace().filter_map(flag)).collect();
    let record = Record::new(RecordKind::Struct, Members { fields, ..Members::default() });
    Type::new(Some(name), 4, Kind::Record(record))
}

fn flag(description: &str) -> Option<Field> {
    let (name, range) = description.split_once('@')?;
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let (first, last): (u64, u64) = (first.parse().ok()?, last.parse().ok()?);
    let ty = match name.split('.').next() {
        Some("FP_ROUND") => choice("fp_round", ["NEAREST_EVEN", "PLUS_INF", "MINUS_INF", "ZERO"]),
        Some("FP_DENORM") => {
            choice("fp_denorm", ["FLUSH_SRC_DST", "FLUSH_DST", "FLUSH_SRC", "FLUSH_NONE"])
        }
        _ if first == last => Builtin::Bool.ty(),
        _ => Builtin::Uint32.ty(),
    };
    let bits = Some(Bits { offset: first % 8, size: last - first + 1 });
    Some(Field { bits, ..Field::new(name, ty, first / 8) })
}

fn choice(name: &str, names: [&str; 4]) -> Type {
    let enumerators =
        names.iter().zip(0..).map(|(&name, value)| Enumerator { name: name.into(), value });
    let enumeration = Enum {
        underlying: None,
        signed: false,
        is_scoped: false,
        enumerators: enumerators.collect(),
    };
    Type::new(Some(name), 4, Kind::Enum(enumeration))
}
