"""Save results to Zarr so that a killed process never damages the store.

`write` checks the request, `encode` turns variables into Zarr documents and chunks, and
`transaction` swaps them in. `group` knows Zarr's two formats and `keys` the kinds of storage.
"""

from xdrifter.store.write import recover, write_result

__all__ = ["recover", "write_result"]
