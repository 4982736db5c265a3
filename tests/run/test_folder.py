"""A report replaces an earlier report, and nothing else."""

import errno
from pathlib import Path

import pytest
from toys import contents

from ldlib import InputError
from ldlib.run.folder import publish
from ldlib.run.record import read_record, write_record


@pytest.fixture
def finished(tmp_path_factory):
    def make(files, notebook="toy"):
        folder = tmp_path_factory.mktemp("finished")
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        return folder, {"format_version": 2, "inputs": [], "versions": {}, "notebook": notebook}

    return make


def test_an_earlier_report_is_replaced_and_the_users_files_stay(finished, tmp_path):
    out = tmp_path / "a" / "b"
    publish(*finished({"report.html": "old", "stale.tsv": "old", "scores/1.gz": "old"}), out)
    (out / "notes.txt").write_text("mine")
    (out / "scores" / "mine.gz").write_text("mine")
    publish(*finished({"report.html": "new", "scores/1.gz": "new"}), out)
    files = contents(out)
    del files["results.json"]
    assert files == {"report.html": b"new", "scores/1.gz": b"new", "notes.txt": b"mine", "scores/mine.gz": b"mine"}
    assert not list(tmp_path.rglob(".ldlib-*"))


def test_the_scores_of_one_chromosome_stay_when_those_of_another_are_added(finished, tmp_path):
    for name in ("21", "22", "20", "21"):
        publish(*finished({f"ld_scores/{name}.l2.M": name}), tmp_path)
    assert sorted(contents(tmp_path / "ld_scores")) == ["20.l2.M", "21.l2.M", "22.l2.M"]


@pytest.mark.parametrize("name", ["variants.tsv", "results.json"])
def test_a_users_file_with_a_reports_name_is_never_replaced(finished, tmp_path, name):
    (tmp_path / name).write_text('{"files": ["variants.tsv", "results.json"]}')
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name} is not from an earlier report"):
        publish(*finished({"variants.tsv": "new"}), tmp_path)
    assert contents(tmp_path) == before


def test_the_report_of_another_notebook_is_kept(finished, tmp_path):
    publish(*finished({}), tmp_path)
    with pytest.raises(InputError, match="holds a report of toy"):
        publish(*finished({}, "other"), tmp_path)


def test_a_record_cannot_claim_files_outside_its_folder(finished, tmp_path):
    (tmp_path / "mine").write_text("mine")
    publish(*finished({}), tmp_path / "out")
    write_record(
        read_record(tmp_path / "out") | {"files": ["results.json", "../mine", str(tmp_path / "mine")]}, tmp_path / "out"
    )
    publish(*finished({}), tmp_path / "out")
    assert (tmp_path / "mine").read_text() == "mine"


def test_a_file_is_not_a_folder(finished, tmp_path):
    (tmp_path / "gwas.tsv").write_text("mine")
    with pytest.raises(InputError, match="not a folder that you can write to"):
        publish(*finished({}), tmp_path / "gwas.tsv")


def test_a_swap_that_fails_half_way_is_undone(finished, tmp_path, monkeypatch):
    publish(*finished({"a.tsv": "old", "b.tsv": "old"}), tmp_path)
    before, rename = contents(tmp_path), Path.rename

    def fail_at_b(source, target):
        if source.parts[-2:] == ("new", "b.tsv"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", fail_at_b)
    with pytest.raises(InputError, match=r"could not be written to .*: No space left on device. Choose"):
        publish(*finished({"a.tsv": "new", "b.tsv": "new"}), tmp_path)
    assert contents(tmp_path) == before
