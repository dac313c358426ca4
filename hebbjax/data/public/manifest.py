"""The public data sets: where each file comes from, and whom to credit for it.

`files.csv` gives each file's folder here, its repository's owner, its path and its hash.
"""

import csv
import dataclasses
from importlib import resources
from pathlib import PurePosixPath


@dataclasses.dataclass(frozen=True)
class Source:
    """A GitHub repository at one commit."""

    repository: str
    commit: str
    licence: str
    credit: str


@dataclasses.dataclass(frozen=True)
class PublicFile:
    """`local` is relative to the download folder, and `upstream` to the repository."""

    local: PurePosixPath
    source: Source
    upstream: str
    sha256: str


SETS = {
    "games": "two bot games recorded from the engine (7 MB)",
    "pedestrians": "480 people crossing a corridor (3 MB)",
    "crowds": "two dense crowds at bottlenecks",
    "eth_ucy": "the eight files of the ETH/UCY benchmark of pedestrian forecasting",
    "tournament": "456 professional 1v1 replays from 2019 (66 MB)",
    "hsc_xx": "317 replays of a later event, kept for the win predictor's final score",
    "assorted": "21 replays of many versions and kinds, for testing (2 MB)",
    "observations": "messages from the game's API, for testing (22 MB)",
}

_SOURCES = (
    Source(
        "mataeo-eh/Thesis_ML",
        "57c1bd5f8f536912965413332181f084f46671aa",
        "Apache-2.0",
        "Mataeo John Anderson",
    ),
    Source(
        "PedestrianDynamics/PedPy",
        "8179b4b39e7c1e09eeb6b7d0f4e41f66e98cd6e4",
        "MIT for PedPy, and CC BY 4.0 where the archive's data is cited",
        "the Pedestrian Dynamics Data Archive of Forschungszentrum Jülich (doi:10.34735/ped.2013.5"
        " and doi:10.34735/ped.2018.1), and PedPy's authors at its IAS-7, with Tobias Schrödter",
    ),
    Source(
        "StanfordASL/Trajectron-plus-plus",
        "1031c7bd1a444273af378c1ec1dcca907ba59830",
        "not stated for the data",
        "Pellegrini et al. 2009 (ETH) and Lerner et al. 2007 (UCY)",
    ),
    Source(
        "ZephyrBlu/sc2-replay-analysis",
        "ab077ae94d26b1ea58d02e52b21042d39547eaf8",
        "MIT",
        "ZephyrBlu",
    ),
    Source("ggtracker/sc2reader", "a7778d0436ba37540bfd11f1892a502f5b9c1456", "MIT", "Graylin Kim"),
    Source(
        "StoicLoofah/spawningtool", "ef69a68c90e1b69051a3225a9bcba48364950a62", "MIT", "Kevin Leung"
    ),
    Source(
        "google-deepmind/pysc2",
        "0df53d38c153972f1e368572ba65b1442a0fd41f",
        "Apache-2.0",
        "DeepMind",
    ),
)
_REPLAY_NAME_DIGITS = 16
_CLEARER_NAMES = {"traj.txt": "ao_300.txt"}


def files_of(set_name: str) -> list[PublicFile]:
    """The files of one of the `SETS`."""
    sources = {source.repository.split("/")[0]: source for source in _SOURCES}
    manifest = resources.files().joinpath("files.csv").read_text("utf-8")
    return [
        PublicFile(_local_path(row), sources[row["owner"]], row["path"], row["sha256"])
        for row in csv.DictReader(manifest.splitlines())
        if set_name in PurePosixPath(row["folder"]).parts
    ]


def _local_path(row: dict[str, str]) -> PurePosixPath:
    name = PurePosixPath(row["path"]).name
    if name.endswith(".SC2Replay"):  # Upstream, dozens are called after the same map.
        name = f"{row['sha256'][:_REPLAY_NAME_DIGITS]}.SC2Replay"
    return PurePosixPath(row["folder"], _CLEARER_NAMES.get(name, name))
