"""`mayfly image`, with wheels that the tests make themselves: no package index is asked."""

import shutil
import ssl
import subprocess
from pathlib import Path

import pytest
from wheel_workshop import Workshop

MUSL = "cp313-cp313-musllinux_1_2_x86_64"
NOT_DATA = shutil.ignore_patterns("data.*")


@pytest.fixture
def shop(command, tmp_path):
    yield Workshop(command, tmp_path)
    shutil.rmtree(tmp_path / "home", ignore_errors=True)


def test_resolves_for_the_guests_python_and_platform(shop):
    needs = ["new; python_version >= '3.13'", "old; python_version < '3.13'", "native"]
    shop.wheel("top", requires=needs)
    shop.wheel("new")
    shop.wheel("native", "1.0", MUSL)
    shop.wheel("native", "2.0", "cp313-cp313-manylinux_2_17_x86_64")
    shop.wheel("native", "3.0", "cp311-cp311-musllinux_1_2_x86_64")
    (shop.folder / "requirements.txt").write_text("top\n")
    shop.build("mine", "-r", "requirements.txt")
    code = "import native, new, os, top; print(native.version, os.path.exists(top.__cached__))"
    assert shop.output("mine", code) == "1.0 True"


def test_a_fall_back_to_an_old_version_is_reported(shop):
    for name in ("behind", "pinned", "current"):
        shop.wheel(name, "1.0", MUSL)
        shop.wheel(name, "2.0", "cp313-cp313-manylinux_2_17_x86_64")
    shop.wheel("current", "2.0", MUSL)
    shop.wheel("current", "3.0rc1", "cp313-cp313-manylinux_2_17_x86_64")
    (shop.folder / "wheels/behind-2.1.tar.gz").touch()
    shop.wheel("top", requires=["behind", "pinned<2", "current"])
    warnings = [line for line in shop.build("mine", "--pip", "top") if line.startswith("Warning")]
    assert warnings == ["Warning: took behind 1.0, since 2.1 has no wheel that the image can use"]


def test_commands_and_data_files_are_installed(shop):
    files = {
        "tool.py": "def main(): print('entry point')",
        "INFO/entry_points.txt": "[console_scripts]\nMy-Tool = tool:main\n",
        "tool-1.0.data/scripts/script": "#!python\nprint(open('/usr/share/tool/word').read())",
        "tool-1.0.data/data/share/tool/word": "data",
    }
    shop.wheel("tool", files=files)
    shop.build("mine", "--pip", "tool")
    printed = shop.output("mine", "import os; os.system('My-Tool && script && pip freeze')")
    assert printed.splitlines()[:2] == ["entry point", "data"] and "tool==1.0" in printed.splitlines()


def test_another_version_of_a_bundled_package_hides_it_whole(shop):
    shop.wheel("sortedcontainers", "0.5", files={"sortedcontainers/__init__.py": "__version__ = '0.5'"})
    shop.build("mine", "--pip", "sortedcontainers==0.5")
    code = """
import importlib.metadata, importlib.util, os, sortedcontainers
print(sortedcontainers.__version__, importlib.metadata.version("sortedcontainers"))
print(importlib.util.find_spec("sortedcontainers.sortedlist"))
os.system("pip freeze | grep sorted")
"""
    assert shop.output("mine", code).splitlines() == ["0.5 0.5", "None", "sortedcontainers==0.5"]


def test_the_bundled_packages_are_there_but_not_preloaded(shop):
    code = """
import os, sys
print({"pytest", "sortedcontainers"} & set(sys.modules))
open("test_it.py", "w").write("def test_it(): import sortedcontainers")
os.system("pytest -q")
"""
    printed = shop.output("python", code)
    assert printed.startswith("set()") and "1 passed" in printed


def test_a_package_with_no_usable_wheel_is_named(shop):
    shop.wheel("top", requires=["native"])
    shop.wheel("native", tag="cp313-cp313-manylinux_2_17_x86_64")
    assert "native has no wheel that the guest can use" in shop.refusal("build", "mine", "--pip", "top")
    assert shop.names() == []


@pytest.mark.parametrize("line", ["./project", "-e ./project", "--no-binary :all:\nproject"])
def test_no_source_is_built_on_the_host(shop, line):
    (shop.folder / "project").mkdir()
    (shop.folder / "project/pyproject.toml").write_text(
        "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    )
    (shop.folder / "project/backend.py").write_text(f"open('{shop.folder}/ran', 'w')")
    shutil.make_archive(shop.folder / "wheels/project-1.0", "gztar", shop.folder, "project")
    (shop.folder / "requirements.txt").write_text(line)
    assert "would run its code on the host" in shop.refusal("build", "mine", "-r", "requirements.txt")
    assert not (shop.folder / "ran").exists()


def test_no_installed_code_runs_on_the_host(shop):
    mark = f"import os; os.path.isdir('{shop.folder}') and open('{shop.folder}/ran', 'w')"
    shop.wheel("eager", files=dict.fromkeys(["eager.pth", "sitecustomize.py", "compileall.py"], mark))
    shop.wheel("second")
    shop.build("one", "--pip", "eager")
    shop.build("two", "--from", "one", "--pip", "second")
    assert not (shop.folder / "ran").exists()


@pytest.mark.parametrize(
    "files",
    [
        {"../" * 8 + "escaped": ""},
        {"INFO/entry_points.txt": "[console_scripts]\n../../../../../../escaped = bad:main\n"},
    ],
)
def test_a_wheel_cannot_write_outside_the_image(shop, files):
    shop.wheel("bad", files=files)
    assert "is not a sound wheel" in shop.refusal("build", "mine", "--pip", "bad")
    assert not list(shop.folder.rglob("escaped"))


def test_an_image_keeps_its_parents_packages_and_outlives_it(shop):
    shop.wheel("shared", "1.0")
    shop.build("parent", "--pip", "shared")
    shop.wheel("shared", "2.0")
    shop.wheel("top", requires=["shared"])
    assert "versions cannot change" in shop.refusal("build", "child", "--from", "parent", "--pip", "shared>1")
    shop.build("child", "--from", "parent", "--pip", "top")
    shop.mayfly("image", "rm", "parent")
    assert shop.names() == ["child"]
    assert shop.output("child", "import shared, top; print(shared.version)") == "1.0"
    shop.mayfly("image", "rm", "child")
    assert not list(shop.images.rglob("*.erofs"))


def test_added_files_are_readable_and_hide_nothing(shop):
    (shop.folder / "folder/inner").mkdir(parents=True, mode=0o700)
    (shop.folder / "folder/inner/private").write_text("word")
    (shop.folder / "folder/inner/private").chmod(0o600)
    (shop.folder / "folder/link").symlink_to("inner/private")
    (shop.folder / "greet").write_text("#!/bin/sh\ncat /opt/folder/link ~/folder/link")
    (shop.folder / "greet").chmod(0o700)
    (shop.folder / "this.py").write_text("print(' replaced')")
    additions = ["folder:/opt/folder", "folder:/home/user/folder", "greet:/bin/", "greet:/tmp/"]
    shop.build("mine", *(f"--add={text}" for text in [*additions, "this.py:/usr/lib/python3.13/"]))
    code = "import os; open('new', 'w'); open('/tmp/new', 'w'); os.system('greet'); import this"
    assert shop.output("mine", code) == "wordword replaced"


def test_the_shared_folders_stay_writable_when_files_are_added_to_them(shop):
    (shop.folder / "table").write_text("1")
    shop.build("mine", "--add=table:/workspace/", "--add=table:/mnt/data/")
    code = "for d in '/workspace/', '/mnt/data/': print(open(d + 'new', 'w').write(open(d + 'table').read()))"
    assert shop.output("mine", code) == "1\n1"


def test_a_new_authority_is_trusted_and_its_key_left_out(shop):
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl command")
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=ours -keyout - -out -"
    (shop.folder / "ours.pem").write_bytes(subprocess.run(request.split(), capture_output=True).stdout)
    shop.build("mine", "--ca", "ours.pem")
    trusted = shop.output("mine", "import os; print(open(os.environ['REQUESTS_CA_BUNDLE']).read())")
    assert "PRIVATE" not in trusted
    subjects = [found["subject"] for found in ssl.create_default_context(cadata=trusted).get_ca_certs()]
    assert ((("commonName", "ours"),),) in subjects and len(subjects) > 100


def test_preloads_are_checked_and_a_failed_build_keeps_the_old_image(shop):
    shop.wheel("sound")
    shop.wheel("broken", files={"broken.py": "raise RuntimeError('the cause')"})
    shop.build("mine", "--pip", "sound", "--preload", "sound")
    errors = shop.mayfly("image", "build", "mine", "--pip", "broken", "--preload", "broken", status=1)
    assert "the cause" in errors
    assert shop.output("mine", "import sys; print('sound' in sys.modules)") == "True"


def test_a_preloaded_sqlite_gives_each_job_its_own_random_numbers(shop):
    (shop.folder / "early.py").write_text(
        "import sqlite3\n"
        "def draw(): return sqlite3.connect(':memory:').execute('select random()').fetchone()\n"
        "draw()"
    )
    shop.build("mine", "--add", "early.py:/usr/lib/python3.13/site-packages/", "--preload", "early")
    assert len({shop.output("mine", "import early; print(early.draw())") for _ in range(2)}) == 2


def test_the_flags_apply_to_what_a_dockerfile_built(shop):
    shop.wheel("thing")
    (shop.folder / "Dockerfile").write_text("FROM python\nENV WORD=built\n")
    shop.build("mine", "-f", "Dockerfile", "--pip", "thing", "--preload", "thing")
    code = "import os, sys; print(os.environ['WORD'], sys.modules['thing'].version)"
    assert shop.output("mine", code) == "built 1.0"


def test_a_damaged_image_is_listed_refused_and_removable(shop):
    (shop.folder / "word").write_text("word")
    shop.build("mine", "--add", "word:/word")
    (layer,) = (path for path in shop.images.rglob("*.erofs") if path.stat().st_size < 1 << 20)
    layer.write_bytes(layer.read_bytes().replace(b"word", b"ward"))
    assert "damaged" in shop.refusal("build", "child", "--from", "mine")
    (shop.images / "mine.image").write_text("mayfly-image 99\n")
    assert "damaged" in shop.mayfly("image", "list")
    shop.mayfly("image", "rm", "mine")
    assert shop.names() == []


def test_works_from_a_copy_of_the_installed_files_and_outlives_its_base(shop, command):
    prefix = shop.folder / "home/a prefix"
    for part in ("bin", "libexec", "share"):
        shutil.copytree(Path(command).parents[1] / part, prefix / part, ignore=NOT_DATA)
    shop.command = prefix / "bin/mayfly"
    shop.wheel("thing")
    shop.build("mine", "--pip", "thing")
    (prefix / "share/mayfly/layers/base.erofs").unlink()
    assert shop.output("mine", "import thing; print(thing.version)") == "1.0"


def test_shipped_images_are_safe_when_the_home_is_inside_the_prefix(shop, command):
    for part in ("bin", "libexec", "share"):
        shutil.copytree(Path(command).parents[1] / part, shop.folder / "home" / part, ignore=NOT_DATA)
    shop.command = shop.folder / "home/bin/mayfly"
    shop.images = shop.folder / "home/share/mayfly/images"
    shop.build("mine")
    assert shop.names() == ["mine"]
    assert "cannot be removed" in shop.refusal("rm", "python")
    shop.mayfly("image", "rm", "mine")
    assert shop.output("python", "print(1)") == "1"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["build", "../mine"], "cannot name an image"),
        (["build", "python"], "shipped with Mayfly"),
        (["build", "mine", "--from", "Absent"], "no image called Absent"),
        (["build", "mine", "--add", "absent:/file"], "absent does not exist"),
        (["build", "mine", "--add", "wheels:relative"], "absolute path"),
        (["build", "mine", "--add", "wheels:/../file"], "absolute path"),
        (["build", "mine", "--ca", "absent"], "absent"),
        (["build", "mine", "--ca", __file__], "no sound certificate"),
        (["build", "mine", "-r", "absent"], "absent"),
        (["build", "mine", "--preload", "a\nenv A=1"], "not the name of a module"),
        (["build", "mine", "--from", "python", "-f", __file__], "cannot go with a Dockerfile"),
        (["build", "mine", "--add", "wheels:/proc/mine"], "kernel owns /proc"),
        (["rm", "python"], "cannot be removed"),
        (["rm", "absent"], "no image called absent"),
    ],
)
def test_bad_input_names_its_cause(shop, arguments, cause):
    assert cause in shop.refusal(*arguments)
