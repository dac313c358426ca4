import pytest

import hebbjax
from hebbjax.reproduction import costs


@pytest.mark.parametrize(
    ("part", "parameters", "activations", "flops"),
    [
        ("Encoder", 36_928, 132_544, 11_743_104),
        ("LSTM", 66_112, 832, 131_072),
        ("Decoder", 70_114, 173_310, 22_163_328),
        ("ConvLSTM", 208_673, 16_908_288, 27_334_279_168),
    ],
)
def test_counts_at_the_papers_sizes(part, parameters, activations, flops):
    counted = costs.count(costs.parts(hebbjax.get_config("paper"))[part])
    assert counted == {"parameters": parameters, "activations": activations, "flops": flops}
