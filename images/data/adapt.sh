# Patches the packages in the folder $1, and has matplotlib list its fonts. The image dev does this too.
cp _cjk_font.py "$1/matplotlib"
for patch in patches/*.patch; do
    patch --silent --strip=1 --fuzz=0 --no-backup-if-mismatch --directory="$1" <"$patch"
done
python3 -m compileall -q -f "$1/matplotlib/_cjk_font.py" $(sed -n "s|^+++ b|$1|p" patches/*.patch)

# matplotlib must be able to write in the folder of its settings.
export MPLCONFIGDIR=/var/cache/matplotlib
python3 -B -c 'import matplotlib.font_manager'
chmod -R a+rwX "$MPLCONFIGDIR"
