"""Lets cells import what pip has put in the user's own folder, which Python looks for only as it starts."""

import os
import site
import sys


class UserSiteWatcher:
    """A finder that finds nothing. It puts that folder on the module path as soon as it exists."""

    is_waiting = bool(site.ENABLE_USER_SITE)

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> None:
        folder = site.USER_SITE
        if not (cls.is_waiting and folder and os.path.isdir(folder)):
            return
        cls.is_waiting = False
        if folder not in sys.path:
            later = site.getsitepackages()
            sys.path.insert(
                next((at for at, each in enumerate(sys.path) if each in later), len(sys.path)), folder
            )
            site.addsitedir(folder)
