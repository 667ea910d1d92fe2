"""How a parcel gets to the workers of a Dask cluster. Only a call on one imports this.

Dask hands a plugin to each worker once, also to one that joins later. Scattered data would not do:
Dask drops its spare copies, and the last is lost with its worker.
"""

from distributed import Worker, WorkerPlugin

from graphseg.solve.parallel import parcels


class Delivery(WorkerPlugin):
    """Keeps a parcel in a worker's process, for as long as it is registered."""

    def __init__(self, parcel: parcels.Parcel) -> None:
        """Name the plugin by the parcel's key."""
        self.name = parcel.key
        self._pickled = parcel.pickled

    def setup(self, worker: Worker) -> None:
        """Hand the parcel over."""
        parcels.DELIVERED[self.name] = self._pickled

    def teardown(self, worker: Worker) -> None:
        """Free it."""
        parcels.forget(self.name)
