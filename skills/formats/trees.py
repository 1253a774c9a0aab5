"""Folders and zips as one thing: relative paths, each with a size and a way to read it."""

import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from django.conf import settings
from django.utils.translation import gettext as _

from access.text import decode, plain
from skills.formats.errors import Unreadable, damaged
from skills.formats.incoming import Reading

_LITTER = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", ".git", "__pycache__", ".venv"}
# A script's secrets, which the model and MCP clients could otherwise read, and its packages.
_LITTER |= {".env", ".env.local", ".env.production", "node_modules"}
_UTF8_NAME, _ENCRYPTED = 0x800, 0x1


@dataclass(frozen=True)
class Member:
    size: int
    read: Callable[[], bytes]


Tree = dict[str, Member]


def _is_litter(path: str) -> bool:
    return any(part in _LITTER or part.startswith("._") for part in path.split("/"))


def is_safe_path(path: str) -> bool:
    """Whether it stays inside the folder that it is written to, on any system."""
    parts = path.split("/")
    unusable = any(character in path for character in "\\\0") or len(path) > 1000
    drive = parts[0][1:2] == ":"
    return not (unusable or drive or any(part in ("", ".", "..") for part in parts))


def refuse_past_limits(sizes: Iterable[int]) -> None:
    total = 0
    for count, size in enumerate(sizes, start=1):
        total += size
        if count > settings.MAX_ARCHIVE_FILES:
            message = _("It holds more than %(limit)s files (MAX_ARCHIVE_FILES).")
            raise Unreadable(message % {"limit": settings.MAX_ARCHIVE_FILES})
        if total > settings.MAX_ARCHIVE_BYTES:
            message = _("Unpacked, it is over %(limit)s bytes (MAX_ARCHIVE_BYTES).")
            raise Unreadable(message % {"limit": settings.MAX_ARCHIVE_BYTES})


def _note_link(reading: Reading, path: str) -> None:
    reading.notes.append(_("%(path)s: links and devices are left out.") % {"path": path})


def folder_tree(root: Path, reading: Reading) -> Tree:
    tree: Tree = {}

    def unlistable(error: OSError) -> None:
        reading.errors.append(f"{error.filename}: {error.strerror}")

    def walk() -> Iterator[int]:
        for parent, folders, files in os.walk(root, onerror=unlistable):
            folders[:] = sorted(name for name in folders if not _is_litter(name))
            for name in sorted(name for name in [*folders, *files] if not _is_litter(name)):
                path = Path(parent, name)
                status = path.lstat()
                relative = decode(os.fsencode(path.relative_to(root).as_posix()))
                if stat.S_ISREG(status.st_mode):
                    tree[relative] = Member(status.st_size, partial(_read_file, path))
                    yield status.st_size
                elif not stat.S_ISDIR(status.st_mode):
                    _note_link(reading, relative)

    refuse_past_limits(walk())
    return tree


def _read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Unreadable(f"{path.name}: {error.strerror}") from None


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    """A zip that is within the limits. Reading stops at the size that each member declares."""
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise damaged() from None
    members = [info for info in archive.infolist() if not info.is_dir()]
    refuse_past_limits(info.file_size for info in members)
    # Python inflates other methods in one piece, whatever size they declare.
    methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if any(info.flag_bits & _ENCRYPTED or info.compress_type not in methods for info in members):
        raise Unreadable(_("It is encrypted or unusually compressed. Make a plain zip of it."))
    return archive


def zip_tree(file: IO[bytes], reading: Reading) -> Tree:
    archive, tree = open_zip(file), {}
    for info in archive.infolist():
        # With no UTF-8 flag, Python reads names as CP437; Korean Windows writes CP949.
        flagged = info.flag_bits & _UTF8_NAME
        name = info.filename if flagged else decode(info.orig_filename.encode("cp437"))
        path = plain(name).replace("\\", "/").removeprefix("./")
        if not path or path.endswith("/") or _is_litter(path):
            continue
        if stat.S_ISLNK(info.external_attr >> 16):
            _note_link(reading, path)
            continue
        with reading.at(path):
            if not is_safe_path(path):
                raise Unreadable(_("This path leads outside the archive."))
            if path in tree:
                raise Unreadable(_("The archive holds this path twice."))
            tree[path] = Member(info.file_size, partial(_read_member, archive, info))
    return tree


def _read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(info) as member:
            return member.read(info.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OSError, NotImplementedError):
        raise damaged() from None
