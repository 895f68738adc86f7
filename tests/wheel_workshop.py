"""Runs `mayfly image` with wheels that a test makes itself, so that no package index is asked."""

import os
import subprocess
import zipfile


class Workshop:
    """A home for images, and a folder of wheels that is all that pip can see."""

    def __init__(self, command, folder):
        self.command, self.folder = command, folder
        self.images = folder / "home/images"
        (folder / "wheels").mkdir()

    def wheel(self, name, version="1.0", tag="py3-none-any", requires=(), files=None):
        info = f"{name}-{version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        with zipfile.ZipFile(self.folder / f"wheels/{name}-{version}-{tag}.whl", "w") as archive:
            archive.writestr(
                f"{info}/METADATA", metadata + "".join(f"Requires-Dist: {r}\n" for r in requires)
            )
            archive.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
            for path, text in (files or {f"{name}.py": f"version = {version!r}"}).items():
                archive.writestr(path.replace("INFO", info), text)

    def mayfly(self, *arguments, status=0, **variables):
        settings = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "wheels", "MAYFLY_HOME": str(self.images.parent)}
        done = subprocess.run(
            [self.command, *arguments],
            cwd=self.folder,
            env=os.environ | settings | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        self.errors = done.stderr
        return done.stderr if status else done.stdout

    def build(self, *arguments):
        """Gives the lines of progress."""
        self.mayfly("image", "build", *arguments)
        return self.errors.splitlines()

    def refusal(self, *arguments, **variables):
        """The last line of a failed command."""
        errors = self.mayfly("image", *arguments, status=1, **variables)
        assert "mayfly_image/" not in errors.replace("mayfly_image/confined_pip", "")
        return errors.splitlines()[-1]

    def output(self, image, code):
        return self.mayfly("run", "--image", image, "-c", code).strip()

    def names(self):
        return [line.split()[0] for line in self.mayfly("image", "list").splitlines() if " built " in line]
