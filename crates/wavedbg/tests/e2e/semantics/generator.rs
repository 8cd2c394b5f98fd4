//! Random C++ programs with one right answer: typed expressions inside divergent control flow.

use fastrand::Rng;

/// The work-items: a whole wave of 64 and a part of another.
pub const ITEMS: usize = 80;
const FUNCTIONS: usize = 3;
/// Each function gives one result for each type.
pub const RESULTS: usize = FUNCTIONS * TYPES.len();

pub const TYPES: [&str; 15] = [
    "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f16", "f32", "f64", "u16x2", "i16x2",
    "f16x2", "f32x2",
];
const INTEGERS: usize = 8;
const SCALARS: usize = 11;

/// The forms of expression. `@` is an operand of the same type, `#` an integer, `~` any scalar, `?`
/// a condition, `$` a constant below 32 and `T` the type.
#[rustfmt::skip]
const INTEGER_FORMS: &[&str] = &[
    "u64(@) + u64(@)", "u64(@) - u64(@)", "u64(@) * u64(@)", "u64(@) * u64(@) + u64(@)", "@ & @", "@ | @", "@ ^ @",
    "(@ ^ -1) & @", "u64(@) << (# & (8 * sizeof(T) - 1))", "@ >> (# & (8 * sizeof(T) - 1))", "(u32(@) << $) + u32(@)",
    "u32(@) >> $ & 0x3f", "divide<T>(@, @)", "modulo<T>(@, @)", "@ / ($ + 2)", "lesser<T>(@, @)",
    "greater<T>(@, lesser<T>(@, @))", "#", "i64(i32(#)) * i32(#) >> 32", "u64(u32(#)) * u32(#) + u64(#)",
    "(u32(#) & 0xffffff) * (u32(#) & 0xffff)", "__builtin_popcountl(#)", "__builtin_clzg(u32(#), 32)",
    "__builtin_ctzg(u64(#), 64)", "__builtin_bitreverse32(#)", "__builtin_bswap32(#)", "__builtin_rotateleft32(#, #)",
    "__builtin_elementwise_add_sat(@, @)", "__builtin_elementwise_sub_sat(@, @)", "truncated(~)", "widened(f64(~))", "?",
];
#[rustfmt::skip]
const FLOAT_FORMS: &[&str] = &[
    "@ + @", "@ - @", "@ * @", "@ / @", "-@ * T(0.5)", "@ * T($) + @", "__builtin_elementwise_abs(@) - @",
    "FMA(@, -@, @)", "__builtin_elementwise_sqrt(__builtin_elementwise_abs(@))", "__builtin_elementwise_floor(@)",
    "__builtin_elementwise_ceil(@)", "__builtin_elementwise_trunc(@)", "__builtin_elementwise_rint(@)",
    "lesser<T>(@, @)", "__builtin_elementwise_max(@, @) + T(0)", "__builtin_elementwise_copysign(@, number(@))",
    "f32(~)", "f32(f64(~) * 1e-30)", "i16(#)", "__builtin_ldexpf(f32(@), i8(#))",
];
#[rustfmt::skip]
const PAIR_FORMS: &[&str] = &[
    "@ + @", "@ - @", "@ * @", "@.yx * @.xx", "-@ + @.yy", "__builtin_elementwise_min(@, @) + T(0)",
    "__builtin_elementwise_max(@, @) + T(0)", "T{@.y, @.x}",
];

struct Generator(Rng);

impl Generator {
    fn variable(&mut self, kind: usize) -> String {
        format!("{}_{}", TYPES[kind], self.0.u8(..2))
    }

    fn any(&mut self, kinds: usize, depth: u32) -> String {
        let kind = self.0.usize(..kinds);
        self.expression(kind, depth)
    }

    fn condition(&mut self, depth: u32) -> String {
        let kind = self.0.usize(..SCALARS);
        let relation = self.0.choice(["<", "<=", ">", ">=", "==", "!=", "<", ">"]).unwrap();
        let negation = if self.0.u8(..4) == 0 { "!" } else { "" };
        format!(
            "{negation}({} {relation} {})",
            self.expression(kind, depth),
            self.expression(kind, depth)
        )
    }

    fn expression(&mut self, kind: usize, depth: u32) -> String {
        let name = TYPES[kind];
        let Some(depth) = depth.checked_sub(1) else {
            return match self.0.u8(..8) {
                0 => format!("{name}({})", self.0.u32(..) >> self.0.u32(17..32)),
                _ => self.variable(kind),
            };
        };
        if self.0.u8(..12) == 0 {
            return format!(
                "({} ? {} : {})",
                self.condition(depth),
                self.expression(kind, depth),
                self.expression(kind, 0)
            );
        }
        // Signed pairs could overflow, so they only select and shift.
        let forms = match name {
            _ if kind < INTEGERS => INTEGER_FORMS,
            _ if kind < SCALARS => FLOAT_FORMS,
            "i16x2" => {
                &["@ >> T(i16($ & 15))", "__builtin_elementwise_min(@, @.yx)", "T{i16(#), i16(#)}"]
            }
            _ => PAIR_FORMS,
        };
        let fma = if name == "f16" { "fused" } else { "__builtin_elementwise_fma" };
        let form = self.0.choice(forms).unwrap().replace("FMA", fma);
        let fill = |letter| match letter {
            '@' => self.expression(kind, depth),
            '#' => self.any(INTEGERS, depth),
            '~' => self.any(SCALARS, depth),
            '?' => self.condition(depth),
            '$' => self.0.u8(..32).to_string(),
            'T' => name.into(),
            _ => letter.into(),
        };
        format!("{name}({})", form.chars().map(fill).collect::<String>())
    }

    /// An assignment, whose value also goes into its type's result so that none is dead.
    fn assignment(&mut self) -> String {
        let kind = self.0.usize(..TYPES.len());
        let (variable, depth) = (self.variable(kind), self.0.u32(1..3));
        let value = self.expression(kind, depth);
        format!("{variable} = {value};\nsums[{kind}] = sums[{kind}] * 3 + bits({variable});\n")
    }

    fn statements(&mut self, count: usize, depth: u32) -> String {
        (0..count).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u32) -> String {
        let inner = depth.saturating_sub(1);
        match if depth == 0 { u8::MAX } else { self.0.u8(..16) } {
            0 => format!(
                "if ({}) {{\n{}}} else {{\n{}}}\n",
                self.condition(1),
                self.statements(2, inner),
                self.statement(inner)
            ),
            1 => format!(
                "for (u32 turns = {} & 3; turns--;) {{\n{}if ({}) break;\n}}\n",
                self.any(INTEGERS, 1),
                self.statements(2, inner),
                self.condition(0),
            ),
            2 => format!(
                "switch ({} & 3) {{\ncase 0:\n{}case 1:\n{}break;\ncase 3:\n{}}}\n",
                self.any(INTEGERS, 1),
                self.assignment(),
                self.assignment(),
                self.assignment(),
            ),
            3 => format!(
                "table[{} & 7] = {};\nu32_0 += table[{} & 7];\n",
                self.any(INTEGERS, 1),
                self.any(INTEGERS, 1),
                self.any(INTEGERS, 0)
            ),
            _ => self.assignment(),
        }
    }

    fn function(&mut self, number: usize) -> String {
        let mut text = format!("static void part{number}(u64 seed, u64 *results) {{\n");
        text += &format!(
            "u64 sums[{}] = {{}};\nu32 table[8] = {{1, 2, 3, 4, 5, 6, 7, 8}};\n",
            TYPES.len()
        );
        text += "i64 first = spread(seed), second = spread(~seed);\n";
        for (kind, name) in TYPES.iter().enumerate() {
            for (copy, (one, other)) in
                [("first", "second"), ("second", "first")].into_iter().enumerate()
            {
                let element = &name[..name.len().min(3)];
                let start = match kind {
                    ..INTEGERS => format!("{name}({one})"),
                    INTEGERS..SCALARS => format!("{name}(i16({one})) / 64"),
                    _ => format!("{{{element}(i8({one})), {element}(i8({other}))}}"),
                };
                text += &format!("{name} {name}_{copy} = {start};\n");
            }
        }
        text += &self.statements(14, 2);
        text + &format!(
            "for (u32 kind = 0; kind < {}; kind++) results[kind] = sums[kind];\n}}\n",
            TYPES.len()
        )
    }
}

pub fn program(seed: u64) -> String {
    let prelude =
        std::fs::read_to_string(testkit::repository("tests/programs/semantics/random.h")).unwrap();
    let mut generator = Generator(Rng::with_seed(seed));
    let functions: String = (0..FUNCTIONS).map(|number| generator.function(number)).collect();
    let kinds = TYPES.len();
    // The first part is the same in every work-item, so it gets the scalar instructions.
    format!(
        "#define ITEMS {ITEMS}\n#define RESULTS {RESULTS}\n{prelude}{functions}\
         static void run(u32 item, u64 *results) {{\n\
         part0(UNIFORM + {seed}, results);\n\
         part1(item * 2 + {seed}, results + {kinds});\n\
         [[clang::noinline]] part2(item * 4 + {seed}, results + 2 * {kinds});\n}}\n"
    )
}
