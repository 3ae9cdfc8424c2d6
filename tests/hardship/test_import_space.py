import random
import subprocess

import pytest

from tests.archive.test_import_beside_writes import export_of

pytestmark = pytest.mark.servers


def test_an_import_with_no_space_for_its_temporary_database_says_so(home, disk):
    text = random.Random(0).randbytes(15_000).hex(" ", 4)
    note = {"type": "note", "project": "", "author": "ada", "at": 1, "topic": "", "decision": text, "supersedes": ""}
    (home.project / "notes").write_bytes(export_of([note | {"id": f"note_{number}"} for number in range(60)]))
    home.env |= {"MOOTHALL_DB": str(home.folder / "elsewhere.db"), "SQLITE_TMPDIR": str(disk.outside)}

    # It is a fresh process, since SQLite reads that variable when it is loaded.
    with disk.full(), home.start("import", "notes", fresh=True, stderr=subprocess.PIPE) as importing:
        assert importing.communicate(timeout=60)[1].startswith("disk_full: There is no space for the import's")
    assert home.json("import", "notes")["notes"]["added"] == 60


def test_a_file_is_not_blamed_for_the_want_of_space_to_copy_it(home, disk):
    (home.project / "notes").write_bytes(b"\n" * 100_000)
    home.env["TMPDIR"] = str(disk.outside)

    with disk.full(but=40_960):
        assert home.run("import", "notes", code=1).stderr.startswith("disk_full: The output, or a temporary file, ")
