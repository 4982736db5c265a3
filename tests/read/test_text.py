"""Files as people save them, damaged files, and the limits."""

import bz2
import gzip
import io
import lzma
import re
import struct
import sys
import zipfile
import zlib
from contextlib import suppress

import numpy as np
import polars as pl
import pyarrow
import pytest
from gwas_files import LAYOUTS, as_text, laid_out, run, simulated
from hypothesis import given, settings
from hypothesis import strategies as st
from isal import igzip

import ldlib
from ldlib import InputError
from ldlib.read import text

LAYOUT = "SNP=id CHR=chrom BP=pos A1=ea A2=oa EAF=f BETA=b SE=se P=p note='x N=n"
TABLE = laid_out(simulated(), LAYOUT)
TABLE.loc[50, "EAF"] = np.nan
CLEAN = TABLE.to_csv(sep="\t", index=False, na_rep="NA")
HEADER, *LINES = CLEAN.splitlines(keepends=True)


def zipped(data, *others):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("gwas.txt", "README.txt", *others):
            archive.writestr(name, data)
    return buffer.getvalue()


def bgzip(data):
    def block(part):
        body = zlib.compress(part, wbits=-15)
        head = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(body) + 25)
        return head + body + struct.pack("<II", zlib.crc32(part), len(part))

    return b"".join(map(block, (data[:3000], data[3000:], b"")))


PACKERS = {
    "gzip": gzip.compress,
    "bgzip": bgzip,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zip": zipped,
    "zstd": lambda data: b"".join(pyarrow.compress(part, "zstd", asbytes=True) for part in (data[:99], data[99:])),
}
SAVED = {
    **{f"missing as {word!r}": CLEAN.replace("\tNA", f"\t{word}") for word in ("", "#NA", ".", "nan", "n/a", "#NUM!")},
    **{name: pack(CLEAN.encode()) for name, pack in PACKERS.items()},
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Latin-1 in an unused column": CLEAN.replace("\tx", "\té").encode("latin-1"),
    "commas": CLEAN.replace("\t", ","),
    "commas and spaces": CLEAN.replace("\t", ", "),
    "decimal commas": TABLE.to_csv(sep=";", decimal=",", index=False),
    "decimal commas in some cells": CLEAN.replace("\t0.", "\t0,"),
    "typeset minus signs": CLEAN.replace("\t-", "\t−"),
    "a row of totals": CLEAN + "Total\t\t\t\t\t\t1\t1\t\t\t9\n",
    "thousands points": TABLE.to_csv(sep=";", decimal=",", index=False).replace(";20000", ";20.000"),
    "thousands commas": TABLE.assign(N="20,000", BP=TABLE.BP.map("{:,}".format)).to_csv(index=False),
    "quotes": TABLE.assign(note='a, "b"').to_csv(index=False, quoting=1),
    "a stray quote": CLEAN.replace("\tx", "\t5' \"end", 1),
    "R's row numbers": TABLE.to_csv(sep=" ", quoting=2, index_label=False, na_rep="NA"),
    "pandas's index": TABLE.to_csv(),
    "padding": TABLE.to_string(index=False, float_format=lambda value: repr(float(value))),
    "padding and tabs": CLEAN.replace("\t", " \t "),
    "spaces in the header alone": HEADER.replace("\t", " ") + "".join(LINES),
    "spaces in names": CLEAN.replace("A1\tA2", "Effect allele\tOther allele").replace("\tP\t", "\tP value\t"),
    "lower case": CLEAN.lower(),
    "upper case": CLEAN.upper(),
    "blank rows": "\n" + HEADER + "\n  \n".join(LINES) + "\t\t\t\n\n",
    "rows of separators": CLEAN + "\t" * 10 + "\n",
    "a title": "Height: SNP, beta and SE\n\n# exported today\n" + CLEAN,
    "a repeated header": HEADER + "".join(LINES[:30]) + HEADER + "".join(LINES[30:]),
    "trailing separators": CLEAN.replace("\n", "\t\n"),
    "no last line end": CLEAN.rstrip(),
    "whole numbers with a point": TABLE.astype({"CHR": float, "BP": float}).to_csv(index=False),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "gwas.gz").write_bytes(content if isinstance(content, bytes) else content.encode())
        return ldlib.read_sumstats(tmp_path / "gwas.gz")

    return read


@pytest.mark.parametrize("block", [text.MAX_LINE, 2500])
@pytest.mark.parametrize("how", SAVED)
def test_same_as_the_clean_file(read, monkeypatch, how, block):
    if how != "CR":  # such a file is one line, and so one block
        monkeypatch.setattr(text, "MAX_LINE", block)
    assert read(SAVED[how]).frame.equals(ldlib.read_sumstats(TABLE).frame)


@pytest.mark.parametrize("early", ["", "rs0  A  G  0.9  0.5"])
def test_an_uneven_line_does_not_change_how_later_blocks_are_read(read, monkeypatch, early):
    monkeypatch.setattr(text, "MAX_LINE", 2000)
    rows = [f"rs{k} A G {'' if k % 200 == 0 else 0.9} 0.5" for k in range(1, 900)]
    gwas = read("\n".join(["SNP A1 A2 INFO Z", early, *rows, ""]))
    assert (len(gwas), gwas.frame["info"].null_count()) == (899 + bool(early), 4)


def test_a_late_header_is_no_row_even_where_every_column_is_text(read, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE", 2000)
    rows = [f"rs{k}\tA\tG\t0.5" if k % 800 else "SNP\tA1\tA2\tP" for k in range(900)]
    gwas = read("\n".join([*rows, ""]))
    assert (len(gwas), gwas.steps) == (898, ())


def test_a_vcf_position_may_have_a_thousands_comma(read):
    header = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT trait\n"
    gwas = read(f"{header}1 1,234 rs1 A G . PASS . ES:SE 0.1:0.05\n".replace(" ", "\t"))
    assert gwas.frame["pos"].to_list() == [1234]


DAMAGED = {
    **{f"half a {name}": (pack(CLEAN.encode())[:1500], "cut short") for name, pack in PACKERS.items()},
    "bgzip cut between blocks": (bgzip(CLEAN.encode())[:-28], "cut short"),
    "text cut in a row": (CLEAN[:-30], "line 61 has 9 fields"),
    "text cut in an id": (CLEAN + "rs6", "line 62 has 1 fields"),
    "a padded row cut short": (CLEAN.replace("\t", "   ") + "rs61   1\n", "line 62 has 2 fields"),
    "a field moved between rows": (HEADER + LINES[0].replace("\t20000", "") + LINES[1][:-1] + "\t1\n", "line 2 has"),
    "a word among numbers": (CLEAN.replace("\tNA", "\tabout 0.3"), "EAF holds 'about 0.3'"),
    "mixed decimal marks": (CLEAN.replace("\t0.1", "\t0,1").replace("\t20000", "\t20.000"), "N holds '20.000'"),
    "quotes that would swallow a row": (CLEAN.replace("\t20000", '\t"20000', 2), "quotation mark"),
    "web page": ("<!DOCTYPE html>\n<html>Not found</html>", "web page"),
    "empty": ("", "is empty"),
    "empty gzip": (gzip.compress(b""), "is empty"),
    "header alone": (HEADER, "no rows"),
    "UTF-16": (CLEAN.encode("utf-16"), "UTF-8"),
    "two tables in a zip": (zipped(CLEAN, "other.txt"), "other.txt"),
    "half a Parquet file": (TABLE.to_parquet()[:2000], "cannot be read"),
    "too many columns": ("SNP,Z," + "x," * 20_000 + "\nrs1,1," + "1," * 20_000, "10,000 columns"),
}


@pytest.mark.parametrize("block", [text.MAX_LINE, 2500])
@pytest.mark.parametrize("how", DAMAGED)
def test_damage_is_refused_by_name(read, monkeypatch, how, block):
    if how != "too many columns":
        monkeypatch.setattr(text, "MAX_LINE", block)
    content, cause = DAMAGED[how]
    with pytest.raises(InputError, match=rf"gwas\.gz.*{re.escape(cause)}"):
        read(content)


def test_a_missing_file_or_a_folder(tmp_path):
    for path in (tmp_path / "absent.gz", tmp_path):
        with pytest.raises(InputError, match="cannot be opened"):
            ldlib.read_sumstats(path)


SCRAPS = [
    b"",
    b"\t",
    b" ",
    b"\n",
    b'"',
    b",",
    b";",
    b":",
    b"\0",
    b"\xff",
    b"-",
    b"0",
    b"NA",
    b"inf",
    b"e999",
    b"#",
    b"{}",
]


@settings(max_examples=150)
@given(
    layout=st.sampled_from(sorted(LAYOUTS)),
    pack=st.sampled_from([bytes] * 20 + list(PACKERS.values())),
    edits=st.lists(st.tuples(st.integers(0, 600), st.integers(0, 20), st.sampled_from(SCRAPS)), min_size=1, max_size=4),
)
def test_mutated_files_raise_only_input_errors(tmp_path_factory, layout, pack, edits):
    content = bytearray(pack(as_text(simulated(4), layout).encode()))
    for at, length, scrap in edits:
        content[at : at + length] = scrap
    path = tmp_path_factory.getbasetemp() / "mutated.txt"
    path.write_bytes(content)
    with suppress(InputError):
        frame = ldlib.read_sumstats(path).frame
        assert frame["z"].is_finite().all(ignore_nulls=False)
        assert not frame["variant"].has_nulls()


@pytest.mark.skipif(sys.platform != "linux", reason="measures memory through /proc")
def test_an_endless_line_is_refused_under_a_memory_cap(tmp_path):
    path = tmp_path / "endless.gz"
    path.write_bytes(gzip.compress(CLEAN.encode()) + gzip.compress(b"A" * 2**24) * 500)  # 8 GB once inflated
    printed, megabytes = run(
        "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)); import ldlib\n"
        f"try: ldlib.read_sumstats({str(path)!r})\nexcept ldlib.InputError as error: print(error)"
    )
    assert "longer than the limit of 4 MiB" in printed
    assert megabytes < 300


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="measures memory through /proc")
def test_80_million_rows_with_keep_fit_in_2_gb(tmp_path):
    million = pl.from_pandas(laid_out(simulated(1000), "SNP=id A1=ea A2=oa BETA=b SE=se N=n").round(4))
    million = pl.concat([million] * 1000).with_columns(SNP=pl.format("rs@{}", pl.int_range(10**6, 2 * 10**6)))
    rows = million.write_csv(separator="\t", include_header=False).encode()
    with igzip.open(tmp_path / "large.gz", "wb", compresslevel=1) as file:
        file.write("\t".join(million.columns).encode() + b"\n")
        for part in range(1, 81):
            file.write(rows.replace(b"@", b"%d" % part))
    printed, megabytes = run(
        "import ldlib; keep = [f'rs{part}{i}' for part in range(1, 81) for i in range(10**6, 10**6 + 15_000)]\n"
        f"gwas = ldlib.read_sumstats({str(tmp_path / 'large.gz')!r}, keep=keep)\n"
        "print(len(gwas), gwas.steps[0].removed)"
    )
    print(f"peak memory {megabytes} MB")
    assert printed == "1200000 78800000"
    assert megabytes < 2000
