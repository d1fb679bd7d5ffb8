"""From a pilot study to the accuracy at other sizes: `forecast` and `plan`.

The pilot is reduced to a few held-out statistics (`pilot`). They give a posterior on the sites'
signals (`signals`), and each draw from it has a limit accuracy at any sizes (`separation`).
"""
