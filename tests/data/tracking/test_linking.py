import numpy as np
import pytest

from hebbjax import Recording
from hebbjax.data.tracking.linking import link, measure_stride
from hebbjax.data.tracking.tracks import Tracks, future_positions


def ids_by_frame(recording):
    return [recording.ids[recording.rows(t)].tolist() for t in range(len(recording))]


def test_walkers_that_cross_keep_their_ids():
    frames = [[[t - 3.4, 0], [3.4 - t, 0.1]] for t in range(8)]
    assert ids_by_frame(link(Recording.from_frames(frames), 1.0)) == [[0, 1]] * 8


def test_a_queue_does_not_shift_when_its_head_leaves_and_another_joins():
    frames = [[[0, 0], [1, 0], [2, 0]], [[1, 0], [2, 0], [3.4, 0]]]
    assert ids_by_frame(link(Recording.from_frames(frames), 1.0))[1] == [1, 2, 5]


def test_nothing_links_across_a_gap_or_an_empty_frame():
    frames = [[[0, 0]], [[0, 0]], [], [[0, 0]]]
    linked = link(Recording.from_frames(frames, ticks=[0, 5, 6, 7]), 1.0)
    assert ids_by_frame(linked) == [[0], [1], [], [2]]


def test_later_frames_do_not_change_earlier_links(skirmish):
    whole, start = link(skirmish, 0.8), link(skirmish.select(slice(90)), 0.8)
    assert ids_by_frame(whole)[:90] == ids_by_frame(start)


def test_the_stride_is_in_the_datas_units():
    frames = [[[300 * t, 0], [5000, 400 * t], [9000, 9000]] for t in range(9)]
    assert measure_stride([Recording.from_frames(frames)]) == pytest.approx(400)
    assert measure_stride([Recording.from_frames([[[1, 2]]] * 3)]) is None


def test_tracks_break_where_a_point_was_absent_and_go_straight_on_past_their_ends():
    frames = [[[0, 0], [9, 9]], [[1, 0]], [[9, 8], [2, 1]]]
    recording = Recording.from_frames(frames, ids=[[1, 2], [1], [2, 1]])
    tracks = Tracks.of(recording)
    assert tracks.ago(np.array([1, 5])).tolist() == [[[9, 8], [9, 8]], [[1, 0], [0, 0]]]
    path = tracks.along(tracks.current[1:], np.array([[-3, -0.5, 1]]))
    assert path.tolist() == [[[-1, 0], [1.5, 0.5], [3, 2]]]
    future = [[[1, 0], [2, 1]], [[np.nan, np.nan], [9, 8]]]
    np.testing.assert_array_equal(future_positions(recording, 0, 2), future)


def test_a_traveller_is_linked_where_everything_else_only_jitters():
    rng = np.random.default_rng(0)
    frames = rng.uniform(0, 100, (40, 2)) + rng.normal(0, 0.01, (30, 40, 2))
    frames[:, 0] = np.arange(30)[:, None] * [2, 0] + [0, 120]
    recording = Recording.from_frames(frames)
    assert {ids[0] for ids in ids_by_frame(link(recording, measure_stride([recording])))} == {0}
