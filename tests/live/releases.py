"""python -m tests.live.releases

Records what the handlers' schemas take, and no earlier release did, under the current version.
"""

import json

from cfn_settle import __version__
from cfn_settle.core.schema import Choice, ListOf, Struct
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.plan.releases import RECORD


def features(kind, path=""):
    if isinstance(kind, Struct):
        for name, member in kind.members.items():
            yield (inner := f"{path}.{name}".lstrip("."))
            yield from features(member.type, inner)
    elif isinstance(kind, ListOf):
        yield from features(kind.item, path)
    elif isinstance(kind, Choice):
        yield from (f"{path}: {value}" for value in kind.values)


def up_to_date():
    record = json.loads(RECORD.read_text("utf-8")) | {__version__: {}}
    for name, kind in TYPES.items():
        released = {feature for added in record.values() for feature in added.get(name, [])}
        if new := {name, *features(Struct(kind.schema().members))} - released:
            record[__version__][name] = sorted(new)
    return f"{json.dumps(record, indent=1)}\n"


if __name__ == "__main__":
    RECORD.write_text(up_to_date(), "utf-8")
