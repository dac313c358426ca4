import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from hebbjax.win.games.timeline import STATS, make_timeline
from hebbjax.win.model import load_win_model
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
    game = WinPrediction(
        Path("a"),
        TIMELINE,
        np.linspace(0, 1, len(TIMELINE.loops)),
        {},
        ("결승 \udcff $^$", ""),
        "$^$",
    )
    charts.write_chart(game, tmp_path / "c.png", overwrite=False)


def test_the_reasons_are_the_models_own_and_add_up_to_each_swing():
    model = load_win_model()
    p, evidence = model.predict(TIMELINE), model.evidence(TIMELINE)
    np.testing.assert_allclose(expit(sum(evidence.values()).clip(-8, 8)), p, atol=1e-5)
    game = WinPrediction(Path("a"), TIMELINE, p, evidence, ("$Ann", ""), "Triton")
    assert game.swings()
    for swing in game.swings():
        assert sum(swing.reasons.values()) == pytest.approx(swing.change)
        assert next(iter(swing.reasons)) in game.describe(swing)[1]
    assert re.match(r"\$Ann \(\w+\) against Player 2 \(\w+\) on Triton: .* won after", game.title)


@pytest.mark.parametrize(
    ("stat", "topic"),
    [
        ("minerals_lost_army", "kills and losses"),
        ("minerals_killed_technology", "kills and losses"),
        ("minerals_used_in_progress_technology", "technology"),
        ("minerals_used_in_progress_economy", "economy"),
        ("minerals_used_in_progress_army", "army"),
    ],
)
def test_a_statistic_moves_only_its_own_topic(stat, topic):
    model, stats = load_win_model(), TIMELINE.stats.copy()
    stats[:, 0, STATS.index(stat)] += 500
    before, after = (
        model.evidence(TIMELINE),
        model.evidence(dataclasses.replace(TIMELINE, stats=stats)),
    )
    assert [name for name in before if not np.allclose(before[name], after[name])] == [topic]
