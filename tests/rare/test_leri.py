import leri_oracle
import numpy as np
import pytest

from nearkin import InputError, find
from nearkin.neighbors.metric import MISSING_CODE
from nearkin.rare.leri import move, reach_equilibrium


def dominant_set(similarities):
    reach_equilibrium(similarities, shares := np.empty(len(similarities)))
    return shares > 0


def blobs(seed):
    rng = np.random.default_rng(seed)
    width, rare = rng.choice([2, 3, 6]), rng.choice([6, 15])
    return np.vstack([rng.normal(3, 0.4, (rare, width)), rng.normal(0, 1, (60, width))])


@pytest.mark.parametrize("seed", range(16))
def test_every_step_matches_the_plain_method(seed):
    rng, X = np.random.default_rng(seed), blobs(seed)
    seeds = [[0], [1, 4], [40]][seed % 3]
    settings = {
        "k": int(rng.integers(3, 6)),
        "screenings": int(rng.integers(1, 4)),
        "max_shifts": int(rng.choice([0, 1, 3, 10])),
        "expansion": float(rng.choice([0.7, 1, 2, 10])),
    }
    members, core = leri_oracle.leri(X, seeds, **settings)
    found = find(X, seeds, "leri", **settings)
    assert found.core.tolist() == core
    assert found.members.tolist() == members


def test_the_ranking_goes_on_by_distance_to_the_nearest_member():
    X = blobs(1)
    found = find(X, [0], "leri", expansion=0.5)
    unit = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    apart = np.linalg.norm(unit[:, None] - unit[found.members], axis=2).min(axis=1)
    assert len(found.members) < len(X) == len(found.ranking)
    assert (np.diff(apart[found.ranking]) >= 0).all()
    assert np.allclose(found.scores, 1 / (1 + apart[found.ranking]))


@pytest.mark.parametrize("seed", range(20))
def test_dominant_sets_match_the_plain_dynamics(seed):
    points = np.random.default_rng(seed).normal(size=(seed + 1, 3))
    A = np.exp(-np.linalg.norm(points[:, None] - points, axis=2)) - np.eye(len(points))
    assert (dominant_set(A) == leri_oracle.dominant_set(A)).all()


def test_screening_drops_a_stranger():
    points = np.array([0, 0.1, 0.2, 5])
    A = np.exp(-np.abs(points[:, None] - points)) - np.eye(4)
    assert dominant_set(A).tolist() == [True, True, True, False]


def test_a_probe_takes_the_heaviest_level_and_the_mean_of_the_numbers():
    red, blue = 2 * MISSING_CODE, 3 * MISSING_CODE
    matrix = np.array(
        [[0.2, red, 0.5], [MISSING_CODE, blue, MISSING_CODE], [0.9, blue, MISSING_CODE]]
    )
    moved = np.empty((1, 3))
    move(matrix, np.array([[0, 1, 2]]), np.array([[0.4, 0.3, 0.3]]), moved)
    assert moved[0].tolist() == [pytest.approx(0.5), blue, MISSING_CODE]


def test_it_ends_when_it_has_swallowed_every_row():
    X = np.arange(60.0)[:, None]
    found = find(X, [30], "leri", k=5, screenings=1)
    assert sorted(found.members) == list(range(60))
    assert found.is_ordinary


def test_copies_come_back_together_and_change_nothing_else():
    X = blobs(2)
    once, thrice = find(X, [0], "leri"), find(np.tile(X, (3, 1)), [0], "leri")
    for few, many in [(once.members, thrice.members), (once.core, thrice.core)]:
        assert sorted(many) == sorted(np.add.outer(few, np.arange(3) * len(X)).ravel())


@pytest.mark.parametrize(
    "settings", [{"k": 0}, {"k": 2.5}, {"screenings": 0}, {"max_shifts": -1}, {"expansion": 0}]
)
def test_a_bad_parameter_is_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        find(blobs(0), [0], "leri", **settings)


def test_its_parameters_are_not_silently_ignored_by_auto():
    with pytest.raises(InputError, match="belong to method 'leri'"):
        find(blobs(0), [0], k=5)
