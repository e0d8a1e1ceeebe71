"""Save results to Zarr so that a killed process never damages the store.

`write` checks the request, `encode` turns variables into Zarr documents and chunks, and
`transaction` swaps them in while `lock` keeps other writers out. `group` knows Zarr's two formats,
`keys` the kinds of storage, and `errors` what their failures mean.
"""

from xdrifter.store.write import recover, remove, write_result

__all__ = ["recover", "remove", "write_result"]
