"""Installed code. Its files are as old as their installation, which says nothing of a page."""

import filecmp
from pathlib import Path

_PACKAGE_FOLDERS = ("site-packages", "dist-packages")
_STANDARD_LIBRARY = Path(filecmp.__file__).parent


def is_installed(file: Path) -> bool:
    """Whether a file came with Python, or was installed into it."""
    return bool(_within_packages(file)) or file.is_relative_to(_STANDARD_LIBRARY)


def original(file: Path, project: Path) -> Path | None:
    """The file itself or, for an installed copy, the same file in the project, if it is there.

    CI often installs a project before it builds its docs, which may be a folder or two down.
    """
    if not is_installed(file):
        return file
    if name := _within_packages(file):
        for folder in (project, *project.parents[:2]):
            for twin in (folder / name, folder / "src" / name):
                if twin.is_file() and not is_installed(twin) and filecmp.cmp(file, twin, False):
                    return twin
    return None


def _within_packages(file: Path) -> Path | None:
    """A file's path below site-packages."""
    for folder in file.parents if "-packages" in str(file) else ():
        if folder.name in _PACKAGE_FOLDERS:
            return file.relative_to(folder)
    return None
