"""A slow, obvious reading of docs/schema.md and docs/features.md, in plain loops over lists of dicts.

It imports nothing from acora and follows the docs alone, so that it cannot share a mistake with the SQL.
"""
