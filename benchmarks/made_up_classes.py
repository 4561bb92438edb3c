"""Made-up tables with a known class, for what the corpus lacks: plain cases, noise and text.

But for `pair`, each function returns a table and the mask of its class.
"""

import string

import numpy as np
import polars as pl

Made = tuple[pl.DataFrame, np.ndarray]
FEWEST_MEMBERS = 3


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def far_group(rng: np.random.Generator) -> Made:
    """A tight group of any size, beyond all other rows in some columns, or far denser than they."""
    rows, width = int(log_uniform(rng, 20, 200_000)), int(log_uniform(rng, 1, 64))
    size = int(log_uniform(rng, FEWEST_MEMBERS, min(0.6 * rows, 8_000)))
    x = _usual_rows(rng, rows, width)
    if width > 4 and rng.random() < 0.12:
        group = rng.normal(x[:9].mean(axis=0), log_uniform(rng, 0.003, 0.05), (size, width))
    else:
        group = _beyond(rng, x, size, log_uniform(rng, 0.01, 1.2) * (rng.random() < 0.97))
    return _dressed(rng, np.vstack([group, x])), np.arange(size + rows) < size


def clumps(rng: np.random.Generator) -> Made:
    """One of several tight groups that lie far from each other, with or without usual rows."""
    count, width = int(log_uniform(rng, 3, 200)), int(log_uniform(rng, 3, 30))
    sizes = rng.lognormal(np.log(log_uniform(rng, 8, 80)), rng.choice([0, 0.5]), count) + 4
    kinds = np.repeat(np.arange(count), sizes.astype(int))
    centres, spread = rng.normal(size=(count, width)), log_uniform(rng, 0.002, 0.01 * width**0.5)
    x = rng.normal(centres[kinds], spread)
    usual = rng.normal(0, 0.15, (rng.choice([0, 3 * len(x)]), width))
    return pl.DataFrame(np.vstack([x, usual])), np.arange(len(x) + len(usual)) < (kinds == 0).sum()


def pair(rng: np.random.Generator) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
    """Two far groups, which may touch each other, and the mask of each."""
    rows, width = int(log_uniform(rng, 200, 10_000)), int(log_uniform(rng, 2, 30))
    sizes = [int(log_uniform(rng, 8, 0.06 * rows)) for _ in range(2)]
    x, spread = _usual_rows(rng, rows, width), log_uniform(rng, 0.1, 1)
    first, direction = _beyond(rng, x, sizes[0], spread), rng.normal(size=width)
    shift = direction / np.linalg.norm(direction) * spread * log_uniform(rng, 3.5, 8)
    second = rng.normal(first.mean(axis=0) + shift, first.std(axis=0), (sizes[1], width))
    second = second if rng.random() < 0.7 else _beyond(rng, x, sizes[1], spread)
    kinds = np.repeat([1, 2, 0], [*sizes, rows])
    return pl.DataFrame(np.vstack([first, second, x])), kinds == 1, kinds == 2


def mixture(rng: np.random.Generator) -> Made:
    """One small component of a Gaussian mixture, whose components may overlap."""
    rows, width = int(log_uniform(rng, 200, 60_000)), int(log_uniform(rng, 2, 60))
    size = max(5, int(rows * log_uniform(rng, 0.001, 0.1)))
    x = _clusters(rng, rows, width)
    direction = rng.normal(size=width) * (rng.random(width) < rng.uniform(0.1, 1)) + 1e-3
    centre = x[0] + direction / np.linalg.norm(direction) * log_uniform(rng, 3, 12)
    scales = log_uniform(rng, 0.3, 1.5) * rng.lognormal(0, 0.3, width)
    group = centre + scales * rng.normal(size=(size, width))
    return _dressed(rng, np.vstack([group, x])), np.arange(size + rows) < size


def curve(rng: np.random.Generator) -> Made:
    """A long, thin group that bends around all other rows."""
    rows, width = int(log_uniform(rng, 1_000, 20_000)), int(log_uniform(rng, 2, 16))
    size, x = int(rows * log_uniform(rng, 0.008, 0.06)) + 20, _usual_rows(rng, rows, width)
    angles = rng.uniform(0, rng.uniform(0.5, 4), size) + rng.uniform(0, 2 * np.pi)
    group = rng.normal(0, log_uniform(rng, 0.02, 0.4), (size, width))
    radius = np.hypot(*x[:, :2].T).max() * rng.uniform(1.3, 2.5)
    group[:, :2] += radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return pl.DataFrame(np.vstack([group, x])), np.arange(size + rows) < size


def tail(rng: np.random.Generator) -> Made:
    """The rows past a threshold in one column or two, with no gap before them."""
    rows, width = int(log_uniform(rng, 500, 15_000)), int(log_uniform(rng, 2, 20))
    x = _clusters(rng, rows, width)
    scores = (x - x.mean(axis=0))[:, : rng.choice([1, 1, 2])].min(axis=1)
    return _dressed(rng, x), scores >= np.quantile(scores, 1 - log_uniform(rng, 0.01, 0.05))


def noise(rng: np.random.Generator) -> Made:
    """Independent columns, in which the class is a random set of rows, or one outlier."""
    rows, width = int(log_uniform(rng, 100, 20_000)), int(log_uniform(rng, 2, 40))
    x = rng.normal(size=(rows, width)) if rng.random() < 0.7 else rng.random((rows, width))
    if rng.random() < 0.25:
        x[0] += x.std() * log_uniform(rng, 8, 500) * rng.normal(size=width)
        return pl.DataFrame(x), np.arange(rows) < 1
    return _dressed(rng, x), np.arange(rows) < max(5, rows * log_uniform(rng, 0.003, 0.04))


def log(rng: np.random.Generator) -> Made:
    """One kind of message in a log. Kinds may differ in just a word or two."""
    rows, words = int(log_uniform(rng, 300, 6_000)), _words(rng, 300)
    kinds: list[list[str]] = []
    for _ in range(int(log_uniform(rng, 4, 120))):
        kind = [*rng.choice(words, rng.integers(3, 12), p=_zipf(len(words), 0.8))]
        if kinds and rng.random() < 0.6:
            kind = [*kinds[rng.integers(len(kinds))]]
            for place in rng.integers(len(kind), size=rng.choice([1, 1, 1, 2, 3])):
                kind[place : place + rng.integers(2)] = [rng.choice(words)]
        else:
            for slot in rng.choice(["{name}", *["{number}"] * 4], rng.integers(4)):
                kind.insert(rng.integers(len(kind) + 1), slot)
        kinds.append(kind)
    codes = rng.choice(len(kinds), rows, p=rng.permutation(_zipf(len(kinds), rng.uniform(1, 2))))
    wanted, size = rng.integers(len(kinds)), max(5, int(rows * log_uniform(rng, 0.003, 0.08)))
    codes[codes == wanted] = (wanted + 1) % len(kinds)
    codes[:size] = wanted
    names = _words(rng, int(log_uniform(rng, 2, 500)))
    users = rng.choice(names, rows, p=_zipf(len(names), 1))
    slots = zip(codes, users, rng.integers(99_999, size=rows), strict=True)
    messages = [" ".join(kinds[c]).format(name=name, number=number) for c, name, number in slots]
    beside = {
        "component": rng.choice(words[: rng.integers(2, 20)], len(kinds))[codes],
        "level": rng.choice(["INFO", "WARN", "ERROR"], len(kinds), p=[0.7, 0.2, 0.1])[codes],
        "host": rng.choice(words[-int(log_uniform(rng, 2, 30)) :], rows),
        "month": rng.choice(["Jun", "Jul"], rows),
        "day": rng.integers(1, 29, rows),
        "bytes": rng.lognormal(7, 1, rows).round(),
    }
    chosen = rng.permutation(list(beside))[: rng.choice([0, 1, 1, 2, 2, 3, 4, 6])]
    return pl.DataFrame({name: beside[name] for name in chosen} | {"m": messages}), codes == wanted


def notes(rng: np.random.Generator) -> Made:
    """Free text, in which the class has either words of its own or an unusual number."""
    rows, words = int(log_uniform(rng, 300, 3_000)), _words(rng, int(log_uniform(rng, 200, 2000)))
    truth = np.arange(rows) < max(5, rows * log_uniform(rng, 0.004, 0.04))
    cells = rng.choice(words, (rows, rng.integers(6, 16)), p=_zipf(len(words), rng.uniform(0, 1)))
    x = rng.normal(size=(rng.integers(1, 6), rows))
    if rng.random() < 0.65:
        own = rng.integers(2, 6)
        cells[truth, :own] = rng.choice(_words(rng, rng.integers(4, 16)), (truth.sum(), own))
        x = x[: rng.integers(len(x))]
    else:
        x[0, truth] += log_uniform(rng, 5, 15)
    numbers = {f"x{place}": column for place, column in enumerate(x)}
    return pl.DataFrame(numbers | {"note": [" ".join(row) for row in cells]}), truth


def _beyond(rng: np.random.Generator, x: np.ndarray, size: int, spread: float) -> np.ndarray:
    """A group that lies past the ends of some columns of `x`, and may be usual in the others."""
    width = x.shape[1]
    apart = rng.permutation(width)[: rng.choice([width, rng.integers(1, width + 1)])]
    group = x[rng.integers(len(x), size=size)]
    if rng.random() < 0.5:
        group = rng.normal(x[0], spread, (size, width))
    gaps = (3 * spread + log_uniform(rng, 2, 30)) / len(apart) ** 0.5
    edges = np.where(rng.random(width) < 0.5, x.max(axis=0) + gaps, x.min(axis=0) - gaps)
    group[:, apart] = rng.normal(edges[apart], spread, (size, len(apart)))
    return group


def _usual_rows(rng: np.random.Generator, rows: int, width: int) -> np.ndarray:
    if (draw := rng.random()) < 0.25:
        return rng.uniform(-1.7, 1.7, (rows, width))
    return rng.normal(size=(rows, width)) if draw < 0.5 else _clusters(rng, rows, width)


def _clusters(rng: np.random.Generator, rows: int, width: int) -> np.ndarray:
    """Rows from one to a dozen Gaussian clusters of unit variance and unequal sizes."""
    count = int(log_uniform(rng, 1, 13))
    centres = rng.normal(0, log_uniform(rng, 0.5, 3), (count, width)) * (count > 1)
    codes = rng.choice(count, rows, p=rng.dirichlet(np.full(count, 2.0)))
    return centres[codes] + rng.normal(size=(rows, width))


def _dressed(rng: np.random.Generator, x: np.ndarray) -> pl.DataFrame:
    """The numbers as a table, at times skewed or rounded, or beside an idle category."""
    if rng.random() < 0.2:
        x = np.where(rng.random(x.shape[1]) < 0.5, np.exp(x / x.std(axis=0)), x)
    elif rng.random() < 0.15:
        x = np.round(x / x.std(axis=0) * log_uniform(rng, 2, 20))
    frame = pl.DataFrame(x)
    if rng.random() < 0.15:
        frame = frame.with_columns(kind=rng.choice(list("abcd")[: rng.integers(2, 5)], len(x)))
    return frame


def _words(rng: np.random.Generator, count: int) -> np.ndarray:
    letters = rng.choice(list(string.ascii_lowercase[6:]), (count, 6))  # "decade" is hexadecimal.
    return np.array(["".join(word) for word in letters])


def _zipf(count: int, power: float) -> np.ndarray:
    weights = np.arange(1.0, count + 1) ** -power
    return weights / weights.sum()
