"""Models on the flat table."""
