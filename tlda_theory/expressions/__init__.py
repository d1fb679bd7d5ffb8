"""The SymPy nodes that results are made of.

`indices` and `families` give the model's parameters. `named` gives intermediates that keep a
formula short, and `conditions` what a limit needs in order to hold. `linear` and `roots` give
numbers that solve equations. Each behaves in SymPy's algorithms as what it stands for.
"""
