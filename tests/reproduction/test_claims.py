import numpy as np
import pytest

from hebbjax.reproduction.claims import Claim, judge


@pytest.mark.parametrize(
    ("ratios", "options", "verdict"),
    [
        ([0.5, 0.55, 0.6], {}, "holds"),
        ([0.5, 0.55, 0.6], {"above": True}, "does not hold"),
        ([0.5, 0.55, 0.6], {"bound": 0.3}, "does not hold"),
        ([0.5, 0.95, 0.99], {}, "too close to call"),
        ([800, 800], {"bound": 700, "above": True}, "holds"),
        ([1, 1], {}, "does not hold"),
        ([0.1], {}, None),
        ([0.5, np.nan], {}, None),
    ],
)
def test_verdicts(ratios, options, verdict):
    assert judge(Claim("", "", np.array(ratios), **options))["verdict"] == verdict


def test_the_interval_is_students_on_logarithms():
    result = judge(Claim("", "", np.exp([-1.0, 0.0, 1.0])))
    assert result["ours"] == pytest.approx(1)
    assert np.log(result["interval"]) == pytest.approx([-1.686, 1.686], abs=1e-3)  # 2.92 / √3
