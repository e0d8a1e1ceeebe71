"""The warnings of a clustering, which a result does not store but can give again."""

from xdrifter.common import caught_warnings
from xdrifter.counts import Counts
from xdrifter.methods import Method
from xdrifter.methods.advice import LeftOut
from xdrifter.methods.method import Votes
from xdrifter.result.format import Result, result_names
from xdrifter.spectral import Partition


def warnings_of(result: Result) -> list[str]:
    """Ask the result's method for its warnings again."""
    method, votes = result.method, Votes(_partition(result, "segment"), result["bin_cluster"])
    variables = {name: result.dataset.variables[name] for name in result_names(result.dataset)}
    with caught_warnings() as of_chance:
        method.warn_of_chance(variables)
    return of_chance + omissions(method, result.counts, _partition(result, method.nodes), votes)


def omissions(method: Method, counts: Counts, partition: Partition, votes: Votes) -> list[str]:
    """Return what a method would warn of, had it found this partition."""
    with caught_warnings() as caught:
        method.warn_of_omissions(counts, partition, votes, LeftOut.of(counts, votes.segments))
    return caught


def _partition(result: Result, node: str) -> Partition:
    labels, status, component = (
        result[f"{node}_{name}"] for name in ("cluster", "status", "component")
    )
    minimum = result.method.arguments().get("min_cluster_size")
    minimum = minimum if isinstance(minimum, int) else 1
    return Partition(labels, status, component, float(result["ncut"]), minimum)
