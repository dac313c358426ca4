"""The LSTM that predicts the next code (figure 5b)."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

type _State = tuple[Array, Array]

# On a GPU, most of a rolled step's launches only keep the loop's books.
_UNROLLED_STEPS = 64


class LatentLSTM(nn.Module):
    """Dense, LSTM, dense. It reads the observed codes, then feeds on its own predictions.

    Both dense layers are linear, so they are taken out of the loop: reading a prediction back in
    is folded into the recurrent weights, and a step is then one small product.
    """

    width: int = 64

    @nn.compact
    def __call__(
        self,
        codes: Float[Array, "batch given neurons"],
        observed: Bool[Array, " time"],
        pick: Float[Array, "batch picked time"] | None = None,
    ) -> Float[Array, "batch _outputs neurons"]:
        """Output t predicts the code at t + 1.

        Args:
            codes: They may end with the last one that is `observed`. No other is ever read.
            pick: One-hot rows that choose the steps to return, if not all.
        """
        batch, given, neurons = codes.shape
        read, write = nn.Dense(self.width, name="read"), nn.Dense(neurons, name="write")
        blank = jnp.zeros((batch, self.width), codes.dtype)
        if self.is_initializing():
            write(nn.OptimizedLSTMCell(self.width, name="cell")((blank, blank), blank)[1])
        inputs = read(jnp.where(observed[None, :given, None], codes, 0).swapaxes(0, 1))
        params = self.variables["params"]
        of_input, of_state, bias = (
            jnp.concatenate([params["cell"][source + gate][name] for gate in "ifgo"], axis=-1)
            for source, name in (("i", "kernel"), ("h", "kernel"), ("h", "bias"))
        )
        fed_back = of_state + params["write"]["kernel"] @ params["read"]["kernel"] @ of_input
        idle = read(params["write"]["bias"][None]) @ of_input
        drives = jnp.pad(inputs @ of_input, ((0, len(observed) - given), (0, 0), (0, 0)))
        drives = jnp.where(observed[:, None, None], drives, idle[None]) + bias[None, None]

        def step(state: _State, now: tuple[Array, Array]) -> tuple[_State, Array]:
            (cell, hidden), (drive, seen) = state, now
            gates = drive + hidden @ jnp.where(seen, of_state, fed_back)
            input_gate, forget_gate, candidate, output_gate = jnp.split(gates, 4, axis=1)
            cell = nn.sigmoid(forget_gate) * cell + nn.sigmoid(input_gate) * jnp.tanh(candidate)
            hidden = nn.sigmoid(output_gate) * jnp.tanh(cell)
            return (cell, hidden), hidden

        def roll(unroll: int) -> Array:
            recomputed = jax.checkpoint(step, prevent_cse=False)
            return jax.lax.scan(recomputed, (blank, blank), (drives, observed), unroll=unroll)[1]

        hidden = jax.lax.platform_dependent(
            cpu=lambda: roll(1), default=lambda: roll(_UNROLLED_STEPS)
        ).swapaxes(0, 1)
        return write(hidden if pick is None else pick @ hidden)
