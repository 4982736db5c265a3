"""Files of LD matrices."""

import gzip
import pickle

import numpy as np
import polars as pl
import pytest
from panel_files import simulate_genotypes, variant_table, write_bim
from scipy import sparse

import ldlib
from ldlib import InputError, read_ld_matrix

R = np.corrcoef((simulate_genotypes(200, 5) * [1, -1, 1, 1, -1]).T)


def triangle_text(path):
    path.write_text("".join("\t".join(map(str, row[: at + 1])) + "\n" for at, row in enumerate(R)))


def labelled_text(path):
    order = [3, 0, 4, 1, 2]
    ids = [f"v1_{at}" for at in order]
    ldlib.results.as_table(R[np.ix_(order, order)]).set_axis(ids).set_axis(ids, axis=1).to_csv(path)


MATRICES = {
    "m.npy": lambda path: np.save(path, R),
    "dense.npz": lambda path: np.savez_compressed(path, R.astype("f4")),
    "polyfun.npz": lambda path: sparse.save_npz(path, sparse.coo_matrix(np.tril(R) - np.eye(5) / 2)),
    "sparse.npz": lambda path: sparse.save_npz(path, sparse.csr_matrix(R)),
    "square.ld": lambda path: np.savetxt(path, R, delimiter="\t"),
    "square0.ld.gz": lambda path: np.savetxt(path, np.tril(R)),
    "triangle.ld": triangle_text,
    "labelled.csv": labelled_text,
    "double.ld.bin": lambda path: R.tofile(path),
    "single.unphased.vcor1.bin": lambda path: R.astype("f4").tofile(path),
    "triangle.ld.bin": lambda path: R[np.tril_indices(5)].tofile(path),
}


@pytest.fixture
def bim(tmp_path):
    write_bim(tmp_path / "m.bim", variant_table(5))
    return tmp_path / "m.bim"


@pytest.mark.parametrize(("region", "size"), [(None, 5), ("1:2000-4000", 3)])
@pytest.mark.parametrize("name", MATRICES)
def test_each_form_of_matrix(name, region, size, bim):
    MATRICES[name](bim.with_name(name))
    ld = read_ld_matrix(bim.with_name(name), variants=bim, counted="listed", region=region)
    truth, rows = ld.table.pos // 1000 - 1, ld.table.row
    assert len(ld) == size
    np.testing.assert_allclose(ld.matrix[np.ix_(rows, rows)], R[np.ix_(truth, truth)], atol=1e-6)


def test_polyfuns_list_is_found_beside_its_matrix(tmp_path):
    MATRICES["polyfun.npz"](tmp_path / "chr1_1_3000001.npz")
    table = variant_table(5).select(
        rsid="variant", chromosome="chrom", position="pos", allele1="effect_allele", allele2="other_allele"
    )
    (tmp_path / "chr1_1_3000001.gz").write_bytes(gzip.compress(table.write_csv(separator="\t").encode()))
    assert read_ld_matrix(tmp_path / "chr1_1_3000001.npz").frame.equals(variant_table(5).drop("cm"))


def test_plinks_record_of_the_rows_and_of_its_options_is_used(bim):
    matrix = R[np.ix_([0, 2, 4], [0, 2, 4])]
    matrix[1] = matrix[:, 1] = np.nan
    np.savetxt(bim.with_suffix(".ld"), matrix)
    bim.with_suffix(".snplist").write_text("v1_0\nv1_2\nv1_4\n")
    for log in ["  --r square\nResults written to m.ld", "  --keep-allele-order\n  --freq\nwritten to m.frq"]:
        bim.with_suffix(".log").write_text(log)
        with pytest.raises(InputError, match="does not record which allele it counts"):
            read_ld_matrix(bim.with_suffix(".ld"))
    bim.with_suffix(".log").write_text("  --keep-allele-order\n  --r2 square\nResults written to m.ld")
    with pytest.raises(InputError, match="r-squared"):
        read_ld_matrix(bim.with_suffix(".ld"))
    bim.with_suffix(".log").write_text("  --keep-allele-order\n  --r square\nResults written to m.ld")
    assert read_ld_matrix(bim.with_suffix(".ld")).frame.select("variant", "row").rows() == [("v1_0", 0), ("v1_4", 2)]


def test_a_matrix_of_minor_alleles_gets_them_from_frequencies(bim):
    np.savetxt(bim.with_suffix(".ld"), R)
    with pytest.raises(InputError, match="needs a column named frequency"):
        read_ld_matrix(bim.with_suffix(".ld"), counted="minor")
    variant_table(5).with_columns(pl.Series("EAF", [0.1, 0.9, 0.5, 0.4, 0.6])).write_csv(bim.with_suffix(".csv"))
    ld = read_ld_matrix(bim.with_suffix(".ld"), variants=bim.with_suffix(".csv"), counted="minor")
    assert ld.frame.select("effect_allele", "row").rows() == [("A", 0), ("G", 1), ("A", 3), ("G", 4)]


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("m.npy", lambda path: np.save(path, R[:4]), "Give a square matrix"),
        ("m.npy", lambda path: np.save(path, R[:4, :4]), r"\(4, 4\), but its list has 5"),
        ("m.npy", lambda path: np.save(path, R.astype(object)), "damaged"),
        ("m.npz", lambda path: path.write_bytes(b"PK\3\4cut"), "damaged"),
        ("m.npz", lambda path: np.savez(path, R, R), "exactly one matrix"),
        ("m.ld", lambda path: np.savetxt(path, R[:4]), "not square"),
        ("m.ld.bin", lambda path: R[:4].tofile(path), "fits no matrix"),
        ("m.unphased.vcor2", lambda path: np.savetxt(path, R**2), "r-squared"),
        ("other.npy", lambda path: np.save(path, R), "needs a list of its variants"),
    ],
)
def test_bad_matrices(name, write, message, bim):
    write(bim.with_name(name))
    with pytest.raises(InputError, match=message):
        read_ld_matrix(bim.with_name(name), counted="listed")


@pytest.mark.parametrize("triangle", [False, True])
def test_a_long_text_matrix_is_read_whole_and_a_bad_cell_is_placed(tmp_path, triangle):
    large = np.corrcoef(np.random.default_rng(0).normal(size=(900, 30))).round(4)
    rows = [list(map(str, row[: at + 1] if triangle else row)) for at, row in enumerate(large)]
    write_bim(tmp_path / "m.bim", variant_table(900))

    def read():
        (tmp_path / "m.ld").write_text("\n".join(map("  ".join, rows)))
        return read_ld_matrix(tmp_path / "m.ld", counted="listed").matrix

    np.testing.assert_array_equal(read(), large)
    rows[799][5] = "0.5x"
    with pytest.raises(InputError, match="Row 800 of"):
        read()


def test_a_list_without_alleles_is_refused(tmp_path):
    np.save(tmp_path / "m.npy", R)
    variant_table(5).select("variant", "pos").write_csv(tmp_path / "m.csv")
    with pytest.raises(InputError, match="id and two alleles"):
        read_ld_matrix(tmp_path / "m.npy")


def test_plinks_own_output(reference):
    folder = reference / "cases/formats/generated_ld_plink19"
    kept = read_ld_matrix(folder / "sq_keep.ld", variants=folder / "sim.bim", counted="listed")
    assert (len(kept), kept.matrix[0, 1], kept.table.effect_allele[0]) == (12, 0.261704, "G")
    for name, message in [("sq_default.ld", "which allele"), ("long_default.ld", "lists pairs")]:
        with pytest.raises(InputError, match=message):
            read_ld_matrix(folder / name, variants=folder / "sim.bim")


@pytest.mark.parametrize("header", [["0", "1", "2"], ['"V1"', '"V2"', '"V3"']])
@pytest.mark.parametrize("row_numbers", [False, True])
def test_a_header_that_only_counts_the_columns_is_passed_over(tmp_path, header, row_numbers):
    R = [[1, 0, -0.5], [0, 1, 0.25], [-0.5, 0.25, 1]]
    rows = [[""] * row_numbers + header, *([k] * row_numbers + row for k, row in enumerate(R))]
    (tmp_path / "r.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    (tmp_path / "r.bim").write_text("".join(f"1 rs{k} 0 {k} A G\n" for k in (1, 2, 3)))
    assert read_ld_matrix(tmp_path / "r.csv", counted="listed").matrix.tolist() == R


@pytest.mark.parametrize("counted", [None, "listed"])
def test_plink_2_ignores_keep_allele_order(bim, counted):
    np.savetxt(file := bim.with_name("m.unphased.vcor1"), R)
    log = "PLINK v2.0.0-a.7\n  --keep-allele-order\n  --r-unphased square{}\nMatrix written to m.unphased.vcor1 ."
    bim.with_suffix(".log").write_text(log.format(""))
    with pytest.raises(InputError, match="PLINK 2 ignored --keep-allele-order"):
        read_ld_matrix(file, counted=counted)
    bim.with_suffix(".log").write_text(log.format(" ref-based"))
    assert len(read_ld_matrix(file, counted=counted)) == 5


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("separator", [" ", ","])
def test_ieugwasrs_labels_say_which_allele_is_counted(tmp_path, listed, separator):
    corner = '"",' if separator == "," else ""  # as R's write.csv and write.table
    text = '"rs2_G_A" "rs1_C_CT"\n"rs2_G_A" 1 -0.5\n"rs1_C_CT" -0.5 1\n'
    (tmp_path / "ld.txt").write_text(corner + text.replace(" ", separator))
    if listed:
        (tmp_path / "ld.bim").write_text("7 rs1 0 10 C CT\n7 rs2 0 20 A G\n7 rs3 0 30 A G\n")
    ld = read_ld_matrix(tmp_path / "ld.txt")
    assert ld.frame["variant", "effect_allele", "other_allele"].rows() == [("rs2", "G", "A"), ("rs1", "C", "CT")]
    assert (ld.frame["pos"].to_list(), ld.matrix[0, 1]) == ([20, 10] if listed else [None, None], -0.5)


def test_a_bcor_is_to_be_exported(bim):
    bim.with_suffix(".bcor").write_bytes(b"bcor1.1" + bytes(40))
    with pytest.raises(InputError, match="--bcor-to-text"):
        read_ld_matrix(bim.with_suffix(".bcor"))


@pytest.mark.parametrize("name", MATRICES)
def test_a_large_matrix_is_read_in_parts(name, bim, monkeypatch):
    monkeypatch.setattr("ldlib.read.ld_matrix.MOST_HELD", 2)
    MATRICES[name](bim.with_name(name))
    ld = pickle.loads(pickle.dumps(read_ld_matrix(bim.with_name(name), variants=bim, counted="listed")))
    for some in ([4, 0, 2], [3, 1], [2]):
        truth = ld.table.pos[some] // 1000 - 1
        np.testing.assert_allclose(ld.read_rows(ld.table.row[some].to_numpy()), R[np.ix_(truth, truth)], atol=1e-6)


def test_a_chromosomes_matrix_stays_on_disk(tmp_path):
    stored = np.lib.format.open_memmap(tmp_path / "m.npy", "w+", np.float32, (40_000, 40_000))  # a file with holes
    stored[-5:, -5:] = R
    write_bim(tmp_path / "m.bim", variant_table(40_000))
    ld = read_ld_matrix(tmp_path / "m.npy")
    assert len(pickle.dumps(ld.matrix)) < 1e6
    np.testing.assert_allclose(ld.read_rows(np.arange(39_995, 40_000)), R, atol=1e-6)
    with pytest.raises(InputError, match="limit is 30,000"):
        ld.read_rows(np.arange(40_000))
    (tmp_path / "m.npy").unlink()


def test_polyfuns_windows_make_one_reference(tmp_path):
    whole = np.corrcoef(simulate_genotypes(300, 50).T)
    for chrom, first in (("1", 0), ("1", 10), ("1", 20), ("2", 0)):
        prefix, part = (
            tmp_path / f"chr{chrom}_{first * 100_000 + 1}_{first * 100_000 + 3_000_001}",
            slice(first, first + 30),
        )
        sparse.save_npz(f"{prefix}.npz", sparse.coo_matrix(np.tril(whole[part, part]) - np.eye(30) / 2))
        table = variant_table(50, chrom=chrom).with_columns(pl.col("pos") * 100)[part].drop("cm", "row")
        prefix.with_suffix(".gz").write_bytes(gzip.compress(table.write_csv(separator="\t").encode()))
    ld = pickle.loads(pickle.dumps(read_ld_matrix(tmp_path)))
    assert ld.table.variant.tolist() == [f"v1_{k}" for k in range(50)] + [f"v2_{k}" for k in range(30)]
    span = ld.span(ldlib.Region("1", 700_000, 4_100_000))
    assert str(span) == "1:1000001-4000001"
    for reference in ld, read_ld_matrix(tmp_path, region="1:3200000-4500000"):
        rows = reference.frame.filter(span.holds()).reverse()
        truth = rows["pos"].to_numpy() // 100_000 - 1
        np.testing.assert_allclose(reference.read_rows(rows["row"].to_numpy()), whole[np.ix_(truth, truth)])
    with pytest.raises(InputError, match="No one window"):
        ld.read_rows(np.array([0, 49]))
    with pytest.raises(InputError, match="Leave out variants and counted"):
        read_ld_matrix(tmp_path, counted="minor")
    with pytest.raises(InputError, match="no window for 3:1-9"):
        read_ld_matrix(tmp_path, region="3:1-9")


def test_a_title_is_not_taken_for_a_header(bim):
    np.savetxt(bim.with_suffix(".ld"), R, header="Correlations at my locus", comments="")
    np.testing.assert_allclose(read_ld_matrix(bim.with_suffix(".ld"), counted="listed").matrix, R)
