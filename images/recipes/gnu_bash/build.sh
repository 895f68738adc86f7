# bash, with its own readline and termcap. What configure would learn from this machine's files is given.

# [[ =~ ]] fills its groups as on Linux only with glibc's matcher, of which gawk's source has a copy.
(cd gawk && with_host_loader ./configure --disable-nls --disable-dependency-tracking --disable-pma)
make -C gawk/support
install -D gawk/support/regex.h -t matcher
export CPPFLAGS="-I$PWD/matcher" LIBS="$PWD/gawk/support/libsupport.a"

cd bash
export CC_FOR_BUILD="gcc -std=gnu17" CFLAGS="$CFLAGS -std=gnu17 -Wno-implicit-function-declaration"
with_host_loader ./configure --prefix=/usr --without-bash-malloc --disable-nls \
    bash_cv_termcap_lib=gnutermcap bash_cv_dev_fd=standard bash_cv_dev_stdin=present bash_cv_mail_dir=/var/mail
make bash
install -D bash -t "$OUT/usr/bin"
