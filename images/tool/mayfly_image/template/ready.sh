# Comes before a ready command. E2B's wait_for_port runs `ss -Htuln sport = :PORT`, so an image that has no ss
# gets enough of one for that.
command -v ss >/dev/null || ss() (
    wanted=
    for word; do case $word in :[0-9]*) wanted=${word#:} ;; esac; done
    for table in tcp:0A tcp6:0A udp:07 udp6:07; do
        while read -r _ address _ state _; do
            [ "$state" = "${table#*:}" ] || continue
            port=$((0x${address#*:}))
            [ "${wanted:-$port}" != "$port" ] || echo "${table%:*} LISTEN 0 0 *:$port *:*"
        done <"/proc/net/${table%:*}"
    done
)
