#compdef wattflow
# Verbs and options come from --help. Anything else is completed as a file.
local -a choices
if (( CURRENT == 2 )); then
    choices=(${(f)"$($words[1] --help | sed -nE 's/^  ([a-z]+) +/\1:/p')"})
    _describe verb choices
elif [[ $words[CURRENT] == -* ]]; then
    choices=(${(f)"$($words[1] $words[2] --help 2>/dev/null | sed -nE 's/^  (-., )?(--[a-z0-9-]+)( [^ ]+)? +/\2:/p')"})
    _describe option choices
else
    _files
fi
