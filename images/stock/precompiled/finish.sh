# Precompiles C++ headers for languages/stock/cpp/warm.sh, with the flags that the row of C++ has for programs and
# for tests in source. They are on no search path, so g++ itself behaves as Debian's does.
g++ -shared -fPIC -o /tmp/instantiate.so instantiate.cc

# precompile NAME HEADER [FILE]: the text of FILE follows the header.
precompile() {
    target=/usr/local/lib/precompiled/$1.h
    mkdir -p "$target.gch"
    echo "#include <$2>" >"$target"
    g++ -std=gnu++2a -E -dD "$target" | cksum >"$target.sum"
    { cat "$target" ${3-} && echo '#pragma instantiate'; } >/tmp/whole.h
    for level in O0 O2; do
        g++ -std=gnu++2a -pthread -$level -fplugin=/tmp/instantiate.so -o "$target.gch/$level" /tmp/whole.h
    done
}
precompile stdc++ bits/stdc++.h virtuals.inc
precompile iostream iostream
rm /tmp/instantiate.so /tmp/whole.h
