"""Scans, micrographs and maps at their full resolution, by models that need no training.

`measurements` puts every channel in units of its noise. Without markers, `model` runs four steps:
`basins` finds the leaves, `objects` picks among their `level_sets`, `necks` parts the clumps, and
`piecewise` merges the rest. With markers, `appearance` models the labels, and `classes`
decides between them.
"""
