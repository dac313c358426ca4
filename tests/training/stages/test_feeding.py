import dataclasses
import gc
import weakref

import jax
import numpy as np
import pytest
from ml_collections import ConfigDict

import hebbjax
from hebbjax import InputError
from hebbjax.data import Recording, save_recording, sources, splits, stored
from hebbjax.data.space import Space
from hebbjax.training.stages.feeding import Feeder

BUDGET = ConfigDict({"batch_size": 4, "epoch_steps": 10})


@pytest.fixture
def games(tmp_path, monkeypatch):
    """A folder of eight games, of which about two fit in memory."""
    for seed in range(8):
        game = hebbjax.simulate(frames=40 + seed, max_units=20 + 2 * seed, seed=seed)
        save_recording(game, tmp_path / "games" / f"{seed}.npz")
    monkeypatch.setattr(stored, "SHARD_POINTS", 2 * len(game.points))
    return tmp_path / "games"


def test_shards_share_their_shapes_and_cover_every_window(games):
    given = stored.open_recordings(games)
    frames = Feeder(given, given[:1], Space((0, 0), 1, "", None))
    feed = frames.feed(BUDGET, jax.random.key(0), length=10)
    shards = [feed.stream(epoch) for epoch in range(len(stored.deal_shards(given)))]
    assert len(shards) > 2
    assert len({str(jax.tree.map(np.shape, shard)) for shard in shards}) == 1
    assert sum(int(shard.sampler.count) for shard in shards) == sum(len(r) - 9 for r in given)
    for shard in shards:
        starts = np.asarray(jax.vmap(shard.sampler.draw)(jax.random.split(shard.key, 200)))
        sizes = shard.train.counts[starts[..., None] + np.arange(10)]
        assert np.all((sizes > 0) & (sizes <= np.array(shard.sampler.capacities)[:, None]))


def test_epochs_load_no_more_frames_than_they_draw_and_reach_them_all(games):
    given = stored.open_recordings(games)
    feed = Feeder(given, given[:1], Space((0, 0), 1, "", None)).feed(BUDGET, jax.random.key(0))
    tables = [feed.stream(epoch).train for epoch in range(40)]
    assert len(tables[0].counts) <= 40 + len(given)
    sizes = {table.points.tobytes(): table.counts.sum() for table in tables}
    assert sum(sizes.values()) == sum(recording.counts.sum() for recording in given)


@pytest.mark.thorough
def test_few_games_are_ever_in_memory_together(games, tmp_path, tiny_config, monkeypatch):
    alive, most, read = weakref.WeakSet(), [], sources.read_scenes

    def counted(*arguments):
        gc.collect(0)
        alive.update(recordings := read(*arguments))
        most.append(len(alive))
        return recordings

    monkeypatch.setattr(sources, "read_scenes", counted)
    config = tiny_config()
    config.data.split = "separated"
    hebbjax.train(games, tmp_path / "run", config)
    assert hebbjax.evaluate(tmp_path / "run", games)["reconstruction_loss"] < 0.05
    assert max(most) < 8 < len(most)


def test_a_files_held_out_chunks_cost_one_reading(games, monkeypatch):
    chunks = splits.split_chunks(stored.open_recordings(games), window=2, seed=0).test
    digests, digest = [], Recording.digest
    monkeypatch.setattr(Recording, "digest", lambda self: digests.append(self) or digest(self))
    assert sum(len(chunk.load()) for chunk in chunks) == 2 * len(chunks) > 20
    assert len(digests) == len({recording.name for recording in digests})


def test_a_file_that_changes_meanwhile_is_named(games):
    given = stored.open_recordings(games)
    save_recording(dataclasses.replace(given[0].load(), name="other"), games / "6.npz")
    with pytest.raises(InputError, match=r"6\.npz has changed"):
        given[6].load()
