"""From one row to its class, by asking yes or no about the rows most likely to belong."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.docstrings import with_shared_parameters
from nearkin.errors import InputError, check_choice, check_count
from nearkin.io.table import Table
from nearkin.job import Job, Options
from nearkin.models.rare_class.scorer import MEMBER_SCORE, Scorer
from nearkin.models.rare_class.text_features import with_punctuation
from nearkin.neighbors.duplicates import Duplicates
from nearkin.rare.explain import Explanation, explain_rows
from nearkin.results import NotebookView
from nearkin.review import constants as fitted
from nearkin.review.audit import Audit, Bound
from nearkin.review.cold_start_prior import ColdStartPrior, prior_weight
from nearkin.review.file_format import Answer, Entry, Header, History, Via, digest_of
from nearkin.review.journal import Journal
from nearkin.review.learner import Learner
from nearkin.review.query_strategies import Pool, Questions
from nearkin.review.records import Records
from nearkin.review.resuming import changed, resumed
from nearkin.schema.raw_table import RawTable
from nearkin.schema.row_references import rows_meant, seeds_meant
from nearkin.schema.schema import with_fields_of

if TYPE_CHECKING:
    from nearkin.review.classifier import RareClassClassifier

T = TypeVar("T")


@with_shared_parameters
class Review(NotebookView):
    """A yes/no review of a table, which finds a rare class by active learning.

    Extremely randomised trees learn the answers, with random rows as presumed non-members. The
    same table, seeds and answers give the same questions.

    Parameters
    ----------
    %(X)
    seeds : rows, optional
        Members, as 0-based rows, ids or a mask. They may be left out when resuming.
    path : str or path, optional
        A file that takes every answer before the call returns. If it exists, the review resumes
        from it, with its own ``random_state``, provided that the table and the seeds are the same.
    ask_twins : bool, default True
        Whether to propose rows that are identical to answered or skipped ones. Either way,
        `members` gives them the same answer.
    %(options)

    Attributes
    ----------
    path : Path or None
        The saved file.
    notices : tuple of str
        What to know about how the table was read, or the saved file migrated.

    See Also
    --------
    find : One search, with no questions.
    apply_review : Ranks new rows by a saved review.

    References
    ----------
    P. Geurts, D. Ernst and L. Wehenkel, "Extremely randomized trees", Machine Learning 63(1), 2006,
    pp. 3–42. A review learns from its answers with a variant of these trees.

    Examples
    --------
    >>> import nearkin
    >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
    >>> review.propose(1)
    array([4])
    >>> review.answer([4], [True])
    >>> review.members
    array([3, 4])
    """

    def __init__(
        self,
        X: Any,
        seeds: Any = (),
        *,
        path: str | os.PathLike[str] | None = None,
        ask_twins: bool = True,
        **options: Unpack[Options],
    ) -> None:
        self.path = None if path is None else Path(path)
        self._journal = None if path is None else Journal(path)
        self._ask_twins, self._has_sampled = ask_twins, False
        self._cache: dict[str, tuple[int, Any]] = {}
        self._prior: ColdStartPrior | None = None
        saved = self._journal.header() if self._journal else None
        if saved and saved.schema.pattern and isinstance(X, Table):
            X = with_fields_of(RawTable.of(X), saved.schema)
        job = Job.start(X, options, for_search=True, strict=not saved, takes_distances=not saved)
        self.data, self.notices = job.data, job.data.notices
        if self._journal and saved:
            self.data, self.notices = resumed(job.data, saved, self._journal)
        rows = self._seed_rows(seeds, required=saved is None)
        self._job = replace(job, data=self.data, seed=saved.random_state if saved else job.seed)
        self.features, records = self.data.features, Records.of(self.data)
        keys = records.keys()
        self._history: History = self._open_history(rows, keys)
        with job.workers():
            self._pool = Pool(with_punctuation(self.data.extended.features, records.texts))
            # Only rows that are the same as typed share an answer.
            self._copies = Duplicates(keys) if records.texts else self._pool.groups
        self._prior_of(self._history)  # so that the first question is as quick as the others

    def __repr__(self) -> str:
        return f"Review({len(self.answers):,} answered, {len(self.confirmed):,} confirmed)"

    def propose(self, n: int = 1) -> Rows:
        """Choose rows to ask about, among those not yet answered or skipped.

        The likeliest members come first. Unless those are very few, the first ten questions use
        uncertainty sampling. While hardly any answers are yes, half of the questions explore.

        Parameters
        ----------
        n : int, default 1
            The most rows to return.

        Returns
        -------
        ndarray of int
            The rows. Proposing records nothing.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.propose()
        array([4])
        """
        check_count("n", n, 0)
        rows, prior = self._open_rows(), self._prior_of(self._history)
        n = min(n, len(rows))
        with self._job.workers():
            learner = Learner.of(self._history)
            chances = prior.chances * prior_weight(len(learner.rows)) if prior else None
            return Questions(self._pool, learner, chances).choose(rows, n, self.scouts_among(n))

    def sample(self, n: int = 1) -> Rows:
        """Draw rows at random among those that no answer covers, to audit the review.

        Answer them in this order, and then read `bound`. No two of them are identical.

        Parameters
        ----------
        n : int, default 1
            The most rows to return.

        Returns
        -------
        ndarray of int
            The rows.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> len(review.sample(2))
        2
        """
        check_count("n", n, 0)
        self._has_sampled = True
        return self._audit.next_draws(n)

    def add_seeds(self, rows: Any) -> None:
        """Add known members, to go on from another part of the class.

        A seed overrules an earlier no on its row, and `notices` then says so.

        Parameters
        ----------
        rows : rows
            0-based rows, ids or a mask.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.add_seeds([0])
        >>> review.seeds
        array([3, 0])
        """
        rows = dict.fromkeys(rows_meant(rows, self.data, "seed").tolist())
        noes = [row for row, answer in self.answers.items() if answer == "no"]
        with self._recording() as steps:
            known = set(self._history.seeds)
            steps += [Entry.of(self.data, row, "yes", "seed") for row in rows if row not in known]
        for seed in steps:
            for row in np.intersect1d(self.twins([seed.row]), noes):
                which = "it" if row == seed.row else f"row {row}, which is identical"
                self.notices += (f"Row {seed.row} is now a seed, but you had said no to {which}.",)

    def remove_seeds(self, rows: Any) -> None:
        """Take back seeds that `add_seeds` added. Any earlier answers on them count again.

        Parameters
        ----------
        rows : rows
            0-based rows, ids or a mask.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.add_seeds([0])
        >>> review.remove_seeds([0])
        >>> review.seeds
        array([3])
        """
        rows = dict.fromkeys(self._rows(rows))
        with self._recording() as steps:
            added = self._history.seeds[len(self._history.header.seeds) :]
            if others := [row for row in rows if row not in added]:
                raise InputError(f"Row {others[0]} is not a seed that was added to the review.")
            steps += [Entry(row, "undo") for row in rows]

    def scouts_among(self, n: int) -> int:
        """Count the next proposals that explore, in place of going to the likeliest members.

        Parameters
        ----------
        n : int
            The number of rows to be proposed.

        Returns
        -------
        int
            How many of them explore. They are the last ones.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.scouts_among(2)
        0
        """
        said = self._said()
        recent = said[-max(n, fitted.RECENT) :]
        if len(said) < fitted.RECENT or np.mean(recent) >= fitted.EXPLORE_BELOW:
            return 0
        return (n + len(said) % 2) // 2

    def answer(self, rows: Any, labels: Any) -> None:
        """Say for each row whether it is a member. A new answer corrects an earlier one.

        Parameters
        ----------
        rows : rows
            0-based rows, ids or a mask.
        labels : bool or array of bool
            True for a member, one for each row.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.answer([4, 0], [True, False])
        >>> review.answers
        {4: 'yes', 0: 'no'}
        """
        rows, labels = self._rows(rows), np.atleast_1d(labels)
        if labels.shape != (len(rows),) or not all(label in (0, 1) for label in labels.tolist()):
            raise InputError(f"labels must be True or False, one for each of the {len(rows)} rows.")
        wanted: dict[int, Answer] = {}
        for row, is_member in zip(rows, labels, strict=True):
            answer: Answer = "yes" if is_member else "no"
            if wanted.setdefault(row, answer) != answer:
                raise InputError(f"Row {row} is given both answers.")
        if denied := [row for row in self._history.seeds if wanted.get(row) == "no"]:
            raise InputError(f"Row {denied[0]} is a seed. Start a new review from another row.")
        with self._recording() as steps:
            known = {row: step.answer for row, step in self._history.latest().items()}
            steps += self._entries({r: said for r, said in wanted.items() if known.get(r) != said})

    def skip(self, rows: Any) -> None:
        """Set rows aside: they teach nothing and are not proposed again. Answers stay.

        Parameters
        ----------
        rows : rows
            0-based rows, ids or a mask.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.skip([4])
        >>> review.skipped
        array([4])
        """
        rows = self._rows(rows)
        self._add_new(rows, "skip", despite_skip=self._are_next_draws(rows))

    def answer_once(self, row: int, answer: Answer, *, despite_skip: bool = False) -> bool:
        """Record an answer, unless this or another process has already dealt with the row.

        Parameters
        ----------
        row : int
            The 0-based row.
        answer : {"yes", "no", "skip"}
            What to record.
        despite_skip : bool, default False
            Whether to record it for a row that was skipped.

        Returns
        -------
        bool
            Whether it was recorded.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.answer_once(4, "yes"), review.answer_once(4, "no")
        (True, False)
        """
        check_choice("answer", answer, ["yes", "no", "skip"])
        return self._add_new(self._rows(row), answer, despite_skip)

    def undo(self, *, at_step: int | None = None) -> int | None:
        """Take back the latest answer or skip. Seeds stay: see `remove_seeds`.

        Parameters
        ----------
        at_step : int, optional
            Do nothing unless `step` still has this value.

        Returns
        -------
        int or None
            The row, or None if nothing was taken back.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.skip([4])
        >>> review.undo(), review.undo()
        (4, None)
        """
        with self._recording() as steps:
            seeds = set(self._history.seeds)
            rows = [step.row for step in self._history.standing if step.row not in seeds]
            if rows and at_step in (None, self.step):
                steps.append(Entry(rows[-1], "undo"))
        return rows[-1] if steps else None

    def refresh(self) -> None:
        """Take in what other processes have added to the saved file. Answering does so too.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.refresh()
        """
        if self._journal:
            self._journal.read()

    @property
    def step(self) -> int:
        """How many answers, skips and undoings there have been.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.answer([4, 0], [True, False])
        >>> review.step
        2
        """
        return self._history.steps

    @property
    def seeds(self) -> Rows:
        """The first seeds, then those added.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.seeds
        array([3])
        """
        return np.array(self._history.seeds, np.int64)

    @property
    def answers(self) -> dict[int, Answer]:
        """By row, "yes", "no" or "skip", oldest first. Seeds are not answers.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.answer([4, 0], [True, False])
        >>> review.answers
        {4: 'yes', 0: 'no'}
        """
        answers: Any = {s.row: s.answer for s in self._history.in_order() if s.via != "seed"}
        return dict(answers)

    @property
    def skipped(self) -> Rows:
        """The rows that were skipped and not answered since, oldest first.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.skip([1])
        >>> review.skipped
        array([1])
        """
        return np.array([row for row, said in self.answers.items() if said == "skip"], np.int64)

    @property
    def bound(self) -> Bound | None:
        """A `Bound` on the members left, or None if no row of a `sample` has been answered.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.answer(review.sample(2), [False, False])
        >>> review.bound.sampled
        2
        """
        is_begun = any(step.via == "sample" for step in self._history.standing)
        return self._audit.bound() if is_begun else None

    @property
    def rows_to_sample(self) -> int:
        """How many more rows of `sample` to answer, for a sample of the usual size.

        If that holds no member, `bound` shows that at most 1% of its `rows` are members.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review({"x": [n**0.5 for n in range(201)]}, [0])
        >>> review.answer(review.sample(review.rows_to_sample), [False] * review.rows_to_sample)
        >>> review.bound.most_left
        2
        """
        return len(self._audit.next_draws())

    @property
    def confirmed(self) -> Rows:
        """The seeds, then the rows answered yes.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.answer([4, 0], [True, False])
        >>> review.confirmed
        array([3, 4])
        """
        yeses = [row for row, answer in self.answers.items() if answer == "yes"]
        return np.array([*self.seeds, *yeses], np.int64)

    @property
    def scores(self) -> Floats:
        """For each row, from 0 to 1: its answer, those of identical rows, or the model's score.

        During the first answers, a cold-start prior raises the vote of the rows that `find` gives.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.answer([4, 0], [True, False])
        >>> review.scores[[0, 4]]
        array([0., 1.])
        """
        return self._cached("scores", self._score)

    @property
    def members(self) -> Rows:
        """The confirmed rows, then the others that score over 0.5, best first.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.answer([4, 0], [True, False])
        >>> review.members
        array([3, 4])
        """
        likely = np.setdiff1d(np.flatnonzero(self.scores > MEMBER_SCORE), self.confirmed)
        return np.append(self.confirmed, likely[np.argsort(-self.scores[likely], kind="stable")])

    @property
    def explanation(self) -> Explanation:
        """The `Explanation` of the members. Reading it writes nothing: see `save_rule`.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.answer([4, 0], [True, False])
        >>> review.explanation.rule
        'column 0 > 5'
        """
        return self._cached("rule", lambda: explain_rows(self.data, self.members, self.members))

    @property
    def model(self) -> "RareClassClassifier":
        """A `RareClassClassifier` that is fitted on the answers, with the rule of `explanation`.

        On this table it predicts `members`. It holds no rows, and `write` stores it.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.answer([4, 0], [True, False])
        >>> review.model.predict([[0.3], [8.8]])
        array([0, 1])
        """
        from nearkin.review.classifier import fitted_classifier  # scikit-learn is slow to import.

        with self._job.workers():
            model = self._learner.model(self.explanation.conditions)
        parameters = {"n_jobs": self._job.n_jobs, "random_state": self._job.seed}
        return fitted_classifier(model, self.data.partitions.head.own_names, **parameters)

    def save_rule(self) -> None:
        """Write the rule of `explanation` to the saved file, so that `apply_review` runs it.

        It holds until the next answer. Without it, `apply_review` learns a rule from the file's
        own rows. Nothing is written if there is no writable file.

        Examples
        --------
        >>> import nearkin
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = f"{folder}/saved.jsonl"
        ...     review = nearkin.Review({"x": [0.0, 0.1, 0.2, 9.0, 9.1]}, [3], path=path)
        ...     review.answer([2, 4], [False, True])
        ...     review.save_rule()
        ...     nearkin.apply_review(path, {"x": [0.15, 9.05]}).rule
        'x > 5'
        """
        if self._journal and self._journal.is_writable and self._history.header.version > 1:
            rule, step, history = self.explanation.conditions, self.step, self._history
            with self._journal.appending() as lines:
                if self._journal.history is history and self.step == step and history.rule != rule:
                    lines.append({"rule": rule.to_lists()} | self._prior_fields(history))

    @property
    def noes_in_a_row(self) -> int:
        """How many rows were answered no since the last yes, random draws aside.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.answer([4, 0], [True, False])
        >>> review.noes_in_a_row
        1
        """
        return [*reversed(self._said()), True].index(True)

    @property
    def patience(self) -> int:
        """The number of noes in a row at which to stop.

        With f distinct confirmed rows, it is ``max(70 + 60 / (1 + (f - 1) / 5), f / 4)``.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.patience
        130
        """
        finds = len(np.unique(self._copies.firsts[self.confirmed]))
        more = fitted.LONE_PATIENCE / (1 + (finds - 1) / fitted.HALVING_FINDS)
        return int(max(fitted.PATIENCE + more, fitted.PATIENCE_PER_FIND * finds))

    @property
    def exhausted(self) -> bool:
        """Whether `patience` has run out, or no row is left. Members may still lie elsewhere.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review([[0.0], [0.1], [0.2], [9.0], [9.1]], [3])
        >>> review.exhausted
        False
        """
        return self.noes_in_a_row >= self.patience or not len(self._open_rows())

    def twins(self, rows: Any) -> Rows:
        """Find the rows that are identical to some rows, in the columns that are compared.

        Parameters
        ----------
        rows : rows
            0-based rows, ids or a mask.

        Returns
        -------
        ndarray of int
            Those rows and their copies, in the table's order.

        Examples
        --------
        >>> import nearkin
        >>> nearkin.Review([[0.5], [9.0], [0.5]], [1]).twins([0])
        array([0, 2])
        """
        groups = self._copies.firsts
        return np.flatnonzero(np.isin(groups, groups[self._rows(rows)]))

    @property
    def _audit(self) -> Audit:
        return self._cached("audit", lambda: Audit(self._history, self._copies.firsts))

    @property
    def _learner(self) -> Learner:
        sample = prior.sample if (prior := self._prior_of(self._history)) else None
        return self._cached("learner", lambda: Learner.of(self._history, sample))

    def _score(self) -> Floats:
        pool, firsts = self._pool, self._copies.firsts
        with self._job.workers():
            learner = self._learner
            scorer, groups = Scorer(learner.texts, pool.terms), pool.groups
            scores = scorer.scores(learner.forests, pool.values, groups.distinct)[groups.inverse]
        # An answered row gets its answer, and its copies get their share of yeses.
        yeses = np.bincount(firsts[learner.rows], learner.is_yes, len(firsts))[firsts]
        answers = np.bincount(firsts[learner.rows], minlength=len(firsts))[firsts]
        np.divide(yeses, answers, out=scores, where=answers > 0)
        scores[learner.rows] = learner.is_yes
        scores.flags.writeable = False
        return scores

    def _prior_of(self, history: History) -> ColdStartPrior | None:
        """Return the cold-start prior until it has faded. It is searched anew only now and then."""
        seeds, answers = history.header.seeds, [s for s in history.in_order() if s.record]
        if not prior_weight(len(seeds) + len(answers)):
            self._prior = None  # It holds a copy of the table.
            return None
        used = max(count for count in fitted.SEARCH_ANSWERS if count <= len(answers))
        labels = [(step.row, step.answer == "yes") for step in (*seeds, *answers[:used])]
        if not self._prior or self._prior.labels != labels:
            with self._job.workers():
                self._prior = ColdStartPrior(self._job, labels, self._prior)
        return self._prior

    def _prior_fields(self, history: History) -> dict[str, Any]:
        prior = self._prior_of(history)
        return history.prior_fields(prior.sample) if prior else {}

    def _said(self) -> list[bool]:
        """Return whether each answer was yes, oldest first, without the noes to random rows."""
        steps = self._history.in_order()
        said = [s for s in steps if s.answer == "yes" or (s.answer == "no" and not s.via)]
        return [step.answer == "yes" for step in said]

    def _open_rows(self) -> Rows:
        """Return the rows that may be proposed."""
        done = list(self._history.latest())
        if self._ask_twins:
            return np.delete(np.arange(self.data.height), done)
        return np.delete(self._copies.distinct, self._copies.inverse[done])

    def _add_new(self, rows: list[int], answer: Answer, despite_skip: bool) -> bool:
        with self._recording() as steps:
            done = self._history.latest().keys() - (self.skipped.tolist() if despite_skip else ())
            steps += self._entries({row: answer for row in rows if row not in done})
        return bool(steps)

    def _are_next_draws(self, rows: list[int]) -> bool:
        return self._has_sampled and {*rows} == {*self.sample(len(rows))}

    def _entries(self, answers: dict[int, Answer]) -> list[Entry]:
        """Answers count as a sample only if they are the very next draws, with none picked out."""
        via: Via | None = "sample" if self._are_next_draws(list(answers)) else None
        return [Entry.of(self.data, row, answer, via) for row, answer in answers.items()]

    @contextmanager
    def _recording(self) -> Iterator[list[Entry]]:
        """Record the steps that a block lists. It sees all that other writers have added."""
        steps: list[Entry] = []
        if not self._journal:
            yield steps
            self._history.add(*steps)
            return
        with self._journal.appending() as lines:
            if self._journal.history is not self._history:
                path = self._journal.path
                raise InputError(f"{path} was migrated during the review. Start again to resume.")
            yield steps
            lines += [step.fields() for step in steps]
            if lines:
                lines[-1] |= self._prior_fields(self._history.copy().add(*steps))

    def _rows(self, rows: Any) -> list[int]:
        return list(map(int, rows_meant(rows, self.data, "row", from_results=True)))

    def _cached(self, name: str, compute: Callable[[], T]) -> T:
        """Return what `compute` gives, which is kept until the next step."""
        if name not in self._cache or self._cache[name][0] != self.step:
            self._cache[name] = self.step, compute()
        value: T = self._cache[name][1]
        return value

    def _seed_rows(self, seeds: Any, required: bool) -> list[int]:
        rows, examples, *_ = seeds_meant(seeds, self.data)
        if len(examples.values):
            raise InputError("A review starts from rows of its table, not from a row's values.")
        if required and not len(rows):
            raise InputError("A new review needs a seed: a row that is known to be a member.")
        return list(map(int, rows))

    def _open_history(self, seeds: list[int], keys: Floats) -> History:
        """Begin a history, or read the saved one and check that its table and seeds are these."""
        if not self._journal:
            return History(Header.of(self.data, seeds, self._job.seed))
        digest = digest_of(keys)
        if seeds:
            with self._journal.appending(create=True) as lines:
                if not self._journal.history:
                    header = Header.of(self.data, seeds, self._job.seed, digest)
                    lines.append(header.fields() | self._prior_fields(History(header)))
        history = self._journal.read()
        if difference := history.header.difference(self.data, digest):
            raise changed(self._journal, difference)
        if seeds and not {s.row for s in history.header.seeds} <= set(seeds) <= set(history.seeds):
            raise InputError(
                f"{self.path} holds a review from other seeds (rows {history.seeds[:6]}). "
                "Leave out the seeds to resume it, add to them with --add-seed or add_seeds(), "
                "or save the new review under another name."
            )
        return history
