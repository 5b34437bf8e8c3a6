{# Reading files, which only DuckDB does. Nothing is guessed, and no row is skipped. #}

{% macro parquet(files, partitioned) %}
SELECT * FROM READ_PARQUET([{{ files | map("string") | join(", ") }}], union_by_name = {{ files | length > 1 }}, hive_partitioning = {{ partitioned }})
{% endmacro %}

{% macro delimited(file, separator, names) %}
SELECT * FROM READ_CSV(
  {{ file | string }}, auto_detect = false, header = true, delim = {{ separator | string }}, quote = '"', escape = '"',
  strict_mode = true, hive_partitioning = false,
  columns = { {% for name in names %}{{ name | string }}: 'VARCHAR'{{ ", " if not loop.last }}{% endfor %} }
)
{% endmacro %}
