"""Which nodes or graphs are for training, validation and testing, as masks or a column called split say."""

import re
from enum import IntEnum

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import Columns

MASK_NAMES = re.compile(r"(?i)(train(?:ing)?|val(?:id|idation)?|test)[ _-]?masks?(_\d+)?")
SPLIT_NAMES = ("split", "set", "subset", "partition")
TRUE_WORDS = ["1", "1.0", "true", "yes", "t", "y", "x"]
FALSE_WORDS = ["0", "0.0", "false", "no", "f", "n", "", "na", "n/a", "nan"]


class Subset(IntEnum):
    """The parts of a split. Where a node or a cluster is in several, the earliest counts."""

    TRAIN = 0
    VAL = 1
    TEST = 2
    NONE = 3

    @property
    def mask(self) -> str:
        return f"{self.name.lower()}_mask"


SUBSET_WORDS = {
    **dict.fromkeys(("train", "training"), Subset.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), Subset.VAL),
    **dict.fromkeys(("test", "testing"), Subset.TEST),
    **dict.fromkeys(("", "none", "na", "n/a", "nan", "null", "unused", "unlabelled", "unlabeled"), Subset.NONE),
}


def mask_names(columns: Columns) -> list[str]:
    """Masks, and columns that say train, val or test for some of their rows."""
    return [name for name, column in columns.items() if MASK_NAMES.fullmatch(name) or _is_split(name, column)]


def _is_split(name: str, column: pl.Series) -> bool:
    """A column called `set` or the like may hold other groups, so among unknown words it needs the word train."""
    if name.lower() not in SPLIT_NAMES or column.dtype != pl.String:
        return False
    parts = {SUBSET_WORDS.get(word) for word in fold_words(column.unique())}
    return bool(parts - {None, Subset.NONE}) and (name.lower() == "split" or Subset.TRAIN in parts or None not in parts)


def fold_words(column: pl.Series) -> pl.Series:
    """Each value as text in lower case and without blanks around it. A missing one is empty."""
    return column.cast(pl.String).fill_null("").str.strip_chars().str.to_lowercase()


def split_notes(columns: Columns) -> list[str]:
    """Names the words of a split column that mean no set, since one of them could be a slip of the hand."""
    splits = {name: fold_words(columns[name].unique()) for name in mask_names(columns) if name.lower() in SPLIT_NAMES}
    unknown = {name: sorted(set(words) - SUBSET_WORDS.keys()) for name, words in splits.items()}
    return [
        f"a {name} of {list_names(map(repr, words), 3)} counts as none of train, val and test"
        for name, words in unknown.items()
        if words
    ]


def as_mask(name: str, column: pl.Series) -> pl.Series:
    """A mask as booleans, however it was typed. A missing value is false."""
    if column.dtype == pl.Boolean:
        return column.fill_null(False)
    words = fold_words(column)
    if len(odd := column.filter(~words.is_in(TRUE_WORDS + FALSE_WORDS))):
        raise LspoolError(f"{name} is a mask, so it must hold true or false, not {odd[0]!r}; fix it or rename it")
    return words.is_in(TRUE_WORDS)


def read_subsets(columns: Columns, name: str) -> Index:
    """The `Subset` that one mask or split column gives each row."""
    if match := MASK_NAMES.fullmatch(name):
        return np.where(as_mask(name, columns[name]).to_numpy(), SUBSET_WORDS[match[1].lower()], Subset.NONE)
    numbers = {word: int(part) for word, part in SUBSET_WORDS.items()}
    return fold_words(columns[name]).replace_strict(numbers, default=int(Subset.NONE)).to_numpy()


def split_number(name: str) -> str:
    """Masks of several splits are numbered, as in train_mask_3. Those with one number make up one split."""
    return (match[2] or "") if (match := MASK_NAMES.fullmatch(name)) else ""


def find_subsets(columns: Columns, number: str | None = None) -> Index | None:
    """Each node's or graph's `Subset` in one split, by default the first; or None if the data has no masks."""
    names = mask_names(columns)
    number = min(map(split_number, names), default="") if number is None else number
    found = [read_subsets(columns, name) for name in names if split_number(name) == number]
    return np.min(found, axis=0) if found else None
