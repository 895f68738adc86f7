"""`mayfly image pull`, FROM and --from, against a registry on loopback."""

import base64
import json

import pytest
from images.docker.archives import Layout, digest_of, gzipped, layout_of, member, shell_layer, tar_of
from mayfly_image.reference import parse_reference

# A line of `htpasswd -B` for the password "secret".
ACCOUNT = "tester:$2b$04$ACUiX.oyBdwdNqDDDMbrhui4WG9lywcAWfLDEwUWm6wldy53Vx0MC\n"


def saying(text, architecture="amd64"):
    layers = [shell_layer(), tar_of(member("text", text.encode()))]
    return layout_of(layers, {"Cmd": ["cat", "/text"]}, architecture)


def test_debian(site, registry, debian_tar):
    reference = registry.push("library/debian:12", layout_of([debian_tar.read_bytes()], {"Cmd": ["bash"]}))
    assert "Downloading 1 of its 1 layers" in site.mayfly("image", "pull", reference)
    script = "getconf GNU_LIBC_VERSION; dpkg-query -W -f '${Status}\\n' apt; su nobody -s /bin/sh -c whoami"
    assert site.shell(script, reference) == ["glibc 2.36", "install ok installed", "nobody"]


@pytest.mark.parametrize("flag", ["--format=oci", "--format=v2s2"])
def test_an_image_with_no_c_library(site, registry, flag):
    reference = registry.push(f"team/static:{flag[9:]}", saying("static"), flag)
    assert "will run commands, but not Python code" in site.mayfly("image", "pull", reference)
    assert site.mayfly("exec", "--image", reference) == "static"
    assert not {"lib", "lib64", "usr"} & set(site.shell("ls /", reference))


def test_by_digest_and_under_another_name(site, registry):
    files = saying("pinned")
    digest = json.loads(files["index.json"])["manifests"][0]["digest"]
    registry.push("pinned:1", files)
    registry.push("pinned:1", saying("moved"))
    site.mayfly("image", "pull", f"{registry.address}/pinned:1@{digest}", "--name", "made")
    assert site.mayfly("exec", "--image", "made") == "pinned"
    (row,) = (row for row in site.rows() if row["name"] == "made")
    assert (row["origin"], row["digest"]) == ("pulled", digest)


def test_this_machines_image_of_several(site, registry):
    layout, foreign = Layout(), tar_of(member("arm"))
    ours = layout.add_image([shell_layer()], {"Cmd": ["echo", "ours"]})
    index = layout.add_index(layout.add_image([foreign], architecture="arm64"), ours)
    site.mayfly("image", "pull", registry.push("several", layout.listing(latest=index)), "--name", "made")
    assert site.mayfly("exec", "--image", "made") == "ours\n"
    assert registry.downloads(digest_of(gzipped(foreign))) == 0


@pytest.mark.parametrize("flag", ["--format=oci", "--format=v2s2"])
def test_a_layer_that_is_stored_is_not_downloaded_again(site, registry, flag):
    base = [shell_layer(), tar_of(member("base", flag.encode()))]
    for number in (1, 2, 2):
        layers = [*base, tar_of(member("own", b"%d" % number))]
        reference = registry.push(f"shared:{number}", layout_of(layers), flag)
        site.mayfly("image", "pull", reference)
        assert site.shell("cat /own /base", reference) == [f"{number}{flag}"]
    assert registry.downloads(digest_of(gzipped(base[1]))) == 1
    assert len(site.stored_layers()) == 4


def test_a_dockerfile_pulls_what_it_lacks_and_only_then(site, registry):
    base, other = registry.push("base:1", saying("first ")), registry.push("other", saying("other"))
    text = f"FROM {base}\nCOPY --from={other} /text /other\nRUN cat /other >>/text"
    assert site.build(text).count("Pulling") == 2
    registry.push("base:1", saying("second "))
    assert "Pulling" not in site.build(text)
    assert site.mayfly("exec", "--image", "made") == "first other"
    site.mayfly("image", "pull", base)
    site.build(text)
    assert site.mayfly("exec", "--image", "made") == "second other"


def test_the_flag_from_pulls_too(site, registry):
    site.write({"text": "added"})
    flags = ["--from", registry.push("parent:1", saying("old")), "--add", f"{site.context}/text:/text"]
    site.mayfly("image", "build", "made", *flags)
    assert site.mayfly("exec", "--image", "made") == "added"


def test_failures_change_nothing(site, registry):
    site.mayfly("image", "pull", registry.push("old", saying("old")), "--name", "made")
    before = site.store_state()
    causes = {
        f"{registry.address}/absent": "manifest unknown",
        registry.push("arm", saying("arm", "arm64")): "is for linux/arm64, but Mayfly runs only linux/amd64",
        registry.push("climbing", layout_of([tar_of(member("../up"))])): "climbs out",
        registry.push("damaged", saying("damaged")): "Digest did not match",
        registry.push("cut", saying("cut")): "Digest did not match",
    }
    for text, damage in {b"damaged": lambda data: data[:-1] + b"x", b"cut": lambda data: data[:-9]}.items():
        blob = registry.blob(digest_of(gzipped(tar_of(member("text", text)))))
        blob.write_bytes(damage(blob.read_bytes()))
    for reference, cause in causes.items():
        error = site.mayfly("image", "pull", reference, "--name", "made", status=1).splitlines()[-1]
        assert error.startswith(f"mayfly image: cannot pull {reference}:latest: ")
        assert cause in error
        assert site.store_state() == before


def test_dockers_login_is_used(site, start_registry, tmp_path, monkeypatch):
    (tmp_path / "accounts").write_text(ACCOUNT)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    with start_registry(auth={"htpasswd": {"realm": "test", "path": str(tmp_path / "accounts")}}) as private:
        reference = private.push("private", saying("private"), "--dest-creds=tester:secret")
        assert "log in with `skopeo login`" in site.mayfly("image", "pull", reference, status=1)
        login = {private.address: {"auth": base64.b64encode(b"tester:secret").decode()}}
        (tmp_path / "config.json").write_text(json.dumps({"auths": login}))
        site.mayfly("image", "pull", reference)
    assert site.mayfly("exec", "--image", reference) == "private"


def test_without_skopeo(site, registry, monkeypatch):
    monkeypatch.setenv("PATH", "/absent")
    assert "install the package skopeo" in site.mayfly("image", "pull", f"{registry.address}/a", status=1)


@pytest.mark.parametrize(
    ("text", "path", "needs_no_tls"),
    [
        ("a", "library/a:latest", False),
        ("team/a:1.0", "team/a:1.0", False),
        ("localhost:5000", "library/localhost:5000", False),
        ("localhost/a", "a:latest", True),
        ("[::1]:5000/a/b", "a/b:latest", True),
        ("127.0.0.1.example:5000/a", "a:latest", False),
    ],
)
def test_references_are_read_as_docker_reads_them(text, path, needs_no_tls):
    reference = parse_reference(text)
    assert (str(reference).partition("/")[2], reference.is_on_loopback) == (path, needs_no_tls)
