# Completes wavedbg's subcommands and options, as its --help lists them, and otherwise files.

function __wavedbg_subcommands
    wavedbg --help | sed -n '/^Subcommands/,/^$/s/^  \([a-z-]*\) */\1\t/p'
end

function __wavedbg_options
    set -l subcommand (commandline -opc)[2]
    contains -- "$subcommand" (__wavedbg_subcommands | cut -f 1); or set subcommand
    wavedbg $subcommand --help | grep -oP '^  \K-\S+(, -\S+)*' | string split ', '
end

complete -c wavedbg -n __fish_is_first_arg -a '(__wavedbg_subcommands)'
complete -c wavedbg -n 'string match -q -- "-*" (commandline -ct)' -a '(__wavedbg_options)'
