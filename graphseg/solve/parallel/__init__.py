"""Work for other cores and other machines, through joblib. The calling thread is one of the jobs.

1. `jobs` sends out a batch of tasks. A task is a pure function of its arguments, so one that fails
   or is late is simply done again by the caller.
2. `parcels` gets what all tasks share, such as the problem, to each worker once. On Dask it does
   so through `cluster`.
3. `sharing` divides a list of tasks among the jobs: the search's islands or offspring, or a
   checker's leaves.
4. `lending` lets a tree lend open branches, and go on with its others meanwhile.
"""
