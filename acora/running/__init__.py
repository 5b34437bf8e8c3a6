"""Fitting and transforming: putting the compiler's queries to an engine, and acting on the answers."""
