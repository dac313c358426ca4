"""Writes a simulated skirmish. The defaults give the size of the paper's game.

hebbjax simulate --out=skirmish.npz --frames=1500 --units=80

Running it again changes nothing, and a file that holds something else is never overwritten.
"""

from absl import flags

from hebbjax import cli
from hebbjax.data import simulator, storage
from hebbjax.errors import InputError

_OUT = flags.DEFINE_string("out", None, "The recording to write, ending in .npz.")
_FRAMES = flags.DEFINE_integer("frames", simulator.PAPER_FRAMES, "How many frames to record.")
_UNITS = flags.DEFINE_integer("units", simulator.PAPER_UNITS, "The most units alive at once.")
_SPACING = flags.DEFINE_float("spacing", simulator.PAPER_SPACING, "Seconds between frames.")
_SEED = flags.DEFINE_integer("seed", 0, "Chooses the course of the battle.")
_SCENE = flags.DEFINE_enum("scene", "skirmish", simulator.SCENES, "Or wanderers: random walks.")


def main() -> None:
    if not _OUT.value:
        raise InputError("pass --out=FILE.npz to say where the recording goes")
    recording = simulator.simulate(
        _FRAMES.value, _SPACING.value, _UNITS.value, _SEED.value, _SCENE.value
    )
    written = storage.save_new_recording(recording, _OUT.value)
    outcome = "now holds" if written else "already holds"
    print(f"{_OUT.value} {outcome} {len(recording):,} simulated frames")


if __name__ == "__main__":
    cli.run(main)
