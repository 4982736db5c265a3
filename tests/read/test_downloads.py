"""Named data sets are fetched once and checked. The server is on this machine."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from ldlib import InputError
from ldlib.read import datasets

FILES = {"panels/1000G.EUR.22.bed": b"bed", "panels/1000G.EUR.22.bim": b"bim", "panels/1000G.EUR.19.bed": b"other"}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The server's folder, the user's data folder, and the requests made."""
    remote, local, requests = tmp_path / "remote", tmp_path / "local", []
    (remote / "panels").mkdir(parents=True)
    for name, content in FILES.items():
        (remote / name).write_bytes(content)

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=remote)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        listing = [
            {
                "file": name,
                "sha256": hashlib.sha256(data).hexdigest(),
                "url": f"http://127.0.0.1:{server.server_port}/{name}",
            }
            for name, data in FILES.items()
        ]
        monkeypatch.setattr(datasets, "_downloads", lambda: listing)
        monkeypatch.setenv("LDLIB_DATA", str(local))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield remote, local, requests
        server.shutdown()


def test_only_the_data_sets_own_files_are_fetched_and_only_once(served):
    _, local, requests = served
    assert datasets.locate("eur489_chr22") == datasets.locate("eur489_chr22") == local / "panels/1000G.EUR.22"
    assert requests == ["/panels/1000G.EUR.22.bed", "/panels/1000G.EUR.22.bim"]
    assert (local / "panels/1000G.EUR.22.bim").read_bytes() == b"bim"


def test_a_damaged_copy_is_fetched_again(served):
    path = datasets.locate("eur489_chr19").with_name("1000G.EUR.19.bed")
    path.write_bytes(b"oth")
    datasets.locate("eur489_chr19")
    assert path.read_bytes() == b"other"


@pytest.mark.parametrize(("content", "cause"), [(b"changed", "checksum is wrong"), (None, "HTTPError")])
def test_a_failed_download_says_why_and_leaves_no_file(served, content, cause):
    remote, local, _ = served
    source = remote / "panels/1000G.EUR.19.bed"
    source.write_bytes(content) if content else source.unlink()
    with pytest.raises(InputError, match=cause):
        datasets.locate("eur489_chr19")
    assert not [path for path in local.rglob("*") if path.is_file()]


def test_bundled_data_needs_no_download(served):
    assert datasets.locate("height").is_file()
    assert not served[2]


def test_a_name_that_is_also_a_local_folder_is_refused(served, tmp_path, monkeypatch):
    (tmp_path / "eur").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"Write \./eur"):
        datasets.locate("eur")
    assert datasets.locate("./eur").resolve() == tmp_path / "eur"


def test_every_named_data_set_has_files_to_fetch():
    listed = [entry["file"] for entry in datasets._downloads()]
    for name, data_set in datasets.data_sets().items():
        assert data_set.bundled or any(file.startswith(data_set.path) for file in listed), name
