"""`make docs`. Given the names of pages, as in `rollouts`, it writes only those."""

import sys

from tests.reference import tables

for table in tables():
    if table.page in (sys.argv[1:] or [table.page]):
        table.path.write_text(table.written_into(table.path.read_text("utf-8")), "utf-8")
