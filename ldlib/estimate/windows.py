"""Sums of r^2 over sliding windows, as matrix products between tiles of variants."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ldlib.estimate.genotypes import standardise
from ldlib.results import Floats, Indices

TILE = 256  # variants in one side of a matrix product
SLAB_NUMBERS = 2**20  # genotypes read at once
HELD_NUMBERS = 2**26  # in each of a task's two caches

Genotypes = tuple[Callable[[Indices], Floats], int]  # how to read a panel's rows, and its number of people
Tiles = Callable[[int], Floats]  # from a tile's number to its standardised genotypes, variants x people


@dataclass(frozen=True)
class Stretch:
    """The variants `start:stop` of `rows`, which also holds all their neighbours. j's window is `left[j]:right[j]`."""

    rows: Indices
    left: Indices
    right: Indices
    start: int
    stop: int
    incomplete: bool  # so many calls are missing that each pair is taken over the people who have both
    by_kinship: bool  # the same for all the stretches of a chromosome, since they share out its pairs

    @property
    def tiles(self) -> range:
        return range(self.start // TILE, -(-self.stop // TILE))

    def span(self, tile: int) -> range:
        return range(tile * TILE, min((tile + 1) * TILE, len(self.rows)))

    def core(self, tile: int) -> range:
        """The tiles left to the kinship matrix: those that lie whole in the window of each variant of this one."""
        if not self.by_kinship:
            return range(0)
        left, right = int(self.left[self.span(tile)[-1]]), int(self.right[tile * TILE])
        return range(-(-left // TILE), -(-right // TILE) if right == len(self.rows) else right // TILE)


def score_stretch(stretch: Stretch, genotypes: Genotypes, A: Floats) -> Floats:
    """What a stretch adds to the scores of its rows: sums of unbiased r^2 times each column of the annotations A."""
    read_rows, people = genotypes
    partners = (stretch.right - stretch.left)[stretch.start : stretch.stop]
    slab = TILE * max(1, SLAB_NUMBERS // (TILE * people))

    @lru_cache(min(int(partners.max()) // slab + 6, HELD_NUMBERS // (slab * people)))
    def read(number: int) -> Floats:
        counts = read_rows(stretch.rows[number * slab :][:slab])
        X = standardise(counts, dtype=np.float32)[0].T
        if not stretch.incomplete:
            return X
        called = np.isfinite(counts.T).astype(np.float32)
        return np.hstack([X * np.sqrt(called.sum(axis=1, keepdims=True)), called])

    def tile(number: int) -> Floats:
        return read(number * TILE // slab)[number * TILE % slab :][:TILE]

    sums = np.zeros(A.shape)
    kinship = _Kinship(tile, people, int(partners.max()) // TILE + 1) if stretch.by_kinship else None
    for start in stretch.tiles[::4]:
        group = {number: tile(number) for number in range(start, min(start + 4, stretch.tiles.stop))}
        _add_pairs(sums, stretch, group, tile, A)
        if kinship:
            for number, X in group.items():
                core = stretch.core(number)
                pairs = sum(len(stretch.span(other)) for other in core)
                sums[number * TILE :][:TILE, 0] += (kinship.sums(X, core) * (people - 1) - pairs) / (people - 2)
    return sums


def _add_pairs(sums: Floats, stretch: Stretch, group: dict[int, Floats], tile: Tiles, A: Floats) -> None:
    """Add r^2 for the pairs outside the core. Each is computed once, from its first variant, and counts for both."""
    unbiased_squares = _incomplete_squares if stretch.incomplete else _complete_squares
    cores = {number: stretch.core(number) for number in group}
    for other in range(min(group), -(-stretch.right[stretch.span(max(group))[-1]] // TILE)):
        for number, X in group.items():
            right = stretch.right[number * TILE :][:TILE]
            if number > other or other in cores[number] or right[-1] <= other * TILE:
                continue
            unreaching = int(np.searchsorted(right, other * TILE, side="right"))
            columns = np.arange(other * TILE, min((other + 1) * TILE, right[-1]), dtype=np.int32)
            squares = unbiased_squares(X[unreaching:], tile(other)[: len(columns)])
            if right[unreaching] <= columns[-1]:
                squares *= columns < right[unreaching:, None]
            if other == number:
                squares *= columns >= stretch.left[number * TILE :][:TILE, None]
            else:
                sums[columns] += squares.T @ A[number * TILE :][unreaching:TILE]
            sums[number * TILE :][unreaching:TILE] += squares @ A[columns]


def _complete_squares(X: Floats, Y: Floats) -> Floats:
    """r^2 - (1 - r^2) / (B - 2), rearranged to be worked out in place."""
    B, squares = X.shape[1], _correlations(X, Y)
    squares *= squares
    squares *= (B - 1) / (B - 2)
    squares -= 1 / (B - 2)
    return squares


def _incomplete_squares(first: Floats, second: Floats) -> Floats:
    """The same over the people called at both. Each row is its genotypes with variance 1, then 1 for each call."""
    (X, called), (Y, other_called) = np.hsplit(first, 2), np.hsplit(second, 2)
    B, both = X.shape[1], called @ other_called.T
    both[both < 3] = np.inf  # which makes the pair add nothing
    chance = B / (B - 1) / both
    return np.asarray(((_correlations(X, Y) / both) ** 2 - chance) / (1 - chance))


def _correlations(X: Floats, Y: Floats) -> Floats:
    """X Y', over a third of the people at a time. In single precision, one long sum would have thrice the error."""
    third = -(-X.shape[1] // 3)
    r: Floats = X[:, :third] @ Y[:, :third].T
    for people in slice(third, 2 * third), slice(2 * third, None):
        r += X[:, people] @ Y[:, people].T
    return r


class _Kinship:
    """Sums of r^2 at a cost that does not grow with the window.

    Over variants k, the sum of (x_j'x_k)^2 is x_j'K x_j, where K is the sum of x_k x_k'. This people x people matrix
    slides along with the window. It is symmetric, so only its upper half is used, with the off-diagonal doubled.
    """

    def __init__(self, tile: Tiles, people: int, widest: int) -> None:
        self.K, self.tile = np.zeros((people, people), np.float32), tile
        self.shares: dict[int, Floats | None] = {}  # of each tile in K, kept if there is room
        self.room = widest * people**2 <= HELD_NUMBERS
        self.strips = list(pairwise(np.linspace(0, people, 5).astype(int)))
        self.doubling = np.triu(np.full_like(self.K, 2)) - np.eye(people, dtype=np.float32)

    def _share(self, number: int) -> Floats:
        X = self.tile(number)
        product: Floats = X.T @ X
        return np.multiply(product, self.doubling, out=product)

    def sums(self, X: Floats, tiles: range) -> Floats:
        """For each row of X, the sum of r^2 with the variants of these tiles."""
        for number in [number for number in self.shares if number not in tiles]:
            self.K -= self._share(number) if (kept := self.shares.pop(number)) is None else kept
        for number in [number for number in tiles if number not in self.shares]:
            self.K += (share := self._share(number))
            self.shares[number] = share if self.room else None
        return np.asarray(sum(np.vecdot(X[:, :b] @ self.K[:b, a:b], X[:, a:b]) for a, b in self.strips))
