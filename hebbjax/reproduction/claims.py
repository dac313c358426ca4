"""The paper's claims, each as a ratio that must lie on one side of a bound."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict
from scipy import stats

from hebbjax.reproduction.configs import KS, MAIN, share_cell
from hebbjax.reproduction.costs import Costs
from hebbjax.reproduction.scores import BySeed, Results, SweepScores
from hebbjax.reproduction.tables import paper_costs, paper_scores

CONFIDENCE = 0.95
_SCARCE_SHARE = 0.1
_TENTH_LESS, _TENTH_MORE = 0.9, 1.1


class Claim(NamedTuple):
    """`ratios` has one value a seed. The claim is that it is below `bound`, or `above` it.

    Attributes:
        is_convention: Whether it turns on a way of counting, and so gets no verdict.
    """

    claim: str
    measure: str
    ratios: BySeed
    bound: float = 1.0
    above: bool = False
    is_convention: bool = False


def judge_claims(
    scores: SweepScores, costs: Costs, sweep: ConfigDict, reductions: Collection[str] = ()
) -> list[Results]:
    """Each claim whose models were trained, beside the same ratio from the paper's own tables.

    Args:
        reductions: What is below the paper's size or budget, such as "data" or "lstm.steps".
    """
    theirs = _claims(paper_scores(scores), paper_costs(), sweep)
    results = []
    for (section, claim), (_, paper) in zip(_claims(scores, costs, sweep), theirs, strict=True):
        is_reduced = any(
            section == "IV-D" or not name.startswith("convlstm") for name in reductions
        )
        if not np.isnan(claim.ratios).all():
            figure = np.ma.masked_invalid(paper.ratios).tolist()[0]
            results.append({"section": section, "paper": figure} | judge(claim, is_reduced))
    return results


def _claims(scores: SweepScores, costs: Costs, sweep: ConfigDict) -> list[tuple[str, Claim]]:
    with np.errstate(divide="ignore", invalid="ignore"):
        return [
            *zip(("II-C", "II-D", "II-E"), _on_design(scores), strict=True),
            *(("IV-A", claim) for claim in _on_codes(scores)),
            *(("IV-B", claim) for claim in _on_forecasts(scores, sweep)),
            *(("IV-C", claim) for claim in _on_little_data(scores, sweep)),
            *(("IV-D", claim) for claim in _on_conv_lstm(scores, costs, sweep)),
        ]


def judge(claim: Claim, is_reduced: bool = False) -> Results:
    """The geometric mean over seeds, and the verdict of a one-sided t-test on the logarithms.

    One seed gets no verdict. Nor does a ratio that is 0 or undefined. Below the paper's budget, a
    claim can hold but cannot be refuted.
    """
    result: Results = claim._asdict() | {"ours": None, "interval": None, "verdict": None}
    result["ratios"] = np.ma.masked_invalid(claim.ratios).tolist()
    if not np.all(np.isfinite(claim.ratios) & (claim.ratios > 0)):
        return result
    logs = np.log(claim.ratios)
    result["ours"] = float(np.exp(logs.mean()))
    if len(logs) > 1 and not claim.is_convention:
        margin = stats.t.ppf(CONFIDENCE, len(logs) - 1) * logs.std(ddof=1) / len(logs) ** 0.5
        low, high = result["interval"] = np.exp(logs.mean() + np.array([-margin, margin])).tolist()
        if low < claim.bound < high:
            result["verdict"] = "too close to call"
        else:
            holds = low > claim.bound if claim.above else high < claim.bound
            failure = "not reproduced at reduced budget" if is_reduced else "does not hold"
            result["verdict"] = "holds" if holds else failure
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
    ks = [k for k in KS if f"hebbian-k{k}" in scores]
    hebbian = {k: loss(f"hebbian-k{k}") for k in KS}
    where = "every k" if len(ks) > 1 else f"k = {ks[0]}"
    yield Claim(
        f"Hebbian learning lowers the objective at {where}",
        "objective after / before, at the worst k",
        np.max([objective(f"hebbian-k{k}") / objective(f"wta-k{k}") for k in ks], axis=0),
    )
    yield Claim(
        f"Hebbian learning lowers the reconstruction loss at {where}",
        "validation loss with / without, at the worst k",
        np.max([hebbian[k] / loss(f"wta-k{k}") for k in ks], axis=0),
    )
    yield Claim(
        "5-WTA reconstructs better than the untrained encoder without it",
        "validation loss, 5-WTA / untrained",
        loss("wta-k5") / loss("untrained"),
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
    )
    against_backprop = np.min([hebbian[k] for k in ks], axis=0) / loss("self-supervised")
    measure = "validation loss of the best Hebbian encoder / the self-supervised one's"
    claim = f"The self-supervised encoder reconstructs better than Hebbian ones at {where}"
    yield Claim(claim, measure, against_backprop, above=True)
    claim = "The best Hebbian encoder is only a little worse than it, read as at most 10% worse"
    yield Claim(claim, measure, against_backprop, bound=_TENTH_MORE)


def _on_forecasts(scores: SweepScores, sweep: ConfigDict) -> Iterator[Claim]:
    loss = scores.prediction
    for baseline in ("self-supervised", "untrained"):
        claim = f"The k = 5 Hebbian encoder predicts better than the {baseline} one"
        yield Claim(claim, f"test loss, Hebbian / {baseline}", loss(MAIN) / loss(baseline))

    def rise(cell: str) -> BySeed:
        return loss(cell, "validation") / scores.reconstruction(cell)

    ks = [k for k in (1, 3, 5) if f"hebbian-k{k}" in scores]
    yield Claim(
        f"From reconstruction to prediction, the loss rises less at k = {', '.join(map(str, ks))} "
        "than for baselines",
        "the largest rise in validation loss among those / the least among the baselines",
        np.max([rise(f"hebbian-k{k}") for k in ks], axis=0)
        / np.minimum(rise("untrained"), rise("self-supervised")),
    )
    by_step = scores.get(MAIN, "test", "prediction_by_step").reshape(len(loss(MAIN)), -1)
    unseen, half = by_step[:, -sweep.data.horizon :], -(-sweep.data.horizon // 2)
    yield Claim(
        "The loss grows as the model feeds on its own predictions",
        "test loss in the later half of the unobserved frames / in the earlier half",
        unseen[:, -half:].mean(axis=1) / unseen[:, :half].mean(axis=1),
        above=True,
    )


def _on_conv_lstm(scores: SweepScores, costs: Costs, sweep: ConfigDict) -> Iterator[Claim]:
    def read_outs(part: str) -> list[BySeed]:
        return [
            scores.get("convlstm", part, name) for name in ("prediction_by_pixels", "prediction")
        ]

    size, ours = sweep.convlstm.size, scores.prediction(MAIN)
    yield Claim(
        "The point-set model predicts better than the ConvLSTM",
        f"test loss, k = 5 / a {size} by {size} ConvLSTM with the read-out that validates better",
        ours / np.where(np.less(*read_outs("validation")), *read_outs("test")),
    )
    for name, what, paper in (("activations", "activations", 110), ("flops", "FLOPs", 793)):
        yield Claim(
            f"It needs {paper} times fewer {what} than the ConvLSTM, read as over 90% of that",
            f"counted {what}, ConvLSTM / point-set model; see Table III for the method",
            np.full(len(ours), costs["ConvLSTM"][name] / costs["Total"][name]),
            bound=_TENTH_LESS * paper,
            above=True,
            is_convention=name == "activations",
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
        "Below 10% of the data, self-supervised hardly beats untrained, read as by under 10%",
        f"test reconstruction loss, self-supervised on {100 * least:g}% of the frames / untrained",
        scores.reconstruction(share_cell("self-supervised", least), "test")
        / scores.reconstruction("untrained", "test"),
        bound=_TENTH_LESS,
        above=True,
    )
