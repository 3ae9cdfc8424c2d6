"""Forgetting must not put a guide in force, or out of it."""

from tests.archive.halls import rooms_in


def in_force(home):
    return {guide["slug"] for guide in home.json("guide", "list") if not (guide["retired"] or guide["superseded_by"])}


def supersede(home, old, **where):
    return home.run("remember", f"No more of {old}.", "--supersedes", old, **where).stdout.strip()


async def test_forgetting_changes_no_guides_force(home):
    async with rooms_in(home) as rooms:
        await rooms.agree("Money", "Charge once.")
        await rooms.agree("Logs", "Log once.")
        outdated = supersede(home, "money")
        await rooms.agree("Money", "Charge once, with a key.", guide="money")
    supersede(home, outdated)
    supersede(home, "logs")
    assert in_force(home) == {"money"}

    home.run("forget", outdated)
    home.run("forget", "logs")

    assert in_force(home) == {"money"}


async def test_a_guide_of_no_project_is_not_said_to_be_back_while_a_projects_note_supersedes_it(home):
    async with rooms_in(home) as rooms:
        await rooms.agree("Money", "Charge once.")
    shop = home.repository("shop")
    note = supersede(home, "money", cwd=shop)

    assert f"moothall forget {note}" in home.run("guide", "retire", "money", "--undo", cwd=shop, code=1).stderr
