# shellcheck shell=bash
# Verbs and options come from --help. Anything else is completed as a file.
_wattflow() {
    local words
    if ((COMP_CWORD == 1)); then
        words=$("$1" --help | sed -nE 's/^  ([a-z]+) .*/\1/p')
    elif [[ $2 == -* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -nE 's/^  (-., )?(--[a-z0-9-]+).*/\2/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}
complete -o default -F _wattflow wattflow
