# Comes before a step's command, in a login shell. If /etc/profile has replaced the template's PATH, which is
# $2, that is put back: ahead of the system's folders, but behind any that the profile added.
case :$PATH: in
*:"$2":*) ;;
*)
    PATH=:$PATH
    set -- "$1" "$2" "$3" "${PATH%%:/usr/local/[sb]*}"
    PATH=$4:$2${PATH#"$4"}
    PATH=${PATH#:}
    ;;
esac
