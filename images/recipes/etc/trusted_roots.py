"""Prints, as PEM, the certificates that Mozilla's certdata.txt trusts to identify servers."""

import re
import ssl
import sys
from pathlib import Path


def octal_field(entry: str, name: str) -> bytes:
    """Return the bytes of an entry's field that is written as octal escapes."""
    escapes = entry.partition(f"\n{name} MULTILINE_OCTAL\n")[2].partition("END")[0]
    return bytes(int(digits, 8) for digits in re.findall(r"[0-7]{3}", escapes))


def identity(entry: str) -> tuple[bytes, bytes]:
    """Return what ties a certificate to the entry that says how far it is trusted."""
    return octal_field(entry, "CKA_ISSUER"), octal_field(entry, "CKA_SERIAL_NUMBER")


def main() -> None:
    """Convert the file named on the command line."""
    entries = Path(sys.argv[1]).read_text(encoding="utf-8").split("\nCKA_CLASS CK_OBJECT_CLASS ")
    for_servers = "\nCKA_TRUST_SERVER_AUTH CK_TRUST CKT_NSS_TRUSTED_DELEGATOR"
    trusted = {identity(entry) for entry in entries if for_servers in entry}
    for entry in entries:
        if entry.startswith("CKO_CERTIFICATE") and identity(entry) in trusted:
            sys.stdout.write(ssl.DER_cert_to_PEM_cert(octal_field(entry, "CKA_VALUE")))


if __name__ == "__main__":
    main()
