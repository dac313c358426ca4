"""Made-up 1v1 replays, in which the side with more workers usually wins."""

import dataclasses

import numpy as np

from hebbjax.data.sc2.replay import Replay, ReplayHeader, events
from hebbjax.win.games.reading import Game
from hebbjax.win.games.timeline import STATS, make_timeline

HOMES = {1: 30 + 30j, 2: 130 + 120j}


def random_replay(seed, samples=30):
    rng = np.random.default_rng(seed)
    growth, stream, actions = rng.uniform(0.5, 1.5, 2), [], []
    for player, home in HOMES.items():
        stream.append(events.Birth(0, player, "commandcenter", player, home))
    for sample in range(samples):
        for player, home in HOMES.items():
            loop, unit = 160 * sample + 1, 10 + 2 * sample + player
            values = dict(zip(STATS, rng.integers(0, 200, len(STATS)).tolist(), strict=True))
            values["workers_active_count"] = int(12 + growth[player - 1] * sample)
            kind = rng.choice(["marine", "scv", "barracks", "unitfromalaterpatch"])
            stream += [
                events.Birth(loop, unit, str(kind), player, home + sample, kind != "barracks"),
                events.PlayerStats(loop, player, values),
                events.Completion(loop + 50, unit),
                events.Fixes(loop + 60, {unit: home + 2j * sample}),
                events.Upgrade(loop + 70, player, str(rng.choice(["stimpack", "sprayterran"]))),
            ]
            if rng.random() < 0.3:
                stream.append(events.Death(loop + 400, unit, home, killer=1))
            actions += [events.Action(loop + 9, player, int(k)) for k in rng.integers(5, size=6)]
    races = tuple(rng.choice(["Protoss", "Terran", "Zerg"], 2).tolist())
    winner = 1 + int(growth[1] - growth[0] > rng.normal(0, 0.1))
    header = ReplayHeader("9.9", 9, None, "", (160, 160), 160 * samples, races, True, winner, True)
    return Replay(
        dataclasses.replace(header, opponents=f"pair {seed // 2}"),
        tuple(sorted(stream, key=lambda event: event.loop)),
        tuple(actions),
    )


def random_games(seeds):
    return [Game(f"{s}.SC2Replay", f"{s:03}", make_timeline(random_replay(s))) for s in seeds]


def cut(replay, loop):
    """The replay as it would be had the game ended at `loop`, with the other player winning."""
    header = dataclasses.replace(replay.header, loops=loop, winner=3 - replay.header.winner)
    kept = (tuple(e for e in part if e.loop <= loop) for part in (replay.events, replay.actions))
    return Replay(header, *kept)


def swap(replay):
    def swapped(event):
        is_players = getattr(event, "player", 0) in (1, 2)
        return event._replace(player=3 - event.player) if is_players else event

    header = dataclasses.replace(replay.header, races=replay.header.races[::-1])
    return Replay(header, *(tuple(map(swapped, part)) for part in (replay.events, replay.actions)))
