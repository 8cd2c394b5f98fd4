# shellcheck shell=bash
# Completes wavedbg's subcommands and options, as its --help lists them, and otherwise files.

_wavedbg() {
    local word=${COMP_WORDS[COMP_CWORD]} subcommands choices="" subcommand=()
    subcommands=$("$1" --help | sed -n '/^Subcommands/,/^$/s/^  \([a-z-]*\) .*/\1/p')
    if ((COMP_CWORD > 1)) && grep -qxFe "${COMP_WORDS[1]}" <<<"$subcommands"; then
        subcommand=("${COMP_WORDS[1]}")
    fi
    if [[ $word == -* ]]; then
        choices=$("$1" "${subcommand[@]}" --help | grep -oP '^  \K-\S+(, -\S+)*' | tr -d ,)
    elif ((COMP_CWORD == 1)); then
        choices=$subcommands
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _wavedbg wavedbg
