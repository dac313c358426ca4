"""Recording a replay by playing it in the game, as the paper does."""

from hebbjax.data.sc2.engine.record import play

__all__ = ["play"]
