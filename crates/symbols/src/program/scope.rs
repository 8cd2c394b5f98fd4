//! Where a name is looked up from, and the namespaces that are open there.

use gimli::constants;

use crate::dwarf::{Die, Unit};
use crate::{Block, Macros, Module, Program};

const MOST_NAMESPACES: usize = 64;

/// Where a name is looked up from. The default is nowhere in particular.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub block: Option<Block>,
    /// Searched before the other modules, and its kind (host or GPU) before the other kind.
    pub module: Option<Module>,
    /// An address in the block, whose line says which macros hold. The default is its entry.
    pub pc: Option<u64>,
}

impl From<Block> for Scope {
    fn from(block: Block) -> Self {
        Self { module: Some(block.module().clone()), block: Some(block), pc: None }
    }
}

impl Program {
    pub fn macros_in(&self, scope: &Scope) -> Option<Macros> {
        let block = scope.block.as_ref()?;
        let unit = Some(block.die().unit).filter(|unit| unit.macros().is_some())?;
        let frames = self.frames_at(scope.pc.unwrap_or_else(|| block.entry()));
        let own = frames.iter().find(|it| it.block.function_block() == block.function_block());
        Macros::at(unit, own.or(frames.first())?.position.clone()?)
    }
}

impl Scope {
    pub(super) fn unit(&self) -> Option<(&Module, &'static Unit)> {
        self.block.as_ref().map(|block| (block.module(), block.die().unit))
    }

    /// The prefixes that a name may have here, the nearest first: enclosing classes and namespaces,
    /// each followed by the namespaces that it imports.
    pub(super) fn prefixes(&self) -> Vec<String> {
        let Some(block) = self.block.as_ref().filter(|block| block.language().is_cpp()) else {
            return vec![String::new()];
        };
        let mut prefixes = Vec::new();
        let directives = block.outward().flat_map(|block| block.declarations().iter().copied());
        let mut local = Some(directives.filter(|die| die.tag == constants::DW_TAG_imported_module));
        // A lambda or local class sees what the function around it sees.
        let function = block.function_block().die();
        let owners = std::iter::successors(Some(function), |die| die.declaring_scope()).take(16);
        for function in owners.filter(|die| die.is_function()) {
            let path = function.scope_names();
            prefixes.extend((1..=path.len()).rev().map(|length| path[..length].join("::") + "::"));
        }
        prefixes.push(String::new());
        let mut all = Vec::new();
        for prefix in prefixes {
            all.push(prefix.clone());
            let nearest = local.take().into_iter().flatten().filter_map(imported_prefix);
            all.extend(nearest.chain(imports(function.unit, &prefix)));
        }
        with_imports(function.unit, all)
    }
}

fn imported_prefix(directive: Die) -> Option<String> {
    Some(import_target(directive)?.qualified_name()? + "::")
}

pub(super) fn import_target(die: Die) -> Option<Die> {
    let chain = std::iter::successors(Some(die), |die| die.reference(constants::DW_AT_import));
    chain.take(8).last().filter(|target| !target.has(constants::DW_AT_import))
}

/// The namespaces that the one with this prefix imports.
fn imports(unit: &'static Unit, prefix: &str) -> Vec<String> {
    let stands_in = |directive: &Die| {
        let parent = directive.parent().and_then(Die::qualified_name);
        parent.as_deref() == prefix.strip_suffix("::")
    };
    unit.using_directives().filter(stands_in).filter_map(imported_prefix).collect()
}

/// The prefixes, once each, followed by all that they import.
pub(super) fn with_imports(unit: &'static Unit, mut pending: Vec<String>) -> Vec<String> {
    let mut all = Vec::new();
    while !pending.is_empty() && all.len() < MOST_NAMESPACES {
        let prefix = pending.remove(0);
        if !all.contains(&prefix) {
            pending.extend(imports(unit, &prefix));
            all.push(prefix);
        }
    }
    all
}
