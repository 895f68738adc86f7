# The Python packages that every image has. Their folder comes after site-packages on the module path, so an
# image can install another version of one without mixing the two versions' files. Each package's licence is in
# its .dist-info folder.
library="$OUT/usr/lib/python3.13"
mkdir -p "$library"/{bundled-packages,site-packages}
for wheel in *.whl; do
    python3 -m zipfile -e "$wheel" "$library/bundled-packages"
done
echo ../bundled-packages >"$library/site-packages/bundled-packages.pth"
install -D "$RECIPE/pytest" -t "$OUT/usr/bin"
