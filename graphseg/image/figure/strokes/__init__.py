"""What strokes say of the pixels around them.

A stroke that contradicts a mask marks an error in it. The stroke classifier tells, from `cues`, how
far that error reaches. `fitting` trains it on the clicks of a `simulation` of a user.
"""
