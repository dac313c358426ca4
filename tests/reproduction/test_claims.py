import numpy as np
import pytest

import hebbjax
from hebbjax.reproduction.claims import Claim, judge, judge_claims
from hebbjax.reproduction.scores import SweepScores
from hebbjax.reproduction.tables import paper_costs, paper_scores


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
        ([2, 2], {"is_convention": True}, None),
        ([0.5, np.nan], {}, None),
    ],
)
def test_verdicts(ratios, options, verdict):
    assert judge(Claim("", "", np.array(ratios), **options))["verdict"] == verdict


def test_the_interval_is_students_on_logarithms():
    result = judge(Claim("", "", np.exp([-1.0, 0.0, 1.0])))
    assert result["ours"] == pytest.approx(1)
    assert np.log(result["interval"]) == pytest.approx([-1.686, 1.686], abs=1e-3)  # 2.92 / √3


# Worked out by hand from the paper's Tables I to III.
PAPERS_RATIOS = {
    "lowers the objective": 1.890 / 3.271,
    "lowers the reconstruction": 7.314 / 7.641,
    "5-WTA reconstructs better": 8.633 / 10.49,
    "k = 5 reconstructs best": 6.855 / 7.110,
    "self-supervised encoder reconstructs": 6.855 / 6.261,
    "only a little worse": 6.855 / 6.261,
    "predicts better than the self-supervised": 1.156 / 1.322,
    "predicts better than the untrained": 1.156 / 3.114,
    "loss rises less": (1.107 / 0.6855) / (1.182 / 0.6261),
    "better than the ConvLSTM": 1.156 / 3.25,
    "fewer activations": 33.7e6 / 307e3,
    "fewer FLOPs": 27.3e9 / 34.4e6,
}
CELLS = ["untrained", "self-supervised", "convlstm"]
CELLS += [f"{kind}-k{k}" for kind in ("wta", "hebbian") for k in (1, 3, 5, 7)]


def judged(cells, reductions=()):
    scores, sweep = (
        SweepScores({c: 2 * seed for c, seed in cells.items()}),
        hebbjax.get_sweep_config(),
    )
    return judge_claims(scores, paper_costs(), sweep, reductions)


def find(claims, words):
    (claim,) = (claim for claim in claims if words in claim["claim"])
    return claim


def test_the_papers_own_tables_give_its_ratios_and_verdicts():
    claims = judged(paper_scores(CELLS)._cells)
    assert len(claims) == len(PAPERS_RATIOS)
    for words, ratio in PAPERS_RATIOS.items():
        claim = find(claims, words)
        assert (claim["ours"], claim["paper"]) == pytest.approx((ratio, ratio)), words
        assert claim["verdict"] == (None if "activations" in words else "holds"), words


def test_claims_without_figures_in_the_paper_point_the_right_way():
    def seed(loss, **more):
        return [
            dict.fromkeys(
                ("validation", "test"), {"reconstruction_loss": loss, "prediction": loss} | more
            )
        ]

    cells = {
        "hebbian-k5": seed(1, prediction_by_step=list(range(49))),
        "dot-product": seed(2),
        "equation-2": seed(2),
        "wta-k1": seed(3, objective=9),
        "early-k1": seed(2, objective=5),
        "hebbian-k1": seed(1.5, objective=1),
        "wta-k3": seed(3, neurons_used=10),
        "hebbian-k3": seed(1.5, neurons_used=50),
        "hebbian-k5-10pct": seed(1.05),
        "self-supervised": seed(0.95),
        "self-supervised-10pct": seed(2),
        "self-supervised-1pct": seed(4),
        "untrained": seed(4),
    }
    claims = [claim for claim in judged(cells) if claim["paper"] is None]
    assert [claim["verdict"] for claim in claims] == ["holds"] * 9


def test_the_read_out_is_chosen_on_validation_and_a_small_run_refutes_nothing():
    cells = paper_scores(CELLS)._cells
    losses = {"validation": (1e-4, 1), "test": (1e-4, 1e-9)}
    cells["convlstm"] = [
        {p: {"prediction": a, "prediction_by_pixels": b} for p, (a, b) in losses.items()}
    ]
    assert find(judged(cells), "better than the ConvLSTM")["ours"] == pytest.approx(11.56)
    for reductions, verdict in [
        ([], "does not hold"),
        (["convlstm.size"], "not reproduced at reduced budget"),
    ]:
        assert find(judged(cells, reductions), "better than the ConvLSTM")["verdict"] == verdict
