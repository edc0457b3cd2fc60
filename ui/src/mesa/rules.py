"""Prints the algebraic rules of the Mesa source tree in argv[1], one to a line.

It runs each generator script with a stand-in for AlgebraicPass, so no C is made and nothing is
written. A line that starts with "# file" names a file that the rules depend on.
"""

import argparse
import ast
import contextlib
import importlib.util
import io
import math
import sys
from pathlib import Path
from unittest import mock

SOURCES = Path(sys.argv[1], "src").resolve()
NIR = SOURCES / "compiler" / "nir"
OUT = sys.stdout


class Located(tuple):
    """A tuple that knows where it was written."""


def located(items, source):
    items = Located(items)
    items.source = source
    return items


class Locator(ast.NodeTransformer):
    def __init__(self, name):
        self.name = name

    def visit_Tuple(self, node):
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            return node
        arguments = [node, ast.Constant(f"{self.name}:{node.lineno}")]
        return ast.copy_location(ast.Call(ast.Name("_located", ast.Load()), arguments, []), node)


def spelled(value):
    if hasattr(value, "sources"):
        mark = "?" if getattr(value, "ignore_exact", False) else ""
        value = (mark + value.opcode, *value.sources)
    if isinstance(value, tuple):
        return "[" + " ".join(map(spelled, value)) + "]"
    if isinstance(value, float) and not math.isfinite(value):
        return f"{value:+}"
    return str(value).replace(" ", "")


class Recorder:
    def __init__(self, name, rules, *_, **__):
        for rule in rules:
            condition = rule[2] if len(rule) > 2 and isinstance(rule[2], str) else "true"
            source = getattr(rule, "source", script.name)
            fields = name, source, spelled(rule[0]), spelled(rule[1]), " ".join(condition.split())
            print(*fields, sep="\t", file=OUT)

    def render(self, *_, **__):
        return ""


class Arguments:
    """What any generator's command line would say."""

    import_path = str(NIR)

    def __getattr__(self, name):
        return None


def run(script, text):
    tree = ast.fix_missing_locations(Locator(script.name).visit(ast.parse(text, str(script))))
    scope = {"__name__": "__main__", "__file__": str(script), "_located": located}
    scope["open"] = lambda path, mode="r", *a, **k: io.StringIO() if "w" in mode else open(path, mode, *a, **k)
    with contextlib.redirect_stdout(io.StringIO()):
        exec(compile(tree, str(script), "exec"), scope)


# Mako only makes the C, so the rules can be read without it.
if importlib.util.find_spec("mako") is None:
    sys.modules["mako"] = sys.modules["mako.template"] = mock.MagicMock()
sys.path.insert(0, str(NIR))
import nir_algebraic

nir_algebraic.AlgebraicPass = Recorder
argparse.ArgumentParser.parse_args = lambda *_: Arguments()
for script in sorted(SOURCES.rglob("*.py")):
    text = script.read_text(encoding="utf-8", errors="replace")
    is_generator = "AlgebraicPass(" in text and script.name != "nir_algebraic.py" and script.parent.name != "tests"
    if is_generator or script.parent == NIR:
        print("# file", script.relative_to(SOURCES.parent), file=OUT)
    if is_generator:
        try:
            run(script, text)
        except Exception as error:
            if script.parent == NIR:
                raise
            print("# failed", f"{script.name}: {error!r}", file=OUT)
