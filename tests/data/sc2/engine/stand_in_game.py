"""Takes the place of the game's binary, and answers its protocol on a loopback websocket.

It reads `script.json` from its data folder, and writes its arguments and the requests it gets to
`log.jsonl`. It checks the plumbing. What it shows to whom follows reports, not the real game.
"""

import argparse
import gzip
import json
import os
from pathlib import Path

from google.protobuf import empty_pb2, json_format, unknown_fields
from websockets.sync.server import serve

from hebbjax.data.sc2.engine.protocol import import_messages

api = import_messages("sc2api")


def read_episode(path):
    """The game info, and player 1's observations, from one of pysc2's recorded episodes."""

    def fields(message, number):
        found = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
        return [field.data for field in found if field.field_number == number]

    episode = gzip.decompress(Path(path).read_bytes())
    observations = [fields(pair, 1)[0] for pair in fields(episode, 2)]
    return (
        api.ResponseGameInfo.FromString(fields(episode, 1)[0]),
        [api.ResponseObservation.FromString(observation) for observation in observations],
    )


class Game:
    def __init__(self, script):
        self.script, self.loop, self.status = script, 0, api.launched
        self.info, self.episode = {"start_raw": {"map_size": {"x": 100, "y": 120}}}, None
        if "episode" in script:
            self.info, self.episode = read_episode(script["episode"])

    def answer(self, request):
        kind = request.WhichOneof("request")
        if kind in ("quit", self.script.get("dies_at")):
            os._exit(0)
        body = self.script.get(kind) or getattr(self, kind)(getattr(request, kind))
        return api.Response(id=request.id, status=self.status, **{kind: body})

    def ping(self, _):
        return {}

    replay_info = ping

    def start_replay(self, request):
        self.status, self.viewer = api.in_replay, request.observed_player_id
        return {}

    def game_info(self, _):
        return self.info

    def step(self, request):
        self.loop = min(self.loop + request.count, self.script["last_loop"])
        if self.loop == self.script["last_loop"]:
            self.status = api.ended
        return {}

    def visible_units(self):
        units = self.script["units"]
        if self.viewer == 0:
            return [{**unit, "alliance": "Neutral"} for unit in units]
        return [unit for unit in units if unit["owner"] == self.viewer or "is_burrowed" not in unit]

    def observation(self, _):
        if self.episode:
            response = self.episode[self.loop // 1000]
        else:
            # Every unit's x follows the loop, so a test can tell when a frame was taken.
            place = {"x": self.loop % 100, "y": 7}
            units = [{**unit, "pos": place} for unit in self.visible_units()]
            response = api.ResponseObservation(observation={"raw_data": {"units": units}})
        response.observation.game_loop = self.loop
        if self.status == api.ended:
            response.player_result.add(player_id=1, result=api.Victory)
        return response


def main():
    parser = argparse.ArgumentParser()
    for name in ("-listen", "-port", "-dataDir", "-tempDir", "-dataVersion"):
        parser.add_argument(name)
    arguments, _ = parser.parse_known_args()
    folder = Path(arguments.dataDir)
    game = Game(json.loads((folder / "script.json").read_text()))

    def log(entry):
        with (folder / "log.jsonl").open("a") as file:
            print(json.dumps(entry), file=file)

    def talk(socket):
        while True:
            request = api.Request.FromString(socket.recv(decode=False))  # pysc2 calls it text.
            log(json_format.MessageToDict(request, preserving_proto_field_name=True))
            socket.send(game.answer(request).SerializeToString())

    log({"arguments": vars(arguments)})
    with serve(talk, "127.0.0.1", int(arguments.port), max_size=None) as server:
        server.serve_forever()


if __name__ == "__main__":
    main()
