"""A team's limits, at their edges and past them."""

from dataclasses import replace

import pytest

from moothall.hall.service import open_hall
from moothall.hall.values import THE_HALL, Caller
from moothall.rules import limits
from moothall.rules.refusal import Refusal

ADA = Caller("ada@example.com", local=False, signed_in=True)


@pytest.fixture
async def hall(home):
    async with open_hall(home.database) as hall:
        await hall.accounts.create_key(THE_HALL, ADA.user)
        yield hall


async def fills_up(most, add, held=0):
    for number in range(held, most):
        await add(number)
    with pytest.raises(Refusal, match=f"too_many.*the limit is {most:,}"):
        await add(most)


async def test_keys(hall):
    await fills_up(limits.KEYS, lambda _: hall.accounts.create_key(THE_HALL, "bo@example.com"))


async def test_a_user_with_every_project_can_still_search_them_all_and_gets_back_the_place_of_an_emptied_one(hall):
    def remember(number):
        return hall.memory.remember(replace(ADA, project=f"{ADA.user}:p{number}"), f"Timeout number{number}.")

    await fills_up(limits.PROJECTS, remember)
    (hit,) = await hall.memory.recall(ADA, "number7")
    assert hit.decision.project == f"{ADA.user}:p7" and await hall.rooms(ADA) == []

    await hall.projects.share(replace(ADA, project=f"{ADA.user}:p8"), "bo@example.com")
    for emptied in (hit, *await hall.memory.recall(ADA, "number8")):
        await hall.memory.forget(ADA, emptied.decision.source)
    await fills_up(limits.PROJECTS, lambda number: remember(number + 1), held=limits.PROJECTS - 1)
    names = {each.id.partition(":")[2] for each in await hall.projects.listing(ADA)}
    assert names == {f"p{number}" for number in range(limits.PROJECTS + 1)} - {"p7"}


async def test_people(hall):
    ada = replace(ADA, project=f"{ADA.user}:shop")
    await fills_up(limits.PEOPLE, lambda number: hall.projects.share(ada, f"user{number}@example.com"), held=1)


async def test_an_upload(team):
    async with team.user("ada").http() as http:
        reply = await http.post("/api/archive.upload", content=b" " * (limits.UPLOAD_BYTES + 1))
    assert reply.status_code == 413 and "64 MB" in reply.text
