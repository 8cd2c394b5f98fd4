#compdef wavedbg
# Completes wavedbg's subcommands and options, as its --help lists them, and otherwise files.

local -a subcommands subcommand
subcommands=($($words[1] --help | sed -n '/^Subcommands/,/^$/s/^  \([a-z-]*\) .*/\1/p'))
((CURRENT > 2)) && subcommand=(${(M)subcommands:#$words[2]})
if [[ $PREFIX == -* ]]; then
    compadd -- $($words[1] $subcommand --help | grep -oP '^  \K-\S+(, -\S+)*' | tr -d ,)
else
    ((CURRENT == 2)) && compadd -- $subcommands
    _files
fi
