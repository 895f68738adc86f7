"""What is built here runs on a system as old as Ubuntu 22.04, and the build says so when it would not."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
OLDEST_GLIBC = (2, 34)


def glibc_versions(path):
    listing = subprocess.check_output(["readelf", "--wide", "--version-info", path], text=True)
    return set(re.findall(r"Name: GLIBC_(\S+)", listing))


@pytest.mark.parametrize("name", ["bin/mayfly", "lib/libmayfly.so"])
def test_no_symbol_is_newer_than_the_oldest_glibc(command, name):
    versions = glibc_versions(Path(command).parents[1] / name)
    assert max(tuple(map(int, version.split("."))) for version in versions) <= OLDEST_GLIBC


def test_the_command_does_not_load_libm_which_would_slow_every_start(command):
    listing = subprocess.check_output(["readelf", "--dynamic", command], text=True)
    assert "libc.so.6" in listing and "libm.so" not in listing


def test_the_monitor_needs_no_c_library(command):
    assert glibc_versions(Path(command).parents[1] / "libexec/mayfly/mayfly-vmm") == set()


@pytest.fixture
def compile_c(tmp_path):
    def compile_text(text, name, *flags):
        subprocess.run(
            ["cc", "-x", "c", "-", "-o", name, *flags], input=text, text=True, cwd=tmp_path, check=True
        )
        return tmp_path / name

    return compile_text


@pytest.mark.parametrize(
    ("library", "version", "tag", "warning"),
    [
        ("libm.so.6", "GLIBC_2.29", "manylinux_2_34_x86_64", ""),
        ("libm.so.6", "GLIBC_2.38", "manylinux_2_38_x86_64", "has no stand-in for: novelty"),
        ("libother.so.1", "OTHER_1", "linux_x86_64", "shared libraries are installed: libother.so.1"),
    ],
)
def test_the_tag_follows_what_a_program_needs(compile_c, tmp_path, library, version, tag, warning):
    (tmp_path / "versions").write_text(f"{version} {{ novelty; }};")
    compile_c("void novelty(void) {}", library, "-shared", f"-Wl,--version-script=versions,-soname,{library}")
    program = compile_c("void novelty(void); int main(void) { novelty(); }", "main", "-L.", f"-l:{library}")
    done = subprocess.run(
        [ROOT / "packaging/platform-tag", program], capture_output=True, text=True, check=True
    )
    assert done.stdout == tag + "\n"
    assert done.stderr.endswith(warning + "\n") if warning else done.stderr == ""


def test_a_library_is_static_where_it_can_be_and_else_shared(compile_c, tmp_path):
    for name in ("both", "shared"):
        compile_c(f"int {name}(void) {{ return 21; }}", f"lib{name}.so", "-shared")
    compile_c("int both(void) { return 21; }", "both.o", "-c")
    subprocess.run(["ar", "rc", "libboth.a", "both.o"], cwd=tmp_path, check=True)

    choosing = [ROOT / "mk/library-flags", "both shared", "cc", f"-L{tmp_path}"]
    chosen = subprocess.run(choosing, capture_output=True, text=True, check=True)
    assert "no libshared.a" in chosen.stderr and "both" not in chosen.stderr

    source = "int both(void), shared(void); int main(void) { return both() + shared(); }"
    program = compile_c(source, "main", "-L.", *chosen.stdout.split())
    (tmp_path / "libboth.so").unlink()
    assert subprocess.call([program], env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}) == 42
