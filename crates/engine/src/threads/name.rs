//! The short name that ROCgdb gives a wave.

const LONGEST: usize = 16;

/// From the kernel's demangled name: no return type, namespaces, template arguments or parameters.
pub fn wave_name(kernel: &str) -> String {
    let kernel = kernel.replace("(anonymous namespace)", "");
    let mut depth = 0usize;
    let outside_templates = kernel.chars().filter(|&letter| {
        depth += usize::from(letter == '<');
        let is_outside = depth == 0;
        depth = depth.saturating_sub(usize::from(letter == '>'));
        is_outside
    });
    let qualified: String = outside_templates.take_while(|&letter| letter != '(').collect();
    let name = qualified.rsplit([':', ' ']).next().unwrap_or_default();
    if name.len() <= LONGEST {
        return name.into();
    }
    let mix = |hash: u32, byte: u8| hash.wrapping_mul(67).wrapping_add(byte.into());
    let hash = name.bytes().fold(0, |hash, byte| mix(hash, byte).wrapping_sub(113));
    let start: String = name.chars().take(LONGEST - 5).collect();
    format!("{start}-{:04x}", (hash >> 16) ^ (hash & 0xffff))
}

#[cfg(test)]
mod tests {
    use super::wave_name;

    #[test]
    fn only_the_kernels_own_name_is_kept() {
        assert_eq!(wave_name("void ns::scan<std::pair<int, a::b>, 4>(int*, c::d)"), "scan");
        assert_eq!(wave_name("(anonymous namespace)::fill(float*)"), "fill");
    }

    #[test]
    fn a_long_name_ends_in_a_hash() {
        assert_eq!(wave_name("long_kernel_name_0123456789()"), "long_kernel-0245");
    }
}
