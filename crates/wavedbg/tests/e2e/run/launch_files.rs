//! Launch files. NumPy writes their inputs and judges their outputs.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use testkit::{Build, Compiler, Finished, Wavedbg, repository};

use super::{BINARY, assert_says, run};

/// A folder with the kernels in it.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let build =
            Build::new(Compiler::HipClang22, "tests/programs/run/kernels.hip").arch("gfx950");
        let code = build.flags(&["-O1", "--cuda-device-only"]).compile();
        let folder = tempfile::Builder::new().prefix("café au lait").tempdir().unwrap();
        fs::copy(code, folder.path().join("kernels.hsaco")).unwrap();
        Self(folder)
    }

    fn launch(&self, text: &str) -> Finished {
        let path = self.0.path().join("launch.toml");
        fs::write(&path, text).unwrap();
        run(&[], &path, &[])
    }

    #[track_caller]
    fn python(&self, arguments: &[&str]) {
        let mut python = Command::new("python3");
        python.current_dir(&self.0).env("TRITON_CACHE_DIR", self.0.path()).args(arguments);
        let output = python.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    #[track_caller]
    fn numpy(&self, script: &str) {
        self.python(&["-c", &format!("import numpy as np\n{script}")]);
    }
}

fn sample() -> String {
    fs::read_to_string(repository("tests/programs/run/saxpy.toml")).unwrap()
}

#[test]
fn the_sample_runs_however_it_was_saved() {
    let folder = Folder::new();
    assert_says(&folder.launch(&format!("\u{feff}{}", sample().replace('\n', " \r\n"))), 0, &[]);
    folder.numpy("y = np.load('y.npy'); assert y.dtype == 'f4' and list(y) == [2 * i + 0.5 for i in range(100)]");
}

#[test]
fn arrays_structures_and_lds_reach_the_kernel() {
    let folder = Folder::new();
    folder.numpy(
        "x = np.arange(60, dtype='f2'); np.save('in.npy', x.reshape(6, 10)); x.tofile('in.raw')",
    );
    let listed = format!("type = 'f16', values = {:?}", Vec::from_iter(0..60));
    for (index, input) in
        ["file = 'in.npy'", "type = 'f16', file = 'in.raw'", &listed].iter().enumerate()
    {
        let text = format!(
            "version = 1\ncode = 'kernels.hsaco'\nkernel = 'grid::mirror'\n\
             grid = [2, 3]\nblock = 10\nlds = 80\nargument = [\n\
             {{ type = 'i64', shape = [3, 2, 10], save = '{index}.npy' }},\n\
             {{ {input} }}, {{ type = 'i16', value = [1000, -1] }}]"
        );
        assert_says(&folder.launch(&text), 0, &[]);
    }
    folder.numpy(
        "want = np.arange(60).reshape(3, 2, 10)[..., ::-1] + 1000 * np.arange(3)[:, None, None] - 1\n\
         for i in range(3): assert np.array_equal(np.load(f'{i}.npy'), want)",
    );
}

#[test]
fn printf_malloc_and_assert_need_no_host() {
    let speak = |count| {
        Folder::new().launch(&format!(
            "version = 1\ncode = 'kernels.hsaco'\nkernel = 'speak'\ngrid = 1\nblock = 2\n\
             argument = [{{ type = 'i32', value = {count} }}]"
        ))
    };
    let line = |item| {
        format!("work-item {item} has {}: and a tail that fills a second packet\n", 10 * item)
    };
    let finished = speak(2);
    assert_eq!((finished.stdout, finished.status), (line(0) + &line(1), 0));
    assert_says(
        &speak(1),
        66,
        &["`count > threadIdx.x' failed", "GPU fault: abort", "kernels.hip:"],
    );
}

#[test]
fn a_fault_names_the_argument_and_saves_nothing() {
    let folder = Folder::new();
    let text = sample().replace("grid = [2]", "grid = 17").replace("value = 100", "value = 2000");
    assert_says(
        &folder.launch(&text),
        66,
        &["3,696 bytes past the end of a 400-byte allocation (x)"],
    );
    assert!(!folder.0.path().join("y.npy").exists());
}

#[test]
fn mistakes_are_named() {
    let folder = Folder::new();
    folder.numpy("np.save('doubles.npy', np.zeros(100))");
    let mistakes = [
        ("version = 1", "version = 2", "its version is 2, and this wavedbg reads version 1"),
        ("version = 1", "", "must begin with `version = 1`"),
        ("block =", "blocks =", "line 6: unknown field `blocks`"),
        ("grid = [2]", "grid = [2", "line 6: "),
        ("grid = [2]", "grid = [2, 0]", "`grid` must be one to three whole numbers above 0"),
        ("grid = [2]", "grid = 100000000", "`grid` times `block` must stay below 2^32"),
        ("[64]", "[64, 32]", "`block` has 2048 work-items, and saxpy allows 1024"),
        ("[64]", "64\nlds = 200000", "needs 200,000 bytes of LDS, and gfx950 has 163,840"),
        ("kernels.hsaco", "nothing", "nothing: No such file"),
        ("kernels.hsaco", "\\u001b[2J\\n", "\\u{1b}[2J\\n: No such file"),
        ("kernels.hsaco", "launch.toml", "it holds no AMD GPU code"),
        ("\"saxpy\"", "'mirror'", "it has no kernel `mirror`, only saxpy, "),
        ("kernel = \"saxpy\"", "", "say which `kernel` to run"),
        (
            "\"saxpy\"",
            "'speak'",
            "speak takes 1 argument (a value of 4 bytes), and the file gives 4",
        ),
        ("\"i32\"", "'i64'", "argument 4 (n): it has 8 bytes, and the kernel takes a value of 4"),
        ("\"i32\"", "'int'", "unknown variant `int`"),
        ("value = 100", "value = 1.5", "1.5 is not a value of type i32"),
        ("value = 100", "value = 3000000000", "3000000000 is not a value of type i32"),
        ("value = 2.0", "value = 1e60", "is not a value of type f32"),
        ("value = 2.0", "count = 1", "argument 3 (a): the kernel takes a value of 4 bytes"),
        ("count = 100\nfill = \"index\"", "value = 1", "the kernel takes a pointer here"),
        ("fill = \"index\"", "values = [1, 2]", "its sizes disagree: 2 elements, and 100"),
        ("fill = \"index\"", "file = 'doubles.npy'", "doubles.npy: it holds f64, not f32"),
        ("fill = \"index\"", "file = '.'", "it is not a regular file"),
        ("count = 100", "count = 1000000000000", "a buffer must have from 1 to"),
        ("y.npy", "y.txt", "`save` must name a .npy file"),
        ("y.npy", "missing/y.npy", "does not exist"),
    ];
    for (right, wrong, message) in mistakes {
        let finished = folder.launch(&sample().replace(right, wrong));
        assert_says(&finished, 125, &["launch.toml: ", message]);
        assert_eq!(finished.stderr.lines().count(), 1, "{finished:#?}");
    }
    assert_says(
        &run(&[], &folder.0.path().join("kernels.hsaco"), &[]),
        125,
        &["write a launch file"],
    );
}

#[test]
fn assembly_without_metadata_takes_arguments_in_order() {
    let source = "
        .text
        .globl set
        .p2align 8
        .type set,@function
        set:
            s_load_dwordx4 s[4:7], s[0:1], 0
            s_waitcnt lgkmcnt(0)
            v_mov_b32 v1, s4
            global_store_byte v0, v1, s[6:7]
            s_endpgm
        .rodata
        .p2align 6
        .amdhsa_kernel set
            .amdhsa_user_sgpr_kernarg_segment_ptr 1
            .amdhsa_next_free_vgpr 2
            .amdhsa_next_free_sgpr 8
        .end_amdhsa_kernel
    ";
    let build = Build::from_text(Compiler::Clang, "set.s", source);
    let code = build.flags(&["--target=amdgcn-amd-amdhsa", "-mcpu=gfx906", "-nogpulib"]).compile();
    let folder = Folder::new();
    let arguments = "[{ type = 'u8', value = 9 }, { type = 'u8', count = 4, save = 'out.npy' }]";
    let text = format!("version = 1\ncode = {code:?}\ngrid = 1\nblock = 3\nargument = {arguments}");
    assert_says(&folder.launch(&text), 0, &[]);
    folder.numpy("assert list(np.load('out.npy')) == [9, 9, 9, 0]");
}

#[test]
fn triton_kernels_run() {
    let folder = Folder::new();
    folder.python(&[repository("tests/programs/run/triton_kernels.py").to_str().unwrap(), "."]);
    for file in ["softmax.toml", "square.toml"] {
        assert_says(&run(&[], &folder.0.path().join(file), &[]), 0, &[]);
    }
    folder.numpy(
        "powers = np.exp(np.load('rows.npy').astype('f8'))\n\
         np.testing.assert_allclose(np.load('softmax.npy'), powers / powers.sum(1)[:, None], rtol=1e-5)\n\
         matrix = np.load('matrix.npy').astype('f8')\n\
         np.testing.assert_equal(np.load('square.npy'), matrix @ matrix)",
    );
    let listing = crate::wavedbg().arg("disasm").arg(folder.0.path().join("square.hsaco")).finish();
    listing.assert_prints(&["ds_read_b64_tr_b16", "v_mfma_f32_"]);
}

#[test]
fn saving_replaces_a_link_and_spares_what_it_names() {
    let folder = Folder::new();
    let (link, precious) = (folder.0.path().join("y.npy"), folder.0.path().join("precious"));
    fs::write(&precious, "text")
        .and_then(|()| std::os::unix::fs::symlink(&precious, &link))
        .unwrap();
    assert_says(&folder.launch(&sample()), 0, &[]);
    assert_eq!(fs::read_to_string(&precious).unwrap(), "text");
    assert_eq!(
        link.symlink_metadata().unwrap().permissions(),
        precious.metadata().unwrap().permissions()
    );
}

#[test]
fn what_is_past_a_limit_is_refused_under_a_memory_cap() {
    let folder = Folder::new();
    let huge =
        |name| fs::File::create(folder.0.path().join(name)).unwrap().set_len(17 << 30).unwrap();
    huge("huge.toml");
    huge("huge.bin");
    let texts = [
        ("deep.toml", format!("version = 1\ngrid = {}", "[".repeat(10_000))),
        ("data.toml", sample().replace("fill = \"index\"", "file = 'huge.bin'")),
        ("count.toml", sample().replace("count = 100", "count = 1000000000")),
    ];
    texts.iter().for_each(|(name, text)| fs::write(folder.0.path().join(name), text).unwrap());
    for (limit, file, message) in [
        ("-v 1000000", "huge.toml", "larger than the limit of 16,777,216 bytes"),
        ("-v 1000000", "deep.toml", "line 2: cannot recurse further"),
        ("-v 1000000", "data.toml", "huge.bin: it is larger than the limit"),
        ("-v 1000000", "count.toml", "needs more memory than the simulated GPU has"),
        ("-f 1000", "count.toml", "ulimit -f"),
    ] {
        let script = format!(r#"ulimit {limit}; exec "$0" run {file}"#);
        let shell = Wavedbg::new("sh").args(&["-c", &script, BINARY]).current_dir(folder.0.path());
        assert_says(&shell.finish(), 125, &[message]);
    }
}
