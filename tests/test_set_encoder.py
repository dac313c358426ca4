import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from hebbjax import InputError, Recording, SetEncoder
from hebbjax.models.counting import surroundings

SMALL = {"neurons": 32, "steps": 20}


def rings_and_discs(count=100, dim=2):
    rng, sets = np.random.default_rng(0), []
    for number in range(count):
        points = rng.normal(size=(rng.integers(30, 60), dim))
        radii = rng.random((len(points), 1)) if number % 2 else 1
        sets.append(radii * points / np.linalg.norm(points, axis=1, keepdims=True))
    return sets, np.arange(count) % 2


SETS, LABELS = rings_and_discs()


@pytest.fixture(scope="module")
def encoder():
    return SetEncoder(**SMALL).fit(SETS)


def test_codes_keep_counts_and_draw_their_sets(encoder):
    codes = encoder.transform([*SETS[:5], np.empty((0, 2))])
    np.testing.assert_allclose(np.sum(codes**2, axis=1), [*map(len, SETS[:5]), 0], rtol=1e-5)
    drawn = encoder.inverse_transform(codes)
    assert list(map(len, drawn)) == [*map(len, SETS[:5]), 0]
    assert cdist(SETS[0], drawn[0]).min(axis=1).mean() < 0.3


def test_a_code_depends_on_neither_order_nor_company(encoder):
    large = np.random.default_rng(1).normal(size=(700, 2))
    together = pickle.loads(pickle.dumps(encoder)).transform([large, *SETS[:3]])
    for code, points in zip(together, [large, *SETS[:3]], strict=True):
        np.testing.assert_allclose(encoder.transform([points[::-1]])[0] ** 2, code**2, atol=1e-2)


@pytest.mark.parametrize(("scale", "shift"), [(1024, 0), (2**-10, 0), (1, 2**22)])
def test_the_unit_and_the_origin_change_nothing(encoder, scale, shift):
    moved = [scale * points + shift for points in SETS]
    codes = SetEncoder(**SMALL).fit_transform(moved)
    np.testing.assert_allclose(codes**2, encoder.transform(SETS) ** 2, atol=0.05)


def test_it_works_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(SetEncoder(**SMALL), LogisticRegression())
    search = GridSearchCV(
        pipeline, {"setencoder__position": [0.5, 2]}, cv=2, error_score="raise"
    ).fit(SETS, LABELS)
    assert search.best_score_ > 0.95
    assert len(search.best_estimator_[0].get_feature_names_out()) == 32


@pytest.mark.parametrize("dim", [1, 3, 40])
def test_any_dimension(dim):
    sets = [points + 0.1 * np.arange(dim)[None] for points in rings_and_discs(20, dim)[0]]
    codes = SetEncoder(neurons=32, steps=0).fit_transform(sets)
    np.testing.assert_allclose(np.sum(codes**2, axis=1), list(map(len, sets)), rtol=1e-5)


@pytest.mark.parametrize(
    ("part", "values"), [("owners", [1, 2]), ("types", ["a", "b"]), ("features", [1e-9, 2e-9])]
)
def test_each_further_input_tells_sets_apart_and_is_then_needed(part, values):
    sets = [
        {"points": SETS[0], part: np.resize(values[: n % 2 + 1], len(SETS[0]))} for n in range(8)
    ]
    encoder = SetEncoder(neurons=32, steps=0).fit(sets)
    assert np.abs(np.diff(encoder.transform(sets[:2]), axis=0)).max() > 0.1
    with pytest.raises(InputError, match=part):
        encoder.transform(SETS[:1])


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        ([[[0, np.nan]]], "not finite"),
        ([[[0, 1, 2]]], "takes 2-D points, not 3-D"),
        ([{"points": [[0, 1]], "colour": [1]}], "same keys"),
        ([{"points": [[0, 1]], "features": [1, 2]}], "one row of finite numbers"),
    ],
)
def test_bad_sets_are_named(encoder, sets, message):
    with pytest.raises(InputError, match=message):
        encoder.transform(sets)


def test_surroundings_are_their_plain_sums(each_form):
    points, owners = SETS[1], np.arange(len(SETS[1])) % 2
    patterns, counts = surroundings.survey(Recording.from_frames([points], owners=[owners]), 0.7)
    scaled, probes = points / 0.7, surroundings.probes(2)
    for row, point in enumerate(scaled):
        near = np.clip(1 - cdist(point[None] + probes, scaled) ** 2 / 0.33**2, 0, 1) ** 2
        pattern = near.sum(axis=1) - near.sum(axis=1).mean()
        np.testing.assert_allclose(patterns[row], pattern / np.linalg.norm(pattern), atol=1e-4)
        rings = np.clip(1 - (cdist([point], scaled) / surroundings.RINGS[:, None]) ** 2, 0, 1) ** 2
        sides = np.stack([owners == owners[row], owners != owners[row]])
        np.testing.assert_allclose(counts[row], np.log1p(sides @ rings.T), atol=1e-4)


def test_a_constant_feature_counts_for_nothing():
    def with_feature(value):
        return [{"points": points, "features": np.full(len(points), value)} for points in SETS[:9]]

    encoder = SetEncoder(neurons=32, steps=0).fit(with_feature(0.1))
    np.testing.assert_array_equal(*map(encoder.transform, map(with_feature, (0.1, 0.2))))
