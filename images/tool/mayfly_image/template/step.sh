# Runs the command $2 in a login shell. If /etc/profile has replaced the template's PATH, which is $1, that is
# put back: ahead of the system's folders, but behind any that the profile added.
case :$PATH: in
*:"$1":*) ;;
*)
    PATH=:$PATH
    set -- "$1" "$2" "${PATH%%:/usr/local/[sb]*}"
    PATH=$3:$1${PATH#"$3"}
    PATH=${PATH#:}
    ;;
esac
eval "set --; $2"
