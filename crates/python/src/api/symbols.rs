//! Symbols, blocks, source files and object files.

use commands::{Result, source};
use serde_json::{Value as Json, json};
use symbols::{Block, Class, Module, Position, Scope, SourceFile, Symbol};
use values::{Context as _, Value};

use super::{Call, raise, stale, unknown};
use crate::handles::Held;

impl Call<'_, '_> {
    pub(super) fn symbol(&self, index: usize) -> Result<Symbol> {
        self.held_symbol(self.get(index)?)
    }

    pub fn held_symbol(&self, handle: u32) -> Result<Symbol> {
        let Held::Symbol(symbol) = self.held_by(handle)? else { return Err(stale()) };
        Ok(symbol)
    }

    fn block(&self, index: usize) -> Result<Block> {
        let Held::Block(block) = self.held(index)? else { return Err(stale()) };
        Ok(block)
    }

    fn file(&self, index: usize) -> Result<SourceFile> {
        let Held::File(file) = self.held(index)? else { return Err(stale()) };
        Ok(file)
    }

    /// That of the block in this argument, or with none the selected frame's.
    pub(super) fn scope(&mut self, index: usize) -> Result<Scope> {
        if self.arguments[index].is_null() {
            Ok(self.context().scope())
        } else {
            Ok(self.block(index)?.into())
        }
    }

    pub(super) fn give_symbol(&self, symbol: Option<Symbol>) -> Json {
        symbol.map_or(Json::Null, |symbol| {
            json!({
                "name": symbol.full_name(),
                "linkage_name": symbol.linkage_name().unwrap_or(symbol.name()),
                "storage": storage(&symbol),
                "is_argument": symbol.class() == Class::Parameter,
                "is_external": symbol.is_external(),
                "needs_frame": symbol.needs_frame(),
                "objfile": symbol.module().name(),
                "handle": self.hold(Held::Symbol(symbol.clone())),
            })
        })
    }

    pub(super) fn give_block(&self, block: Option<Block>) -> Json {
        block.map_or(Json::Null, |block| {
            let ranges = block.ranges();
            let (start, end) =
                (ranges.iter().map(|r| r.start).min(), ranges.iter().map(|r| r.end).max());
            let depth = std::iter::successors(block.parent(), Block::parent).count();
            json!([self.hold(Held::Block(block)), start, end, depth])
        })
    }

    fn give_file(&self, file: SourceFile) -> Json {
        json!([file.name(), file.path().to_string_lossy(), self.hold(Held::File(file.clone()))])
    }

    /// The file, the line, and the range of its code.
    pub(super) fn give_line(
        &self,
        position: Option<Position>,
        start: u64,
        end: Option<u64>,
    ) -> Json {
        let objfile = self.session.engine.program().module_at(start).map(Module::name);
        let line = position.as_ref().map_or(0, |position| position.line);
        json!([position.map(|position| self.give_file(position.file)), objfile, line, start, end])
    }
}

/// The end of the name of GDB's `SYMBOL_LOC_` constant.
fn storage(symbol: &Symbol) -> &'static str {
    match symbol.class() {
        Class::Function => "BLOCK",
        Class::Label => "LABEL",
        Class::Type | Class::Namespace => "TYPEDEF",
        _ if symbol.is_constant() => "CONST",
        _ if symbol.is_optimized_out() => "OPTIMIZED_OUT",
        _ if symbol.address().is_some() => "STATIC",
        _ => "COMPUTED",
    }
}

pub fn serve(call: &mut Call, name: &str) -> Result<Json> {
    let program = call.session.engine.program();
    Ok(match name {
        "lookup" => {
            let (name, scope, is_tag) = (call.text(0)?, call.scope(1)?, call.get(2)?);
            let program = call.session.engine.program();
            call.give_symbol(if is_tag {
                program.tag_symbol(&name, &scope)
            } else {
                program.lookup(&name, &scope)
            })
        }
        "definitions" => program
            .definitions(&call.text(0)?)
            .into_iter()
            .map(|s| call.give_symbol(Some(s)))
            .collect(),
        "functions" => {
            let pattern = call.text(0)?;
            let functions = source::matching_functions(call.session, &pattern)?;
            functions.into_iter().map(|it| call.give_symbol(Some(it))).collect()
        }
        "type" => call.give_type(&call.symbol(0)?.ty()),
        "value" => {
            let symbol = call.symbol(0)?;
            if symbol.needs_frame() {
                return Err(raise("error", "symbol requires a frame to compute its value"));
            }
            let value = Value::of_symbol(&mut call.context(), &symbol)?;
            call.give_value(value)
        }
        "position" => call.give_line(call.symbol(0)?.position(), 0, None),
        "block_at" => call.give_block(program.block_at(call.get(0)?)),
        "block_parent" => call.give_block(call.block(0)?.parent()),
        "block_function" => call.give_symbol(call.block(0)?.function()),
        "block_symbols" => {
            call.block(0)?.symbols().into_iter().map(|s| call.give_symbol(Some(s))).collect()
        }
        "unit_symbols" => {
            let symbols =
                call.block(0)?.outermost().function().map(|function| function.neighbours());
            symbols.into_iter().flatten().map(|symbol| call.give_symbol(Some(symbol))).collect()
        }
        "line_at" => {
            let pc = call.get(0)?;
            match program.line_at(pc) {
                Some(line) => {
                    call.give_line(Some(line.position()), line.range.start, Some(line.range.end))
                }
                None => call.give_line(None, pc, None),
            }
        }
        "decode_line" => {
            let text = call.text(0)?;
            let sites = source::sites(call.session, &text)?.into_iter();
            sites.map(|site| call.give_line(site.position, site.address, None)).collect()
        }
        "split_location" => {
            let text = call.text(0)?;
            let rest = if text.trim_start().starts_with('*') {
                ""
            } else {
                symbols::Spec::parse(&text)?.1
            };
            json!([text[..text.len() - rest.len()].trim(), rest])
        }
        "full_name" => source::full_name(call.session, &call.file(0)?).to_string_lossy().into(),
        "producer" => json!(program.compilation_of(&call.file(0)?).map(|unit| unit.producer)),
        "lines" => program
            .lines_of(&call.file(0)?)
            .iter()
            .map(|row| json!([row.line, row.range.start]))
            .collect(),
        "objfiles" => program.modules().iter().map(describe_module).collect(),
        "objfile_at" => json!(program.module_at(call.get(0)?).map(Module::name)),
        "format_address" => {
            let (address, options) =
                (machine::Address::global(call.get(0)?), call.session.engine.values.print);
            values::format_address(&call.context(), address, &options).into()
        }
        _ => return Err(unknown(name)),
    })
}

fn describe_module(module: &Module) -> Json {
    let real = std::fs::canonicalize(module.name()).map(|path| path.to_string_lossy().into_owned());
    // A note's header and the name "GNU" take sixteen bytes.
    let id = module.section_bytes(".note.gnu.build-id").get(16..).map(super::to_hex);
    json!({ "name": module.name(), "filename": real.unwrap_or_else(|_| module.name().into()), "build_id": id })
}
