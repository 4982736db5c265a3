import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_loci import as_matrix, changed, filtered, make_gwas, make_panel, meta_analysis, reshuffled, saved

import ldlib
from ldlib.analyse.pair import ONE_SIGNAL
from ldlib.read import qtl

REGION = "1:1500000-3500000"
GENES = {"shared": {"rs100": -9}, "near": {"rs115": 9}, "silent": {}, "far": {"rs600": 8}}


@pytest.fixture(scope="module")
def panel():
    return make_panel()


@pytest.fixture(scope="module")
def first(panel):
    return make_gwas(panel, {"rs100": 14, "rs200": 9}, seed=1)


@pytest.fixture(scope="module")
def second(panel):
    return make_gwas(panel, {"rs200": -9}, seed=2)


@pytest.fixture(scope="module")
def gwas(panel):
    return make_gwas(panel, {"rs100": 12, "rs600": 10}, seed=3)


@pytest.fixture(scope="module")
def expression(panel):
    """Each gene on the chromosome of its cause, in the eQTL Catalogue's layout."""
    parts = []
    for seed, (gene, causes) in enumerate(GENES.items(), 10):
        rows = make_gwas(panel, causes, n=2000, seed=seed).frame.filter(chrom="2" if gene == "far" else "1")
        se = (2 * pl.col("frequency") * (1 - pl.col("frequency")) * 2000) ** -0.5
        sites = {"chromosome": "chrom", "position": "pos", "ref": "other_allele", "alt": "effect_allele"}
        counts = {"ac": (4000 * pl.col("frequency")).round(), "an": 4000}
        maf = pl.min_horizontal("frequency", 1 - pl.col("frequency"))
        effects = {"maf": maf, "beta": pl.col("z") * se, "se": se}
        parts.append(rows.select(molecular_trait_id=pl.lit(gene), **sites, **counts, **effects, rsid="variant"))
    return pl.concat(parts)


def written(rows, path):
    rows.write_parquet(path) if path.suffix == ".parquet" else rows.write_csv(path, separator="\t")
    return path


def h4(found):
    return dict(found.tests["gene", "H4"].rows())


def test_credible_sets_find_a_shared_signal_that_a_stronger_one_hides(first, second, panel):
    found = ldlib.colocalise(first, second, region=REGION, panel=panel)
    [pair] = found.pairs
    assert pair.comparisons[ONE_SIGNAL].posterior[3] > 0.99
    assert pair.comparisons[1, 1].posterior[3] > 0.99
    assert pair.leading == (2, 1)
    assert found.table.iloc[2][["shared_variant", "H4"]].tolist() == ["rs200", pytest.approx(1, abs=0.01)]
    assert found.table["direction"][2] == "opposite"


@settings(max_examples=3)
@given(st.integers(0, 1000))
def test_swapping_traits_rows_and_alleles_changes_only_the_labels(first, second, seed):
    expected = ldlib.colocalise(first, second, region=REGION).pairs[0].best.log_evidence
    swapped = ldlib.colocalise(reshuffled(second, seed), reshuffled(first, seed + 1), region=REGION)
    np.testing.assert_allclose(swapped.pairs[0].best.log_evidence[[0, 2, 1, 3, 4]], expected, rtol=1e-9)


def test_without_a_region_every_locus_is_tested(first, second):
    unplaced = changed(first, chrom=pl.lit(None, pl.String), pos=pl.lit(None, pl.Int64))
    placed, borrowed = (ldlib.colocalise(each, second).table for each in (first, unplaced))
    assert placed["shared_variant"].tolist()[0] == "rs200"
    assert (placed["H4"] > 0.9).tolist() == [True, False]
    assert placed.equals(borrowed)


def test_each_locus_meets_each_of_its_genes(gwas, expression, tmp_path):
    found = ldlib.colocalise(gwas, written(expression, tmp_path / "qtl.tsv"))
    rows = found.table.set_index("gene")
    assert rows.loc[["shared", "far"], "H4"].min() > 0.95
    assert rows.loc["near", "H3"] > 0.95
    assert rows.loc["silent", "H1"] > 0.8
    assert rows.loc[["shared", "far"], "direction"].tolist() == ["opposite", "same"]
    assert found.table["H4"].is_monotonic_decreasing
    assert "shared in 2 of 4 tests" in found.summary()

    for gene, row in rows.iterrows():  # the slow way
        alone = ldlib.colocalise(gwas, ldlib.read_sumstats(tmp_path / "qtl.tsv", study=gene), region=row["locus"])
        assert alone.table["H4"].item() == pytest.approx(row["H4"], rel=1e-6)


@pytest.mark.parametrize("with_panel", [False, True])
def test_the_form_of_a_qtl_file_changes_nothing(gwas, panel, expression, tmp_path, monkeypatch, with_panel):
    ld = panel if with_panel else None
    expected = h4(ldlib.colocalise(gwas, written(expression, tmp_path / "qtl.tsv"), panel=ld))
    monkeypatch.setattr(qtl, "_chunks", lambda batches: pl.concat(batches).iter_slices(150))
    swapped = expression.with_columns(ref="alt", alt="ref", beta=-pl.col("beta"), ac=4000 - pl.col("ac"))
    twice = pl.concat([swapped, swapped.with_columns(pl.col("rsid") + "000")]).sample(fraction=1, shuffle=True, seed=0)
    for rows, name in (twice, "twice.parquet"), (expression.drop("rsid"), "unnamed.tsv"):
        found = ldlib.colocalise(gwas, written(rows, tmp_path / name), panel=ld)
        assert h4(found) == pytest.approx(expected, abs=1e-4)
        assert found.tests.filter(gene="shared")["direction"].item() == "opposite"


def test_tissues_are_told_apart_in_several_files_or_in_one(gwas, expression, tmp_path):
    liver, blood = (
        expression,
        expression.with_columns(pl.col("molecular_trait_id").replace({"shared": "near", "near": "shared"})),
    )
    both = pl.concat([liver.with_columns(tissue=pl.lit("liver")), blood.with_columns(tissue=pl.lit("blood"))])
    files = [written(liver, tmp_path / "liver.tsv"), written(blood, tmp_path / "blood.tsv")]
    for second in files, written(both, tmp_path / "both.tsv"):
        tests = ldlib.colocalise(gwas, second).tests.filter(pl.col("H4") > 0.9, pl.col("gene") != "far")
        assert {(gene, trait.split()[-1]) for gene, trait in tests["gene", "trait"].rows()} == {
            ("shared", "liver"),
            ("near", "blood"),
        }


@pytest.mark.parametrize("order", [1, -1])
def test_there_is_no_verdict_without_a_traits_strongest_signal(gwas, panel, order):
    other = filtered(make_gwas(panel, {"rs100": 9}, seed=4), ~pl.col("pos").is_between(1_900_000, 2_100_000))
    found = ldlib.colocalise(*[gwas, other][::order], region=REGION)
    assert found.table[["H0", "H1", "H2", "H3", "H4"]].isna().all(axis=None)
    assert "rs100" in found.table["reason"].item()
    assert found.summary().startswith("No verdict")
    assert "all pairs" in found.summary()
    assert found.plot().axes
    assert found.variants.empty


def test_a_file_of_significant_pairs_gives_no_verdict(gwas, expression, tmp_path):
    top = expression.filter(molecular_trait_id="shared").top_k(3, by=(pl.col("beta") / pl.col("se")).abs())
    found = ldlib.colocalise(gwas, written(top, tmp_path / "significant.tsv"))
    assert "share only 3" in found.summary()


def test_proxies_of_a_missing_cause_are_not_called_different_causes(panel):
    copies = replace(panel, read_rows=lambda rows: near_copies(panel)[:, rows])
    for seed in range(8):
        a, b = (make_gwas(copies, {"rs100": 40}, seed=2 * seed + k) for k in (0, 1))
        found = ldlib.colocalise(a, filtered(b, pl.col("variant") != "rs100"), region=REGION)
        assert not found.table["H3"].item() > 0.8


def near_copies(panel):
    counts, rng = panel.genotypes().copy(), np.random.default_rng(0)
    for j in range(101, 106):
        counts[:, j] = np.where(rng.random(panel.people) < 0.04, counts[:, j + 50], counts[:, 100])
    return counts


def test_a_matrix_or_a_panel_for_each_trait_gives_the_same_sets(first, second, panel):
    expected = ldlib.colocalise(first, second, region=REGION, panel=panel, in_sample=True).table
    recoded = replace(
        changed(panel, effect_allele="other_allele", other_allele="effect_allele"),
        source="recoded",
        read_rows=lambda rows: 2 - panel.read_rows(rows),
    )
    options = {"panel": as_matrix(panel), "in_sample": True, "second_panel": recoded, "second_in_sample": True}
    found = ldlib.colocalise(first, second, region=REGION, **options)
    np.testing.assert_allclose(found.table["H4"], expected["H4"], atol=1e-3)
    assert found.table["direction"].equals(expected["direction"])
    assert "a matrix of correlations" in found.methods()
    assert "300 people (recoded)" in found.methods()


def test_a_shared_cause_that_the_panel_lacks_is_found_from_files(panel, tmp_path):
    files = [saved(make_gwas(panel, {"rs100": 14}, seed=seed), tmp_path / f"{seed}.tsv") for seed in (5, 6)]
    found = ldlib.colocalise(*files, panel=filtered(panel, pl.col("variant") != "rs100")).table
    assert found["shared_variant"].tolist() == ["rs100", "rs100"]
    assert found["H4"].min() > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("with_panel", [False, True])
def test_varying_n_does_not_make_one_cause_into_two(tmp_path, with_panel):
    panel, different, shared = make_panel(["1"], variants=150, spacing=2000, tightness=0.998), 0, 0
    for seed in range(34):
        causes = {f"rs{40 + 2 * seed}": -25}
        files = [saved(meta_analysis(panel, causes, 0.1, 2 * seed + k), tmp_path / f"{k}.tsv") for k in (0, 1)]
        test = ldlib.colocalise(*files, panel=panel if with_panel else None).tests.fill_null(0)
        different, shared = different + (test["H3"].item() >= 0.8), shared + (test["H4"].item() >= 0.8)
    assert different <= 1
    assert shared >= 28


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"p_12": 1e-8}, TypeError, "p_12"),
        ({"in_sample": True}, ldlib.InputError, "Give `panel`"),
        ({"second_in_sample": True}, ldlib.InputError, "describe `second_panel`"),
        ({"panel": "eur378_chr22"}, ldlib.InputError, "read_panel"),
        ({"region": "7:1-100000"}, ldlib.InputError, "no variant on chromosome 7"),
        ({"region": "1:1-100"}, ldlib.InputError, "0 matched variants"),
        ({"threshold": 1e-200}, ldlib.InputError, "no usable variant with p"),
        ({"p12": 2}, ldlib.InputError, "between 0 and 1"),
    ],
)
def test_bad_options_are_refused(first, second, options, error, message):
    with pytest.raises(error, match=message):
        ldlib.colocalise(first, second, **options)


def test_a_result_holds_neither_its_gwas_nor_its_panel(first, second, panel):
    found = ldlib.colocalise(first, second, region=REGION, panel=panel)
    stored = pickle.dumps(found)
    assert len(stored) < 300_000
    assert len(repr(found) + repr(found.pairs[0])) < 240
    assert pickle.loads(stored).summary() == found.summary()


def test_height_colocalises_whatever_the_window(reference):
    panel = ldlib.read_panel("eur378_chr22")
    tables = [
        ldlib.colocalise("height", "giant_height", region=region, panel=panel).table
        for region in ("22:45300000-46300000", "22:45200000-46400000", "22:45000000-46900000")
    ]
    assert tables[0]["H4"].max() > 0.9
    for table in tables[1:]:
        assert table[["first_set", "second_set"]].equals(tables[0][["first_set", "second_set"]])
        np.testing.assert_allclose(table["H4"], tables[0]["H4"], atol=0.02)


def test_ldl_at_sort1_names_three_genes(reference):
    table = ldlib.colocalise("ldl_sort1", "gtex_liver_sort1").table
    assert set(table["gene_name"][:3]) == {"SORT1", "PSRC1", "CELSR2"}
    assert table["H4"][:3].min() > 0.99 > 0.5 > table["H4"][3:].max()
    assert len(table) == 44
    assert table["H4"].isna().equals(table["reason"].notna())


def test_lymphocyte_count_names_rbms1_with_or_without_rsids(reference, tmp_path):
    path = reference / "data/qtl/BLUEPRINT_PE.T-cell_ge.nominal.sorted.tsv.gz"
    unnamed = written(pl.read_csv(path, separator="\t", infer_schema=False).drop("rsid"), tmp_path / "qtl.tsv")
    for second in path, unnamed:
        found = ldlib.colocalise("lymphocytes", second)
        assert (len(found.table), found.table["gene_name"][0]) == (12, "RBMS1")
        assert found.table["H4"][0] == pytest.approx(0.98, abs=0.01)
        assert set(found.variants["second_n"]) == {167}
        assert "GRCh37" in found.methods()


def test_gene_ids_stay_text(gwas, expression, tmp_path):
    hostile = expression.with_columns(molecular_trait_id=pl.lit("<script>$_$ **x**") + pl.col("molecular_trait_id"))
    found = ldlib.colocalise(gwas, written(hostile, tmp_path / "qtl.tsv"))
    assert "script" in found.summary()
    for text in (found.summary(), found.pairs[0].summary(), found.methods(), *found.cautions()):
        assert not any(live in text.markdown for live in ("<script", "$", "**x**"))
    for kind in "ranking", "pair":
        found.plot(kind).savefig(tmp_path / "figure.png", dpi=30)  # matplotlib raises if it reads $_$ as maths
