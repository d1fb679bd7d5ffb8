"""The `tlda` command: arguments, progress and printing, with one module for each subcommand.

The work belongs in the other packages. They load on first use, so that `--help` is quick.
"""
