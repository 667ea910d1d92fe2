"""A result as a file. docs/proof-files.md describes the format for those who write a checker.

- `contents`: the records of a file. Their names, and those of their fields, are the format.
- `records`: any such records as JSON and a few long arrays, and back.
- `archive`: those as one `.npz`, with its version, its sizes and its checksum.
- `expressions`: a cost as records, and back.
- `saving`: from a problem to its records. `api/load.py` poses it again.
"""
