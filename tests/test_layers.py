"""The package's imports, read from its source: those inside functions count too."""

import ast
import re
import sys
import tomllib
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]

# A part may import only the parts listed before it.
ORDER = [
    *["version", "common", "jit", "memory", "progress", "tasks", "threads", "locations", "land"],
    *["destination", "spelling", "options", "spectral", "tracks", "counts", "evidence", "methods"],
    *["result", "analysis", "transport"],
    *["files", "store", "datasets", "plot", "explore", "export"],
    *["accessor", "__init__", "cli", "__main__"],
]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted((ROOT / "xdrifter").rglob("*.py"))
}


@cache
def imports(module):
    """The modules that a module names in its import statements."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {member if member in MODULES else node.module for member in members}
    return found


def own_imports(module):
    return imports(module) & MODULES.keys()


def libraries(modules):
    roots = {name.partition(".")[0] for module in modules for name in imports(module)}
    return roots - sys.stdlib_module_names - {"xdrifter"}


def part(module):
    return module.split(".")[1] if "." in module else "__init__"


def test_every_part_has_a_place_in_the_order():
    assert sorted({part(module) for module in MODULES}) == sorted(ORDER)


def test_parts_import_only_earlier_parts():
    backwards = [
        f"{module} imports {other}"
        for module in MODULES
        for other in own_imports(module)
        if ORDER.index(part(other)) > ORDER.index(part(module))
    ]
    assert not backwards


def test_no_modules_form_a_cycle():
    # A cycle raises an error that lists its modules.
    order = TopologicalSorter({module: own_imports(module) for module in MODULES}).static_order()
    assert set(order) == set(MODULES)


def test_spectral_knows_nothing_of_xarray_dask_or_geography():
    reached, waiting = set(), {module for module in MODULES if part(module) == "spectral"}
    while waiting:
        reached |= waiting
        waiting = {other for module in waiting for other in own_imports(module)} - reached
    assert {part(module) for module in reached} <= {
        "spectral",
        "options",
        "threads",
        "common",
        "jit",
        "memory",
        "progress",
    }
    assert libraries(reached) <= {
        "numba",
        "numpy",
        "psutil",
        "scipy",
        "sklearn",
        "threadpoolctl",
        "tqdm",
    }


def test_every_imported_library_is_a_declared_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["cloud"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    imported = {{"sklearn": "scikit-learn"}.get(name, name) for name in libraries(MODULES)}
    assert imported <= declared
