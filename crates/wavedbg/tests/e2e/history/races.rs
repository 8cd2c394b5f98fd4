//! From a race to its other access.

use super::debug;

#[test]
fn a_race_leads_to_the_other_wave_just_before_its_access() {
    for level in ["-O0", "-O2"] {
        let commands = [
            "set check on",
            "run race",
            "goto-race",
            "print numbers[70]",
            "goto-race",
            "record goto end",
        ];
        let session = debug(level, &commands);
        session.assert_prints(&[
            "[race]",
            "Use \"goto-race\"",
            "(1,0,0)[6,0,0]",
            "// peek",
            "(0,0,0)[6,0,0]",
            "// poke",
            "$1 = 0",
            "// peek",
        ]);
        assert_eq!(session.stderr, "The program has not stopped at a race with another access.\n");
    }
}
