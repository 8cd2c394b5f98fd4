//! Reads what real compilers write.

use codeobj::{CodeObject, Error, embedded};
use testkit::{Build, Compiler};

const SOURCE: &str = r#"
    struct dim3 { unsigned x, y, z; };
    extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
    #define KERNEL extern "C" __attribute__((global))
    __attribute__((device)) int table[4] = {1, 2, 3, 4};
    __attribute__((device)) int *third = &table[2];
    KERNEL void scale(float *out, float by) { *out *= by * *third; }
"#;

fn bundle(flags: &[&str]) -> Vec<u8> {
    let build = Build::from_text(Compiler::Clang, "scale.hip", SOURCE).arch("gfx90a:xnack-");
    let build = build.arch("gfx1100").flags(&["-O2", "-nogpuinc", "-nogpulib", "-c"]);
    std::fs::read(build.flags(flags).compile()).unwrap()
}

#[test]
fn every_container_gives_the_same_kernels() {
    let only = "--cuda-device-only";
    for flags in [&[][..], &[only], &["--offload-compress"], &[only, "--offload-compress"]] {
        let file = bundle(flags);
        let mut objects = embedded(&file).unwrap();
        objects.sort_by(|a, b| a.target.cmp(&b.target));
        let targets: Vec<_> = objects.iter().map(|o| (o.target.as_str(), o.chip())).collect();
        assert_eq!(targets, [("gfx1100", "gfx1100"), ("gfx90a:xnack-", "gfx90a")]);
        for (found, wave_size) in objects.iter().zip([32, 64]) {
            assert_eq!(found.offset.is_none(), flags.contains(&"--offload-compress"));
            assert!(found.offset.is_none_or(|at| file[at as usize..].starts_with(&found.bytes)));
            let object = CodeObject::parse(&found.bytes).unwrap();
            assert_eq!((object.version(), object.target().unwrap()), (6, found.target.clone()));
            let [kernel] = &object.kernels().unwrap()[..] else { panic!("one kernel") };
            assert_eq!((kernel.name.as_str(), kernel.descriptor.wave_size()), ("scale", wave_size));
            let code = object.symbols().into_iter().find(|symbol| symbol.name == "scale").unwrap();
            assert_eq!(kernel.entry(), code.address);
            let arguments = &kernel.metadata.as_ref().unwrap().arguments;
            let layout: Vec<_> = arguments.iter().map(|a| (&*a.kind, a.offset, a.size)).collect();
            assert_eq!(layout[..2], [("global_buffer", 0, 8), ("by_value", 8, 4)]);
        }
    }
}

#[test]
fn loading_relocates_pointers() {
    const BIAS: u64 = 0x7000_0000_0000;
    let file = bundle(&[]);
    let objects = embedded(&file).unwrap();
    let object = CodeObject::parse(&objects[0].bytes).unwrap();
    let mut image = vec![0; object.image_size().unwrap() as usize];
    object.load(&mut image, BIAS, &|_| None).unwrap();
    let third = object.symbols().into_iter().find(|symbol| symbol.name == "third").unwrap();
    let pointer = u64::from_le_bytes(*image[third.address as usize..].first_chunk().unwrap());
    assert_eq!(image[(pointer - BIAS) as usize], 3);
}

#[test]
fn a_bundle_that_claims_too_much_is_refused() {
    let mut file = bundle(&["--cuda-device-only", "--offload-compress"]);
    file[16..24].copy_from_slice(&(1u64 << 40).to_le_bytes());
    assert!(matches!(embedded(&file), Err(Error::TooLarge { .. })));
}

#[test]
fn damage_never_panics() {
    let whole = bundle(&["--cuda-device-only"]);
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..500 {
        let mut file = whole.clone();
        for _ in 0..40 {
            file[random.usize(..whole.len())] = random.u8(..);
        }
        let load = |bytes: &[u8]| {
            let object = CodeObject::parse(bytes)?;
            object.kernels()?;
            object.load(&mut vec![0; object.image_size()? as usize], 1 << 40, &|_| None)
        };
        let loaded = embedded(&file).and_then(|all| all.iter().try_for_each(|o| load(&o.bytes)));
        refused += usize::from(loaded.is_err());
    }
    assert!(refused > 0);
}
