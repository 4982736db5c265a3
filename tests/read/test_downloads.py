"""Named data sets are fetched once and checked. The server is on this machine."""

import hashlib
import io
import os
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import numpy as np
import pytest
from panel_files import simulate_genotypes, variant_table, write_plink

import ldlib
from ldlib import InputError
from ldlib.read import datasets

FILES = {"panels/1000G.EUR.22.bed": b"bed", "panels/1000G.EUR.22.bim": b"bim", "panels/1000G.EUR.19.bed": b"other"}
LISTED = datasets._downloads()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Its folder (`remote`), the user's (`local`), the `requests` made, and how many `faults` are still to come."""
    state = SimpleNamespace(remote=tmp_path / "remote", local=tmp_path / "local", requests=[], faults=0)
    listing = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            state.faults -= 1
            self.send_error(503) if state.faults >= 0 else super().do_GET()

        def log_message(self, *_):
            pass

    def serve(name, data):
        (state.remote / name).parent.mkdir(parents=True, exist_ok=True)
        (state.remote / name).write_bytes(data)
        checksum = f"md5:{hashlib.md5(data).hexdigest()}" if name.endswith("tgz") else hashlib.sha256(data).hexdigest()
        listing.append({"file": name, "hash": checksum, "url": f"http://127.0.0.1:{http.server_port}/{name}"})

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=state.remote)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        for name, data in FILES.items():
            serve(name, data)
        state.serve = serve
        monkeypatch.setattr(datasets, "_downloads", lambda: listing)
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
        monkeypatch.setenv("LDLIB_DATA", str(state.local))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        http.shutdown()


def archive(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o600
            tar.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def test_only_the_data_sets_own_files_are_fetched_and_only_once(server):
    local, requests = server.local, server.requests
    assert datasets.locate("eur489_chr22") == datasets.locate("eur489_chr22") == local / "panels/1000G.EUR.22"
    assert requests == ["/panels/1000G.EUR.22.bed", "/panels/1000G.EUR.22.bim"]
    assert (local / "panels/1000G.EUR.22.bim").read_bytes() == b"bim"


def test_a_damaged_copy_is_fetched_again(server):
    path = datasets.locate("eur489_chr19").with_name("1000G.EUR.19.bed")
    path.write_bytes(b"oth")
    datasets.locate("eur489_chr19")
    assert path.read_bytes() == b"other"


@pytest.mark.parametrize(("content", "cause"), [(b"changed", "checksum is wrong"), (None, "HTTPError")])
def test_a_failed_download_says_why_and_leaves_no_file(server, content, cause):
    remote, local = server.remote, server.local
    source = remote / "panels/1000G.EUR.19.bed"
    source.write_bytes(content) if content else source.unlink()
    with pytest.raises(InputError, match=cause):
        datasets.locate("eur489_chr19")
    assert not [path for path in local.rglob("*") if path.is_file()]


def test_bundled_data_needs_no_download(server):
    assert datasets.locate("height").is_file()
    assert not server.requests


def test_a_name_that_is_also_a_local_folder_is_refused(server, tmp_path, monkeypatch):
    (tmp_path / "eur").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"Write \./eur"):
        datasets.locate("eur")
    assert datasets.locate("./eur").resolve() == tmp_path / "eur"


def test_every_named_data_set_has_files_to_fetch():
    for name, data_set in datasets.data_sets().items():
        prefix = data_set.unpacked or data_set.path
        assert data_set.bundled or any(entry["file"].startswith(prefix) for entry in LISTED), name


def test_a_download_is_tried_three_times(server):
    server.faults = 3
    with pytest.raises(InputError, match="HTTPError"):
        datasets.locate("eur489_chr19")
    server.faults = 2
    datasets.locate("eur489_chr19")
    assert len(server.requests) == 6


@pytest.mark.parametrize(("umask", "mode"), [(0o002, 0o664), (0o027, 0o640), (0o077, 0o600)])
def test_downloads_are_shared_as_the_users_other_files_are(server, umask, mode):
    server.serve("panels/eur_1000g.tgz", archive({"folder/a.bed": b"a"}))
    before = os.umask(umask)
    try:
        datasets.locate("eur489_chr19"), datasets.locate("eur_1000g")
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o666 for path in server.local.rglob("*")} == {mode}


@pytest.mark.parametrize(
    ("name", "inside"),
    [("eur_1000g", "1000G_EUR_Phase3_plink/1000G.EUR.QC"), ("eas_1000g", "1000G_Phase3_EAS_plinkfiles/1000G.EAS.QC")],
)
def test_a_panel_comes_from_its_archive_once(server, name, inside, tmp_path, caplog, capsys):
    counts, files = simulate_genotypes(10, 4), {}
    for chrom in range(1, 23):
        write_plink(tmp_path / "p", counts, variant_table(4, chrom=str(chrom)))
        files |= {f"{inside}.{chrom}{file.suffix}": file.read_bytes() for file in tmp_path.glob("p.*")}
    server.serve(f"panels/{name}.tgz", archive(files))
    assert len(ldlib.read_panel(name)) == 88
    assert f"Fetching {datasets.named(name).size}" in caplog.text
    assert "100%" in capsys.readouterr().err
    panel = ldlib.read_panel(name, region="2:1-9999")
    np.testing.assert_array_equal(panel.genotypes(), counts)
    assert (len(panel.files), len(server.requests)) == (3, 1)
    assert [path.name for path in (server.local / "panels").iterdir()] == [name]


def test_several_archives_make_one_folder_and_none_writes_outside_it(server, tmp_path):
    members = {"scores": "baselineLD.1.l2.M_5_50", "frequencies": "../../../1.frq", "weights": f"{tmp_path}/weights.1"}
    for part, member in members.items():
        server.serve(f"ld_scores/baseline_ld.{part}.tgz", archive({member: b"1"}))
    whole = (source := server.remote / "ld_scores/baseline_ld.weights.tgz").read_bytes()
    source.write_bytes(whole[:-9])
    with pytest.raises(InputError, match="checksum is wrong"):
        datasets.locate("baseline_ld")
    assert not (server.local / "ld_scores/baseline_ld").exists()
    source.write_bytes(whole)
    folder = datasets.locate("baseline_ld")
    written = {path for path in tmp_path.rglob("*") if path.is_file() and server.remote not in path.parents}
    assert written == {folder / name for name in ("baselineLD.1.l2.M_5_50", "1.frq", "weights.1")}
    assert server.requests.count("/ld_scores/baseline_ld.scores.tgz") == 1
