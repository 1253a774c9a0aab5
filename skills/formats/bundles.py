"""Skills with their bundled files, from a tree and back to one."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from hashlib import sha256
from pathlib import PurePosixPath

from django.utils.translation import gettext as _

from access.text import decode
from skills.formats import skillmd
from skills.formats.errors import Unreadable
from skills.formats.incoming import Incoming, Reading
from skills.formats.trees import Tree, is_safe_path
from skills.hooks import script
from skills.models import Blob, SkillVersion
from skills.tools import Tool, all_tools


def read(tree: Tree, reading: Reading, *, root_name: str) -> None:
    paths = {path: PurePosixPath(path) for path in sorted(tree)}
    manifests = {at.parent: path for path, at in paths.items() if at.name.lower() == "skill.md"}
    # A file belongs to the nearest skill above it, so a nested skill is one of its own.
    bundled: dict[PurePosixPath, list[str]] = {folder: [] for folder in manifests}
    loose = []
    for path, at in paths.items():
        owner = next((folder for folder in at.parents if folder in manifests), None)
        if owner is None:
            loose.append(at)
        elif path != manifests[owner]:
            bundled[owner].append(path)

    # A folder with no skill in it is named once: a repository has many files beside its skills.
    above_skills = {parent for folder in manifests for parent in folder.parents}
    unread = []
    for at in loose:
        if not manifests and at.suffix.lower() in (".md", ".markdown"):
            _read_flat(tree, str(at), reading)
        else:
            folders = [f"{f}/" for f in at.parents[:-1] if manifests and f not in above_skills]
            unread.append(folders[-1] if folders else str(at))
    message = _("%(path)s: not in a skill's folder, so not read.")
    reading.notes += [message % {"path": path} for path in dict.fromkeys(unread)]

    for folder, manifest in manifests.items():
        with reading.at(manifest):
            skillmd.refuse_if_large(tree[manifest].size)
            data = tree[manifest].read()
            incoming = skillmd.read(data, source=manifest, folder=folder.name or root_name)
            files = {str(paths[p].relative_to(folder)): tree[p].read() for p in bundled[folder]}
            attach(incoming, files)
            reading.skills.append(incoming)


def _read_flat(tree: Tree, path: str, reading: Reading) -> None:
    """`name.md` files side by side, as GenOS takes them. A README is passed over."""
    with reading.at(path):
        skillmd.refuse_if_large(tree[path].size)
        data = tree[path].read()
        if decode(data).lstrip().startswith("---"):
            reading.skills.append(skillmd.read(data, source=path, folder=PurePosixPath(path).stem))
        else:
            reading.notes.append(_("%(path)s: no frontmatter, so not a skill.") % {"path": path})


def refuse_bad_paths(paths: Collection[str]) -> None:
    for path in paths:
        at = PurePosixPath(path)
        clashes = at.name.lower() == "skill.md" or any(
            str(folder) in paths for folder in at.parents
        )
        if clashes or not is_safe_path(path):
            raise Unreadable(_("A bundled file cannot be called %(path)s.") % {"path": path})


def attach(incoming: Incoming, files: dict[str, bytes]) -> None:
    refuse_bad_paths(files)
    digests = incoming.content["files"] = {}
    for path, data in files.items():
        if path == script.PATH and script.is_generated(decode(data)):
            continue
        digests[path] = sha256(data).hexdigest()
        incoming.blobs[digests[path]] = data


def write(
    skills: Iterable[SkillVersion], tools: Mapping[str, Tool] | None = None
) -> Iterator[tuple[str, bytes]]:
    tools = all_tools() if tools is None else tools
    for skill in skills:
        yield f"{skill.name}/SKILL.md", skillmd.write(skill)
        if not script.is_bundled(skill):
            yield f"{skill.name}/{script.PATH}", script.generate(skill, tools)
        blobs = Blob.objects.in_bulk(skill.files.values()) if skill.files else {}
        for path, digest in sorted(skill.files.items()):
            yield f"{skill.name}/{path}", bytes(blobs[digest].data)
