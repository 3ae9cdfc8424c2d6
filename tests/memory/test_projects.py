"""What belongs to which project."""

import subprocess

from tests.support.clients import Seat


async def agree(window, topic, text):
    made = await window.create(seat="*", topic=topic, draft=text, min_turns_before_agree=0)
    await Seat(window, made.joined, "b").agree()


async def test_what_has_no_project_enters_no_projects_prompts_or_files_unasked(home):
    member, shop = home.member("m"), home.repository("shop")
    async with home.stdio() as nowhere, home.stdio(cwd=shop) as window:
        await agree(nowhere, "Acme pricing discount", "Acme gets 40 percent off.")
        opened = await window.create(topic="Acme pricing discount", recall=True)
        await window.call("council_review", code="price = 1", members=["m"])
        assert "40 percent" not in opened.joined + member.prompts[0]
        assert "40 percent" in await window.call("guide_get", slug="acme-pricing-discount")
    assert "--unfiled" in home.run("guide", "sync", cwd=shop).stderr
    assert not (shop / "docs").exists()
    home.run("guide", "sync", "--unfiled", cwd=shop)
    assert (shop / "docs/guides/acme-pricing-discount.md").exists()


async def test_a_repository_that_gains_a_remote_keeps_what_it_had(home):
    shop, clone = home.repository("shop"), home.repository("clone", "git@example.com:team/shop.git")
    async with home.stdio(cwd=shop) as window, home.stdio(cwd=clone) as other:
        await agree(window, "Logging", "Log as quokka.")
        await agree(window, "Retries", "Twice.")
        await agree(other, "Retries", "Thrice.")
        await window.call("memory_remember", decision="Use wombat.")
    subprocess.run(
        ["git", "remote", "add", "origin", "https://example.com/team/shop"], cwd=shop, env=home.env, check=True
    )

    async with home.stdio(cwd=shop) as window:
        assert "Log as quokka." in await window.call("memory_recall", query="quokka")
        assert "Use wombat." in await window.call("memory_recall", query="wombat")
        assert "Thrice." in await window.call("guide_get", slug="retries")
    assert sorted(guide["slug"] for guide in home.json("guide", "list", "--all")) == ["logging", "retries", "retries"]


async def test_a_question_with_much_background_still_recalls_its_topic(home):
    async with home.stdio() as window:
        await agree(window, "Retry policy for HTTP clients", "Twice, with jitter.")
        background = (
            "the payment gateway had an outage, and queued requests piled up until operators restarted the workers"
        )
        opened = await window.create(
            topic=f"Should we keep our retry policy for HTTP clients? Background: {background}.", recall=True
        )
        assert "Twice, with jitter." in opened.joined
        assert "no longer in force" in await window.call(
            "memory_remember", decision="Never.", supersedes="retry-policy-for-http-clients"
        )


async def test_a_deleted_guide_leaves_no_copy_in_a_review(home):
    member = home.member("m")
    async with home.stdio() as window:
        await agree(window, "Logging", "Log as zebrafrog.")
        await window.call("council_review", code="print(1)", members=["m"])
    assert "zebrafrog" in member.prompts[0]
    home.run("guide", "delete", "logging", "--yes")
    assert not any(b"zebrafrog" in file.read_bytes() for file in home.database.parent.glob("moothall.db*"))


def test_a_home_folder_that_is_a_repository_does_not_open_its_other_projects(home):
    home.repository(".", "https://example.com/ada/dotfiles")
    member = home.member("mine")
    for name in ("project/plan.txt", "diary.txt"):
        (home.folder / name).write_text("Retry three times.")

    home.run("ask", "Sound?", "--member", "mine", "--file", "plan.txt")
    refused = home.run("ask", "Sound?", "--member", "mine", "--file", str(home.folder / "diary.txt"), code=1)

    assert "outside" in refused.stderr
    assert len(member.requests) == 1
