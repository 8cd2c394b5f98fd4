//! The shapes in which C passes things in and takes answers out.

use std::ffi::c_void;
use std::io::Write;
use std::mem::MaybeUninit;

use wire::Status;

pub type Result<T = ()> = std::result::Result<T, Status>;

/// Runs a function's body, and turns its result into a status.
pub fn status(body: impl FnOnce() -> Result) -> Status {
    body().err().unwrap_or(Status::SUCCESS)
}

/// Where the caller wants a result.
#[repr(transparent)]
pub struct Out<'a, T>(Option<&'a mut MaybeUninit<T>>);

impl<T> Out<'_, T> {
    pub fn set(self, value: T) -> Result {
        self.0.ok_or(Status::INVALID_ARGUMENT)?.write(value);
        Ok(())
    }
}

/// Where the caller wants an attribute, whose type depends on which it asked for.
#[repr(transparent)]
pub struct Answer(*mut u8);

impl Answer {
    pub fn address(&self) -> u64 {
        self.0 as u64
    }

    /// The field at its start, where the documentation says that the caller fills that in.
    pub fn given<T: Copy>(&self) -> Result<T> {
        // SAFETY: the pointer is null or leads to that field.
        unsafe { self.0.cast::<T>().as_ref() }.copied().ok_or(Status::INVALID_ARGUMENT)
    }

    pub fn set<T: Copy>(self, value: T) -> Result {
        self.set_all(&[value])
    }

    pub fn set_all<T: Copy>(self, values: &[T]) -> Result {
        if self.0.is_null() {
            return Err(Status::INVALID_ARGUMENT);
        }
        // SAFETY: the caller gave room for the attribute's documented type, which this is.
        unsafe { self.0.copy_from(values.as_ptr().cast(), size_of_val(values)) };
        Ok(())
    }

    /// A text in an array of `size` characters, padded with zeros.
    pub fn set_text(self, text: &str, size: usize) -> Result {
        let mut bytes: Vec<u8> = text.bytes().take(size - 1).collect();
        bytes.resize(size, 0);
        self.set_all(&bytes)
    }
}

/// The first element of a C array whose length comes in another parameter.
#[repr(transparent)]
pub struct Array<T>(*const T);

impl<T> Array<T> {
    pub fn first(&self, count: u32) -> &[T] {
        if self.0.is_null() {
            return &[];
        }
        // SAFETY: `count` is the length that the caller gave with the array.
        unsafe { std::slice::from_raw_parts(self.0, count as usize) }
    }
}

pub type Visitor = Option<extern "C" fn(u64, *mut c_void) -> Status>;

/// Shows each handle to a callback, until that returns anything but success.
pub fn visit(
    handles: impl IntoIterator<Item = u64>,
    visitor: Visitor,
    data: *mut c_void,
) -> Result {
    let visitor = visitor.ok_or(Status::INVALID_ARGUMENT)?;
    handles.into_iter().try_for_each(|handle| succeeded(visitor(handle, data)))
}

pub fn succeeded(status: Status) -> Result {
    if status == Status::SUCCESS { Ok(()) } else { Err(status) }
}

/// Tells the user, without the panic of `eprintln!` when standard error is closed.
pub fn complain(message: &str) {
    let _ = std::io::stderr().write_all(format!("wavedbg: {message}\n").as_bytes());
}
