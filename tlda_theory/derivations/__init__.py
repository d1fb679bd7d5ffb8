"""What users ask of a form: its limit, its terms of order 1/p, and a linear rule's error.

Each entry point joins the calculus to the printing of its steps.
"""
