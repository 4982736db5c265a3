"""Files of LD matrices."""

import gzip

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
        ("m.npy", lambda path: np.save(path, R[:4, :4]), r"\(4, 4\), but m.bim lists 5"),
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
