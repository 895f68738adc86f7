packages=/usr/lib/python3.13/site-packages

# Every VM pays for each MiB of its image. pyarrow treats its clients of remote services as optional.
find $packages -name tests -prune -exec rm -r {} +
rm -r $packages/jedi/third_party/typeshed/stubs/* $packages/pyarrow/include
for client in flight s3 gcs azure; do
    rm -r $packages/pyarrow/*_$client*
done

mkdir -p /usr/share/fonts
tar -xf microhei -C /usr/share/fonts --no-same-owner --no-same-permissions
python3 -B mend_font.py
sh -e adapt.sh $packages
