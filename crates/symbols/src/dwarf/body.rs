//! The tree of scopes inside one function: lexical blocks and inlined calls.

use std::ops::Range;

use gimli::constants;

use super::Die;

const DEEPEST_NESTING: usize = 500;

pub(crate) struct Body {
    /// The function itself is first, and each scope comes before those inside it.
    pub scopes: Vec<Scope>,
    /// The call site entries, by their return addresses.
    pub calls: Vec<(u64, Die)>,
}

pub(crate) struct Scope {
    pub die: Die,
    pub ranges: Vec<Range<u64>>,
    pub parent: Option<usize>,
    /// Its variables, labels, types and imports.
    pub declarations: Vec<Die>,
    children: Vec<usize>,
}

impl Scope {
    pub fn contains(&self, address: u64) -> bool {
        self.ranges.iter().any(|range| range.contains(&address))
    }

    pub fn entry(&self) -> u64 {
        let stated = self.die.address(constants::DW_AT_entry_pc).filter(|pc| self.contains(*pc));
        stated.or_else(|| Some(self.ranges.first()?.start)).unwrap_or(0)
    }
}

impl Body {
    pub fn of(function: Die) -> &'static Self {
        if let Some(body) = function.unit.bodies.borrow().get(&function.offset) {
            return body;
        }
        let mut body = Self { scopes: Vec::new(), calls: Vec::new() };
        body.add(function, None, 0);
        let body = Box::leak(Box::new(body));
        function.unit.bodies.borrow_mut().insert(function.offset, body);
        body
    }

    fn add(&mut self, die: Die, parent: Option<usize>, depth: usize) {
        let (ranges, children) = (die.ranges(), die.flat_children());
        let declarations = declarations(die, &children);
        let index = match parent {
            Some(_) if depth > DEEPEST_NESTING || die.is_function() && ranges.is_empty() => return,
            // A block with no code or no names is not worth a scope of its own.
            Some(parent) if ranges.is_empty() || declarations.is_empty() && !die.is_function() => {
                self.scopes[parent].declarations.extend(declarations);
                parent
            }
            _ => {
                let index = self.scopes.len();
                self.scopes.push(Scope { die, ranges, parent, declarations, children: Vec::new() });
                parent.inspect(|parent| self.scopes[*parent].children.push(index));
                index
            }
        };
        for child in children {
            match child.tag {
                constants::DW_TAG_lexical_block | constants::DW_TAG_inlined_subroutine => {
                    self.add(child, Some(index), depth + 1);
                }
                constants::DW_TAG_call_site | constants::DW_TAG_GNU_call_site => {
                    let older = || child.address(constants::DW_AT_low_pc);
                    let pc = child.address(constants::DW_AT_call_return_pc).or_else(older);
                    self.calls.extend(pc.map(|pc| (pc, child)));
                }
                _ => {}
            }
        }
    }

    /// The innermost scope that holds the address.
    pub fn scope_at(&self, address: u64) -> usize {
        let holds = |child: &&usize| self.scopes[**child].contains(address);
        let inward =
            std::iter::successors(Some(&0), |at| self.scopes[**at].children.iter().find(holds));
        inward.last().copied().unwrap_or(0)
    }
}

/// What a scope declares. A copy of an inline function lists only what survived optimization, in any
/// order, so the abstract original fills the gaps and gives the order.
fn declarations(scope: Die, children: &[Die]) -> Vec<Die> {
    let mut own: Vec<_> = children.iter().copied().filter(|die| is_declaration(*die)).collect();
    let Some(original) = scope.reference(constants::DW_AT_abstract_origin) else { return own };
    let mut all = Vec::new();
    for declared in original.flat_children().into_iter().filter(|die| is_declaration(*die)) {
        let copy = own.iter().position(|die| die.origin() == Some(declared));
        all.push(copy.map_or(declared, |copy| own.remove(copy)));
    }
    all.extend(own);
    all
}

fn is_declaration(die: Die) -> bool {
    die.is_tagged()
        || matches!(
            die.tag,
            constants::DW_TAG_variable
                | constants::DW_TAG_formal_parameter
                | constants::DW_TAG_label
                | constants::DW_TAG_typedef
                | constants::DW_TAG_imported_module
                | constants::DW_TAG_imported_declaration
        )
}
