"""What `mayfly image install` does short of building an image, which `make test-stock` covers."""

import shutil
from pathlib import Path

import pytest
from wheel_workshop import Workshop


@pytest.fixture
def shop(command, tmp_path):
    """It runs a copy of the installation that has no data image, as a wheel has none."""
    for part in ("bin", "libexec", "share"):
        source = Path(command).parents[1] / part
        shutil.copytree(source, tmp_path / "prefix" / part, ignore=shutil.ignore_patterns("data.*"))
    yield Workshop(tmp_path / "prefix/bin/mayfly", tmp_path)
    shutil.rmtree(tmp_path)


def test_an_unknown_name_lists_the_known(shop):
    assert "'data', 'dev', 'judge'" in shop.mayfly("image", "install", "other", status=2)


def test_a_shipped_image_is_not_built_again(shop):
    images = shop.folder / "prefix/share/mayfly/images"
    shutil.copy(images / "python.image", images / "data.image")
    shop.mayfly("image", "install", "data")
    assert "came with this installation" in shop.errors and not list(shop.images.glob("*.image"))


def test_a_package_that_the_index_lacks_is_named(shop):
    assert "annotated-types==" in shop.refusal("install", "data") and shop.names() == []


def test_a_host_without_apt_is_told_what_to_install(shop):
    assert "install apt" in shop.refusal("install", "dev", PATH=str(shop.folder))


def test_a_mirror_that_nobody_signed_is_refused(shop):
    if not Path("/usr/share/keyrings/debian-archive-keyring.gpg").exists():
        pytest.skip("needs Debian's keys")
    release = shop.folder / "mirror/dists/trixie/Release"
    release.parent.mkdir(parents=True)
    release.write_text("Suite: trixie\nComponents: main\nArchitectures: amd64\n")
    cause = shop.refusal("install", "judge", MAYFLY_DEBIAN_MIRROR=f"file://{shop.folder}/mirror")
    assert "apt cannot get Debian's packages" in cause and "is not signed" in shop.errors
    assert shop.names() == []
