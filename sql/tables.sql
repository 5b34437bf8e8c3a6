{# From a stored table to rows that paths can use. #}

{% macro clean(source, columns, lenders, conditions) %}
-- The table's usable rows, with missing values as nulls. A row counts at cutoffs after `seen`.
SELECT
  {{ columns | aliased }}
FROM {{ source }} AS t
{% for lender in lenders %}
JOIN {{ lender.step }} AS {{ lender.alias }} ON {{ lender.on | join(" AND ") }}
{% endfor %}
{{ conditions | where }}
{% endmacro %}

{% macro lent_clock(source, keys, readings, seen, conditions) %}
-- A parent's times, for the rows that borrow them. Of its versions the first one seen lends, so no later one matters.
SELECT *
FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY {{ keys | join(", ") }} ORDER BY GREATEST({{ seen | join(", ") }}, NULL), {{ readings | join(", ") }}) AS version
  FROM (
    SELECT {{ keys | aliased(" ") }}, {{ readings | aliased(" ") }}, {{ seen | aliased(" ") }}
    FROM {{ source }} AS t
    {{ conditions | where | indent(4) }}
  ) AS times
) AS versions
WHERE version = 1
{% endmacro %}

{% macro keep_one(rows, keys, preference) %}
-- One row for each key.
SELECT *
FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY {{ keys | join(", ") }} ORDER BY {{ preference | join(", ") }}) AS acora_place
  FROM {{ rows }}
) AS ranked
WHERE acora_place = 1{% for key in keys %} OR {{ key }} IS NULL{% endfor %}
{% endmacro %}

{% macro keep_one_at_a_time(rows, keys, preference) %}
-- A row stands for its key until a preferred row is seen.
SELECT *, CASE WHEN {{ keys | join(" IS NOT NULL AND ") }} IS NOT NULL THEN MIN(seen) OVER (
  PARTITION BY {{ keys | join(", ") }} ORDER BY {{ preference | join(", ") }}
  ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
) END AS superseded
FROM {{ rows }}
{% endmacro %}

{% macro is_among(keys, wanted, names) %}
EXISTS (SELECT 1 FROM {{ wanted }} AS w WHERE {% for key in keys %}w.{{ names[loop.index0] }} = {{ key }}{{ " AND " if not loop.last }}{% endfor %})
{% endmacro %}
