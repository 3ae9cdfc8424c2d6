from contextlib import closing

from moothall.store import guides, memory
from moothall.store.database import Database


def steps(connection, work):
    """Of SQLite's virtual machine."""
    driver, taken = connection.connection.dbapi_connection, []
    driver.set_progress_handler(lambda: taken.append(1), 1)
    work(connection)
    driver.set_progress_handler(None, 0)
    return len(taken)


async def test_reading_guides_costs_no_more_as_their_projects_memory_grows(tmp_path):
    def read(connection):
        assert [guide.slug for guide in guides.listing(connection, ["shop"])] == ["keys"]
        assert guides.texts(connection, "shop", [("keys", 2), ("keys", 1), ("logs", 1)]) == {
            ("keys", 1): "Text 1.",
            ("keys", 2): "Text 2.",
        }

    def work(connection):
        guide = guides.create(connection, "shop", "keys", "Keys", "rule")
        guides.add_version(connection, guide, *(guides.Version(n, f"rev_{n}", "", n, f"Text {n}.") for n in (1, 2)))
        before = steps(connection, read)
        for number in range(100):
            memory.put(connection, memory.Decision(f"note_{number}", "note", "shop", 3, "noted", "", "So."))
        return before, steps(connection, read)

    with closing(Database(tmp_path / "hall.db")) as database:
        before, after = await database.write(work)

    assert after < before + 100
