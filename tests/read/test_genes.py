"""The bundled genes, and those of BED and GTF files."""

import gzip

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ldlib import Genes, InputError, read_genes

GTF = """#!genome-build ARS-UCD1.2
chr1\tx\tgene\t11\t90\t.\t+\t.\tgene_id "G1.2"; gene_name "Alpha"; gene_biotype "protein_coding";
chr1\tx\texon\t11\t20\t.\t+\t.\tgene_id "G1.2"; havana_gene "Z"; gene_name "Alpha"; gene_biotype "protein_coding";
chr1\tx\tgene\t30\t50\t.\t+\t.\tgene_id "G3"; gene_name "Other"; gene_type "lncRNA";
chr2\tx\texon\t100\t120\t.\t-\t.\tgene_id "Beta"; transcript_id "b";
chr2\tx\texon\t99\t101\t.\t-\t.\tgene_id "Beta"; transcript_id "b";
"""
BED = "track name=genes\nchr1\t10\t90\tAlpha\t0\t+\nchr2\t98\t120\tBeta\t0\t-\t1,2,\n"


@pytest.mark.parametrize(("build", "e4"), [("GRCh37", 45_411_941), ("grch38", 44_908_684), ("hg19", 45_411_941)])
def test_rs429358_is_in_apoe(build, e4):
    genes = read_genes(build)
    assert 19_000 < len(genes.table) < 21_000
    assert genes.nearest(pl.Series(["chr19", "GL1", "19"]), pl.Series([e4, 5, None])).to_list() == ["APOE", None, None]
    assert genes.names_of(["ENSG00000153250.19", "ensg00000134243", "ENSG0", None]).to_list() == [
        "RBMS1",
        "SORT1",
        None,
        None,
    ]


def test_genes_are_found_by_either_name_or_by_id():
    found = read_genes("GRCh37").named(["pvrl2", "APOE", "ENSG00000130203.5", "NOSUCH"])
    assert found.table.gene.tolist() == ["NECTIN2", "APOE"]
    assert found.named("apoe").table.gene.tolist() == ["APOE"]
    assert found.notes[0].startswith("1 of the 4 genes, such as NOSUCH")
    assert read_genes("GRCh37").within("23:153759606-153759606").table.gene.tolist() == ["G6PD"]


@pytest.mark.parametrize(("name", "text"), [("a.gtf.gz", GTF), ("a.bed.gz", BED)])
def test_a_file_of_genes(name, text, tmp_path):
    (tmp_path / name).write_bytes(gzip.compress(text.encode()))
    rows = read_genes(tmp_path / name).frame.drop("gene_id").rows()
    assert rows == [("Alpha", "1", 11, 90, "+"), ("Beta", "2", 99, 120, "-")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.bed", "1 5 9\n", "fourth column"),
        ("a.gtf", BED, "a.gtf"),
        ("a.gtf", GTF.replace("\t", " "), "a.gtf"),
        ("a.gff3", GTF.replace(' "', "="), "needs a chromosome, a start"),
    ],
)
def test_bad_files_of_genes(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_genes(tmp_path / name)


@given(st.lists(st.tuples(st.integers(1, 60), st.integers(0, 40)), min_size=1, max_size=8))
def test_the_nearest_gene_is_as_near_as_any(spans):
    rows = [(str(k), "1", start, start + length) for k, (start, length) in enumerate(spans)]
    genes = Genes(pl.DataFrame(rows, ["gene", "chrom", "start", "end"], orient="row"), "made up")
    for pos, name in enumerate(genes.nearest(pl.Series(["1"] * 110), pl.Series(range(110)))):
        distances = [max(start - pos, pos - end, 0) for *_, start, end in rows]
        assert distances[int(name)] == min(distances)
