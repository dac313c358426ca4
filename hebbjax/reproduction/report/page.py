"""The report of a reproduction: one self-contained page, with PDF figures and CSV tables."""

import base64
import io
from pathlib import Path

import jinja2
import polars as pl
from matplotlib import ticker

from hebbjax.files import atomic_path
from hebbjax.report.figures import save_figure, write_figure
from hebbjax.report.scores import list_sources
from hebbjax.reproduction.claims import CONFIDENCE
from hebbjax.reproduction.costs import PAPER_POINTS
from hebbjax.reproduction.report import curves, pictures
from hebbjax.reproduction.scores import MOST_WINDOWS, Results

_FIGURES = {
    1: pictures.sparse_map,
    3: pictures.moving_weights,
    4: pictures.neuron_activity,
    6: curves.objective_and_loss,
    7: pictures.rolled_out_frames,
    8: curves.learning_curves,
    9: curves.limited_data,
    10: pictures.next_frames,
    11: curves.loss_by_step,
}
_TEMPLATE = Path(__file__).with_name("page.html")
_COUNT = ticker.EngFormatter(places=1, sep="")


def write_report(results: Results, page: Path) -> None:
    """Writes `figures/` and `tables/` beside `page`, and then the page."""
    images, origins = {}, ", ".join(sorted({data["origin"] for data in results["data"]}))
    for number, draw in _FIGURES.items() if results["exhibits"] else ():
        figure, png = draw(results), io.BytesIO()
        figure.supxlabel(f"data origin: {origins}", size="small", color="0.35", x=0.995, ha="right")
        save_figure(figure, png, "png", dpi=150)
        images[number] = base64.b64encode(png.getvalue()).decode()
        figure.set_layout_engine("none")  # It is slow, and the PNG has just run it.
        write_figure(figure, page.parent / "figures" / f"figure_{number}.pdf")
    tables = results["tables"] | {"claims": list(map(_claim_row, results["claims"]))}
    for name, rows in tables.items():
        with atomic_path(page.parent / "tables" / f"{name}.csv") as partial:
            pl.json_normalize(rows, separator="_").write_csv(partial)
    templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    templates.tests["from_paper"] = lambda column: column.startswith("paper_")
    text = templates.from_string(_TEMPLATE.read_text(encoding="utf-8")).render(
        results,
        images=images,
        sources=list_sources(results["data"]),
        format_value=format_value,
        confidence=CONFIDENCE,
        paper_points=PAPER_POINTS,
        most_windows=MOST_WINDOWS,
    )
    with atomic_path(page) as partial:
        partial.write_text(text, encoding="utf-8")


def format_value(column: str, value: str | float | dict[str, float | None] | None) -> str:
    """A table's entry. Losses are in thousandths."""
    if isinstance(value, dict):
        value = " ± ".join(format_value(column, n) for n in value.values() if n is not None)
    if value is None or isinstance(value, str):
        return value or "\N{EN DASH}"
    if column.endswith(("parameters", "activations", "flops")):
        return _COUNT(value).removesuffix(".0")
    return f"{1e3 * value:.3f}" if column.endswith("loss") else f"{value:.2f}"


def _claim_row(claim: Results) -> Results:
    row = {
        name: value
        for name, value in claim.items()
        if name not in ("ratios", "interval", "is_convention")
    }
    return row | dict(zip(("low", "high"), claim["interval"] or (None, None), strict=True))
