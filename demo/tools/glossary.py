"""Finance terms. Each row of glossary.tsv gives a term's names, the usual one first."""

import csv
from pathlib import Path

from demo.common import Data, squash
from skills.tools import Notice, tool

_LINES = Path(__file__).with_suffix(".tsv").read_text(encoding="utf-8").splitlines()
# Whole names only: 갱신형 is part of 비갱신형 and means the opposite.
TERMS = {
    squash(name): row
    for row in csv.DictReader(_LINES, delimiter="\t")
    for name in row["names"].split(",")
}


@tool(read_only=True)
def glossary_search(term: str) -> Data | Notice:
    """Define one finance term. Give the term alone, with no particle."""
    row = TERMS.get(squash(term))
    if row is None:
        return Notice("not_found", {"term": term, "definition": None, "example": None})
    name = row["names"].split(",")[0]
    return {"term": name, "definition": row["definition"], "example": row["example"]}
