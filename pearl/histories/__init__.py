"""Rows that belong to an owner, such as a person's visits: their measurements and their generator.

It is the chain of `pearl.tables`, whose conditionals also see the owner and the rows before.
"""
