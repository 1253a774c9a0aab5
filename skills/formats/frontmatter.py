"""YAML frontmatter as people write it. Scalars stay text: `1.10` and `no` mean what they say."""

import json
import re
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Any

import yaml
from django.utils.translation import gettext as _

from skills.formats.errors import Unreadable

MAX_DEPTH = 20
REPAIR_BUDGET = 20_000_000  # characters parsed, over all attempts

_FENCED = re.compile(r"\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
_KEY_AND_VALUE = re.compile(r"(\s*(?:[\w-]+:|-) +)([^\s|>].*)")
_LIST_KEY = re.compile(r"\s*(?:examples|required_tools): +", re.IGNORECASE)
_TOOLS_KEY = re.compile(r"\s*required_tools: +#", re.IGNORECASE)
_ONE_LINE_LIST = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*+)\](?: +# .*)?")
_ITEM = re.compile(r""" *+(?:("(?:\\.|[^"\\])*+"|'(?:''|[^'])*+') *+(?![^,])|([^,]+))""")
_DESCRIPTION = re.compile(r"description *:(?: |\Z)", re.IGNORECASE)
_COMMENT = re.compile(r"(?:^| )#(?: .*|$)")
_CUT_AT_HASH = re.compile(r"[ \t]+#[^\s#]")
_ODD_BREAKS = re.compile("[\x85\u2028\u2029]")  # YAML alone takes these for line ends.
_NULLS = ("", "~", "null", "Null", "NULL")


def split(text: str) -> tuple[dict[str, yaml.Node], str]:
    """The top-level keys with their nodes, and the body after the first closing fence."""
    match = _FENCED.match(text)
    if match is None:
        raise Unreadable(_("It must start with YAML frontmatter between two '---' lines."))
    first_line = text.count("\n", 0, max(match.start(1), 0)) + 1
    lines = _ODD_BREAKS.sub(" ", match[1] or "").split("\n")
    _quote_description(lines)
    root = _compose(lines, first_line)
    if not isinstance(root, yaml.MappingNode):
        raise Unreadable(_("The frontmatter must hold 'key: value' lines."))
    return entries(root), text[match.end() :].strip()


def entries(mapping: yaml.MappingNode) -> dict[str, yaml.Node]:
    found: dict[str, yaml.Node] = {}
    for key, node in mapping.value:
        if not isinstance(key, yaml.ScalarNode) or key.value in found:
            raise Unreadable(_("The key '%(key)s' is given twice.") % {"key": value_of(key)})
        found[key.value] = node
    return found


def _compose(lines: list[str], first_line: int) -> Any:
    complaint = _("The frontmatter has too many values that need quotes.")
    for _attempt in range(REPAIR_BUDGET // (sum(map(len, lines)) + 20_000)):
        try:
            if not _quote_cut_values(lines):
                return yaml.compose("\n".join(lines), Loader=yaml.CSafeLoader)
        except yaml.MarkedYAMLError as error:
            marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
            message = _("The frontmatter is not valid YAML at line %(line)s: %(cause)s.")
            cause = {"line": first_line + marks[0], "cause": error.problem}
            # Most often an unquoted value holds a colon, or starts with a bracket.
            suspects = marks[:1]
            if "flow" in (error.context or ""):
                # A bracket that `#` has left open is noticed only further down.
                above = [n for n, line in enumerate(lines[: marks[0]]) if "[" in line]
                suspects = [*marks[::-1], *above[-1:]]
            if not any(_quote(lines, number) for number in suspects):
                raise Unreadable(message % cause) from None
        except yaml.YAMLError:
            raise Unreadable(_("The frontmatter holds a control character.")) from None
    raise Unreadable(complaint)


def _quote_description(lines: list[str]) -> None:
    """It is prose, often wrapped, and YAML would read meaning into its `:`, `#`, `!` and `&`."""
    start = next((number for number, line in enumerate(lines) if _DESCRIPTION.match(line)), None)
    if start is None:
        return
    below = takewhile(lambda line: not line[:1].strip(), lines[start + 1 :])
    written = [lines[start].partition(":")[2], *below]
    text = " ".join(filter(None, (_COMMENT.sub("", line.strip()).strip() for line in written)))
    if text in _NULLS or text[0] in "|>":
        return
    with suppress(yaml.YAMLError):
        if text[0] in "'\"" and yaml.compose("\n".join(written), Loader=yaml.CSafeLoader):
            return
    quoted = f"description: {json.dumps(text, ensure_ascii=False)}"
    lines[start : start + len(written)] = [quoted] + [""] * (len(written) - 1)


def _quote(lines: list[str], number: int) -> bool:
    match = _KEY_AND_VALUE.fullmatch(lines[number].rstrip()) if number < len(lines) else None
    if match is None or (match[2][0] in "'\"" and match[2][-1] == match[2][0]):
        return False
    quote = partial(json.dumps, ensure_ascii=False)
    value = quote(match[2])
    if _LIST_KEY.fullmatch(match[1]) and (listed := _ONE_LINE_LIST.fullmatch(match[2])):
        items = [quoted or quote(bare.strip()) for quoted, bare in _ITEM.findall(listed[1])]
        value = f"[{', '.join(items)}]"
    lines[number] = match[1] + value
    return value != match[2]


def _quote_cut_values(lines: list[str]) -> bool:
    """YAML ends `the #1 choice` after `the`. Only `# ` with a space is taken for a comment.

    This first pass also refuses what would blow up later: aliases and deep nesting.
    """
    depth, quoted = 0, False
    event: Any
    for event in yaml.parse("\n".join(lines), Loader=yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH or isinstance(event, yaml.AliasEvent):
            number = event.start_mark.line if event.start_mark else 0
            if depth <= MAX_DEPTH and lines[number].count("*") > 1 and _quote(lines, number):
                return True
            raise Unreadable(_("The frontmatter is nested too deeply, or uses a YAML alias."))
        if isinstance(event, yaml.ScalarEvent) and not event.style:
            end: Any = event.end_mark
            # After a name, or where only names can stand, it is a comment.
            is_name = re.fullmatch(r"[a-z0-9_./-]+", event.value)
            if not is_name and _CUT_AT_HASH.match(lines[end.line], end.column):
                quoted |= not _TOOLS_KEY.match(lines[end.line]) and _quote(lines, end.line)
                if quoted and _LIST_KEY.match(lines[end.line]):
                    break  # The parser has lost this list's closing bracket.
    return quoted


def value_of(node: yaml.Node | None) -> Any:
    """Text, lists and mappings; None for a null or for no node."""
    if isinstance(node, yaml.MappingNode):
        return {key: value_of(item) for key, item in entries(node).items()}
    if isinstance(node, yaml.SequenceNode):
        return [value_of(item) for item in node.value]
    if not isinstance(node, yaml.ScalarNode) or (not node.style and node.value in _NULLS):
        return None
    return node.value


def serialize(nodes: dict[str, yaml.Node]) -> str:
    """Back to YAML with each value's own type, so `true` does not come back as `'true'`."""
    pairs = [(yaml.ScalarNode("tag:yaml.org,2002:str", key), node) for key, node in nodes.items()]
    mapping = yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=False)
    return str(yaml.serialize(mapping, **_STYLE)).removesuffix("...\n") if pairs else ""


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = '"' if _ODD_BREAKS.search(data) else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)
_STYLE: dict[str, Any] = {"Dumper": _Dumper, "allow_unicode": True, "width": 2**30}


def dump(values: dict[str, Any]) -> str:
    return str(yaml.dump(values, sort_keys=False, **_STYLE)).removesuffix("...\n")
