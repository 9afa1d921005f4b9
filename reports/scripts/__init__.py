"""The parts of the scripts that `--reproducers` writes. Nothing imports them.

A script is one rule's function, and each definition or import in these files that it names, in turn. What
`given.pyi` declares is written for each finding. So names are unique across the files, two blank lines end a
definition, and an import from outside this folder takes one line.

A rule's function prints what it compares, and returns True if the fault is there.
"""
