"""Loci with the answers that susieR gives."""

import json
from types import SimpleNamespace

import numpy as np

import ldlib


def load_case(reference, name, *, in_sample):
    folder = reference / "cases" / "finemap" / name
    meta = json.loads((folder / "meta.json").read_text())["input"]
    table = np.genfromtxt(folder / "z.tsv", names=True, dtype=None, encoding="utf-8")
    if (folder / "G.npy").exists():
        ld = ldlib.LD.from_genotypes(np.load(folder / "G.npy"), in_sample=in_sample)
    else:
        size = None if in_sample else meta.get("panel_n", 500)
        ld = ldlib.LD.from_matrix(np.load(folder / "R.npy"), in_sample=in_sample, panel_size=size)
    return SimpleNamespace(z=table["z"], table=table, ld=ld, n=meta["n"], meta=meta, answers=folder / "susieR-0.14.2")
