//! Variables that describe the thread and lane: `$_lane` and its kin, and HIP's `threadIdx`.

use machine::gpu::{Dim3, Wave};
use machine::{Address, Space};
use symbols::{Field, Kind, Members, Record, RecordKind, Type};

use crate::{Absence, Builtin, Context, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HipVariable {
    ThreadIdx,
    BlockIdx,
    BlockDim,
    GridDim,
    WarpSize,
}

thread_local! {
    static HIP_VECTOR: Type = {
        let axes = ["x", "y", "z"].map(|axis| (axis, Builtin::Uint32.ty()));
        Type::structure(Some("__gdb_hip_builtin_vec"), &axes)
    };
}

impl HipVariable {
    pub const NAMES: [(&str, Self); 5] = [
        ("threadIdx", Self::ThreadIdx),
        ("blockIdx", Self::BlockIdx),
        ("blockDim", Self::BlockDim),
        ("gridDim", Self::GridDim),
        ("warpSize", Self::WarpSize),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.into_iter().find(|known| known.0 == name).map(|known| known.1)
    }

    pub fn has_axes(self) -> bool {
        self != Self::WarpSize
    }

    fn numbers(self, cx: &mut dyn Context) -> Option<Dim3> {
        let lane = cx.lane();
        Some(match self {
            Self::ThreadIdx => cx.wave()?.work_item(lane),
            Self::BlockIdx => cx.wave()?.group,
            Self::BlockDim => cx.dispatch()?.group,
            Self::GridDim => {
                let dispatch = cx.dispatch()?;
                [0, 1, 2].map(|axis| dispatch.grid[axis].div_ceil(dispatch.group[axis].max(1)))
            }
            Self::WarpSize => [cx.wave()?.architecture.wave_size(), 0, 0],
        })
    }

    pub fn value(self, cx: &mut dyn Context, axis: Option<usize>) -> Value {
        let ty = match axis {
            Some(_) => Builtin::Uint32.ty(),
            None if self.has_axes() => HIP_VECTOR.with(Type::clone),
            None => Builtin::UnsignedInt.ty(),
        };
        let Some(numbers) = self.numbers(cx) else {
            return Value::absent(ty, Absence::Unavailable);
        };
        Value::from_bytes(ty, numbers.map(u32::to_le_bytes)[axis.unwrap_or(0)..].as_flattened())
    }
}

/// A convenience variable that is computed whenever it is read.
#[derive(Clone, Copy, Debug)]
pub struct ThreadVariable(fn(&mut dyn Context) -> Value);

fn number(number: u32) -> Value {
    Value::int(number.cast_signed())
}

fn wave_text(cx: &mut dyn Context, text: impl Fn(&Wave) -> String) -> Value {
    Value::text(&cx.wave().map(text).unwrap_or_default())
}

fn dispatch_position(wave: &Wave) -> String {
    let [x, y, z] = wave.group;
    format!("({x},{y},{z})/{}", wave.index_in_group)
}

fn lane_position(cx: &mut dyn Context) -> Value {
    let lane = cx.lane();
    wave_text(cx, |wave| format!("{:?}", wave.work_item(lane)).replace(' ', ""))
}

/// Where `extern __shared__` arrays start, which no compiler describes: after the kernel's own LDS,
/// whose size is the first field of its descriptor.
fn dynamic_shared(cx: &mut dyn Context) -> Value {
    let descriptor = cx.dispatch().map(|dispatch| Address::global(dispatch.descriptor));
    match descriptor.map(|at| Value::at(Builtin::Uint32.ty(), at).to_integer(cx)) {
        Some(Ok(size)) => Value::pointer(&Type::void(), Address::new(Space::Local, size as u64)),
        _ => Value::void(),
    }
}

impl ThreadVariable {
    pub const NAMES: [(&str, Self); 13] = [
        ("_dynamic_shared", Self(dynamic_shared)),
        ("_lane_workgroup_pos", Self(lane_position)),
        ("_thread_workgroup_pos", Self(|cx| wave_text(cx, |wave| wave.index_in_group.to_string()))),
        ("_dispatch_pos", Self(|cx| wave_text(cx, dispatch_position))),
        (
            "_wave_id",
            Self(|cx| {
                cx.wave().map_or_else(Value::void, |wave| Value::text(&dispatch_position(wave)))
            }),
        ),
        ("_lane_count", Self(|cx| number(cx.wave().map_or(0, |wave| wave.used_lanes().count())))),
        ("_lane", Self(|cx| number(cx.lane()))),
        ("_inferior", Self(|_| number(1))),
        ("_inferior_thread_count", Self(|cx| number(cx.thread_count() as u32))),
        ("_gthread", Self(|cx| number(cx.thread_number()))),
        ("_thread", Self(|cx| number(cx.thread_number()))),
        ("_exception", Self(|cx| cx.exception().unwrap_or_else(Value::void))),
        ("_siginfo", Self(signal_information)),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.into_iter().find(|known| known.0 == name).map(|known| known.1)
    }

    pub fn value(self, cx: &mut dyn Context) -> Value {
        self.0(cx)
    }
}

fn signal_information(cx: &mut dyn Context) -> Value {
    cx.signal_information()
        .map_or_else(Value::void, |bytes| Value::from_bytes(siginfo_type(), &bytes))
}

/// Linux's `siginfo_t` on x86-64.
fn siginfo_type() -> Type {
    let (int, long, pointer) = (Builtin::Int.ty(), Builtin::Long.ty(), Builtin::DataPointer.ty());
    let record = |fields: &[(&str, Type)]| Type::structure(None, fields);
    let sender = [("si_pid", int.clone()), ("si_uid", Builtin::UnsignedInt.ty())];
    let times =
        [("si_status", int.clone()), ("si_utime", long.clone()), ("si_stime", long.clone())];
    let variants = [
        ("_pad", int.array(Some(28))),
        ("_kill", record(&sender)),
        ("_sigchld", record(&[&sender[..], &times].concat())),
        ("_sigfault", record(&[("si_addr", pointer)])),
        ("_sigpoll", record(&[("si_band", long), ("si_fd", int.clone())])),
    ];
    let fields = variants.map(|(name, ty)| Field::new(name, ty, 0)).into();
    let union = Record::new(RecordKind::Union, Members { fields, ..Members::default() });
    let [signo, errno, code] = ["si_signo", "si_errno", "si_code"].map(|name| (name, int.clone()));
    record(&[signo, errno, code, ("_sifields", Type::new(None, 112, Kind::Record(union)))])
}
