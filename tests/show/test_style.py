"""Figures, wherever they are drawn and whatever they are called."""

import pickle
import warnings

import pytest
from matplotlib.figure import Figure

from ldlib.show.style import as_png, plain, subplots
from ldlib.show.text import Caution, Text, escape


@pytest.mark.parametrize("name", ["身高", "Größe", "키", "$5 to $10"])
def test_every_letter_of_a_name_can_be_drawn(name):
    figure, ax = subplots("A name")
    ax.set_title(plain(name))
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # matplotlib warns of each letter that it draws as a box
        as_png(figure)
    assert len(plain(name)) >= len(name)


def test_several_panels_share_the_place_of_the_axes_given():
    own = Figure()
    left, right = own.subplots(1, 2)
    figure, (top, bottom) = subplots("Two panels", 2, 1, ax=right, height_ratios=(2, 1))
    assert (figure, top) == (own, right)
    assert bottom.get_position().x0 == top.get_position().x0 > left.get_position().x1
    assert bottom.get_position().y1 < top.get_position().y0


def test_a_text_prints_as_plain_words_and_survives_pickling():
    name = "*BMI* <kg/m²> $1"
    assert Text(f"**{escape(name)}** is large.") == f"{name} is large."
    caution = Caution("A topic", escape(name))
    copy = pickle.loads(pickle.dumps(caution))
    assert (copy, copy.topic, copy.markdown) == (f"A topic. {name}", "A topic", caution.markdown)
