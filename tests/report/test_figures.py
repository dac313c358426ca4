import io

import matplotlib
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure

from hebbjax.data import Recording
from hebbjax.evaluation.prediction import Prediction
from hebbjax.report import figures, forecast_pictures, recording_picture

pytestmark = pytest.mark.filterwarnings("error:Glyph")


@pytest.fixture(autouse=True)
def only_matplotlibs_fonts(monkeypatch):
    folder, manager = matplotlib.get_data_path(), font_manager.fontManager
    own = [font for font in manager.ttflist if font.fname.startswith(folder)]
    monkeypatch.setattr(manager, "ttflist", own)
    figures._installed_characters.cache_clear()
    yield
    figures._installed_characters.cache_clear()


def shown(text):
    figure = Figure(figsize=(1, 1))
    figures.set_plain_text(figure.suptitle(""), text)
    for suffix in (".png", ".pdf"):
        figures.save_figure(figure, io.BytesIO(), suffix)
    return figure.get_suptitle()


def test_any_name_is_legible_and_stays_text():
    text = "결승 北京 caf\udce9 e\u0301 Ω\t$^$"
    assert shown(text) == r"GyeolSeung BeiJing caf\xe9 é Ω\t$^$"


def test_an_installed_font_supplies_what_it_has(tmp_path, caplog):
    builder, glyphs = FontBuilder(1000), [".notdef", "north"]
    builder.setupGlyphOrder(glyphs)
    builder.setupCharacterMap({ord("北"): "north"})
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in glyphs})
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "North", "styleName": "Regular", "psName": "North"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(tmp_path / "north.ttf")
    font_manager.fontManager.addfont(tmp_path / "north.ttf")
    assert shown("北京") == "北Jing"
    assert not caplog.records


def test_every_picture_takes_any_name(tmp_path):
    name = "결승 \udcff $^$"
    recording = Recording.from_frames([[[0, 0], [1, 1]]], name=name, unit="米")
    recording_picture.write_picture([recording], tmp_path / "a.pdf")
    forecast_pictures.save_picture(Prediction(recording, recording, []), tmp_path / "b.png")
