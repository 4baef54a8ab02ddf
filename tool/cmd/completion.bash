# Completion of arctally's command line, for bash.
# shellcheck shell=bash

_arctally_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

_arctally_paths() {
    compopt -o filenames 2>/dev/null
    _arctally_offer "$@"
}

# Names come from a program, so they never go through compgen -W, which would expand them.
_arctally_functions() {
    local i name profile=()
    for ((i = 2; i < COMP_CWORD - 1; i++)); do
        case ${COMP_WORDS[i]} in
        -i | --input)
            [[ ${COMP_WORDS[i + 1]} == = ]] && ((i++))
            profile=(-i "${COMP_WORDS[i + 1]}")
            ;;
        esac
    done
    while IFS= read -r name; do
        name=${name#\"}
        name=${name%%[(<[,]*}
        [[ $name == "$1"* && $name =~ ^[[:alnum:]_:.]+$ ]] && COMPREPLY+=("$name")
    done < <("${COMP_WORDS[0]}" report --csv --inline "${profile[@]}" 2>/dev/null | tail -n +2)
}

_arctally() {
    local commands='flags build rebuild record report graph annotate diff growth merge export prof info ctl snap top help'
    local command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]}

    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _arctally_offer -W "$commands --help --version" -- "$word"
        return
    fi
    # Bash makes three words of --option=value.
    if [[ $word == = ]]; then
        word=
    elif [[ $option == = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    case $command:$option in
    report:-b | report:--by) _arctally_offer -W 'function line module file thread cpu process snapshot region rank' -- "$word" ;;
    top:-s | top:--sort) _arctally_offer -W 'self total rate calls wait syscalls leaked name' -- "$word" ;;
    top:-[dl] | top:--delay | top:--count) ;;
    report:-s | diff:-s | *:--sort) _arctally_offer -W 'self total wait syscalls calls instructions total-instructions library total-library allocations bytes temporaries peak leaked name' -- "$word" ;;
    diff:-f | diff:--format) _arctally_offer -W 'text json markdown html' -- "$word" ;;
    *:--metric) _arctally_offer -W 'calls instructions library time wait syscalls allocations bytes temporaries peak leaked' -- "$word" ;;
    export:--by) _arctally_offer -W thread -- "$word" ;;
    export:-f | export:--format)
        _arctally_offer -W 'gmon mon callgrind pprof folded speedscope timeline dot html lcov' -- "$word"
        ;;
    *:--plugin-arg | rebuild:--suffix | rebuild:-j | rebuild:--jobs | rebuild:--timeout | rebuild:--accept) ;;
    rebuild:--with-libraries) _arctally_paths -c -f -- "$word" ;;
    flags:--target) _arctally_offer -W 'x86_64 aarch64' -- "$word" ;;
    report:-f | report:--function) _arctally_functions "$word" ;;
    prof:-[mi] | prof:--input | *:--output | *:--binary) _arctally_paths -f -- "$word" ;;
    prof:-?) _arctally_argument "$command" "$word" ;;
    *:-o) _arctally_paths -f -- "$word" ;;
    report:-i | report:--input | export:-i | export:--input) _arctally_paths -f -- "$word" ;;
    *:-i | *:--input | *:--source-dir) _arctally_paths -d -- "$word" ;;
    *:-[nmtF] | *:--limit | *:--module | *:--thread | *:--rate | *:--pid | *:--cgroup | *:--duration | *:--every | *:--count | *:--from | *:--to | *:--since | *:--until | *:--repeat) ;;
    *) _arctally_argument "$command" "$word" ;;
    esac
}

_arctally_argument() {
    case $1:$2 in
    *:-*)
        _arctally_offer -W "$("${COMP_WORDS[0]}" "$1" --usage 2>/dev/null | grep -oE -- '--[a-z][a-z-]*')" -- "$2"
        ;;
    graph:* | annotate:*) _arctally_functions "$2" ;;
    ctl:*) _arctally_offer -W 'status on off reset dump wake sleep' -- "$2" ;;
    merge:*) _arctally_paths -d -- "$2" ;;
    build:* | record:*) _arctally_paths -c -f -- "$2" ;;
    diff:* | export:* | growth:* | prof:* | snap:* | rebuild:*) _arctally_paths -f -- "$2" ;;
    esac
}

complete -F _arctally arctally
