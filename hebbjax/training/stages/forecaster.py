"""Training the forecaster's network. Its memory needs no training: it learns as it watches."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from hebbjax import kernels
from hebbjax.models.forecaster.network import FUTURES, Blender, build_blender
from hebbjax.training.stages.descent import AdamLearner
from hebbjax.training.stages.examples import Examples, make_examples
from hebbjax.training.stages.stage import Setup, Stage

_POINTS_PER_BATCH_ITEM = 32
_VALIDATION_POINTS = 8_000
_WARM_UP_SHARE = 0.03
_RESCALING = 0.2
# A mean step's error shrinks with the lag about this fast, so this lets every lag count alike.
_LAG_POWER = 0.4
_FINAL_ERROR_WEIGHT = 0.7
# Every future is drawn a little toward the truth, so that none is left untrained.
_ALL_FUTURES_WEIGHT, _LIKELIHOOD_WEIGHT = 0.01, 0.01

type _Data = tuple[Examples, Examples, PRNGKeyArray]


@dataclasses.dataclass(frozen=True)
class ForecastLearner(AdamLearner):
    """Learns each point's own path. Of its several futures, only the best one learns.

    Attributes:
        knee: The error in strides below which the loss is its square, and above which its size.
    """

    blender: Blender
    steps: int
    batch_size: int
    weight_decay: float
    knee: float

    @property
    def optimizer(self) -> optax.GradientTransformation:
        warm_up = 1 + int(_WARM_UP_SHARE * self.steps)
        rate = optax.warmup_cosine_decay_schedule(0, self.learning_rate, warm_up, self.steps + 2)
        return optax.chain(
            optax.clip_by_global_norm(1.0), optax.adamw(rate, weight_decay=self.weight_decay)
        )

    def init(self, data: _Data) -> PyTree:
        motion, is_reversed, _ = _rows(data[0], jnp.arange(1))
        return self.blender.init(data[2], motion, is_reversed)

    def loss(self, params: PyTree, data: _Data, key: PRNGKeyArray) -> Array:
        row_key, stretch_key, dropout_key = jax.random.split(key, 3)
        rows = jax.random.randint(row_key, (self.batch_size,), 0, len(data[0].paths))
        batch = _stretched(_rows(data[0], kernels.across_devices(rows)), stretch_key)
        return sum(self._losses(params, batch, {"dropout": dropout_key}), jnp.float32(0))

    def validate(self, params: PyTree, data: _Data) -> dict[str, Array]:
        path, futures = self._losses(params, _rows(data[1], jnp.arange(len(data[1].paths))), {})
        return {"loss": path + futures, "path_loss": path}

    def _losses(
        self, params: PyTree, batch: Examples, rngs: dict[str, PRNGKeyArray]
    ) -> tuple[Float[Array, ""], Float[Array, ""]]:
        """That of the single path, and that of the futures."""
        outlook: PyTree = self.blender.apply(params, *batch[:2], rngs=rngs)
        path, futures, logits = outlook
        lags = self.blender.settings.lags.astype(np.float32)[None]
        truth, strides = jnp.nan_to_num(batch.paths), batch.motion.pace[:, None]
        strides *= ~jnp.isnan(batch.paths[..., 0])
        squares = kernels.short_sum((path - truth) ** 2) * (strides * lags**_LAG_POWER) ** 2
        path_loss = jnp.mean(jnp.sqrt(squares + self.knee**2) - self.knee)

        errors = jnp.sqrt(kernels.short_sum((futures - truth[:, None]) ** 2) + 1e-6)
        errors *= (strides * lags / lags.max())[:, None]
        spans = np.diff(lags, prepend=0) / lags.max()
        mean_errors = jnp.sum(errors * spans[None].astype(np.float32), axis=2)
        # One-hot, because an integer label's gradient would be a scatter.
        best = jax.nn.one_hot(mean_errors.argmin(1), FUTURES, dtype=logits.dtype)
        surprise = optax.softmax_cross_entropy(logits, best)
        return path_loss, jnp.mean(
            mean_errors.min(axis=1)
            + _FINAL_ERROR_WEIGHT * errors[..., -1].min(axis=1)
            + _ALL_FUTURES_WEIGHT * mean_errors.mean(axis=1)
            + _LIKELIHOOD_WEIGHT * surprise
        )


def forecaster_stage(setup: Setup) -> Stage:
    config, settings, feeder = setup.config, setup.config.forecaster, setup.feeder
    learner = ForecastLearner(
        learning_rate=settings.learning_rate,
        blender=build_blender(config, feeder.space.dim),
        steps=settings.steps,
        batch_size=_POINTS_PER_BATCH_ITEM * settings.batch_size,
        weight_decay=settings.weight_decay,
        knee=settings.knee,
    )
    train = make_examples(feeder.train, learner.blender, config, settings.example_points)
    most = min(_VALIDATION_POINTS, settings.example_points)
    validation = make_examples(feeder.validation, learner.blender, config, most, varied=False)
    return learner.stage("forecaster", settings, (train, validation, setup.key), keep_best=False)


def _rows(examples: Examples, rows: Array) -> Examples:
    motion, *rest = jax.tree.map(lambda array: array[rows], examples)
    return Examples(jax.tree.map(lambda array: array.astype(jnp.float32), motion), *rest)


def _stretched(batch: Examples, key: PRNGKeyArray) -> Examples:
    """Rescales each point's surroundings a little, and mirrors half of them."""
    (mirror_key, scale_key), (rows, _, dim) = jax.random.split(key), batch.paths.shape
    mirror = jax.random.rademacher(mirror_key, (rows, 1), jnp.float32)
    scale = jnp.exp(_RESCALING * jax.random.normal(scale_key, (rows, 1), jnp.float32))
    factors = scale * jnp.where(jnp.arange(dim)[None] == 1, mirror, 1)

    def stretch(vectors: Array) -> Array:
        return vectors * jnp.expand_dims(factors, range(1, vectors.ndim - 1))

    names = "steps", "neighbours", "mismatches", "paths"
    motion = batch.motion._replace(**{name: stretch(getattr(batch.motion, name)) for name in names})
    return batch._replace(motion=motion, paths=stretch(batch.paths))
