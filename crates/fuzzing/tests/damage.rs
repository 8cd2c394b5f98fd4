//! Each target survives its past crashes, and seeded damage to its samples.

use std::panic::catch_unwind;

use fastrand::Rng;

const NUMBERS: [&str; 7] =
    ["0", "-1", "255", "65536", "4294967295", "9223372036854775807", "18446744073709551615"];

/// Binary formats keep their offsets; in text, pieces also come, go and repeat.
fn damage(input: &mut Vec<u8>, is_text: bool, random: &mut Rng) {
    // Where a file has only zeros, nothing is likely to look.
    let mut places = std::iter::repeat_with(|| random.usize(..input.len())).take(1000);
    let at = places.find(|&at| input[at..].iter().take(32).any(|&byte| byte != 0)).unwrap_or(0);
    let end = input.len().min(at + random.usize(1..9));
    match random.u8(..if is_text { 6 } else { 3 }) {
        0 => input[at] ^= 1 << random.u8(..8),
        1 => input[at] = if is_text { random.u8(b' '..=b'~') } else { random.u8(..) },
        2 if !is_text => input[at..end].fill(random.choice([0, 0x7f, 0x80, 0xff]).unwrap()),
        2 => _ = input.drain(at + 1..end),
        3 => _ = input.splice(at..at, input[at..end].repeat(random.usize(1..40))),
        _ => {
            let digit =
                input[at..].iter().position(u8::is_ascii_digit).map_or(at, |next| at + next);
            input.splice(digit..=digit, random.choice(NUMBERS).unwrap().bytes());
        }
    }
}

/// `WAVEDBG_ROUNDS` multiplies the rounds.
fn survives(name: &str, is_text: bool, rounds: u64) {
    let target = fuzzing::target(name);
    let samples = (target.samples)();
    let crashes = fuzzing::samples::folder(&format!("crates/fuzzing/crashes/{name}"));
    let factor = std::env::var("WAVEDBG_ROUNDS").map_or(1, |text| text.parse().unwrap());
    let damaged = (0..rounds * factor).map(|seed| {
        let random = &mut Rng::with_seed(seed);
        let mut input = random.choice(&samples).unwrap().clone();
        (0..random.u8(1..6)).for_each(|_| damage(&mut input, is_text, random));
        input
    });
    let inputs = samples.iter().cloned().chain(crashes).chain(damaged);
    let fatal = inputs.filter(|input| catch_unwind(|| (target.run)(input)).is_err());
    let shown = fatal.map(|input| format!("{:.300}\n", input.escape_ascii().to_string()));
    assert_eq!(shown.take(20).collect::<String>(), "", "these inputs panic");
}

macro_rules! tests {
    ($($test:ident: $name:literal, $is_text:literal, $rounds:literal;)*) => {
        $(#[test] fn $test() { survives($name, $is_text, $rounds) })*
    };
}

tests! {
    instructions: "instruction", false, 50_000;
    bundles: "bundle", false, 2_000;
    messages: "message", false, 10_000;
    debug_information: "debug-info", false, 100;
    cores: "core", false, 100;
    dumps: "dump", true, 300;
    launch_files: "launch-file", true, 1_000;
    expressions: "expression", true, 200;
    machine_interface: "mi", true, 150;
    debug_adapter: "dap", true, 150;
}
