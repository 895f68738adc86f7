# Prints a word for each line of a test on which a command may fail. After "handled:", the test reads the status.
# After "lenient:", only a comparison counts: the line counts, tidies up or keeps an output, or follows `set +e`.
/^[ \t]*(#|$)/ { next }
/\$\{?(\?|PIPESTATUS)/ {
    if ($0 ~ /^[^;]*\$\{?(\?|PIPESTATUS)/)
        printf " handled:%d ", previous
    if ($0 ~ /;.*\$\{?(\?|PIPESTATUS)/)
        printf " handled:%d ", NR
}
/(^|[; \t])set +(-[a-z]*e|-o +errexit)/ { mode = "-e" }
/(^|[; \t])set +(\+[a-z]*e|\+o +errexit)/ { mode = "+e" }
mode == "+e" || mode != "-e" && (/[[:alnum:]_]="?(\$\(|`)|\+\+|\(\(.*(--|[^=!<>]=[^=])|[ 12&]>/ ||
    /(^|[; \t])(let|read|shift|rm|rmdir|mkdir|kill|wait|unset)([; \t]|$)/) { printf " lenient:%d ", NR }
{ previous = NR }
