"""`python -m ldlib` is the `ldlib` command."""

from ldlib.run.command import main

main()
