"""Print a pin for the oldest release of each dependency that the project claims to work with."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["cloud"]:
    print(requirement.replace(">=", "=="))
