"""Working out who an order went to."""

from types import SimpleNamespace

import pytest

from hebbjax.data.sc2.replay import game_stream
from hebbjax.data.sc2.replay.events import RIGHT_CLICK, Order, Sighting

USER, PLAYER, ATTACK = 5, 1, 77


def event(name, pid=USER, mask=("None", None), **fields):
    return SimpleNamespace(
        name=name, frame=0, pid=pid, mask_type=mask[0], mask_data=mask[1], **fields
    )


def select(*units, **fields):
    return event("SelectionEvent", control_group=10, new_unit_ids=units, **fields)


def command(ability=None, queued=False, **fields):
    fields |= {"has_ability": bool(ability), "ability_id": ability, "flag": {"queued": queued}}
    return event("TargetPointCommandEvent", x=1, y=2, **fields)


def translate(*stream):
    return list(game_stream.translate(stream, {USER: PLAYER}, {ATTACK: "Attack"}))


@pytest.mark.parametrize(
    ("mask", "left"),
    [
        (("Mask", [True, False]), (20, 30)),
        (("Mask", [False, False, True, True]), (10, 20)),
        (("OneIndices", [1, 9]), (10, 30)),
        (("ZeroIndices", [2, 9]), (30,)),
    ],
)
def test_masks_count_along_sorted_tags(mask, left):
    assert translate(select(30, 10, 20), select(mask=mask), command()) == [
        Order(0, PLAYER, left, RIGHT_CLICK, 1 + 2j)
    ]


def test_control_groups():
    nothing = ("ZeroIndices", [])
    (order,) = translate(
        select(10),
        event("SetControlGroupEvent", control_group=1),
        select(20, mask=nothing),
        event("AddToControlGroupEvent", control_group=1),
        select(30, mask=nothing),
        event("GetControlGroupEvent", control_group=1),
        command(),
    )
    assert order.units == (10, 20)


def test_a_repeat_keeps_the_ability_and_takes_the_new_target():
    assert translate(
        select(10),
        command(ATTACK, queued=True),
        event("UpdateTargetUnitCommandEvent", x=3, y=4, target_unit_id=99),
        event("CommandManagerStateEvent"),
    )[1:] == [Sighting(0, 99, 3 + 4j), Order(0, PLAYER, (10,), "Attack", 3 + 4j, 99, queued=True)]


def test_observers_give_no_orders():
    assert translate(select(10, pid=0), command(pid=0)) == []
