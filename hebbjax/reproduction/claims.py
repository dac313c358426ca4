"""The paper's claims, each as a ratio that must lie on one side of a bound."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict
from scipy import stats

from hebbjax.reproduction.configs import KS, MAIN, share_cell
from hebbjax.reproduction.sweep_scores import BySeed, SweepScores

CONFIDENCE = 0.95
_SCARCE_SHARE = 0.1
_COUNT_TOLERANCE = 0.9


class Claim(NamedTuple):
    """`ratios` has one value a seed. The claim is that it is below `bound`, or `above` it."""

    section: str
    claim: str
    measure: str
    paper: float | None
    ratios: BySeed
    bound: float = 1.0
    above: bool = False


def judge_claims(
    scores: SweepScores, costs: dict[str, dict[str, float]], sweep: ConfigDict
) -> list[dict[str, Any]]:
    with np.errstate(divide="ignore", invalid="ignore"):
        claims = [*_on_codes(scores), *_on_forecasts(scores, sweep)]
        claims += [*_on_little_data(scores, sweep), *_on_costs(costs, sweep.seeds)]
    return [judge(claim) for claim in sorted(claims, key=lambda claim: claim.section)]


def judge(claim: Claim) -> dict[str, Any]:
    """The geometric mean over seeds, and the verdict of a one-sided t-test on the logarithms.

    One seed has no spread, so it gets no verdict. Nor does a ratio that is 0 or undefined.
    """
    result: dict[str, Any] = claim._asdict() | {"ours": None, "interval": None, "verdict": None}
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


def _on_codes(scores: SweepScores) -> Iterator[Claim]:
    loss, objective = scores.reconstruction, scores.objective
    hebbian = {k: loss(f"hebbian-k{k}") for k in KS}
    best_hebbian = np.min(list(hebbian.values()), axis=0)
    used = [scores.get(cell, "validation", "neurons_used") for cell in ("hebbian-k3", "wta-k3")]
    yield Claim(
        "II-E",
        "More neurons fire after Hebbian learning",
        "non-zero entries of a validation frame's code at k = 3, after / before",
        None,
        used[0] / used[1],
        above=True,
    )
    yield Claim(
        "IV-A",
        "Hebbian learning lowers the objective at every k",
        "objective after / before, at the worst k",
        1.890 / 3.271,
        np.max([objective(f"hebbian-k{k}") / objective(f"wta-k{k}") for k in KS], axis=0),
    )
    yield Claim(
        "IV-A",
        "Hebbian learning lowers the reconstruction loss at every k",
        "validation loss with / without, at the worst k",
        7.314 / 7.641,
        np.max([hebbian[k] / loss(f"wta-k{k}") for k in KS], axis=0),
    )
    stops = "wta-k1", "early-k1", "hebbian-k1"
    order = np.argsort([-objective(cell) for cell in stops], axis=0, kind="stable")
    losses = np.take_along_axis(np.array([loss(cell) for cell in stops]), order, axis=0)
    # The early stop and the full run may keep the same epoch, and are then one encoder.
    falls = np.where(losses[1:] == losses[:-1], 0, losses[1:] / losses[:-1])
    yield Claim(
        "IV-A",
        "A lower objective gives a lower loss (the text says higher, but its tables show lower)",
        "validation loss of each of three k = 1 encoders / the next higher objective's, the worst",
        None,
        falls.max(axis=0),
    )
    yield Claim(
        "IV-A",
        "k = 5 reconstructs best among the Hebbian encoders",
        "validation loss at k = 5 / at the best other k",
        6.855 / 7.110,
        hebbian[5] / np.min([hebbian[k] for k in KS if k != 5], axis=0),
    )
    against_backprop = best_hebbian / loss("self-supervised")
    measure = "validation loss of the best Hebbian encoder / the self-supervised one's"
    claim = "The self-supervised encoder reconstructs better than every Hebbian one"
    yield Claim("IV-A", claim, measure, 6.855 / 6.261, against_backprop, above=True)
    claim = "The best Hebbian encoder is within a few percent of it, read as 10%"
    yield Claim("IV-A", claim, measure, 6.855 / 6.261, against_backprop, bound=1.1)
    yield Claim(
        "II-C",
        "Winners by distance make a better code than winners by dot product",
        "validation reconstruction loss, distance / dot product",
        None,
        loss(MAIN) / loss("dot-product"),
    )
    yield Claim(
        "II-D",
        "The activity-aware rule makes a better code than the plain rule",
        "validation reconstruction loss, equation 4 / equation 2",
        None,
        loss(MAIN) / loss("equation-2"),
    )


def _on_forecasts(scores: SweepScores, sweep: ConfigDict) -> Iterator[Claim]:
    loss = scores.prediction
    for baseline, paper in (("self-supervised", 1.156 / 1.322), ("untrained", 1.156 / 3.114)):
        claim = f"The k = 5 Hebbian encoder predicts better than the {baseline} one"
        yield Claim(
            "IV-B", claim, f"test loss, Hebbian / {baseline}", paper, loss(MAIN) / loss(baseline)
        )

    def rise(cell: str) -> BySeed:
        return loss(cell, "validation") / scores.reconstruction(cell)

    yield Claim(
        "IV-B",
        "From reconstruction to prediction, the loss rises less at k = 1, 3, 5 than for baselines",
        "the largest rise in validation loss among those / the least among the baselines",
        (1.107 / 0.6855) / (1.182 / 0.6261),
        np.max([rise(f"hebbian-k{k}") for k in (1, 3, 5)], axis=0)
        / np.minimum(rise("untrained"), rise("self-supervised")),
    )
    unseen = scores.get(MAIN, "test", "prediction_by_step")[:, -sweep.data.horizon :]
    half = -(-sweep.data.horizon // 2)
    yield Claim(
        "IV-D",
        "The loss grows as the model feeds on its own predictions",
        "test loss in the later half of the unobserved frames / in the earlier half",
        None,
        unseen[:, -half:].mean(axis=1) / unseen[:, :half].mean(axis=1),
        above=True,
    )
    size, by_pixels = sweep.convlstm.size, scores.get("convlstm", "test", "prediction_by_pixels")
    yield Claim(
        "IV-D",
        "The point-set model predicts better than the ConvLSTM",
        f"test loss, k = 5 / the better read-out of a {size} by {size} ConvLSTM",
        1.16 / 3.25,
        loss(MAIN) / np.minimum(loss("convlstm"), by_pixels),
    )


def _on_little_data(scores: SweepScores, sweep: ConfigDict) -> Iterator[Claim]:
    loss, least = scores.prediction, min(sweep.data_shares)
    share = min(sweep.data_shares, key=lambda share: abs(np.log(share / _SCARCE_SHARE)))

    def decline(cell: str) -> BySeed:
        scarce = scores.reconstruction(share_cell(cell, share), "test")
        return scarce / scores.reconstruction(cell, "test")

    yield Claim(
        "IV-C",
        "With little data, Hebbian reconstruction suffers less than self-supervised",
        f"the rise in test loss from 100% to {100 * share:g}% of the frames, the one / the other",
        None,
        decline(MAIN) / decline("self-supervised"),
    )
    yield Claim(
        "IV-C",
        "With little data, the Hebbian encoder still predicts better",
        f"test loss with {100 * share:g}% of the frames, Hebbian / self-supervised",
        None,
        loss(share_cell(MAIN, share)) / loss(share_cell("self-supervised", share)),
    )
    yield Claim(
        "IV-C",
        "Above 1% of the data, Hebbian reconstruction hardly suffers, read as under 10%",
        f"test loss with {100 * share:g}% of the frames / with all",
        None,
        decline(MAIN),
        bound=1.1,
    )
    yield Claim(
        "IV-C",
        "Below 10% of the data, self-supervised is like untrained, read as within 10%",
        f"test reconstruction loss, self-supervised on {100 * least:g}% of the frames / untrained",
        None,
        scores.reconstruction(share_cell("self-supervised", least), "test")
        / scores.reconstruction("untrained", "test"),
        bound=0.9,
        above=True,
    )


def _on_costs(costs: dict[str, dict[str, float]], seeds: int) -> Iterator[Claim]:
    for name, what, paper in (("activations", "activations", 110), ("flops", "FLOPs", 793)):
        yield Claim(
            "IV-D",
            f"It needs {paper} times fewer {what} than the ConvLSTM, read as within 10%",
            f"counted {what}, ConvLSTM / point-set model; see Table III for the method",
            paper,
            np.full(seeds, costs["ConvLSTM"][name] / costs["Total"][name]),
            bound=_COUNT_TOLERANCE * paper,
            above=True,
        )
