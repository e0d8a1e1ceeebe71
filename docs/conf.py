"""Build the manual with ``sphinx-build -W docs build/manual``. It needs no network."""

from xdrifter import __version__

project = "xdrifter"
author = "the xdrifter developers"
copyright = author
release = __version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = f"xdrifter {release}"

myst_heading_anchors = 3
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_rtype = False
napoleon_use_param = False
toc_object_entries_show_parents = "hide"
