"""`python -m tlda` runs the commands."""

from .cli.main import main

main()
