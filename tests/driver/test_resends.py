"""A call that opens a room, sent again after its reply was lost."""

import anyio
import pytest

from tests.support.clients import Seat
from tests.support.home import Home, connect, eventually

OBJECTION = {"vote": "object", "reason": "Three tries double-charge a payment."}


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
def hall(request, tmp_path_factory):
    from tests.support import postgres

    home = Home(tmp_path_factory.mktemp("resends"), postgres.shared().database() if request.param != "sqlite" else None)
    with home.serve() as server:
        yield home, server.url


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("council_ask", {"question": "Ship?", "options": ["yes", "no"]}), ("council_review", {"code": "n = 1 / 0"})],
)
async def test_a_resent_council_is_the_same_one_until_it_ends(hall, tool, arguments):
    home, url = hall
    gate = home.folder / f"gate-{tool}"
    member = home.member(tool, {"_wait_for": str(gate)})
    arguments, sent = arguments | {"members": [tool]}, []

    async def send():
        sent.append(await window.call(tool, wait=0, **arguments))

    async with connect(url) as window:
        async with anyio.create_task_group() as tasks:
            for _ in range(3):
                tasks.start_soon(send)
        gate.touch()
        (room,) = {each.room for each in sent}
        assert sum("has opened this room already" in each for each in sent) == 2
        assert (await window.call("room_read", room=room)).state == "decided"
        assert len(member.requests) == 1

        anew = await window.call(tool, **arguments)
        assert (anew.room != room, anew.state, len(member.requests)) == (True, "decided", 2)


async def test_a_resent_room_create_gets_its_seat_back_and_the_review_that_was_paid_for(hall):
    home, url = hall
    gate = home.folder / "gate-create"
    critic = home.member("critic", OBJECTION | {"_wait_for": str(gate)}, OBJECTION)
    arguments = {"topic": "Retries", "seats": ["a", "b=critic"], "seat": "a", "draft": "Retry three times."}
    async with connect(f"{url}?window=one") as window:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(lambda: window.call("room_create", wait=50, **arguments))
            await anyio.to_thread.run_sync(eventually, lambda: critic.requests)
            tasks.cancel_scope.cancel()
        gate.touch()

        me = Seat(window, await window.call("room_create", wait=50, **arguments))
        assert OBJECTION["reason"] in me.joined and "Retry three times." in me.joined
        assert len(critic.requests) == 1

        await me.post("It is a draft.")  # so the reply arrived, and the next such call is meant
        assert (await window.call("room_create", **arguments)).room != me.room


async def test_other_windows_and_other_arguments_get_rooms_of_their_own(hall):
    home, url = hall
    home.member("slow", *[{"_sleep": 60}] * 5)
    arguments = {"topic": "Logging", "seats": ["a", "b=slow"], "draft": "Log once."}
    async with connect(f"{url}?window=one") as one, connect(f"{url}?window=two") as two, connect(url) as unknown:
        held = [await window.create(**arguments) for window in (one, two, unknown, unknown)]
        held.append(await one.create(**arguments, context="For the shop."))
        assert len({seat.room for seat in held}) == 5
        for seat in held:
            assert (await seat.read()).state == "open"
            await seat.manage("cancel")
