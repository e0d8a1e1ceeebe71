"""Follow debris from off Florida to the Azores, and draw the pictures of docs/transport.md.

    python examples/transport.py DRIFTERS FOLDER

DRIFTERS holds tracks of the NOAA Global Drifter Program.
"""

import argparse
from pathlib import Path

import xdrifter

FLORIDA, AZORES = (-80, -72, 26, 34), (-30, -20, 35, 45)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drifters", help="a file or store of tracks")
    parser.add_argument("folder", type=Path, help="where to write the pictures")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)

    model = xdrifter.open_dataset(arguments.drifters).itinerary.transport("30D", bins=2)
    plume = model.itinerary.forward(FLORIDA, "5Y")
    trip = model.itinerary.travel_time(FLORIDA, AZORES, "10Y")
    for name, axes in (
        ("plume", plume.itinerary.plot.plume(["90D", "1Y", "2Y", "5Y"])),
        ("arrival", trip.itinerary.plot.arrival()),
    ):
        path = arguments.folder / f"transport_{name}.png"
        axes[0].figure.savefig(path, dpi=110)
        print(path)


if __name__ == "__main__":
    main()
