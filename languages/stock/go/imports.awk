# Reads the compiler's messages, the answer and the test, and writes the last two to the folder `target`.
# Go refuses an import that is missing, repeated or unused, and a completion cannot change its prompt's. So each
# file gets just the packages that it names: those that either file imports, and the usual ones.
function learn(text,    path, name) {
    while (match(text, /([[:alnum:]_.]+[ \t]+)?"[^"]+"/)) {
        name = path = substr(text, RSTART, RLENGTH)
        text = substr(text, RSTART + RLENGTH)
        sub(/^[^"]*/, "", path)
        if (!sub(/[ \t]+".*/, "", name)) {
            sub(/(\/v[0-9]+)?"$/, "", name)
            sub(/.*["\/]/, "", name)
        }
        # The answer does not choose what a name means in the test.
        if (part == "test" || !(("test", name) in paths))
            paths[part, name] = paths["test", name] = path
        else
            paths[part, name] = path
        names[name]
    }
}

function write(part,    file, name, path, code) {
    file = target "/" part ".go"
    code = texts[part]
    gsub(/\/\/[^\n"]*\n/, "\n", code)
    printf "package solution" >file
    for (name in names) {
        path = (part, name) in paths ? paths[part, name] : paths["test", name]
        if (name ~ /^[_.]$/ ? (part, name) in paths : code ~ "(^|[^[:alnum:]_.])" name "\\.[[:upper:]]")
            if (!((part, path) in unused))
                printf "; import %s %s", name, path >file
    }
    printf "; %s", texts[part] >file
}

BEGIN {
    part = "test"
    learn("\"bufio\" \"bytes\" \"cmp\" \"container/heap\" \"container/list\" \"crypto/md5\" \"encoding/hex\"" \
          "\"encoding/json\" \"errors\" \"fmt\" \"maps\" \"math\" \"math/big\" \"math/bits\" \"math/cmplx\"" \
          "\"math/rand\" \"os\" \"reflect\" \"regexp\" \"slices\" \"sort\" \"strconv\" \"strings\" \"testing\"" \
          "\"time\" \"unicode\" \"unicode/utf8\" \"github.com/stretchr/testify/assert\"")
}

FILENAME == ARGV[1] {
    if (/imported.* and not used/ && match($0, /"[^"]+"/))
        unused[/test\.go:/ ? "test" : "answer", substr($0, RSTART, RLENGTH)]
    next
}

{
    part = FILENAME == ARGV[2] ? "answer" : "test"
    if (FNR == 1)
        in_imports = 0
    sub(/^package[ \t]+[[:alnum:]_]+[ \t\r]*;?[ \t]*/, "")
    if (in_imports || /^import[ \t("]/) {
        sub(/\/\/.*/, "")
        in_imports = (in_imports || /\(/) && !/\)/
        sub(/^import/, "")
        learn($0)
        $0 = ""
    }
    texts[part] = texts[part] $0 "\n"
}

END {
    write("answer")
    write("test")
}
