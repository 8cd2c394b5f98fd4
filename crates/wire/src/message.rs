//! The runtime's requests and the device's replies. Addresses are the program's; GPUs count from 0.

use crate::codec::{Wire, choice, record};

choice! {
    /// Each has one reply, except `Copy`.
    Request {
        /// The first request: the program has reserved this range for the arena.
        0 Open { base: u64, bytes: u64 },
        /// `stack` holds the host's return addresses, if the program is observed.
        1 Allocate { pool: Pool, bytes: u64, stack: Vec<u64> },
        2 Free { address: u64, stack: Vec<u64> },
        /// Makes ordinary memory visible to the GPU, and asks for a second address for it.
        3 Lock { address: u64, bytes: u64 },
        4 Unlock { address: u64 },
        5 Locate { address: u64 },
        6 FreeMemory { gpu: u32 },
        7 Copy { copy: Copy },
        8 CreateQueue { gpu: u32, packets: u32 },
        9 DestroyQueue { address: u64 },
        /// Loads the code object that lies in the program's memory.
        10 Load { gpu: u32, address: u64, bytes: u64, externals: Vec<External> },
        11 Unload { image: u64 },
        /// The host has seen a signal complete.
        12 Awaited { signal: u64 },
        /// HIP's stream-ordered allocator has handed out part of an allocation.
        13 AllocateBlock { address: u64, bytes: u64, stack: Vec<u64> },
        /// It takes the block back when a queue reaches `packet`, or now if `doorbell` is null.
        14 FreeBlock { address: u64, doorbell: u64, packet: u64, stack: Vec<u64> },
    }
}

choice! {
    Reply {
        0 Done,
        1 Refused { status: Status },
        2 Welcome { welcome: Welcome },
        /// An address or a size.
        3 Number { number: u64 },
        4 Located { located: Located },
        5 Loaded { image: u64, symbols: Vec<Symbol> },
    }
}

record! {
    Welcome {
        /// The device's process, and three of its descriptors, to be opened through `/proc`.
        pid: u32,
        arena: u32,
        /// A pipe that closes when the device is gone.
        lifeline: u32,
        /// A pipe in which any byte says that something has changed in shared memory.
        bell: u32,
        gpus: u32,
        compute_units: u32,
        waves_per_unit: u32,
        wave_size: u32,
        lds_bytes: u32,
        chip: String,
        isa: String,
        product: String,
    }
}

choice! {
    Pool {
        0 Host,
        1 Gpu { gpu: u32 },
        /// Kernel arguments and signals, which are none of the program's own allocations.
        2 Runtime,
    }
}

record! {
    /// The allocation or locked range around an address.
    Located {
        gpu_address: u64,
        host_address: u64,
        bytes: u64,
        pool: Pool,
    }
}

record! {
    /// A box of bytes to move once every signal in `after` is zero.
    Copy {
        to: Pitched,
        from: Source,
        width: u64,
        height: u32,
        depth: u32,
        after: Vec<u64>,
        completion: u64,
    }
}

record! {
    Pitched {
        address: u64,
        /// The distance between rows, and between planes.
        row: u64,
        plane: u64,
    }
}

choice! {
    Source {
        0 Memory { memory: Pitched },
        1 Pattern { word: u32 },
    }
}

record! {
    /// A variable that the program defines for a code object.
    External {
        name: String,
        address: u64,
    }
}

record! {
    Symbol {
        name: String,
        address: u64,
        kind: SymbolKind,
    }
}

choice! {
    SymbolKind {
        0 Variable { bytes: u64, constant: bool },
        1 Kernel { kernarg_bytes: u32, lds_bytes: u32, private_bytes: u32, dynamic_stack: bool },
    }
}

/// An `hsa_status_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub u32);

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const INVALID_POOL: Self = Self(40);
    pub const APERTURE_VIOLATION: Self = Self(41);
    pub const ILLEGAL_INSTRUCTION: Self = Self(42);
    pub const MEMORY_FAULT: Self = Self(43);
    pub const ERROR: Self = Self(0x1000);
    pub const INVALID_ARGUMENT: Self = Self(0x1001);
    pub const INVALID_ALLOCATION: Self = Self(0x1003);
    pub const INVALID_AGENT: Self = Self(0x1004);
    pub const INVALID_QUEUE: Self = Self(0x1007);
    pub const OUT_OF_RESOURCES: Self = Self(0x1008);
    pub const INVALID_PACKET: Self = Self(0x1009);
    pub const NOT_INITIALIZED: Self = Self(0x100b);
    pub const INCOMPATIBLE_ARGUMENTS: Self = Self(0x100d);
    pub const INVALID_CODE_OBJECT: Self = Self(0x1010);
    pub const INVALID_SYMBOL_NAME: Self = Self(0x1013);
    pub const VARIABLE_UNDEFINED: Self = Self(0x1015);
    pub const EXCEPTION: Self = Self(0x1016);
}

impl Wire for Status {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
    }
    fn take(input: &mut &[u8]) -> Option<Self> {
        u32::take(input).map(Self)
    }
}
