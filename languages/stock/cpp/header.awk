# Prints the name of the precompiled header that may be read before the first file, or else fails. That file must
# include the header at its top, among nothing but comments and other standard headers. No file may do what
# would reach into a header's templates, or tell that the file is not the compiler's main one.
BEGIN { is_at_top = 1 }

/pragma[ \t]+(GCC|pack|once)|_Pragma|__INCLUDE_LEVEL__|__BASE_FILE__|include_next/ { is_unfit = 1 }
/namespace[ \t]+(std|__[a-z_]+)[^A-Za-z0-9_;]*(\{|$)|^[ \t]*template[ \t]*<[ \t]*>/ { is_unfit = 1 }
FILENAME == ARGV[1] && /include[ \t]*"/ && !/"bits\/stdc\+\+\.h"/ { is_unfit = 1 }

FILENAME != ARGV[1] || /\\[ \t\r]*$/ || /\r./ { is_at_top = 0 }
is_at_top {
    line = without_comments($0)
    if (line ~ /^[ \t]*#[ \t]*include[ \t]*(<bits\/stdc\+\+\.h>|"bits\/stdc\+\+\.h")[ \t\r]*$/)
        header = "stdc++.h"
    else if (line ~ /^[ \t]*#[ \t]*include[ \t]*<iostream>[ \t\r]*$/)
        header = header ? header : "iostream.h"
    else if (line !~ /^[ \t]*(#[ \t]*include[ \t]*<([a-z_]+|(assert|ctype|float|limits|math|stdint|stdio|stdlib|string|time)\.h)>)?[ \t\r]*$/)
        is_at_top = 0
}

function without_comments(text,    kept) {
    while (match(text, is_in_comment ? "\\*/" : "/[*/]")) {
        if (!is_in_comment)
            kept = kept substr(text, 1, RSTART - 1) " "
        if (substr(text, RSTART, 2) == "//")
            return kept
        is_in_comment = !is_in_comment
        text = substr(text, RSTART + 2)
    }
    return is_in_comment ? kept : kept text
}

END {
    print header
    exit is_unfit || !header
}
