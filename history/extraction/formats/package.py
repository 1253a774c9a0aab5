"""The zip files that hold Office and hwpx documents."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from urllib.parse import unquote

from history.extraction.formats.markup import Element, parse
from history.extraction.problems import Problem, Unreadable


class Package:
    def __init__(self, data: bytes, most_bytes: int) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._links: dict[str, dict[str, tuple[str, str]]] = {}
        self.names = set(self._zip.namelist())
        # zipfile gives no more of a member than its stated size.
        if sum(member.file_size for member in self._zip.infolist()) > most_bytes:
            raise Unreadable(Problem.UNPACKS_TOO_LARGE)
        if any(member.flag_bits & 1 for member in self._zip.infolist()):
            raise Unreadable(Problem.ENCRYPTED)

    def read(self, part: str) -> bytes:
        with self._zip.open(part) as member:
            return member.read(self._zip.getinfo(part).file_size + 1)

    def xml(self, part: str) -> Element:
        return parse(self.read(part))

    def has_pictures(self) -> bool:
        return any("/media/" in name or name.startswith("BinData/") for name in self.names)

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """A part's relationships by id: their kind, and the part or URL that they point to."""
        if part not in self._links:
            folder, name = posixpath.split(part)
            listing = posixpath.join(folder, "_rels", f"{name}.rels")
            links = self._links[part] = {}
            for link in self.xml(listing) if listing in self.names else ():
                target = link.get("Target", "")
                if link.get("TargetMode") != "External":
                    target = posixpath.normpath(posixpath.join(folder, unquote(target))).lstrip("/")
                links[link.get("Id")] = (posixpath.basename(link.get("Type", "")), target)
        return self._links[part]

    def related(self, part: str, *kinds: str) -> Iterator[str]:
        links = self.links(part).values()
        return (target for kind, target in links if kind in kinds and target in self.names)
