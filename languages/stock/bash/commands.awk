# Prints a test with each command on a line of its own, and with a status that bash notices where a check fails.
# The file `lines` gets a word for each line on which a command may fail. After "handled:", the test reads the
# status. After "lenient:", the command counts, tidies up or keeps an output, or follows `set +e`.

# Moves `at` past one character, or past all of a string or a substitution that starts there.
function skip(in_string,    two, first, last) {
    two = substr(text, at, 2)
    first = substr(text, at++, 1)
    if (first == "\\") {
        at++
    } else if (first == "'" && !in_string) {
        at += index(substr(text, at), "'")
    } else if (two == "$'" && !in_string) {
        for (at++; at <= size && substr(text, at, 1) != "'"; at++)
            at += substr(text, at, 1) == "\\"
        at++
    } else if (first ~ /["`]/ || two ~ /^(\$[({]|[<>=]\()$/ || first == "(" && !in_string) {
        at += first ~ /[$<>=]/
        last = first ~ /["`]/ ? first : two == "${" ? "}" : ")"
        while (at <= size && substr(text, at, 1) != last)
            if (last == "\"" && substr(text, at, 1) !~ /[$`\\]/) at++; else skip(last == "\"")
        at++
    }
}

# `shape` is the command with a _ for each of its strings and substitutions, and nothing inside [[ ]].
function finish(command, shape, ending,    first, last, is_check, count) {
    first = line + 1
    count = command ending
    line += gsub(/\n/, "", count)
    sub(/^([ \t]*(then|do|else|[{(]|(function +)?[[:alnum:]_-]+ *\(\)))*[ \t]+/, "", shape)
    last = shape
    sub(/.*(&&|\|)[ \t\n]*(! +)?/, "", last)
    is_check = last ~ /^(\[|\(\(\?|(test|grep|diff|cmp) )/ && (last !~ /^(grep|diff)/ || last !~ />/ || command ~ /\/dev\/null/)

    # bash takes no notice when `! A` fails, or the first half of `A && B`. It does if a function ends with an
    # exit or an assignment that was skipped, which is no failure.
    if (shape ~ /&& *\{/)
        in_guard = 1
    if (shape ~ /[({&|][ \t]*$|<<|\{ /)
        ;
    else if (shape ~ /^! / || shape ~ /&&/ && is_check)
        command = command " || false on line " (own_line + 1) " "
    else if (shape ~ /&& *(exit|return) +[1-9][0-9]* *$/ || in_guard && shape ~ /^\} *$/ && has_left)
        command = command " || : "
    else if (shape ~ /&& *(\(\(=|[[:alnum:]_]+=)[^&|]*$/)
        command = command " || ! : mayfly_skipped "
    own_line = line - splits
    printf "%s%s", command, ending
    if (shape !~ /[^ \t]/)
        return
    has_left = shape ~ /(exit|return) +[1-9]/
    in_guard = in_guard && shape !~ /^\}/

    if (command ~ /\$\{?(\?|PIPESTATUS)/)
        note("handled", previous_first, previous_last)
    if (shape ~ /^set +([-+][a-z]*e|[-+]o +errexit)/)
        mode = shape ~ /^set +-/ ? "-e" : "+e"
    if (mode == "+e" || mode != "-e" && !is_check && (shape ~ /^[[:alnum:]_]+\+?=[^ ]* *$|>/ ||
        last ~ /^(\(\(=|([A-Z]+=[^ ]* )?(let|read|shift|rm|rmdir|mkdir|kill|wait|unset)( |$))/))
        note("lenient", first, line)
    previous_first = first
    previous_last = line
}

function note(kind, from, to) {
    for (; from && from <= to; from++)
        printf " %s:%d ", kind, from >"lines"
}

# Returns the rest of the line, with the here-documents that follow it.
function take_ending(    start, end, word) {
    start = at
    at += index(substr(text, at), "\n")
    for (; documents_taken < documents && at <= size; at += end) {
        end = index(substr(text, at), "\n")
        word = substr(text, at, end - 1)
        sub(/^\t+/, "", word)
        documents_taken += word == delimiters[documents_taken + 1]
    }
    return substr(text, start, at - start)
}

{ text = text $0 "\n" }

END {
    printf "" >"lines"
    size = length(text)
    for (at = start = 1; at <= size;) {
        rest = substr(text, at, 80)
        from = at
        if (rest ~ /^\n/ && shape ~ /(&&|\|)[ \t]*$/ && documents_taken == documents) {
            at++
        } else if (!in_brackets && (rest ~ /^\n/ || rest ~ /^#/ && shape ~ /(^|[ \t])$/)) {
            finish(substr(text, start, from - start), shape, take_ending())
            start = at
            shape = ""
        } else if (match(rest, /^;[;&]*/) && documents_taken == documents) {
            at += RLENGTH
            splits++
            finish(substr(text, start, from - start), shape, (RLENGTH > 1 ? substr(rest, 1, RLENGTH) : "") "\n")
            start = at
            shape = ""
        } else if (rest ~ /^\(\(/) {
            skip(0)
            shape = shape (substr(text, from, at - from) ~ /\+\+|--|[^=!<>]=[^=]/ ? "((=))" : "((?))")
        } else if (match(rest, /^<<<|^<<-? *[^ \t\n;&|<>()]+/)) {
            at += RLENGTH
            word = substr(rest, 1, RLENGTH)
            gsub(/^<<-? *|["'\\]/, "", word)
            if (word != "<") {
                delimiters[++documents] = word
                shape = shape "<<"
            }
        } else {
            if (rest ~ /^\(/) at++; else skip(0)
            if (!in_brackets)
                shape = shape (at - from > 1 ? (rest ~ /^=/ ? "=_" : rest ~ /^\\\n/ ? " " : "_") : substr(rest, 1, 1))
            in_brackets = in_brackets ? rest !~ /^[ \t\n]\]\]/ : rest ~ /^\[\[[ \t\n]/
        }
    }
    printf "%s", substr(text, start)
}
