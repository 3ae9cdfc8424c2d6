"""The same input gives the same result on SQLite and on PostgreSQL."""

from functools import partial

import pytest

from moothall.hall.values import THE_HALL, GuideQuery
from moothall.rules.refusal import Refusal
from moothall.store import archive, calls, memory, memory_index
from moothall.store.database import Database
from tests.archive.halls import rooms_in
from tests.support.home import Home

pytestmark = pytest.mark.servers

ODD = "nul\x00 one\x01\x02 \x01\x03 '%s\\"
HAN = [chr(0x4E00 + number * 7919 % 20_000) for number in range(2_000)]  # it does not compress


@pytest.fixture(params=["sqlite", "postgres"])
async def rooms(request, tmp_path, shared_home):
    async with rooms_in(shared_home if request.param == "postgres" else Home(tmp_path)) as rooms:
        yield rooms


async def test_control_characters_are_kept_and_find_nothing_by_mistake(rooms):
    rooms = rooms.of(ODD)
    hall, caller = rooms.hall, rooms.caller
    room = await rooms.agree("Odd", ODD)
    note = await hall.memory.remember(caller, ODD, topic=ODD)
    await hall.windows.note(caller, ODD)

    assert (await hall.summary(THE_HALL, room)).project == ODD
    assert (await hall.guides.get(caller, GuideQuery("odd"))).body == ODD
    assert note in await hall.memory.recall(caller, ODD)
    assert await hall.memory.recall(rooms.of(ODD.replace("\x00", "")).caller, "nul") == []
    with pytest.raises(Refusal, match="unknown_room"):
        await hall.summary(THE_HALL, f"{room}\x00")


async def test_a_projects_name_has_one_limit(rooms):
    await rooms.of("".join(HAN[:760])).agree("".join(HAN[-200:]), "Retry.")
    with pytest.raises(Refusal, match=r"too_long: .* 6,000 bytes"):
        await rooms.of("".join(HAN)).open("Retries")


async def test_a_text_of_more_words_than_a_tsvector_holds_is_found_by_its_last(shared_home):
    words = [f"{number:064}" for number in range(17_000)]
    decision = memory.Decision("note_long", "note", "long", 1.0, "noted", "Glossary", "It is long.")
    database = Database(shared_home.database)
    await database.write(lambda connection: memory.put(connection, decision, " again ".join(words)))
    for word in ("again", words[-1]):
        assert len(await database.read(partial(memory_index.search, words=[word], projects=["long"], most=5))) == 1
    database.close()


async def test_a_hall_moves_to_postgresql_with_the_same_export_and_the_same_scores(home, tmp_path):
    old = Home(tmp_path / "old")
    async with rooms_in(old) as rooms:
        for topic in ("Retries", "Retries", "Retries b", "retries a", "Política", "日志"):
            room = await rooms.agree(topic, f"Retry the {topic} job.")
        for number in range(12):
            await rooms.hall.memory.remember(rooms.caller, f"The job {'waits ' * number} {'日志' * (number % 5)}")
    database = Database(old.database)
    huge = archive.Call(1, "pen", "a", 1.0, 1.0, 2**39, 2**39, 0.5)
    await database.write(lambda connection: archive.add_calls(connection, room, [huge, huge]))
    database.close()
    exported = old.run("export", "--all").stdout

    home.run("import", "-", stdin=exported)

    assert home.run("export", "--all").stdout == exported
    for query in ("waiting 日志", "politica job"):
        assert home.json("recall", query)[:5] == old.json("recall", query)[:5] != []
    database = Database(home.database)
    [spend] = await database.read(lambda connection: calls.spending(connection, room))
    database.close()
    assert spend.input_tokens == 2**40 and type(spend.input_tokens) is int


async def test_a_deleted_guide_is_in_no_row(home, server):
    def tables_that_hold_it():
        names = [name for (name,) in server.execute("SELECT relname FROM pg_stat_user_tables", home.database)]
        query = " UNION ".join(f"SELECT '{name}' FROM {name} AS t WHERE t::text LIKE '%xylophon%'" for name in names)
        return {name for (name,) in server.execute(query, home.database)}

    async with rooms_in(home) as rooms:
        await rooms.agree("Office keys", "Hide the xylophone.")
        reminded, *_ = await rooms.open("Office keys")
        assert tables_that_hold_it() >= {"entries", "versions", "memories", "memory_gists"}

        home.run("guide", "delete", "office-keys", "--yes")

        assert tables_that_hold_it() == set() and await rooms.hall.summary(rooms.caller, reminded)
