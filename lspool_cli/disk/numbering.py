"""Gives each distinct key a number from 0, in the order in which the keys are met."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index
from lspool_cli.kernels.sets import number_by_hash

NO_CHECKS = np.zeros(0, np.int64)


class Keys(NamedTuple):
    """Nodes' ids as 128 bits each: a whole number with a check of 0, or two hashes of any other text."""

    keys: Index
    checks: Index = NO_CHECKS  # empty if all are 0

    def take(self, places: Index) -> "Keys":
        return Keys(self.keys.take(places), self.checks.take(places) if len(self.checks) else NO_CHECKS)

    @classmethod
    def of(cls, ids: pl.Series) -> "Keys":
        """7 is the same node whether a part holds it as a number or as text, but 007 is another."""
        if ids.dtype.is_integer():
            return cls(ids.cast(pl.Int64).to_numpy())
        numbers = ids.cast(pl.Int64, strict=False)
        is_number = numbers.cast(pl.String).eq_missing(ids)
        if is_number.all():
            return cls(numbers.to_numpy())
        keys, checks = (ids.hash(seed).reinterpret(signed=True) for seed in (1, 2))
        return cls(numbers.zip_with(is_number, keys).to_numpy(), np.where(is_number.to_numpy(), 0, checks | 1))


class KeyTable:
    """A hash table that is at most half full. Its arrays take memory only as far as they are written."""

    def __init__(self, dense_keys: int) -> None:
        """The whole numbers from 0 up to `dense_keys` are looked up more quickly."""
        self.direct = np.full(dense_keys, -1, np.int32)
        self.count, self.has_checks = 0, False
        self.slots, self.keys, self.checks = np.zeros(0, np.int32), NO_CHECKS, NO_CHECKS

    def number(self, found: Keys) -> Index:
        """Each key's number. A new key gets the next one."""
        self.has_checks |= len(found.checks) > 0
        if self.count + len(found.keys) > len(self.keys):
            self._grow(self.count * 3 // 2 + len(found.keys))
        checks = np.zeros(len(found.keys), np.int64) if self.has_checks and not len(found.checks) else found.checks
        numbers = np.empty(len(found.keys), np.int32)
        table = self.direct, self.slots, self.keys, self.checks
        self.count = number_by_hash(found.keys, checks, *table, self.count, True, numbers)
        return numbers

    def list_arrays(self) -> list[Index]:
        """What `look_up` needs."""
        return [self.direct, self.slots, self.keys[: self.count], self.checks[: self.count * self.has_checks]]

    def _grow(self, room: int) -> None:
        known = Keys(self.keys[: self.count], self.checks[: self.count * self.has_checks])
        self.count, self.slots = 0, np.full(min(2 * room, 2**31 - 1), -1, np.int32)
        self.keys, self.checks = np.empty(room, np.int64), np.zeros(room, np.int64)
        self.direct.fill(-1)
        self.number(known)


def look_up(table: Sequence[Index], found: Keys) -> Index:
    """Each key's number, or −1, in the arrays of a `KeyTable`. Many tasks may look keys up at once."""
    direct, slots, keys, checks = table
    numbers, words = np.full(len(found.keys), -1, np.int32), (found.checks, checks)
    if len(found.checks) + len(checks):  # np.zeros takes no memory as long as it is only read
        words = (
            found.checks if len(found.checks) else np.zeros_like(found.keys),
            checks if len(checks) else np.zeros(len(keys), np.int64),
        )
    if len(keys):
        number_by_hash(found.keys, words[0], direct, slots, keys, words[1], len(keys), False, numbers)
    return numbers
