"""The flags of `mayfly image build` on Debian 12, whose Python is 3.11 and whose C library is glibc 2.36."""

import os
import shutil
import ssl
import subprocess

import pytest
from debian_root import RELEASE, make_debian
from wheel_workshop import Workshop

PACKAGES = "/usr/local/lib/python3.11/dist-packages"


@pytest.fixture(scope="module")
def shop(command, kept_folder, with_debian, tmp_path_factory):
    """It has the image `debian`, which has no Python, and `snake`, which has."""
    tar = kept_folder / f"{RELEASE}-python.tar"
    if not tar.exists():
        make_debian(tar, "--include=python3,python3-six")
    shop = Workshop(command, tmp_path_factory.mktemp("shop"))
    with_debian(shop.images.parent)
    shop.mayfly("image", "import", "snake", tar)
    yield shop
    shutil.rmtree(shop.images.parent)


def test_wheels_are_chosen_for_the_images_python_and_c_library(shop):
    shop.wheel(
        "top", requires=["old; python_version == '3.11'", "new; python_version > '3.11'", "native", "pip"]
    )
    shop.wheel("old")
    shop.wheel("native", "1.0", "cp311-cp311-manylinux2014_x86_64")
    shop.wheel("native", "2.0", "cp311-cp311-manylinux_2_36_x86_64")
    shop.wheel("native", "3.0", "cp311-cp311-manylinux_2_37_x86_64")
    shop.wheel("native", "4.0", "cp311-cp311-musllinux_1_2_x86_64")
    shop.wheel("native", "5.0", "cp313-cp313-manylinux_2_17_x86_64")
    shop.wheel("pip", "1.0", "cp38-abi3-manylinux1_x86_64")
    lines = shop.build("mine", "--from", "snake", "--pip", "top", "--preload", "top")
    assert "Warning: took native 2.0, since 5.0 has no wheel that the image can use" in lines
    code = """
import sys
print("top" in sys.modules)
import importlib.machinery, native, old, pip
importlib.machinery.SourceFileLoader.source_to_code = None
del sys.modules["old"]
import old
print(native.version, old.__file__)
"""
    assert shop.output("mine", code).splitlines() == ["True", f"2.0 {PACKAGES}/old.py"]


def test_the_images_packages_count_and_are_replaced_whole(shop):
    files = {
        "lib/__init__.py": "",
        "lib/gone.py": "",
        "INFO/entry_points.txt": "[console_scripts]\nlib=lib:f",
    }
    shop.wheel("lib", "1.0", files=files)
    shop.wheel("app", requires=["lib<2", "six"])  # Debian has six, and no wheel of it is offered.
    shop.build("first", "--from", "snake", "--pip", "app")
    assert (
        shop.mayfly("exec", "--image", "first", "--", "head", "-1", "/usr/local/bin/lib")
        == "#!/usr/bin/python3\n"
    )

    shop.wheel("lib", "2.0", files={"lib/__init__.py": ""})
    shop.wheel("six", "99")
    lines = shop.build("second", "--from", "first", "--pip", "lib==2.0", "six==99")
    assert {"Replacing lib 1.0 with 2.0", "Warning: app needs lib<2, but gets 2.0"} <= set(lines)
    code = f"""
import glob, six
print(six.version, *sorted(glob.glob("{PACKAGES}/lib*") + glob.glob("{PACKAGES}/**/gone*", recursive=True)))
print(glob.glob("/usr/local/bin/*") + glob.glob("/.lent"), glob.glob("/usr/lib/python3/dist-packages/six.py"))
"""
    assert shop.output("second", code).splitlines() == [
        f"99 {PACKAGES}/lib {PACKAGES}/lib-2.0.dist-info",
        "[] ['/usr/lib/python3/dist-packages/six.py']",
    ]


def test_a_package_that_came_from_no_wheel_is_replaced_if_it_names_its_modules(shop):
    files = {
        "egg/gone.py": "",
        "egg-1.egg-info/PKG-INFO": "Name: egg\nVersion: 1\n",
        "egg-1.egg-info/top_level.txt": "egg\n",
        "silent-1.egg-info": "Name: silent\nVersion: 1\n",
    }
    for name, text in files.items():
        (shop.folder / "eggs" / name).parent.mkdir(parents=True, exist_ok=True)
        (shop.folder / "eggs" / name).write_text(text)
    shop.wheel("egg", "2")
    shop.wheel("silent", "2")
    shop.build("eggs", "--from", "snake", "--add", f"eggs:{PACKAGES}")
    assert "no list of its files" in shop.refusal("build", "bad", "--from", "eggs", "--pip", "silent==2")
    shop.build("mine", "--from", "eggs", "--pip", "egg==2")
    left = shop.mayfly("exec", "--image", "mine", "--", "ls", PACKAGES).split()
    assert left == ["__pycache__", "egg-2.dist-info", "egg.py", "silent-1.egg-info"]


def test_an_image_cannot_make_the_hosts_pip_read_a_path(shop):
    shop.wheel("private")
    hidden = shutil.move(shop.folder / "wheels/private-1.0-py3-none-any.whl", shop.folder)
    (shop.folder / "METADATA").write_text(
        f"Name: greedy\nVersion: 1\nRequires-Dist: private @ file://{hidden}\n"
    )
    shop.build("greedy", "--from", "snake", "--add", f"METADATA:{PACKAGES}/greedy-1.dist-info/")
    assert "The image has them all already" in shop.build("mine", "--from", "greedy", "--pip", "greedy")


def test_files_and_authorities_go_into_an_image_that_has_no_python(shop):
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=ours -keyout - -out -"
    (shop.folder / "ours.pem").write_bytes(subprocess.run(request.split(), capture_output=True).stdout)
    (shop.folder / "greet").write_text('#!/bin/sh\nstat -c %a /tmp /root; cat "$SSL_CERT_FILE"')
    os.chmod(shop.folder / "greet", 0o700)
    additions = [f"--add=greet:{folder}/" for folder in ("/sbin", "/tmp", "/root")]
    shop.build("mine", "--from", "debian", "--ca", "ours.pem", *additions)
    *modes, trusted = shop.mayfly("exec", "--image", "mine", "--", "/usr/sbin/greet").split("\n", 2)
    assert modes == ["1777", "700"]
    subjects = [found["subject"] for found in ssl.create_default_context(cadata=trusted).get_ca_certs()]
    assert ((("commonName", "ours"),),) in subjects and len(subjects) > 100


def test_what_an_image_cannot_take_is_named(shop):
    assert "it has no python3 or python" in shop.refusal("build", "bad", "--from", "debian", "--pip", "top")
    shop.wheel("alpine", tag="cp311-cp311-musllinux_1_2_x86_64")
    cause = shop.refusal("build", "bad", "--from", "snake", "--pip", "alpine")
    assert "alpine has no wheel" in cause and "Python 3.11" in cause and "glibc 2.36" in cause
    assert "bad" not in shop.names()


def test_packages_belong_to_the_owner_of_their_folder(shop):
    shop.wheel("lib", files={"lib/__init__.py": ""})
    (shop.folder / "Dockerfile").write_text(f"FROM snake\nRUN chown -R 5:6 {PACKAGES}")
    shop.build("mine", "-f", "Dockerfile", "--pip", "lib")
    owners = shop.mayfly("exec", "--image", "mine", "--", "find", PACKAGES, "-printf", "%U:%G ").split()
    assert len(owners) > 5 and set(owners) == {"5:6"}


def test_a_fault_of_the_host_is_not_taken_for_a_want_of_python(shop, command):
    (shop.folder / "Dockerfile").write_text("FROM snake\nENV changed=yes")
    without_kvm = [
        "bwrap",
        "--bind",
        "/",
        "/",
        "--dev",
        "/dev",
        command,
        "image",
        "build",
        "mine",
        shop.folder,
    ]
    done = subprocess.run(
        without_kvm, env=os.environ | {"MAYFLY_HOME": str(shop.images.parent)}, capture_output=True, text=True
    )
    assert done.returncode == 1 and "cannot try the image's Python" in done.stderr
