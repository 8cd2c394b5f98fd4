//! The same commands on the same C++ program must print what GDB prints.

use regex::Regex;
use testkit::{Build, Compiler, Wavedbg};

use super::{HOST, break_at};

/// Each line of `commands` is run with the program stopped late in `main`.
#[track_caller]
fn assert_same(commands: &str) {
    let program = Build::new(Compiler::Gxx, HOST).compile();
    let stop = break_at(HOST, "// in main");
    let commands: Vec<_> = [&stop, "run"].into_iter().chain(commands.lines()).collect();
    let noise = Regex::new(r"(?m)^.*libthread_db.*\n|0x0*7ff[0-9a-f]+").unwrap();
    let [expected, actual] = [Wavedbg::new("gdb"), crate::wavedbg()].map(|debugger| {
        let done = debugger.batch(&program, &commands);
        noise.replace_all(&(done.stdout + &done.stderr), "").into_owned()
    });
    assert!(expected.lines().count() > commands.len() / 2, "GDB did not run:\n{expected}");
    for (expected, line) in expected.lines().zip(actual.lines()) {
        assert_eq!(line, expected);
    }
    assert_eq!(actual.lines().count(), expected.lines().count(), "{actual}");
}

#[test]
fn expressions() {
    assert_same(
        r#"info locals
p circle
p *shape
p shape
p/x circle
p -pretty -- circle
p -object on -- *shape
p -object on -- shape
p ring[2]
p point + alias
p alias
p &alias
p geo::Shape::count
p &geo::Shape::count
p Shape::limit
p Shape::Sharp
p (Flags)7
p (int)axis
p (Axis)2
p/d line
p/c line
p/s line
p/x line
p line[0]@3
p &line[1]
p &line
p grid
p grid[1]
p *grid@2
p **grid@6
p sparse
p &sparse[3]
p wide
p vector * 2
p vector[2]
p word
p/x word
p/t word.bits
p/o 8
p/c 65
p/f 1
p/f word.bits
p/x point.x
p/d point.x
p/z 5
p/x -1
p/u -1
p 5/2.0
p 1.0f/3
p 7%3
p 1<<31
p sizeof(Circle)
p alignof(Circle)
p function
p *function
p function(4)
p scale(1.5)
p scale(2)
p scale
p member
p point.*member
p shape->area()
p ((Circle*)shape)->radius
p (Named*)&circle
p static_cast<Named&>(circle)
p greeting("hello").size()
p both(greeting("a"), greeting("bcd"))
p main::calls
p &calls
p ring.turns = 31
p ring.turns++
p ring
set var point = {3, 4}
p point
p $
p $$2
p $_exitcode
p $x = 5
p $x++ + 1
p $_strlen(line)
p nosuch
p point.z
p *base
p base.x
p 1/0
p &5
output point
output/x grid
printf "%5.2f|%-4d|%s|%c|%#lx\n", point.x, base, line, line[0], ring.items[0]
p "abc"[1]
p (int)getpid() > 0
p (long)strlen(line)
p {1,2,3}
p 10u - 11
p -elements 2 -- grid"#,
    );
}

#[test]
fn types() {
    assert_same(
        r#"ptype circle
ptype shape
ptype/o geometry::Circle
ptype/o ring
ptype ring
whatis ring.items
whatis ring[0]
whatis &ring
ptype add
whatis add
ptype geometry::Flags
ptype axis
ptype Word
ptype vector"#,
    );
}

#[test]
fn memory_and_symbols() {
    assert_same(
        r#"x/6dw grid
x/3xb line
x/2s line
x/4c line
x/2fw &point
x/2ag &circle
x/3uh sparse
x
p $_
p $__
info symbol &grid[1]
info symbol main
info symbol scale
info address grid
info address main
info line main
info vtbl circle
info args
dump binary value /dev/null grid
find /w &grid, +sizeof grid, 5"#,
    );
}

#[test]
fn source() {
    assert_same(
        r#"list measure
list
list -
list 10,12
list Disc::area
list geometry::Point
list grid
info functions scale
info variables ^grid
info types Ring
info types ^Length
info functions scale(d
info functions -q -t double ^scale\|^measure
forward-search Ring {"#,
    );
}

#[test]
fn names_in_methods_lambdas_and_templates() {
    assert_same(
        "break measure(Disc const&, Length)
break Disc::area
break host.cpp:101
break Ring<long, 3>::operator[]
continue
print N
whatis T
print items[N - 1]
continue
info args
print base
print point
continue
backtrace
print disc
continue
print *this
print radius
print centre
print name
print count
print Round
whatis this
up
print &disc",
    );
}
