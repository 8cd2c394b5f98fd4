//! The parsers that need no session.

use std::hint::black_box;

use codeobj::CodeObject;
use device::{Config, LaunchFile};
use isa::Chip;
use wire::Wire;

use crate::samples::DEMO_CODE;

/// The first byte picks the chip and the wave size.
pub fn instruction(input: &[u8]) {
    let [choice, code @ ..] = input else { return };
    let chip = &Chip::all()[usize::from(choice >> 1) % Chip::all().len()];
    let wave_size = if choice & 1 == 0 { chip.default_wave_size() } else { 64 };
    if let Ok(it) = isa::decode(chip, wave_size, code) {
        black_box((it.to_string(), it.reads(), it.writes(), it.waits(), it.branch_target(0)));
    }
}

pub fn bundle(input: &[u8]) {
    for embedded in codeobj::embedded(input).unwrap_or_default() {
        let Ok(code) = CodeObject::parse(&embedded.bytes) else { continue };
        black_box((code.target(), code.symbols(), code.kernels().ok()));
        if let Ok(size @ ..0x100_0000) = code.image_size() {
            _ = code.load(&mut vec![0; size as usize], 0x1000, &|_| None);
        }
    }
}

pub fn dump(mut input: &[u8]) {
    let mut reader = dumps::Reader::default();
    _ = reader.add(&mut input);
    black_box(reader.finish().map(|dump| dump.waves()).ok());
}

/// After a zero byte comes `data.npy`.
pub fn launch_file(input: &[u8]) {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let text = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let files = [("blur.hsaco", DEMO_CODE), ("data.npy", parts.next().unwrap_or_default())];
    black_box(LaunchFile::from_memory(&text, &files, &Config::default()).is_ok());
}

pub fn message(mut input: &[u8]) {
    if let Some(request) = wire::Request::take(&mut input) {
        let framed = wire::frame(&request);
        let again = wire::Request::take(&mut &framed[wire::FRAME_HEADER..]);
        assert_eq!(again.map(|request| wire::frame(&request)), Some(framed));
    }
}
