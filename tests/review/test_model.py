"""The model of a review: its estimator, its file, and what it makes of other rows."""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits

import nearkin
from nearkin import InputError, RareClassClassifier, Review, apply_review, read_model
from nearkin.models.rare_class import model_file

VERSION_1 = Path(__file__).with_name("version_1.model.json")


def week(seed, rows=900):
    """Requests, of which every 30th is a large upload with its own message. It never changes."""
    rng, is_rare = np.random.RandomState(seed), np.arange(rows) % 30 == 7
    usual = rng.choice(["page served to {} from cache", "session closed for {} by peer"], rows)
    shapes = np.where(is_rare, "upload of {} refused: quota exceeded", usual)
    table = {
        "bytes": np.where(is_rare, 90_000, 0) + rng.randint(100, 9000, rows),
        "delay": pl.Series(np.where(rng.rand(rows) < 0.2, np.nan, rng.rand(rows))),
        "shop": [
            f"shop{'abcdefghij'[n % 10]}{'klmnopqrst'[n // 10]}" for n in rng.randint(0, 100, rows)
        ],
        "message": [
            shape.format(n) for shape, n in zip(shapes, rng.randint(0, 999, rows), strict=True)
        ],
    }
    return pl.DataFrame(table), is_rare


def reviewed(table, truth, answers, **options):
    review = Review(table, [int(truth.argmax())], **options)
    for _ in range(answers):
        rows = review.propose()
        review.answer(rows, truth[rows])
    return review


@pytest.fixture(scope="module")
def model():
    return reviewed(*week(0), 7).model


@pytest.mark.parametrize("answers", [0, 4, 12, 45])
def test_the_model_its_file_and_the_saved_review_give_the_review_s_members(tmp_path, answers):
    X, y = load_digits(return_X_y=True)
    rows = np.append(np.flatnonzero(y == 3)[:40], np.flatnonzero(y != 3))
    X = np.vstack([X[rows], X[y != 3] + 0.25])  # more rows than a saved review samples
    review = reviewed(X, np.arange(len(X)) < 40, answers, path=tmp_path / "r")
    nearkin.write(review.model, tmp_path / "m.json")
    first, *others = (
        apply_review(each, X) for each in (review.model, review.path, tmp_path / "m.json")
    )
    assert sorted(first.members) == sorted(review.members)
    assert len(review.members) > 15
    assert np.flatnonzero(read_model(tmp_path / "m.json").predict(X)).tolist() == sorted(
        first.members
    )
    for other in others:
        assert (other.ranking == first.ranking).all()
        assert (other.scores == first.scores).all()


def test_the_estimator_on_the_same_labels_is_the_review_s_model(model):
    table, is_rare = week(0)
    review, y = reviewed(table, is_rare, 7), np.full(len(table), -1)
    labelled = [*review.seeds, *review.answers]
    y[labelled] = is_rare[labelled]
    later = week(1)[0]
    fitted = RareClassClassifier().fit(table.to_pandas(), y)
    assert np.array_equal(fitted.predict_proba(later), model.predict_proba(later))
    assert np.array_equal(fitted.predict(later[:, ::-1]), week(1)[1])


def test_members_and_unlabelled_rows_are_enough():
    table, is_rare = week(0)
    fitted = RareClassClassifier().fit(
        table.to_dict(), np.where(is_rare & (np.arange(900) < 99), 1, -1)
    )
    assert np.array_equal(fitted.predict(week(1)[0]), week(1)[1])
    with pytest.raises(InputError, match="one class"):
        RareClassClassifier().fit(table, np.where(is_rare, 0, -1))


def test_a_row_s_score_does_not_depend_on_its_batch(model):
    later = week(1)[0]
    whole = model.predict_proba(later)
    for rows in [7], [0, 1], list(range(899, 0, -13)):
        assert np.array_equal(model.predict_proba(later[rows]), whole[rows])


def test_neither_the_file_nor_a_pickle_holds_a_row(model):
    table, text, pickled = week(0)[0], nearkin.to_json(model), pickle.dumps(model)
    delays = table["delay"].drop_nans().to_numpy()
    assert sum(repr(float(each)) in text for each in delays) <= 11  # A quantile may be a value.
    assert sum(each.tobytes() in pickled for each in delays) <= 11
    assert "session closed" not in text
    assert sum(shop in text for shop in set(table["shop"])) < 60


def test_forgetting_categories_changes_no_score(monkeypatch):
    table = week(0)[0][["shop", "delay"]]
    truth = table["shop"].is_in(["shopak", "shopjt"]).to_numpy()
    review = reviewed(table, truth, 45)
    short = apply_review(review.model, later := week(1)[0])
    monkeypatch.setattr("nearkin.models.rare_class.model.MOST_CATEGORIES", 100)
    whole = apply_review(review.model, later)
    assert (short.model.shortened, whole.model.shortened, short.notices) == ((0,), (), ())
    assert len(short.members) > 3
    assert np.array_equal(short.scores, whole.scores)
    assert short.drifted == whole.drifted == {}


def test_a_file_of_version_1_still_applies():
    """The file must never be made anew."""
    later, is_rare = week(1)
    applied = apply_review(VERSION_1, later)
    assert sorted(applied.members) == applied.matches.tolist() == np.flatnonzero(is_rare).tolist()
    assert (applied.scores.sum(), applied.drifted) == (pytest.approx(32.754818), {})
    translated = later.with_columns(message=pl.lit("Seite aus dem Speicher geliefert"))
    assert list(apply_review(VERSION_1, translated).drifted) == ["message"]


def test_a_file_may_be_indented_and_sorted(tmp_path):
    fields = json.loads(VERSION_1.read_text())
    (tmp_path / "m.json").write_text(json.dumps(fields, indent=2, sort_keys=True))
    assert read_model(tmp_path / "m.json").rule_ == read_model(VERSION_1).rule_


def signed(change):
    def damage(text):
        change(fields := json.loads(text))
        return json.dumps(fields | {"sha256": model_file._checksum(json.dumps(fields))})

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "a,b\n1,2\n", "not a saved review or a model's file"),
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: text.replace('"confirmed":', '"confirmed":1'), "checksum"),
        (lambda text: text.replace('"version":1', '"version":2'), "format 2.*Upgrade"),
        (lambda text: text + " " * 1_000_000, "past the limit"),
        (signed(lambda fields: fields.pop("trees")), "lacks 'trees'"),
        (signed(lambda fields: fields["trees"].append([[0, 0, 1, 1], 0.5])), "a tree"),
        (signed(lambda fields: fields["trees"].append([[999, 0, 1, 1], 0, 1])), "a tree"),
        (signed(lambda fields: fields["trees"].append([[0, 0, 1, -1], 0, 1])), "a tree"),
        (signed(lambda fields: fields["texts"][0]["fixed"].append(10**6)), "is damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused(tmp_path, monkeypatch, damage, message):
    monkeypatch.setattr(model_file, "MOST_BYTES", 1_000_000)
    (tmp_path / "m.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(InputError, match=message):
        apply_review(tmp_path / "m.json", week(1)[0])


def test_what_is_no_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="fitted model"):
        apply_review(RareClassClassifier(), week(1)[0])
    with pytest.raises(InputError, match=r"\.json"):
        nearkin.write(read_model(VERSION_1), tmp_path / "m.csv")


def test_the_rows_on_which_rule_and_model_disagree_are_listed(model):
    later = week(1)[0].with_columns(message=pl.lit("mail to ann bounced, quota exceeded"))
    applied = apply_review(model, later)
    assert set(applied.disputed) == set(applied.members) ^ set(applied.matches) != set()
    assert "the rule and the model disagree" in nearkin.to_html(applied)
    assert "disagree" not in nearkin.to_html(apply_review(model, week(1)[0]))
