# project.sh STEP OUT: runs in the guest, to compile or to run one of Judge0's multi-file programs. The folder
# passes from one step to the next as a tar, which keeps its links and its empty folders.
set -e
step=$1 out=$2
shift 2
if [ "$step" = run ]; then
    mkdir /tmp/box
    cd /tmp/box
    tar -xf "$out/box.tar"
    [ ! -f run.sh ] || exec bash run.sh "$@"
    exec bash run "$@"
fi

cp "$0" "$out/project.sh"
mv /tmp/mayfly-files /tmp/box
cd /tmp/box
for script in compile compile.sh run run.sh; do # which may have been saved on Windows
    [ ! -f $script ] || LC_ALL=C sed -i -e "1s/^$(printf '\357\273\277')//" -e "s/$(printf '\r')\$//" $script
done
if [ -f compile.sh ]; then
    bash compile.sh 2>&1
elif [ -f compile ]; then
    bash compile 2>&1
fi
if [ ! -f run.sh ] && [ ! -f run ]; then
    echo 'a multi-file program needs a script named run or run.sh at the top of additional_files'
    exit 1
fi
tar -cf "$out/box.tar" .
