"""Files past a limit are refused quickly, in a process that has 2 GB and 20 seconds of processor time."""

import gzip
import subprocess
import sys

import pytest
from panel_files import variant_table, write_bim

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
import ldlib
try:
    ldlib.{}
except ldlib.InputError as error:
    print(error)
"""


def refusal(call, folder):
    return subprocess.check_output([sys.executable, "-c", CAPPED.format(call)], cwd=folder, text=True)


@pytest.mark.parametrize("shape", ["square", "triangle"])
def test_a_text_matrix_of_40_000_rows(shape, tmp_path):
    start = b"1\n" if shape == "triangle" else b""
    (tmp_path / "m.ld.gz").write_bytes(gzip.compress(start) + gzip.compress((b"0.5 " * 40_000 + b"\n") * 100) * 400)
    write_bim(tmp_path / "m.bim", variant_table(40_000))
    assert "has 40,000 variants" in refusal("read_ld_matrix('m.ld.gz', counted='listed')", tmp_path)


@pytest.mark.parametrize("line", [b"p1\n", b"p1," * 999 + b"\n", b"p" * 2999 + b"\n"], ids=["short", "wide", "long"])
def test_an_endless_list_of_people(line, tmp_path):
    (tmp_path / "people.gz").write_bytes(gzip.compress(line * (12_000_000 // len(line))) * 400)
    assert "limit of 5,000,000 entries" in refusal("read_panel('eur378_chr22', people='people.gz')", tmp_path)
