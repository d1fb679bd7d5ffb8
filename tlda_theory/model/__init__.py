"""What users write: a `Model`, its parameters, and forms in its vectors and operators.

Nothing here takes a limit. A form is a tree that remembers how it was written, so that the calculus
and the samplers can each read it in their own way.
"""
