"""A win predictor's scores as text."""

import tabulate

from hebbjax.win.evaluation.metrics import Estimate, Scores

_LAST_MINUTE = 30


def format_win_scores(result: Scores) -> str:
    folds = f", in {result['folds']} folds" if result["folds"] else ""
    lines = [f"{result['games']} games{folds}. Brackets hold 95% intervals over games."]
    if seen := result["trained_on"]:
        lines.append(f"The model was trained on {seen} of them: this flatters it.")
    overall = [
        {"": name, **_columns(scores), "calibration error": f"{scores['calibration_error']:.3f}"}
        for name, scores in result["scores"].items()
    ]
    by_minute = [
        {"minute": row["minute"], "games": row["games"], **_columns(row)}
        for row in result["scores"]["model"]["by_minute"][: _LAST_MINUTE + 1]
    ]
    for rows in (by_minute, overall):
        lines += ["", tabulate.tabulate(rows, "keys", disable_numparse=True)]
    for name, share in result["comparisons"].items():
        lines.append(f"The model's log loss is {_estimate(share, '.3f')} times that of {name}.")
    return "\n".join(lines)


def _columns(scores: Scores) -> dict[str, str]:
    styles = {"log_loss": ".3f", "accuracy": ".1%"}
    return {name.replace("_", " "): _estimate(scores[name], s) for name, s in styles.items()}


def _estimate(score: Estimate, style: str) -> str:
    ends = " to ".join(format(end, style) for end in score["interval"] or ())
    return format(score["value"], style) + (f" ({ends})" if ends else "")
