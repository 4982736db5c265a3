import pickle
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_loci import as_matrix, changed, filtered, make_gwas, make_panel, meta_analysis, reshuffled, saved
from scipy.stats import norm

import ldlib
from ldlib.align.regions import WIDEST, rows_in, within
from ldlib.read.traits import parse_traits, read_trait
from ldlib.tables import MHC, LDMatrix, Region, Variants

CAUSAL = {"rs100": 10, "rs300": -9, "rs600": 9}
REGION = "1:1500000-2500000"  # holds rs100


@pytest.fixture(scope="module")
def panel():
    return make_panel()


@pytest.fixture(scope="module")
def gwas(panel):
    return make_gwas(panel, CAUSAL)


@pytest.fixture(scope="module")
def scan(gwas, panel):
    return ldlib.fine_map_gwas(gwas, panel)


@given(st.lists(st.tuples(st.sampled_from(["2", "6", "10", "X"]), st.integers(220, 370)), min_size=1, max_size=150))
def test_loci_hold_each_significant_variant_once_and_are_never_too_wide(hits):
    frame = pl.DataFrame([(chrom, 100_000 * pos, 6.0) for chrom, pos in hits], ["chrom", "pos", "z"], orient="row")
    loci = ldlib.find_loci(Variants(frame=frame, source=""))
    assert (frame.select(pl.sum_horizontal(locus.holds() for locus in loci)).to_series() == 1).all()
    assert all(locus == MHC or locus.end - locus.start <= WIDEST for locus in loci)
    assert all(a.chrom != b.chrom or a.end < b.start for a, b in pairwise(loci))
    order = [["2", "6", "10", "X"].index(locus.chrom) for locus in loci]
    assert order == sorted(order)


def test_a_scan_finds_each_causal_variant(scan):
    assert scan.table["credible_sets"].tolist() == [1, 1, 1]
    assert scan.credible_sets["lead_variant"].tolist() == list(CAUSAL)
    assert scan.variants["variant"].is_unique
    assert scan.left_out.empty


@given(st.lists(st.tuples(st.sampled_from(["1", "23", None]), st.none() | st.integers(1, 30)), max_size=30), st.data())
def test_the_quick_tests_of_regions_agree_with_the_plain_one(sites, data):
    frame = pl.DataFrame(sites, {"chrom": pl.String, "pos": pl.Int64}, orient="row").sort("chrom", "pos")
    spans = st.builds(
        lambda c, a, b: Region(c, a, a + b), st.sampled_from("12X"), st.integers(1, 30), st.integers(0, 9)
    )
    regions = data.draw(st.lists(spans, min_size=1, max_size=4))
    assert rows_in(frame, regions[0]).equals(frame.filter(regions[0].holds()))
    assert frame.filter(within(regions)(frame)).equals(frame.filter(pl.any_horizontal(r.holds() for r in regions)))


def test_a_region_gives_what_the_arrays_give(gwas, panel):
    found = ldlib.fine_map_gwas(gwas, panel, region=REGION, in_sample=True).loci[0].frame
    ld = ldlib.LD.from_genotypes(panel.genotypes(found["row"].to_numpy()), in_sample=True)
    expected = ldlib.fine_map(gwas.frame["z"][found["row"]], ld, n=40_000)
    np.testing.assert_allclose(found["pip"], expected.pip, atol=1e-9)


def test_a_significant_variant_that_the_panel_lacks_is_in_its_set(gwas, panel, tmp_path):
    lacking, read = filtered(panel, pl.col("variant") != "rs300"), ldlib.read_sumstats(saved(gwas, tmp_path / "g.tsv"))
    for reference, options in (lacking, {}), (replace(as_matrix(panel), frame=lacking.frame), {"panel_size": 300}):
        found = ldlib.fine_map_gwas(read, reference, **options)
        assert found.credible_sets["lead_variant"].tolist() == list(CAUSAL)
        assert found.left_out.empty
        assert found.variants.set_index("variant")["r2_with_lead"].isna().sum() == 1


def test_varying_n_gives_no_false_sets_from_files(tmp_path):
    panel, false = make_panel(["1"], variants=150, spacing=2000, tightness=0.998), 0
    for seed in range(12):
        cause = f"rs{40 + 5 * seed}"
        read = ldlib.read_sumstats(saved(meta_analysis(panel, {cause: -25}, 0.2, seed), tmp_path / "g.tsv"))
        sets = ldlib.fine_map_gwas(read, panel, detailed=0).credible_sets["variants"]
        false += sum(cause not in members.split(",") for members in sets)
    assert false <= 1


def test_members_have_their_effects_turned_to_the_references_allele(gwas, panel, tmp_path):
    read = ldlib.read_sumstats(saved(reshuffled(gwas, 0), tmp_path / "g.tsv"))
    (tmp_path / "genes.bed").write_text("1\t1900000\t1950000\tNEAR\n1\t3990000\t4100000\tAROUND\n")
    found = ldlib.fine_map_gwas(read, panel, genes=ldlib.read_genes(tmp_path / "genes.bed"), detailed=0)
    np.testing.assert_allclose(found.variants["beta"] / found.variants["se"], found.variants["z"], rtol=1e-6)
    np.testing.assert_allclose(found.members["p"], 2 * norm.sf(found.members["z"].abs()), rtol=1e-6)
    assert found.credible_sets["nearest_gene"].fillna("").tolist() == ["NEAR", "AROUND", ""]
    assert len(found.members) == found.credible_sets["size"].sum()


def test_only_humans_have_an_mhc():
    cattle = make_panel(["6", "29"], start=30_000_000)
    assert ldlib.fine_map_gwas(make_gwas(cattle, {"rs100": 10}), cattle).table["credible_sets"].tolist() == [1]


def test_a_gwas_that_stops_short_says_where(gwas, panel, scan):
    cut = ldlib.fine_map_gwas(filtered(gwas, (pl.col("chrom") == "1") & (pl.col("pos") <= 2_500_000)), panel)
    assert "on chromosome 1 at 2.5 of 5.0 Mb" in cut.summary()
    assert "no variants on chromosome 2" in cut.summary()
    assert "stops short" not in scan.summary()


@settings(max_examples=3)
@given(st.integers(0, 1000))
def test_row_order_and_allele_coding_change_nothing(gwas, panel, scan, seed):
    again = ldlib.fine_map_gwas(reshuffled(gwas, seed), panel)
    assert again.variants["variant"].equals(scan.variants["variant"])
    np.testing.assert_allclose(again.variants["pip"], scan.variants["pip"], atol=1e-5)


def test_a_wide_locus_is_cut_without_losing_or_doubling_a_signal():
    panel = make_panel(["1"], variants=120, spacing=40_000, people=2000)
    causal = {f"rs{10 + 12 * k}": 12 * (-1) ** k for k in range(10)}
    found = ldlib.fine_map_gwas(make_gwas(panel, causal), panel, in_sample=True)
    assert len(found.loci) > 2
    assert sorted(found.credible_sets["lead_variant"]) == sorted(causal)


def test_a_failed_locus_does_not_lose_the_rest(gwas, panel):
    def blank_second_chromosome(rows):
        return panel.read_rows(rows) * (np.asarray(rows) < 400)

    found = ldlib.fine_map_gwas(
        changed(gwas, frequency=pl.lit(None, pl.Float64)), replace(panel, read_rows=blank_second_chromosome)
    )
    assert found.credible_sets["lead_variant"].tolist() == ["rs100", "rs300"]
    assert "Not fine-mapped. No variant both has a z and varies" in found.table["note"][2]


def test_a_cluster_gives_the_same_scan(gwas, panel, scan):
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **local) as cluster:
        found = ldlib.fine_map_gwas(gwas, panel, executor=ldlib.Executor(scheduler=cluster.scheduler_address))
    np.testing.assert_allclose(found.variants["pip"], scan.variants["pip"], atol=1e-6)


def test_a_scan_lists_the_mhc_and_a_region_fits_it():
    panel = make_panel(["6"], start=30_000_000)
    gwas = make_gwas(panel, {"rs100": 10})
    assert "MHC" in ldlib.fine_map_gwas(gwas, panel).table["note"].item()
    assert len(ldlib.fine_map_gwas(gwas, panel, region="6:30500000-31500000").credible_sets) == 1


def test_no_significant_variant_gives_empty_tables(panel):
    found = ldlib.fine_map_gwas(make_gwas(panel, {}), panel)
    assert found.table.empty
    assert found.variants.empty
    assert "pip" in found.variants
    assert "coverage" in found.credible_sets


def test_strong_variants_that_are_lost_are_listed(gwas, panel):
    poor = changed(gwas, info=pl.when(variant="rs100").then(0.1).otherwise(1.0))
    lacking = filtered(panel, pl.col("chrom") == "1")
    reasons = ldlib.fine_map_gwas(poor, lacking).left_out.set_index("variant")["reason"]
    assert (reasons["rs100"], reasons["rs600"]) == ("Failed quality control (INFO, MAF or N)", "Not in the reference")
    assert ldlib.fine_map_gwas(poor, lacking, region=REGION).left_out["variant"].tolist() == ["rs100"]


def test_a_variant_that_the_panel_does_not_place_is_listed(gwas, panel):
    off_map = pl.when(variant="rs100")
    array = changed(panel, chrom=off_map.then(pl.lit("0")).otherwise("chrom"), pos=off_map.then(0).otherwise("pos"))
    found = ldlib.fine_map_gwas(gwas, array)
    assert found.credible_sets["lead_variant"].tolist()[-2:] == ["rs300", "rs600"]
    assert found.left_out.set_index("variant")["reason"]["rs100"] == "No position in the panel"
    with pytest.raises(ldlib.InputError, match="no positions"):
        ldlib.fine_map_gwas(gwas, changed(panel, pos=0))


def test_variants_to_condition_on_may_be_one_text(gwas, panel):
    found = ldlib.fine_map_gwas(gwas, panel, region=REGION, given="rs100, rs120")
    assert found.loci[0].given == ("rs100", "rs120")


def test_a_variant_to_condition_on_must_vary(gwas, panel):
    blank = replace(panel, read_rows=lambda rows: panel.read_rows(rows) * (rows != 90))
    with pytest.raises(ldlib.InputError, match="rs90: made-up panel lacks it, or it does not vary"):
        ldlib.fine_map_gwas(gwas, blank, region=REGION, given=["rs90"])


def test_a_purity_of_one_keeps_sets_of_one_variant(gwas, panel):
    assert ldlib.fine_map_gwas(gwas, panel, purity=1).credible_sets["lead_variant"].tolist() == list(CAUSAL)


def test_a_binary_trait_uses_its_effective_n(gwas, panel):
    pooled = ldlib.fine_map_gwas(replace(gwas, frame=gwas.frame, case_fraction=0.1), panel, region=REGION)
    stated = ldlib.fine_map_gwas(changed(gwas, n_effective=12_000.0), panel, region=REGION)
    assert pooled.variants["n"].to_numpy() == pytest.approx(4 * 4_000 * 36_000 / 40_000)
    assert (stated.variants["n"] == 12_000).all()


def test_an_ld_matrix_in_another_order_agrees_with_its_genotypes(gwas, panel):
    rows = np.random.default_rng(0).permutation(np.arange(50, 151))
    frame = panel.frame[rows].with_columns(row=np.arange(len(rows)))
    matrix = LDMatrix(frame=frame, source="R", matrix=np.corrcoef(panel.genotypes(rows).T))
    same = filtered(panel, pl.col("row").is_between(50, 150))
    expected = ldlib.fine_map_gwas(gwas, same, region=REGION, in_sample=True).variants["pip"]
    np.testing.assert_allclose(ldlib.fine_map_gwas(gwas, matrix, in_sample=True).variants["pip"], expected, atol=1e-4)
    with pytest.raises(ldlib.InputError, match="panel_size"):
        ldlib.fine_map_gwas(gwas, matrix)


def test_prior_weights_follow_ids(gwas, panel):
    weights = {f"rs{j}": 1 for j in range(800) if j != 72} | {"rs70": 500.0}
    found = ldlib.fine_map_gwas(gwas, panel, region=REGION, prior_weights=weights)
    assert found.variants.set_index("variant")["prior_weight"][["rs70", "rs72"]].tolist() == [500, 1]
    assert "1 of 101 variants have no prior weight" in found.trait.notes[-1]
    weak = make_gwas(panel, {"rs100": 4.5})
    pips = [
        ldlib.fine_map_gwas(weak, panel, region=REGION, prior_weights=weights | {"rs100": w}).variants["pip"][50]
        for w in (0.001, 500)
    ]
    assert pips[0] < 0.5 < pips[1]


def test_conditioning_on_the_cause_removes_the_signal(gwas, panel):
    rows = ldlib.fine_map_gwas(gwas, panel, region=REGION, given=["rs100"]).variants.query("variant != 'rs100'")
    assert rows["conditional_z"].abs().max() < 4 < 5 < rows["z"].abs().max()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"region": "1:30-40"}, "0 matched variants in 1:30-40"),
        ({"coverage": 95}, "coverage is 95"),
        ({"in_sample": "false"}, "`in_sample` cannot be a str"),
        ({"quality": {"min_inf": 0.5}}, "Did you mean 'min_info'"),
        ({"threshold": 8}, "threshold is 8"),
        ({"panel_size": 500}, "describes an LD matrix"),
        ({"given": ["rs600"], "region": REGION}, "Cannot condition on rs600"),
        ({"prior_weights": {"rs100": 10}}, "list the ordinary variants too"),
        ({"prior_weights": {"rs1": -1.0}}, "prior weights"),
    ],
)
def test_bad_options_are_refused(gwas, panel, options, message):
    with pytest.raises(ldlib.InputError, match=message):
        ldlib.fine_map_gwas(gwas, panel, **options)


def test_a_gwas_without_n_is_refused(gwas, panel):
    with pytest.raises(ldlib.InputError, match="no sample size"):
        ldlib.fine_map_gwas(changed(gwas, n=pl.lit(None, pl.Float64)), panel)


def test_no_option_vanishes(gwas, panel):
    found = ldlib.fine_map_gwas(gwas, panel, region=REGION, effective_panel_size=2)
    assert found.table["effective_panel_size"].item() <= 2
    with pytest.raises(TypeError, match="efects"):
        ldlib.fine_map_gwas(gwas, panel, efects=2)
    with pytest.raises(ldlib.InputError, match="read_sumstats"):
        ldlib.fine_map_gwas("height", panel)
    with pytest.raises(ldlib.InputError, match="read_panel"):
        ldlib.fine_map_gwas(gwas, "eur378_chr22")


def test_a_scan_keeps_what_its_report_shows_and_little_else(scan):
    stored = pickle.dumps(scan)
    assert len(stored) < 300_000
    assert len(repr(scan) + repr(scan.loci[0])) < 150
    best = pickle.loads(stored).configurations.groupby("locus")["causal_variants"].first()
    assert sorted(best) == sorted(CAUSAL)


def from_files(trait, panel, region):
    gwas = read_trait(parse_traits(trait)[0], region=region)
    return ldlib.fine_map_gwas(gwas, ldlib.read_reference(panel=panel, region=region), region=region)


def test_height_at_33_mb_uses_the_whole_chromosomes_frequencies():
    found = from_files("height", "eur378_chr22", "22:32000000-34000000")
    assert found.credible_sets["pos"].between(33_000_000, 33_400_000).any()
    assert found.loci[0].fit.panel_size_from_frequencies == pytest.approx(190, abs=15)


def test_every_height_locus_has_the_same_sets_as_a_region_and_one_from_its_matrix():
    height, panel = ldlib.read_sumstats("height"), ldlib.read_panel("eur378_chr22")
    scan = ldlib.fine_map_gwas(height, panel, detailed=0)
    matrix = LDMatrix(frame=panel.frame, source="R", matrix=lambda rows: np.corrcoef(panel.read_rows(rows).T))
    for found in scan, ldlib.fine_map_gwas(height, matrix, panel_size=378, detailed=0):
        assert (found.table["credible_sets"] > 0).tolist() == [True] * 12
    assert scan.members["z"].max() > 10  # The chromosome's peak has a set, though a weaker signal beside it is purer.
    for locus, sets in scan.credible_sets.groupby("locus"):
        alone = ldlib.fine_map_gwas(height, panel, region=locus, detailed=0)
        assert alone.credible_sets["variants"].tolist() == sets["variants"].tolist()


def test_apoe_ranks_rs429358_first_and_shows_all_of_its_set(reference):
    scan = from_files("apoe", "apoe_panel", "19:44900000-45950000")
    assert scan.members.iloc[0][["variant", "nearest_gene"]].tolist() == ["rs429358", "APOE"]
    assert all(name in str(scan.loci[0].describe("sets")) for name in scan.credible_sets["variants"][0].split(","))
    assert "GRCh37" in scan.methods()


def test_the_ldl_locus_has_sets_that_do_not_overlap(reference):
    sets = from_files("ldl", "ldl_panel", "1:25268937-26268937").credible_sets
    members = sets["variants"].str.split(",").explode()
    assert len(sets) >= 1
    assert members.is_unique
