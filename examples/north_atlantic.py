"""Draw the README's picture: the regions of the North Atlantic, and their hierarchy.

python examples/north_atlantic.py DRIFTERS north_atlantic.png

DRIFTERS is the path or URL of Global Drifter Program data. All of its drifters are clustered, so
give it a North Atlantic subset.
"""

import argparse

import cartopy.crs as ccrs
import matplotlib.pyplot as plt

import xdrifter

CREDIT = "Data: NOAA Global Drifter Program (Lumpkin and Centurioni 2019). Land: Natural Earth."


def main() -> None:
    parser = argparse.ArgumentParser(description="Map the regions of the North Atlantic.")
    parser.add_argument("drifters", help="path or URL of Global Drifter Program data")
    parser.add_argument("picture", help="the PNG to write")
    arguments = parser.parse_args()

    out = xdrifter.open_dataset(arguments.drifters).itinerary.cluster(12)

    figure = plt.figure(figsize=(11.5, 5.4), layout="constrained")
    panels = figure.add_gridspec(1, 2, width_ratios=(1.6, 1))
    regions = figure.add_subplot(panels[0], projection=ccrs.PlateCarree())
    out.itinerary.plot.regions(ax=regions, legend=False)
    regions.set_title("(a) Regions (grey: outliers only)", loc="left")
    regions.set_aspect("auto")
    tree = out.itinerary.plot.dendrogram(ax=figure.add_subplot(panels[1]))
    tree.set_title("(b) Hierarchy of splits", loc="left")
    figure.supxlabel(CREDIT, x=0.005, ha="left", size="small", color="0.35")
    figure.savefig(arguments.picture, dpi=150)


if __name__ == "__main__":
    main()
