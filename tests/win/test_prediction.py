from pathlib import Path

import numpy as np
import pytest

from hebbjax.win.games.timeline import make_timeline
from hebbjax.win.prediction import WinPrediction
from hebbjax.win.report import charts
from tests.win import duels

TIMELINE = make_timeline(duels.random_replay(0))


def swings(moves):
    """The swings of a game whose probability moves only at the given samples."""
    steps = np.zeros(len(TIMELINE.loops))
    steps[list(moves)] = list(moves.values())
    found = WinPrediction(Path("a"), TIMELINE, 0.5 + steps.cumsum()).swings()
    return [(swing.first, swing.last, round(100 * swing.change)) for swing in found]


def test_a_quick_rise_is_marked_though_it_is_undone_within_the_window():
    moves = {3: 0.2, 4: 0.2, 5: -0.38, 14: -0.3, 22: 0.25, 29: 0.1}
    assert swings(moves) == [(2, 4, 40), (4, 5, -38), (13, 14, -30), (21, 22, 25)]


def test_a_slow_rise_is_cut_at_43_seconds_and_small_moves_are_not_marked():
    assert swings({2: 0.02, 3: 0.1, 8: 0.1, 9: 0.02}) == [(2, 8, 20)]


@pytest.mark.filterwarnings("error:Glyph")
def test_a_chart_takes_any_name(tmp_path):
    game = WinPrediction(Path("결승 \udcff $^$"), TIMELINE, np.full(len(TIMELINE.loops), 0.5))
    charts.write_chart(game, tmp_path / "c.png", overwrite=False)
