"""The paper's claims, each as a ratio that must lie on one side of a bound."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict
from scipy import stats

from hebbjax.reproduction.configs import KS, MAIN, share_cell
from hebbjax.reproduction.costs import Costs
from hebbjax.reproduction.scores import BySeed, Results, SweepScores

CONFIDENCE = 0.95
_SCARCE_SHARE = 0.1
_TENTH_LESS, _TENTH_MORE = 0.9, 1.1


class Claim(NamedTuple):
    """`ratios` has one value a seed. The claim is that it is below `bound`, or `above` it."""

    claim: str
    measure: str
    ratios: BySeed
    paper: float | None = None
    bound: float = 1.0
    above: bool = False


def judge_claims(scores: SweepScores, costs: Costs, sweep: ConfigDict) -> list[Results]:
    with np.errstate(divide="ignore", invalid="ignore"):
        claims = [
            *zip(("II-C", "II-D", "II-E"), _on_design(scores), strict=True),
            *(("IV-A", claim) for claim in _on_codes(scores)),
            *(("IV-B", claim) for claim in _on_forecasts(scores)),
            *(("IV-C", claim) for claim in _on_little_data(scores, sweep)),
            *(("IV-D", claim) for claim in _on_conv_lstm(scores, costs, sweep)),
        ]
    return [{"section": section} | judge(claim) for section, claim in claims]


def judge(claim: Claim) -> Results:
    """The geometric mean over seeds, and the verdict of a one-sided t-test on the logarithms.

    One seed gets no verdict. Nor does a ratio that is 0 or undefined.
    """
    result: Results = claim._asdict() | {"ours": None, "interval": None, "verdict": None}
    result["ratios"] = np.ma.masked_invalid(claim.ratios).tolist()
    if not np.all(np.isfinite(claim.ratios) & (claim.ratios > 0)):
        return result
    logs = np.log(claim.ratios)
    result["ours"] = float(np.exp(logs.mean()))
    if len(logs) > 1:
        margin = stats.t.ppf(CONFIDENCE, len(logs) - 1) * logs.std(ddof=1) / len(logs) ** 0.5
        low, high = result["interval"] = np.exp(logs.mean() + np.array([-margin, margin])).tolist()
        if low < claim.bound < high:
            result["verdict"] = "too close to call"
        else:
            holds = low > claim.bound if claim.above else high < claim.bound
            result["verdict"] = "holds" if holds else "does not hold"
    return result


def _on_design(scores: SweepScores) -> Iterator[Claim]:
    loss = scores.reconstruction
    yield Claim(
        "Winners by distance make a better code than winners by dot product",
        "validation reconstruction loss, distance / dot product",
        loss(MAIN) / loss("dot-product"),
    )
    yield Claim(
        "The activity-aware rule makes a better code than the plain rule",
        "validation reconstruction loss, equation 4 / equation 2",
        loss(MAIN) / loss("equation-2"),
    )
    used = [scores.get(cell, "validation", "neurons_used") for cell in ("hebbian-k3", "wta-k3")]
    yield Claim(
        "More neurons fire after Hebbian learning",
        "non-zero entries of a validation frame's code at k = 3, after / before",
        used[0] / used[1],
        above=True,
    )


def _on_codes(scores: SweepScores) -> Iterator[Claim]:
    loss, objective = scores.reconstruction, scores.objective
    hebbian = {k: loss(f"hebbian-k{k}") for k in KS}
    best_hebbian = np.min(list(hebbian.values()), axis=0)
    yield Claim(
        "Hebbian learning lowers the objective at every k",
        "objective after / before, at the worst k",
        np.max([objective(f"hebbian-k{k}") / objective(f"wta-k{k}") for k in KS], axis=0),
        paper=1.890 / 3.271,
    )
    yield Claim(
        "Hebbian learning lowers the reconstruction loss at every k",
        "validation loss with / without, at the worst k",
        np.max([hebbian[k] / loss(f"wta-k{k}") for k in KS], axis=0),
        paper=7.314 / 7.641,
    )
    stops = "wta-k1", "early-k1", "hebbian-k1"
    order = np.argsort([-objective(cell) for cell in stops], axis=0, kind="stable")
    losses = np.take_along_axis(np.array([loss(cell) for cell in stops]), order, axis=0)
    # The early stop and the full run may keep the same epoch, and are then one encoder.
    falls = np.where(losses[1:] == losses[:-1], 0, losses[1:] / losses[:-1])
    yield Claim(
        "A lower objective gives a lower loss (the text says higher, but its tables show lower)",
        "validation loss of each of three k = 1 encoders / the next higher objective's, the worst",
        falls.max(axis=0),
    )
    yield Claim(
        "k = 5 reconstructs best among the Hebbian encoders",
        "validation loss at k = 5 / at the best other k",
        hebbian[5] / np.min([hebbian[k] for k in KS if k != 5], axis=0),
        paper=6.855 / 7.110,
    )
    against_backprop = best_hebbian / loss("self-supervised")
    measure = "validation loss of the best Hebbian encoder / the self-supervised one's"
    claim = "The self-supervised encoder reconstructs better than every Hebbian one"
    yield Claim(claim, measure, against_backprop, 6.855 / 6.261, above=True)
    claim = "The best Hebbian encoder is within a few percent of it, read as 10%"
    yield Claim(claim, measure, against_backprop, 6.855 / 6.261, bound=_TENTH_MORE)


def _on_forecasts(scores: SweepScores) -> Iterator[Claim]:
    loss = scores.prediction
    for baseline, paper in (("self-supervised", 1.156 / 1.322), ("untrained", 1.156 / 3.114)):
        claim = f"The k = 5 Hebbian encoder predicts better than the {baseline} one"
        measure = f"test loss, Hebbian / {baseline}"
        yield Claim(claim, measure, loss(MAIN) / loss(baseline), paper)

    def rise(cell: str) -> BySeed:
        return loss(cell, "validation") / scores.reconstruction(cell)

    yield Claim(
        "From reconstruction to prediction, the loss rises less at k = 1, 3, 5 than for baselines",
        "the largest rise in validation loss among those / the least among the baselines",
        np.max([rise(f"hebbian-k{k}") for k in (1, 3, 5)], axis=0)
        / np.minimum(rise("untrained"), rise("self-supervised")),
        paper=(1.107 / 0.6855) / (1.182 / 0.6261),
    )


def _on_conv_lstm(scores: SweepScores, costs: Costs, sweep: ConfigDict) -> Iterator[Claim]:
    loss = scores.prediction
    unseen = scores.get(MAIN, "test", "prediction_by_step")[:, -sweep.data.horizon :]
    half = -(-sweep.data.horizon // 2)
    yield Claim(
        "The loss grows as the model feeds on its own predictions",
        "test loss in the later half of the unobserved frames / in the earlier half",
        unseen[:, -half:].mean(axis=1) / unseen[:, :half].mean(axis=1),
        above=True,
    )
    size, by_pixels = sweep.convlstm.size, scores.get("convlstm", "test", "prediction_by_pixels")
    yield Claim(
        "The point-set model predicts better than the ConvLSTM",
        f"test loss, k = 5 / the better read-out of a {size} by {size} ConvLSTM",
        loss(MAIN) / np.minimum(loss("convlstm"), by_pixels),
        paper=1.16 / 3.25,
    )
    for name, what, paper in (("activations", "activations", 110), ("flops", "FLOPs", 793)):
        yield Claim(
            f"It needs {paper} times fewer {what} than the ConvLSTM, read as within 10%",
            f"counted {what}, ConvLSTM / point-set model; see Table III for the method",
            np.full(sweep.seeds, costs["ConvLSTM"][name] / costs["Total"][name]),
            paper=paper,
            bound=_TENTH_LESS * paper,
            above=True,
        )


def _on_little_data(scores: SweepScores, sweep: ConfigDict) -> Iterator[Claim]:
    loss, least = scores.prediction, min(sweep.data_shares)
    share = min(sweep.data_shares, key=lambda share: abs(np.log(share / _SCARCE_SHARE)))

    def decline(cell: str) -> BySeed:
        scarce = scores.reconstruction(share_cell(cell, share), "test")
        return scarce / scores.reconstruction(cell, "test")

    yield Claim(
        "With little data, Hebbian reconstruction suffers less than self-supervised",
        f"the rise in test loss from 100% to {100 * share:g}% of the frames, the one / the other",
        decline(MAIN) / decline("self-supervised"),
    )
    yield Claim(
        "With little data, the Hebbian encoder still predicts better",
        f"test loss with {100 * share:g}% of the frames, Hebbian / self-supervised",
        loss(share_cell(MAIN, share)) / loss(share_cell("self-supervised", share)),
    )
    yield Claim(
        "Above 1% of the data, Hebbian reconstruction hardly suffers, read as under 10%",
        f"test loss with {100 * share:g}% of the frames / with all",
        decline(MAIN),
        bound=_TENTH_MORE,
    )
    yield Claim(
        "Below 10% of the data, self-supervised is like untrained, read as within 10%",
        f"test reconstruction loss, self-supervised on {100 * least:g}% of the frames / untrained",
        scores.reconstruction(share_cell("self-supervised", least), "test")
        / scores.reconstruction("untrained", "test"),
        bound=_TENTH_LESS,
        above=True,
    )
