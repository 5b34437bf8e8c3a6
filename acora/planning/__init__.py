"""Which features to make, and what fitting learnt for them. Values and decisions only: no SQL and no data."""
