# enter.sh ROOT COMMAND... runs the command among ROOT's files, which it cannot change, with an empty /tmp in memory.
# It must start in mount and network namespaces of its own.
root=$1
shift
PATH=$PATH:/usr/sbin:/sbin
ip link set lo up
mount --bind -o ro "$root" "$root"
for folder in dev proc sys; do
    mount --rbind /$folder "$root/$folder"
done
mount -t tmpfs tmpfs "$root/tmp"
exec chroot "$root" "$@"
