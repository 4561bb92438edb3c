"""Cells with many genes: the variable ones, and their principal components."""

import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import nearkin as nk
from nearkin import InputError

RARE = list(range(30))


def many_genes(seed):
    """Rows 0 to 29 have 25 genes of their own, and a little more of G2999."""
    rng = np.random.default_rng(seed)
    rates = np.tile(np.random.default_rng(0).lognormal(-2.5, 1, 3000), (900, 1))
    rates[:30, 100:125] += 5
    rates[:, -1] = 30
    rates[:30, -1] = 45
    genes = pd.DataFrame(index=[f"G{n}" for n in range(3000)])
    return anndata.AnnData(scipy.sparse.csr_array(rng.poisson(rates)), var=genes)


def test_of_many_genes_the_variable_ones_are_columns_and_all_can_be_markers():
    cells = many_genes(1)
    found = nk.find(cells, [0])
    assert sorted(found.members) == list(range(30))
    assert len(found.data.names) == 300
    assert "300 most variable of the 3,000" in found.notices[1]
    markers = [marker.column for marker in found.explanation.markers]
    assert set(markers[:25]) == {f"G{n}" for n in range(100, 125)}
    spare = next(iter(nk.read_table(cells).spare.positions))
    assert spare in nk.find(cells, [0], keep=[spare]).data.names
    by_spare = nk.explain(cells, cells[:, "G2999"].X.toarray().ravel() > 40)
    assert "G2999" not in by_spare.data.names
    assert by_spare.markers[0].column == "G2999"


def test_a_review_applies_to_cells_with_other_variable_genes(tmp_path):
    path, later = Path(tmp_path / "r.jsonl"), many_genes(2)
    review = nk.Review(many_genes(1), [0], path=path)
    review.answer(range(1, 60), np.arange(1, 60) < 30)
    assert set(review.data.names) - set(nk.read_table(later).frame.columns)
    assert sorted(nk.apply_review(path, later).members) == list(range(30))
    assert review.explanation.matches(later)[:30].mean() > 0.7
    assert nk.Review(many_genes(1), path=path).answers == review.answers
    with pytest.raises(InputError, match="has changed"):
        nk.Review(later, path=path)


def test_a_stored_schema_reads_new_cells_on_the_genes_that_it_chose():
    schema, later = nk.describe(many_genes(1)).schema, many_genes(2)
    whole = nk.read_table(later).including(schema.names).frame[schema.names].to_numpy()
    stored = nk.Schema.from_json(schema.to_json())
    assert np.array_equal(stored.transform(later).values, whole)
    assert np.array_equal(stored.transform(later[:3]).values, whole[:3])


def test_estimators_and_checks_reach_genes_that_were_not_compared():
    cells, later, y = many_genes(1), many_genes(2), np.arange(900) < 30
    selector = nk.NeighborhoodSelector(n_columns=2).fit(cells, y)
    wanted = nk.read_table(later).including(selector.columns_).frame[selector.columns_]
    assert sorted(selector.transform(later)[0]) == sorted(wanted.row(0))
    assert nk.check_selection(cells, y, columns=["G2999"]).columns == ["G2999"]


def test_labels_that_name_genes_do_not_make_them_features():
    table = nk.read_table(many_genes(1))
    knocked_out = list(table.spare.positions)[:2]
    assert not set(knocked_out) & set(nk.describe(table, knocked_out * 450).roles)


def components_of(cells, **options):
    return nk.describe(cells, **options).schema.components


def test_components_are_those_of_a_dense_analysis():
    table = nk.read_table(many_genes(1))
    components = components_of(table)
    x = table.genes.matrix_of(components.genes).toarray().astype(float)
    z = np.minimum((x - x.mean(axis=0)) / x.std(axis=0), 10)
    left, sizes, _ = np.linalg.svd(z - z.mean(axis=0), full_matrices=False)
    plain = (left * sizes)[:, : len(components.loadings)]
    plain /= np.linalg.norm(plain, axis=1, keepdims=True)
    own = components.transform(table)
    assert len(components.genes) == 2000
    assert np.allclose(own @ own.T, plain @ plain.T, atol=0.02)


def test_stored_components_read_new_cells_one_by_one_and_in_any_form():
    schema, later = nk.describe(many_genes(1)).schema, many_genes(2)
    stored = nk.Schema.from_json(schema.to_json())
    assert stored == schema
    whole, table = stored.components.transform(later), nk.read_table(later)
    assert np.array_equal(stored.components.transform(later[7:9, ::-1]), whole[7:9])
    frame = table.including(schema.components.genes).frame
    assert np.array_equal(stored.components.transform(frame), whole)


def test_cells_that_lack_some_genes_are_placed_by_the_others():
    cells, later = many_genes(1), many_genes(2)
    components, table = components_of(cells), nk.read_table(later)
    fewer = table.including(components.genes).frame[components.genes[::2]]
    cosines = (components.transform(fewer) * components.transform(table)).sum(axis=1)
    assert cosines[:30].min() > 0.8
    with pytest.raises(InputError, match="lack genes"):
        components.transform({"CD3": [1.0]})


def test_examples_and_earlier_cells_go_through_the_components():
    cells, later = many_genes(1), many_genes(2)
    index = nk.Index(cells)
    for example in later[:1], nk.read_table(cells).frame[0]:
        assert sorted(index.find(example).members) == RARE
    assert (index.find(cells[3]).ranking == index.find([3]).ranking).all()
    assert sorted(nk.discover(index, 1, against=later[30:]).groups[0].members) == RARE
    assert nk.discover(index, against=later).groups == []
    [population] = nk.discover(index, 1).groups
    markers = [
        marker.column for marker in population.explanation.markers if marker.direction == "higher"
    ]
    assert [trait.column for trait in population.traits] == markers[:5]


def test_a_gene_that_is_ignored_or_the_label_is_in_no_component():
    genes = components_of(many_genes(1), ignore=["G100"], label="G101").genes
    assert {"G100", "G101", "G102"} & set(genes) == {"G102"}


def test_a_kept_column_is_searched_beside_the_components():
    cells = many_genes(1)
    cells.obs["donor"] = np.where(np.arange(900) % 2, "a", "b")
    names = nk.find(cells, [0], keep=["donor", "G7"]).data.searched.names
    assert {name for name in names if not name.startswith("component")} == {"donor", "G7"}


def test_small_panels_few_cells_and_embeddings_are_compared_as_they_are():
    cells = many_genes(1)
    cells.obsm["X_pca"] = np.random.default_rng(0).normal(size=(900, 250))
    for table in cells[:, :150], cells[:60], nk.read_table(cells, sheet="X_pca"):
        assert components_of(table) is None


def test_rules_name_genes_and_a_saved_review_holds_the_components(tmp_path):
    cells, path = many_genes(1), tmp_path / "r.jsonl"
    review = nk.Review(cells, [0], path=path)
    review.answer(range(1, 60), np.arange(1, 60) < 30)
    applied = nk.apply_review(path, many_genes(2))
    for rule in nk.find(cells, [0]).explanation.rule, review.explanation.rule, applied.rule:
        assert rule.startswith("G")
        assert "component" not in rule
    assert "Best rows" in nk.to_html(applied)
    first, *steps = path.read_text().splitlines()
    header = json.loads(first)
    assert header["version"] == 3
    header["components"]["deviations"][5] = 0
    path.write_text("\n".join([json.dumps(header), *steps, ""]))
    with pytest.raises(InputError, match="components cannot be used"):
        nk.apply_review(path, cells)


def test_a_review_of_cells_in_format_2_resumes_and_applies(tmp_path, monkeypatch):
    cells, path = many_genes(1), tmp_path / "r.jsonl"
    with monkeypatch.context() as patch:
        patch.setattr("nearkin.schema.components.Components.of", lambda *_: None)
        review = nk.Review(cells, [0], path=path)
        review.answer(range(1, 20), [True] * 19)
    assert json.loads(path.read_text().splitlines()[0])["version"] == 2
    resumed = nk.Review(cells, path=path)
    assert resumed.answers == review.answers
    resumed.answer(range(20, 60), np.arange(20, 60) < 30)
    assert sorted(nk.apply_review(path, many_genes(2)).members) == RARE
