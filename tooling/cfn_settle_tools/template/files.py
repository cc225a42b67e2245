"""A user's file as text, and the one limit on what any file may expand to."""

import os
import re
import shutil
import sys
import tempfile
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from yaml.reader import Reader, ReaderError

STANDARD_INPUT = "-"
LINE_BREAK = re.compile(r"\r\n?|\n")
# Four times CloudFormation's own limit on a template.
MAX_SIZE = 4_000_000
_BOM = "\ufeff"


class Unreadable(Exception):
    """Reads as `file:line: cause` once the file's name is known."""

    def __init__(self, cause: str, line: int = 1, filename: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line
        self.filename = filename

    def __str__(self) -> str:
        return f"{self.filename}:{self.line}: {self.cause}" if self.filename else self.cause


def within_limit(size: int, line: int = 1) -> int:
    if size > MAX_SIZE:
        raise Unreadable(
            f"The file is over the limit of {MAX_SIZE // 1_000_000} MB, counted with its YAML "
            "aliases, Fn::ForEach, Fn::Sub and Fn::Join expanded.",
            line,
        )
    return size


class _Reader(Reader):
    """PyYAML's decoder, which tells UTF-16 from UTF-8 by the byte-order mark."""

    # YAML forbids more characters, which CloudFormation accepts in JSON.
    NON_PRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")  # type: ignore[misc]


@dataclass(frozen=True)
class File:
    """`text` has the file's own line endings, and no byte-order mark."""

    name: str
    text: str
    encoding: str
    bom: str

    @classmethod
    def read(cls, name: str) -> "File":
        data = _bytes_of(name)
        try:
            reader = _Reader(data)
        except ReaderError as error:
            raise Unreadable(
                f"The file is not text in UTF-8, or in UTF-16 with a byte-order mark: it has "
                f"0x{error.character:02X} here. Save it as UTF-8.",
                data.count(b"\n", 0, error.position) + 1,
            ) from None
        text = reader.buffer.removesuffix("\0")
        bom = _BOM if text.startswith(_BOM) else ""
        return cls(name, text.lstrip(_BOM), str(reader.encoding), bom)

    def encode(self, text: str) -> bytes:
        return (self.bom + text).encode(self.encoding)

    def replace(self, text: str) -> None:
        """In one step. A symbolic link stays one, and the file keeps its permissions."""
        path = Path(self.name).resolve()
        path.open("r+b").close()  # A rename would go through even if the file is read-only.
        descriptor, scratch = tempfile.mkstemp(dir=path.parent, prefix=".cfn-settle-")
        try:
            with os.fdopen(descriptor, "wb") as output:
                output.write(self.encode(text))
                output.flush()
                os.fsync(descriptor)
            shutil.copymode(path, scratch)
            os.replace(scratch, path)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(scratch)


def read_text(name: str) -> str:
    return LINE_BREAK.sub("\n", File.read(name).text)


def _bytes_of(name: str) -> bytes:
    try:
        with nullcontext(sys.stdin.buffer) if name == STANDARD_INPUT else open(name, "rb") as file:
            data = file.read(MAX_SIZE + 1)
    except OSError as error:
        raise Unreadable(f"The file cannot be read: {error.strerror}.") from None
    within_limit(len(data))
    return data
