# The Dockerfile parser of `mayfly image`, which runs on the host.
python3 -m zipfile -e dockerfile-*.whl wheel
cp wheel/dockerfile.abi3.so wheel/dockerfile-*.dist-info/LICENSE "$OUT"
