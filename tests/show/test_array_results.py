import pickle

import numpy as np
import pytest
from finemap_cases import draw_genotypes, draw_z
from matplotlib.figure import Figure

import ldlib

RNG = np.random.default_rng(1)
POPULATION, LD = draw_genotypes(RNG, 3000), ldlib.LD.from_genotypes(draw_genotypes(RNG))
Z = draw_z(RNG, POPULATION, {15: 12, 45: -8})
FLIPPED = np.where(np.arange(60) == 17, -Z, Z)


@pytest.mark.parametrize(
    ("result", "answer"),
    [
        (ldlib.fine_map(Z, LD, n=50_000), "2 credible sets. Variant 15"),
        (ldlib.fine_map(np.zeros(60), LD, n=50_000), "no credible sets"),
        (ldlib.diagnose(Z, LD, n=50_000), "s = 0.0"),
        (ldlib.enumerate_configurations(Z, LD, n=50_000), "15 and 45"),
        (ldlib.colocalise_signals([20, 0], [20, 0]), "H4: they share one"),
    ],
)
def test_a_result_explains_itself_after_being_stored(result, answer):
    stored = pickle.dumps(result)
    result = pickle.loads(stored)
    assert len(stored) < 20_000
    assert len(repr(result)) < 80
    assert answer in result.summary()
    assert len(result.table)
    assert result.methods()
    assert result.cautions() == []
    assert result.plot().get_label()
    figure = Figure()
    assert result.plot(ax=figure.subplots()) is figure
    assert figure.axes[0].has_data()


@pytest.mark.parametrize(
    ("result", "topic"),
    [
        (ldlib.fine_map(FLIPPED, LD, n=50_000), "Some z-scores contradict the LD"),
        (ldlib.fine_map(Z, LD, n=50_000, effects=1), "There may be more signals"),
        (ldlib.fine_map(Z, LD, n=50_000, effective_panel_size=9), "Weaker signals may be missed"),
        (ldlib.diagnose(FLIPPED, LD, n=50_000), "Alleles may be flipped"),
        (ldlib.colocalise_signals([20, 0], [4, 0]), "The answer depends on the prior"),
    ],
)
def test_a_caution_names_what_applies(result, topic):
    assert [each.topic for each in result.cautions()] == [topic]


def test_a_reason_keeps_its_code_when_stored():
    reason = pickle.loads(pickle.dumps(ldlib.fine_map(FLIPPED, LD, n=50_000))).set_aside[17]
    assert (reason, reason.code) == ("its z would fit far better with the other sign", "flipped")
