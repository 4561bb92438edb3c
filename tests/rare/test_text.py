"""`find` and `explain` on text."""

import numpy as np
import polars as pl
import pytest
from made_up_logs import log

import nearkin
from nearkin.models.rules import covering
from nearkin.neighbors.metric import difference
from nearkin.rare.lookup.profile import Profile, profiled_sample

WORDS = [a + b + c for a in "ghklmnprstvw" for b in "aeiou" for c in "ghklmnprstvw"]


def chatter(rng, rows, length=8):
    return [" ".join(rng.choice(WORDS[:600], length)) for _ in range(rows)]


@pytest.mark.parametrize("columns", [["message"], ["at", "pid", "host", "message"]])
def test_a_kind_of_message_is_found_and_named_by_its_words(columns):
    frame, is_alert = log(rows=1000)
    found = nearkin.find(frame[columns], [3])
    assert sorted(found.members) == np.flatnonzero(is_alert).tolist()
    assert found.explanation.rule == 'message contains "data storage"'
    assert not found.is_ordinary
    assert not found.explanation.is_tentative
    assert frame["message"][3] in nearkin.to_html(found)


@pytest.mark.parametrize("method", ["auto", "leri"])
def test_an_example_may_have_words_that_the_table_lacks(method):
    frame, is_alert = log()
    index = nearkin.Index(frame)
    example = {"host": "db", "message": "fatal storage interrupt at 0x1f"}
    found = index.find(example, method)
    assert "fatal storage interrupt" in nearkin.to_html(found)
    assert method == "leri" or sorted(found.members) == np.flatnonzero(is_alert).tolist()


def test_a_topic_is_found_although_no_two_descriptions_are_alike():
    rng = np.random.default_rng(0)
    texts = chatter(rng, 1500, 6)
    texts[:30] = [f"{text} {' '.join(rng.choice(WORDS[-10:], 4, False))}" for text in texts[:30]]
    assert (nearkin.find({"about": texts}, [0]).ranking[:30] < 30).mean() > 0.9


def test_a_script_without_spaces():
    kinds = ["用户{}登录成功", "用户{}退出系统", "连接{}已经关闭"]
    texts = [f"磁盘{n}写入失败" if n % 40 == 0 else kinds[n % 3].format(n) for n in range(800)]
    found = nearkin.find({"消息": texts}, [0])
    assert sorted(found.members) == list(range(0, 800, 40))
    assert found.explanation.rule == '消息 contains "写入失败"'


def test_idle_text_does_not_hide_a_class_that_numbers_mark():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3, 1500))
    x[0, :25] += 9
    table = dict(zip("abc", x, strict=True)) | {"note": chatter(rng, 1500)}
    assert sorted(nearkin.find(table, [0]).members) == list(range(25))


def test_random_words_and_common_messages_do_not_stand_apart():
    frame, is_alert = log(rows=1500)
    index = nearkin.Index({"note": chatter(np.random.default_rng(0), 1000)})
    assert all(index.find([row]).is_ordinary for row in range(8))
    index = nearkin.Index(frame)
    assert not any(index.find([row]).is_clearly_apart for row in np.flatnonzero(~is_alert)[:12])


def test_a_rule_may_say_what_a_text_lacks_or_that_it_is_missing():
    texts = [["disk full", "disk full, retrying", "retrying login", None][n % 4] for n in range(80)]
    frame, rows = pl.DataFrame({"m": texts}), np.arange(80)
    why = nearkin.explain(frame, rows % 4 == 0, text="m")
    assert 'm does not contain "' in why.rule
    assert (why.matches() == (rows % 4 == 0)).all()
    assert nearkin.explain(frame, rows % 4 == 3, text="m").rule == "m is missing"


def test_a_rule_of_one_phrase_takes_two_passes_over_the_text_at_most(monkeypatch):
    passes, flags = [], covering.phrase_flags
    monkeypatch.setattr(covering, "phrase_flags", lambda *given: passes.append(1) or flags(*given))
    frame, is_alert = log(rows=1000)
    assert nearkin.explain(frame, is_alert).rule == 'message contains "data storage"'
    assert len(passes) <= 2


def test_distances_with_text_are_those_of_a_plain_sum():
    rng = np.random.default_rng(0)
    notes = [None if n % 9 == 0 else text for n, text in enumerate(chatter(rng, 60, 30))]
    data = nearkin.describe({"x": rng.random(60), "note": notes, "kind": list("abc") * 20}).data
    profile = Profile.of([data], profiled_sample(data, 0))
    points, weights = profile.asinh.transform(data.features.values), np.array([0.5, 2, 3])
    vectors = profile.texts[1][np.nan_to_num(data.features.values[:, 1] + 1).astype(int)]
    squares = difference(points[:, None], points) ** 2
    squares[..., 1] = 1 - (vectors @ vectors.T).toarray()
    plain, metric = squares @ weights, profile.metric(weights, 1)
    assert np.allclose(metric.between(points, points) ** 2, plain, atol=1e-4)
    assert np.allclose(metric.nearest(points, points, 5)[1] ** 2, np.sort(plain)[:, :5], atol=1e-4)
