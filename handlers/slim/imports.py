"""Spares an artifact's libraries some costly imports that no request uses.

Their versions are pinned. If a new one no longer fits an edit, the build stops.
"""

import ast
from collections.abc import Iterator
from pathlib import Path

from slim import MARK, MisfitError

# In each file, the imports from this package move into the functions that use them.
DEFERRED = {
    "aws_lambda_powertools/logging/logger.py": "aws_lambda_powertools.utilities",
    "boto3/docs/__init__.py": "boto3.docs",
    "boto3/docs/docstring.py": "boto3.docs",
    "botocore/docs/__init__.py": "botocore.docs",
    "botocore/docs/docstring.py": "botocore.docs",
    "dateutil/_tzdata_impl.py": "importlib.resources",
    "urllib3/http2/__init__.py": "importlib.metadata",
}

Function = ast.FunctionDef | ast.AsyncFunctionDef


def cut(artifact: Path) -> None:
    for name, package in DEFERRED.items():
        defer(artifact / name, package)
    _skip_s3transfer(artifact / "boto3/compat.py")
    # It loads ctypes before it fails on Linux, and dateutil expects that ImportError.
    (artifact / "dateutil/tz/win.py").unlink()


def defer(path: Path, package: str) -> None:
    lines = path.read_text("utf-8").splitlines(keepends=True)
    module = ast.parse("".join(lines))
    imports = _imports(module, package)
    if not imports:
        raise MisfitError(f"{path} imports nothing from {package}.")
    if fixed := sorted(imports.keys() - _read_only_by_functions(module)):
        raise MisfitError(f"{path} exports, rebinds or loads with {', '.join(fixed)}.")

    for statement in imports.values():
        for number in range(statement.lineno - 1, statement.end_lineno or statement.lineno):
            lines[number] = ""
    for function in _outermost_functions(module):
        used = {imports[name.id] for name in _names(*function.body) if name.id in imports}
        for text in sorted(map(ast.unparse, used)):
            first = function.body[0 if ast.get_docstring(function) is None else 1]
            moved = f"{' ' * first.col_offset}{text}  {MARK}\n"
            lines[first.lineno - 1] = moved + lines[first.lineno - 1]
    path.write_text("".join(lines), "utf-8")


def _imports(module: ast.Module, package: str) -> dict[str, ast.stmt]:
    """The statement that binds each name."""
    return {
        alias.asname or alias.name.partition(".")[0]: statement
        for statement in module.body
        if isinstance(statement, ast.Import | ast.ImportFrom)
        for alias in statement.names
        if f"{getattr(statement, 'module', None) or alias.name}.".startswith(f"{package}.")
    }


def _read_only_by_functions(module: ast.Module) -> set[str]:
    bodies = (statement for f in _outermost_functions(module) for statement in f.body)
    reads = {name for name in _names(*bodies) if isinstance(name.ctx, ast.Load)}
    others = {name.id for name in _names(module) if name not in reads}
    parameters = {node.arg for node in ast.walk(module) if isinstance(node, ast.arg)}
    return {name.id for name in reads} - others - parameters


def _outermost_functions(node: ast.AST) -> Iterator[Function]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield child
        else:
            yield from _outermost_functions(child)


def _names(*nodes: ast.AST) -> list[ast.Name]:
    return [inner for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Name)]


def _skip_s3transfer(compat: Path) -> None:
    """`import boto3` loads all of it, and multiprocessing, to set one flag for S3's transfers."""
    source, line = compat.read_text("utf-8"), "from s3transfer.manager import TransferConfig"
    if line not in source:
        raise MisfitError(f"{compat} no longer says: {line}")
    compat.write_text(source.replace(line, f"TransferConfig = None  {MARK}"), "utf-8")
