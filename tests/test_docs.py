"""The manual's examples run, and say what the package does."""

import doctest
import re
import runpy
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import xdrifter
from xdrifter.spectral import Status

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted(page.name for page in DOCS.glob("*.md"))
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in (ROOT / "xdrifter").rglob("*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)

run = runpy.run_path(str(DOCS / "draw.py"))["run"]


def text(page):
    return page.read_text(encoding="utf-8")


def test_the_readme_example_finds_barriers_without_arguments(tmp_path):
    out = run(ROOT / "README.md", tmp_path)["out"]
    assert out.cluster_size.chosen_by == "evidence"
    assert "barrier" in out.boundary_verdict.values


def drawn(page, folder):
    """Run a page, check that it draws the pictures that it shows, and return its variables."""
    made = run(DOCS / f"{page}.md", folder)
    names = {path.name for path in folder.iterdir()}
    assert names == {path.name for path in DOCS.glob(f"images/{page}_*")}
    assert all(plt.imread(folder / name)[..., :3].std() > 0.05 for name in names)
    return made


@pytest.mark.parametrize(
    "page", ["data", "transport", "vortices", "sharing", "saving", "scale", "command"]
)
def test_a_page_draws_its_pictures_and_prints_what_it_quotes(page, tmp_path, capsys):
    drawn(page, tmp_path)
    printed = capsys.readouterr().out
    quoted = re.findall(r"```text\n(<xdrifter.*?)```", text(DOCS / f"{page}.md"), re.S)
    assert [each for each in quoted if each not in printed] == []


def test_the_page_on_robustness_draws_the_verdicts_that_it_describes(tmp_path):
    with pytest.warns(xdrifter.XdrifterWarning, match="tracks end"):
        made = drawn("robustness", tmp_path)
    assert set(made["judged"].boundary_verdict.values) == {"barrier", "open", "tracks_end"}


def test_the_tutorial_gets_its_labels_back(tmp_path):
    made = drawn("tutorial", tmp_path)
    assert made["joined"].obs_cluster.equals(made["out"].obs_cluster)


def test_the_names_on_the_page_on_figures_lie_in_their_seas(tmp_path):
    table = drawn("figures", tmp_path)["out"].itinerary.summary()
    centres = table.set_index("name")[["lon", "lat"]].T.to_dict("list")
    assert centres == {
        "Subtropical gyre": pytest.approx([-50, 28], abs=10),
        "Hudson Bay": pytest.approx([-85, 60], abs=6),
        "Baffin Bay": pytest.approx([-68, 73], abs=6),
        "Subpolar gyre": pytest.approx([-30, 58], abs=10),
    }


def test_the_tiny_example_gives_the_matrices_and_the_cut_that_it_shows(tmp_path):
    made = drawn("method", tmp_path)
    shown = text(DOCS / "method.md").split("```text\n")[1].splitlines()[:4]
    rows = [[int(digit) for digit in re.findall(r"\d", line)] for line in shown]
    assert rows == [[*g, *q] for g, q in zip(made["G"], made["Q"], strict=True)]
    assert float(made["out"].ncut) == pytest.approx(2 / 15)


def test_refinement_lowers_ncut_as_the_page_on_regions_says(tmp_path):
    made = drawn("regions", tmp_path)
    assert made["refined"].ncut < made["tree"].ncut


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner()
    examples = [
        test for test in doctest.DocTestFinder().find(import_module(module)) if test.examples
    ]
    assert examples
    for test in examples:
        # A class comes before its methods, whose examples go on from its own.
        test.globs = examples[0].globs
        assert not runner.run(test, clear_globs=False).failed


def test_the_readme_links_to_every_page_and_to_nothing_missing():
    links = set(re.findall(r"\]\((?!https:)([^)#]+)", text(ROOT / "README.md")))
    assert {f"docs/{page}" for page in PAGES} <= links
    assert [link for link in links if not (ROOT / link).exists()] == []


def test_the_result_format_lists_every_status():
    rows = re.findall(r"^\| (\d+) \| `(\w+)`", text(DOCS / "saving.md"), re.M)
    assert rows == [(str(status.value), status.name.lower()) for status in Status]


@pytest.mark.parametrize("page", ["CITATION.cff", "CHANGELOG.md"])
def test_the_version_is_the_packages(page):
    assert re.search(r"^(?:version:|##) (.+)", text(ROOT / page), re.M)[1] == xdrifter.__version__
