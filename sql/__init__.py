"""The Jinja templates that lay out every query. Installed as `acora.sql`."""
