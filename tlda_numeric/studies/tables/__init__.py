"""From a user's file to a matrix of numbers. Nothing here fits a classifier.

The stages are:

1. `lines` and `workbook` give a file's lines, and `grid` finds the table in them.
2. `cells` parses the numbers in its columns, and `roles` reads the sites, labels and subjects.
3. `schema` decides what each other column holds, with `identifiers`. `features` reads the columns
   by a schema, which may be that of an earlier file.
4. `reader` runs these stages and returns a `Table`. `encoder` turns its features into numbers.
"""
