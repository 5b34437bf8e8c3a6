"""From features to SQL. Python decides what each query needs; the templates in sql/ lay it out."""
